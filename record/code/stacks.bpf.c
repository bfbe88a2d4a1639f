/* Copies the user stacks of long waits, of their wakers, and of what runs. See docs/code.md. */
#include "common/golden_ratio.h"
#include "record/bpf/local_ids.bpf.h"
#include "record/code/shared.h"
#include "record/unwind/python_copy.h"
#include "record/unwind/vm/scan.bpf.h"

/* Each budget allows this many stacks at once, and then one in each period. */
#define BURST 24
#define PERIOD_NS 80000000ULL
#define HABIT_LASTS_NS 10000000000ULL

struct cred {
	struct {
		__u32 val;
	} uid;
} __attribute__((preserve_access_index));

struct thread_struct {
	unsigned long fsbase;
} __attribute__((preserve_access_index));

struct task_struct___user {
	struct thread_struct thread;
	const struct cred *real_cred;
} __attribute__((preserve_access_index));

struct shared shared;

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__type(key, __u32);
	__type(value, struct cpu_budget);
} budgets SEC(".maps");

/*
 * By CPU, and too large for a per-CPU array. There is one for each role, since their programs
 * interrupt each other.
 */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, STACK_ROLES * sizeof(struct stack_copy));
} copies SEC(".maps");

OUTPUT_RINGS(waits);
OUTPUT_RINGS(samples);
struct output_rings waits_urgent SEC(".maps"), samples_urgent SEC(".maps");

static __always_inline bool takes(const struct task_struct *task)
{
	return is_wanted(&shared.wanted, (__u32)task->tgid);
}

static __always_inline struct thread_slot *slot_of(const struct task_struct *task)
{
	return &shared.threads[(__u32)task->pid % THREAD_SLOTS];
}

/* When TASK left its CPU, or 0 if that is unknown. One that never has was asleep from the start. */
static __always_inline __u64 off_cpu_since(const struct task_struct *task)
{
	const struct thread_slot *slot = slot_of(task);

	return slot->tid == (__u32)task->pid ? slot->since_ns
	       : slot->tid                   ? 0
					     : shared.wanted.start_ns;
}

/* The unwinder needs it even when the process has gone. */
static __always_inline __u32 user_of(const struct task_struct *task)
{
	return BPF_CORE_READ((const struct task_struct___user *)task, real_cred, uid.val);
}

static __always_inline __u64 thread_pointer_of(const struct task_struct *task)
{
	const struct task_struct___user *user = (const void *)task;

	return bpf_core_field_exists(user->thread.fsbase) ? BPF_CORE_READ(user, thread.fsbase) : 0;
}

static __always_inline struct stack_copy *copy_for(__u32 role)
{
	struct stack_copy *all =
		bpf_map_lookup_elem(&copies, &(__u32){ bpf_get_smp_processor_id() });

	if (!all)
		return NULL;
	/* Or the compiler adds before it checks, which the verifier refuses. */
	barrier_var(all);
	return all + role;
}

static __always_inline void describe(struct thread_state *thread, struct task_struct *task)
{
	thread->time_ns = bpf_ktime_get_ns();
	thread->tid = task->pid;
	thread->pid = local_pid(task, shared.pid_namespace);
	thread->kernel_pid = task->tgid;
	thread->local_tid = local_tid(task, shared.pid_namespace);
	thread->uid = user_of(task);
	thread->thread_pointer = thread_pointer_of(task);

	/* Older verifiers lose the bound of a value that was kept on the stack meanwhile. */
	__u64 words = *(volatile __u32 *)&shared.saved_words;

	if (words <= COPIED_REGISTERS)
		bpf_probe_read_kernel(thread->registers, (__u32)words * sizeof(__u64),
				      (const void *)bpf_task_pt_regs(task));
}

static __always_inline void follow_frame_pointers(struct stack_copy *copy, __u64 address)
{
	for (__u16 i = 0; i < COPIED_FRAME_LINKS && address >= COPY_STEP; i++) {
		struct frame_link *link = &copy->links[i];

		if (bpf_probe_read_user(link->words, sizeof(link->words), (const void *)address))
			return;
		link->address = address;
		address = link->words[0];
		copy->link_count = i + 1;
	}
}

/* Above the main thread's stack lie its arguments and its environment. */
static __always_inline void copy_pages(struct stack_copy *copy, __u64 sp, __u64 main_top)
{
	__u64 page = copy->stack_address = sp - sp % COPY_STEP;

	for (__u32 size = 0; size < STACK_BYTES; size += COPY_STEP, page += COPY_STEP) {
		if ((sp <= main_top && page > main_top) ||
		    bpf_probe_read_user(copy->stack + size, COPY_STEP, (const void *)page))
			return;
		copy->stack_size = size + COPY_STEP;
	}
}

/* Of the thread on this CPU. */
static __always_inline struct stack_copy *take_stack(__u32 role)
{
	struct stack_copy *copy = copy_for(role);
	struct task_struct *task = bpf_get_current_task_btf();

	if (!copy)
		return NULL;
	copy->thread.role = role;
	copy->stack_size = copy->script_size = copy->kernel_depth = copy->link_count = 0;
	copy->witnesses_size = copy->has_young_code = 0;
	describe(&copy->thread, task);
	if (task->mm && copy->thread.pid) {
		copy_pages(copy, saved_register(task, shared.sp_at), task->mm->start_stack);
		follow_frame_pointers(copy, saved_register(task, shared.fp_at));
		python_copy(copy);
		vm_add_witnesses(copy, saved_register(task, shared.sp_at),
				 saved_register(task, shared.pc_at));
	}
	copy->copying_ns = (__u32)(bpf_ktime_get_ns() - copy->thread.time_ns);
	return copy;
}

static __always_inline struct cpu_budget *budget_here(void)
{
	struct cpu_budget *budget =
		bpf_map_lookup_elem(&budgets, &(__u32){ bpf_get_smp_processor_id() });

	return budget && budget->is_recorded ? budget : NULL;
}

static __always_inline void send(void *context, bool is_sample, struct stack_copy *copy)
{
	__u64 size = offsetof(struct stack_copy, stack) + (__u64)copy->stack_size +
		     copy->script_size + copy->witnesses_size;
	struct cpu_budget *budget = budget_here();

	if (budget)
		budget->stacks++;
	if (size > sizeof(*copy))
		return;
	if (copy->has_young_code)
		output_or_count(context, is_sample ? &samples_urgent : &waits_urgent,
				is_sample ? &samples_lost : &waits_lost, copy, size);
	else if (is_sample)
		output(context, samples, copy, size);
	else
		output(context, waits, copy, size);
}

static __always_inline __u64 class_of(__u64 wait_ns)
{
	__u64 class = 0;

	for (__u64 limit = 4 * SHORTEST_WAIT_NS; class < WAIT_CLASSES - 1 && wait_ns >= limit;
	     limit *= 4)
		class ++;
	return class;
}

/*
 * Short waits cannot use up what long ones need, since each class has a budget of its own. Nor can
 * idle threads: a wait is a habit unless it is clearly longer than was lately seen at its site.
 */
static __always_inline bool can_afford(struct task_struct *waiter, bool for_waker, __u64 since_ns)
{
	__u64 now_ns = bpf_ktime_get_ns(), wait_ns = now_ns - since_ns;

	if ((__s64)wait_ns < SHORTEST_WAIT_NS || !waiter->mm)
		return false;

	struct cpu_budget *budget = budget_here();

	if (!budget)
		return false;

	__u64 key =
		(saved_register(waiter, shared.sp_at) ^ saved_register(waiter, shared.pc_at) << 17 ^
		 (__u64)waiter->pid << 40 ^ for_waker) *
		GOLDEN_RATIO_64;
	struct site_slot *site = &shared.sites[(key >> 40) % SITE_SLOTS];
	bool is_habit = site->key == key && now_ns - site->taken_ns < HABIT_LASTS_NS &&
			wait_ns < site->longest_ns + site->longest_ns / 4;
	__u64 *paid_ns =
		(is_habit ? budget->paid_ns[for_waker][1] : budget->paid_ns[for_waker][0]) +
		class_of(wait_ns);

	if (*paid_ns > now_ns + BURST * PERIOD_NS) {
		__sync_fetch_and_add(&budget->left_out, 1);
		if (wait_ns > budget->longest_left_out_ns)
			budget->longest_left_out_ns = wait_ns;
		return false;
	}
	*paid_ns = (*paid_ns > now_ns ? *paid_ns : now_ns) + PERIOD_NS;
	if (!is_habit)
		*site = (struct site_slot){ key, wait_ns, now_ns };
	return true;
}

SEC("tp_btf/sched_switch")
int BPF_PROG(lrec_switch, bool preempt, struct task_struct *prev)
{
	if (takes(prev))
		*slot_of(prev) = (struct thread_slot){ bpf_ktime_get_ns(), (__u32)prev->pid };
	return 0;
}

/* An interrupt's wakeup takes the stack of whoever it hit. The analyzer can tell, and drops it. */
SEC("tp_btf/sched_waking")
int BPF_PROG(lrec_waking, struct task_struct *wakee)
{
	if (!takes(wakee) || !takes(bpf_get_current_task_btf()))
		return 0;

	__u64 since_ns = off_cpu_since(wakee);
	struct stack_copy *copy =
		since_ns && can_afford(wakee, true, since_ns) ? take_stack(STACK_WAKER) : NULL;

	if (copy) {
		copy->thread.wakee = wakee->pid;
		send(ctx, false, copy);
	}
	return 0;
}

/* Only the thread itself can read its stack, and only now is the length of its wait known. */
static __always_inline int resume(void *context)
{
	struct task_struct *task = bpf_get_current_task_btf();

	if (!takes(task))
		return 0;

	__u64 since_ns = off_cpu_since(task);

	*slot_of(task) = (struct thread_slot){ 0, (__u32)task->pid };

	struct stack_copy *copy =
		since_ns && can_afford(task, false, since_ns) ? take_stack(STACK_WAIT) : NULL;

	if (copy) {
		copy->thread.since_ns = since_ns;
		send(context, false, copy);
	}
	return 0;
}

SEC("raw_tp/sched_exit_tp")
int BPF_PROG(lrec_resume, bool is_switch)
{
	return is_switch ? resume(ctx) : 0;
}

/* For kernels without that tracepoint. */
SEC("kprobe")
int lrec_resume_old(void *context)
{
	return resume(context);
}

SEC("tp_btf/sched_process_fork")
int BPF_PROG(lrec_fork, struct task_struct *parent, struct task_struct *child)
{
	inherit(&shared.wanted, parent, child);
	if (takes(child))
		*slot_of(child) = (struct thread_slot){ 0, (__u32)child->pid };
	return 0;
}

SEC("perf_event")
int lrec_sample(void *context)
{
	struct stack_copy *copy =
		takes(bpf_get_current_task_btf()) ? take_stack(STACK_SAMPLE) : NULL;

	if (!copy)
		return 0;

	long size = bpf_get_stack(context, copy->kernel_frames, sizeof(copy->kernel_frames), 0);

	copy->kernel_depth = size > 0 ? (__u16)((__u64)size / sizeof(__u64)) : 0;
	send(context, true, copy);
	return 0;
}

SEC("iter/task")
int lrec_waiting(struct bpf_iter__task *context)
{
	struct task_struct *task = context->task;

	if (!task || !takes(task) || !task->mm || !task->__state)
		return 0;

	struct stack_copy *copy = copy_for(STACK_WAITING);
	__u64 since_ns = off_cpu_since(task);

	if (!copy || !since_ns)
		return 0;
	describe(&copy->thread, task);
	copy->thread.role = STACK_WAITING;
	copy->thread.since_ns = since_ns;
	copy->thread.switches = task->nvcsw + task->nivcsw;
	bpf_seq_write(context->meta->seq, &copy->thread, sizeof(copy->thread));
	return 0;
}
