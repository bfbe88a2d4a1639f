/* What the threads are doing when a window opens, and the kernel stacks of long sleeps. */
#pragma once

#include "record/bpf/registers.bpf.h"
#include "record/light/files.bpf.h"

#define SLEEP_SLOTS (1 << 16)
#define MOST_CALLS 1024

#define TASK_INTERRUPTIBLE 1
#define TASK_UNINTERRUPTIBLE 2
#define TASK_STOPPED_OR_TRACED 12
#define TASK_DEAD 0x80
#define TASK_NOLOAD 0x400
#define TASK_NEW 0x800

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct rq {
	__u64 clock, clock_task;
	int cpu;
};

struct cfs_rq {
	struct rq *rq;
};

struct sched_entity {
	__u64 exec_start;
	struct cfs_rq *cfs_rq;
};

struct sched_info {
	unsigned long long last_arrival, last_queued;
};

struct task_struct___scheduled {
	/* Its size differs among kernels, which libbpf follows only for a type without a sign. */
	unsigned int on_cpu;
	struct sched_entity se;
	struct sched_info sched_info;
};
#pragma clang attribute pop

/* NOLINTBEGIN(misc-definitions-in-headers): the program is one file */
/* When each went to sleep. Threads share slots, which may cost a stack. */
__u64 sleeps[SLEEP_SLOTS];
struct scratch scratch;
/* NOLINTEND(misc-definitions-in-headers) */

static __always_inline __u32 state_of(const struct task_struct *task)
{
	if (task->__state & TASK_STOPPED_OR_TRACED)
		return LIGHT_STOPPED;
	if ((task->__state & (TASK_UNINTERRUPTIBLE | TASK_NOLOAD)) == TASK_UNINTERRUPTIBLE)
		return LIGHT_BLOCKED;
	return task->__state ? LIGHT_SLEEPING : LIGHT_RUNNABLE;
}

/* An idle worker's is of no use. */
static __always_inline bool take_stack(struct light_stack *stack, struct task_struct *task,
				       __u64 time_ns)
{
	if (!task->__state || task->__state & TASK_NOLOAD)
		return false;

	long size = bpf_get_task_stack(task, stack->caller, sizeof(stack->caller), 0);

	stack->header = HEADER(*stack, LIGHT_STACK, task->pid, time_ns);
	stack->size = (__s64)((__u64)size / sizeof(__u64));
	return size > 0;
}

/*
 * The scheduler has kept that time for its own accounts, so no hook is needed. The clock for tasks
 * leaves out interrupts and steal, which makes a sleep seem shorter than it is, never longer.
 */
static __always_inline bool describe_thread(struct light_thread *thread, struct task_struct *any)
{
	const struct task_struct___scheduled *task = (void *)any,
					     *own = (void *)bpf_get_current_task_btf();

	if (!bpf_core_field_exists(task->se.cfs_rq) || !bpf_core_field_exists(task->on_cpu) ||
	    any->__state & (TASK_DEAD | TASK_NEW))
		return false;
	if (!shared.clock_offset_ns)
		shared.clock_offset_ns = bpf_ktime_get_ns() - own->se.cfs_rq->rq->clock;

	const struct rq *queue = task->se.cfs_rq->rq;

	thread->cpu = (__u32)queue->cpu;
	thread->state = task->on_cpu ? LIGHT_RUNNING : state_of(any);
	if (thread->state > LIGHT_RUNNABLE)
		thread->since = task->se.exec_start
					? task->se.exec_start + queue->clock - queue->clock_task
					: 0;
	else if (bpf_core_field_exists(task->sched_info.last_arrival))
		thread->since = thread->state == LIGHT_RUNNING ? task->sched_info.last_arrival
							       : task->sched_info.last_queued;
	if (!thread->since)
		return false;
	thread->since += shared.clock_offset_ns;
	thread->header = HEADER(*thread, LIGHT_THREAD, any->pid, thread->since);
	return true;
}

static __always_inline void list_call(struct seq_file *out, struct task_struct *task,
				      __u64 since_ns)
{
	struct light_call *call = &scratch.call;

	__builtin_memset(call, 0, sizeof(*call));
	call->header = HEADER(*call, LIGHT_CALL, task->pid, since_ns);
	call->since = since_ns;
	call->id = (__s32)saved_call(task);
	call->is_32_bit = calls_in_32_bits(task);
#pragma unroll
	for (int i = 0; i < 6; i++)
		call->args[i] = argument(task, i);

	struct file *file = file_of(task, call->args[0]);

	if (file) {
		call->mode = BPF_CORE_READ(file, f_inode, i_mode);
		name_file(&scratch, file, BPF_CORE_READ(task, fs));
	}
	bpf_seq_write(out, call, sizeof(*call));
}

/* NOLINTBEGIN(misc-definitions-in-headers): the program is one file */
/* Each event is dated by when the thread's state began. */
SEC("iter/task")
int lrec_threads(struct bpf_iter__task *context)
{
	struct task_struct *task = context->task;
	struct seq_file *out = context->meta->seq;
	struct light_thread thread = { 0 };
	struct light_stack stack;

	if (!task || !describe_thread(&thread, task))
		return 0;
	bpf_seq_write(out, &thread, sizeof(thread));
	if (thread.state <= LIGHT_RUNNABLE || thread.since < shared.recent_ns)
		return 0;
	if (take_stack(&stack, task, thread.since))
		bpf_seq_write(out, &stack, sizeof(stack));
	if (is_wanted(&shared.wanted, (__u32)task->tgid) && saved_call(task) < MOST_CALLS)
		list_call(out, task, thread.since);
	return 0;
}

SEC("tp_btf/sched_switch")
int BPF_PROG(lrec_sleep, bool preempt, struct task_struct *prev)
{
	if (!preempt && prev->__state)
		sleeps[(__u32)prev->pid % SLEEP_SLOTS] = bpf_ktime_get_ns();
	return 0;
}

/* The stack is dated back, so that it is known when the sleep ends. */
SEC("tp_btf/sched_waking")
int BPF_PROG(lrec_wake, struct task_struct *wakee)
{
	const struct task_struct___scheduled *task = (void *)wakee;
	__u64 now_ns = bpf_ktime_get_ns(),
	      sleep_ns = now_ns - sleeps[(__u32)wakee->pid % SLEEP_SLOTS];
	struct light_stack stack;

	if ((sleep_ns < SHORTEST_SLEEP_NS && state_of(wakee) == LIGHT_SLEEPING) ||
	    (bpf_core_field_exists(task->on_cpu) && task->on_cpu))
		return 0;
	if (take_stack(&stack, wakee,
		       now_ns - (sleep_ns < SHORTEST_SLEEP_NS ? sleep_ns : SHORTEST_SLEEP_NS) / 2))
		output(ctx, light, &stack, sizeof(stack));
	return 0;
}
/* NOLINTEND(misc-definitions-in-headers) */
