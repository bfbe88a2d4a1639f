/* Waits until it knows how long something took, and records it only if that was long. */
#include "record/slow/inferred.bpf.h"
#include "record/slow/timers.bpf.h"

#define TASK_INTERRUPTIBLE 1
#define TASK_UNINTERRUPTIBLE 2
#define NET_RX_SOFTIRQ 3
#define TCP_HEADER_LENGTH_AT 12

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct irqaction {
	const char *name;
};
#pragma clang attribute pop

static __always_inline void emit_stack(struct sink sink, __u32 user, struct task_struct *task,
				       __u64 time_ns)
{
	struct scratch *scratch = scratch_for(user);

	if (!scratch || !shared.takes_stacks)
		return;

	struct slow_stack *stack = &scratch->stack;
	long size = bpf_get_task_stack(task, stack->caller, sizeof(stack->caller), 0);

	stack->size = (__s64)((__u64)size / sizeof(__u64));
	if (size > 0)
		emit(sink, &stack->header, sizeof(*stack), SLOW_STACK, task->pid, time_ns);
}

/* A call that blocks again and again is announced before its end, so that all its blocks count. */
static __always_inline void begin_sleep(void *context, struct task_struct *task)
{
	if (shared.infers_calls && task->__state & (TASK_INTERRUPTIBLE | TASK_UNINTERRUPTIBLE))
		infer_call(context, ALL_KINDS & ~KINDS(KIND_CLOSE));

	struct thread_slot *thread = caller_of(task);
	bool is_interruptible = task->__state & TASK_INTERRUPTIBLE;
	__u64 now_ns = bpf_ktime_get_ns();

	if (is_interruptible)
		*sleep_of(task->pid) = (struct sleep_slot){ now_ns, 0, (__u32)task->pid };
	if (!thread)
		return;
	thread->has_slept |= is_interruptible;
	if (!thread->is_announced && lasted(thread->call_ns, now_ns, least_for(thread))) {
		announce(to_ring(context), SCRATCH_THREAD, task, thread, -1, now_ns);
		thread->is_announced = true;
	}
}

SEC("tp_btf/sched_switch")
int BPF_PROG(lrec_slow_switch, bool preempt, struct task_struct *prev, struct task_struct *next)
{
	if (!shared.wanted.start_ns)
		return 0;
	if (!preempt && prev->__state)
		begin_sleep(ctx, prev);

	struct thread_slot *thread = shared.infers_calls ? caller_of(next) : NULL;

	if (thread)
		end_unless_on_socket(ctx, next, thread);
	return 0;
}

SEC("tp_btf/sched_waking")
int BPF_PROG(lrec_slow_waking, struct task_struct *wakee)
{
	struct sleep_slot *sleep = sleep_of(wakee->pid);
	__u64 start_ns = shared.wanted.start_ns;
	struct cpu_state *cpu = this_cpu();

	if (start_ns)
		tell_of_timer(ctx, cpu, wakee);
	/* One that has not left a CPU so far was asleep from the start. */
	if (!sleep->tid && start_ns)
		*sleep = (struct sleep_slot){ start_ns, 0, (__u32)wakee->pid };
	if (sleep->tid != (__u32)wakee->pid || sleep->woken_ns || !start_ns)
		return 0;
	sleep->woken_ns = bpf_ktime_get_ns();

	bool is_long = lasted(sleep->since_ns, sleep->woken_ns, shared.least.sleep_ns);

	if (shared.infers_calls && is_in_task(cpu))
		infer_waking(ctx, wakee, is_long);
	if (!is_long)
		return 0;

	struct thread_slot *waker = caller_of(bpf_get_current_task_btf());

	if (cpu && cpu->softirq_ns)
		cpu->softirq_is_notable |= cpu->sender != 0;
	else if (waker && waker->kind == KIND_FUTEX)
		waker->is_notable = true;
	/* Dated back, so that it is known when the sleep ends. */
	if (sleep->since_ns != start_ns)
		emit_stack(to_ring(ctx), SCRATCH_WAKING, wakee,
			   sleep->woken_ns - shared.least.sleep_ns / 2);
	return 0;
}

SEC("tp_btf/sched_process_fork")
int BPF_PROG(lrec_slow_fork, struct task_struct *parent, struct task_struct *child)
{
	inherit(&shared.wanted, parent, child);
	if (is_wanted(&shared.wanted, (__u32)child->tgid))
		*thread_of(child->pid) = (struct thread_slot){ .tid = child->pid };
	return 0;
}

SEC("tp_btf/sched_process_exit")
int BPF_PROG(lrec_slow_exit, struct task_struct *task)
{
	struct thread_slot *thread = thread_of(task->pid);

	if (thread->tid == task->pid)
		stop_answering(ctx, thread, 0);
	return 0;
}

SEC("raw_tp/sys_enter")
int BPF_PROG(lrec_call_entry, void *registers, long call)
{
	struct cpu_state *cpu = this_cpu();
	__u64 ids = bpf_get_current_pid_tgid();

	if (cpu)
		cpu->calls++;
	if (shared.infers_calls || !is_wanted(&shared.wanted, (__u32)(ids >> 32)))
		return 0;

	struct thread_slot *thread = open_call((__s32)ids, (__u64)call);

	if (thread)
		begin_call(ctx, bpf_get_current_task_btf(), thread);
	return 0;
}

SEC("raw_tp/sys_exit")
int BPF_PROG(lrec_call_exit, void *registers, long result)
{
	__u64 ids = bpf_get_current_pid_tgid();
	struct thread_slot *thread = thread_of((__s32)ids);

	if (!is_wanted(&shared.wanted, (__u32)(ids >> 32)))
		return 0;
	/* A call that is older than the recording may bring the first request. */
	if (thread->tid != (__s32)ids &&
	    open_call((__s32)ids, saved_call(bpf_get_current_task_btf()))) {
		thread->call_ns = bpf_ktime_get_ns();
		if (is_read(thread))
			begin_on_descriptor(ctx, bpf_get_current_task_btf(), thread);
	}
	if (thread->kind)
		end_call(ctx, bpf_get_current_task_btf(), thread, result);
	return 0;
}

SEC("raw_tp/sk_data_ready")
int BPF_PROG(lrec_data_ready, void *socket)
{
	if (shared.infers_calls && is_in_task(this_cpu()))
		infer_sending(ctx);
	take_arrival((__u64)socket);
	return 0;
}

/* For kernels before 6.3, which lack that tracepoint. */
SEC("raw_tp/tcp_probe")
int BPF_PROG(lrec_tcp_segment, void *socket, struct sk_buff *packet)
{
	__u8 words = 0;

	bpf_probe_read_kernel(&words, sizeof(words),
			      BPF_CORE_READ(packet, data) + TCP_HEADER_LENGTH_AT);
	if (BPF_CORE_READ(packet, len) > (words >> 4) * 4U)
		take_arrival((__u64)socket);
	return 0;
}

SEC("raw_tp/tcp_retransmit_skb")
int BPF_PROG(lrec_retransmit, void *socket)
{
	struct socket_state *state = state_of((__u64)socket);

	if (state) {
		state->request.retransmits++;
		state->request.retransmitted = bpf_ktime_get_ns();
	}
	return 0;
}

/* On loopback and between containers, a thread queues its packet and then delivers it itself. */
SEC("raw_tp/netif_rx")
int lrec_own_packet(void *context)
{
	struct cpu_state *cpu = this_cpu();

	if (!is_in_task(cpu))
		return 0;
	cpu->pending_sender = current_tid();
	if (shared.infers_calls)
		infer_sending(context);
	return 0;
}

SEC("raw_tp/softirq_entry")
int BPF_PROG(lrec_softirq, unsigned vector)
{
	struct cpu_state *cpu = this_cpu();

	if (!cpu)
		return 0;
	cpu->softirq_ns = bpf_ktime_get_ns();
	cpu->softirq_is_notable = false;
	cpu->sender = 0;
	if (vector == NET_RX_SOFTIRQ) {
		cpu->sender = cpu->pending_sender && cpu->pending_sender == current_tid()
				      ? cpu->pending_sender
				      : 0;
		cpu->pending_sender = 0;
	}
	return 0;
}

/* One by which a thread has ended another's long sleep says who the waker is. */
SEC("raw_tp/softirq_exit")
int BPF_PROG(lrec_softirq_end, unsigned vector)
{
	struct cpu_state *cpu = this_cpu();

	if (!cpu || !cpu->softirq_ns)
		return 0;

	__u64 since_ns = cpu->softirq_ns, now_ns = bpf_ktime_get_ns();
	struct slow_irq event = { .number = vector };

	cpu->softirq_ns = 0;
	if (!shared.wanted.start_ns || !shared.least.irq_ns ||
	    !(cpu->softirq_is_notable || lasted(since_ns, now_ns, shared.least.irq_ns)))
		return 0;
	if (cpu->sender)
		emit(to_ring(ctx), &event.header, sizeof(event), SLOW_SOFTIRQ_RAISE, cpu->sender,
		     since_ns);
	event.header.context = SLOW_IN_SOFTIRQ;
	emit(to_ring(ctx), &event.header, sizeof(event), SLOW_SOFTIRQ_ENTRY, current_tid(),
	     since_ns);
	emit(to_ring(ctx), &event.header, sizeof(event), SLOW_SOFTIRQ_EXIT, current_tid(), now_ns);
	return 0;
}

SEC("raw_tp/irq_handler_entry")
int lrec_irq(void *context)
{
	struct cpu_state *cpu = this_cpu();

	if (cpu)
		cpu->hardirq_ns = bpf_ktime_get_ns();
	return 0;
}

SEC("raw_tp/irq_handler_exit")
int BPF_PROG(lrec_irq_end, int number, struct irqaction *action)
{
	struct cpu_state *cpu = this_cpu();

	if (!cpu)
		return 0;

	__u64 since_ns = cpu->hardirq_ns, now_ns = bpf_ktime_get_ns();
	struct slow_irq event = { .header.context = SLOW_IN_HARDIRQ, .number = number };

	cpu->hardirq_ns = 0;
	if (!shared.wanted.start_ns || !lasted(since_ns, now_ns, shared.least.irq_ns))
		return 0;
	bpf_probe_read_kernel_str(event.name, sizeof(event.name), BPF_CORE_READ(action, name));
	emit(to_ring(ctx), &event.header, sizeof(event), SLOW_IRQ_ENTRY, current_tid(), since_ns);
	emit(to_ring(ctx), &event.header, sizeof(event), SLOW_IRQ_EXIT, current_tid(), now_ns);
	return 0;
}

/* What has not ended, and so has had no event: sleeps, calls and turns, dated by their starts. */
SEC("iter/task")
int lrec_unfinished(struct bpf_iter__task *context)
{
	struct task_struct *task = context->task;
	struct sink sink = { context, context->meta->seq };
	__u64 now_ns = bpf_ktime_get_ns();

	if (!task || !sink.file)
		return 0;

	const struct sleep_slot *sleep = sleep_of(task->pid);
	struct thread_slot *thread = thread_of(task->pid);

	if (caller_of(task) && !thread->is_announced &&
	    lasted(thread->call_ns, now_ns, least_for(thread)))
		announce(sink, SCRATCH_ITERATOR, task, thread, -1, thread->call_ns);
	if (sleep->tid == (__u32)task->pid && !sleep->woken_ns &&
	    lasted(sleep->since_ns, now_ns, shared.least.sleep_ns))
		emit_stack(sink, SCRATCH_ITERATOR, task, sleep->since_ns);
	if (thread->tid == task->pid && !thread->shares_epoll &&
	    !may_hide_polls(thread->turn_ns, now_ns) &&
	    lasted(thread->turn_ns, now_ns, shared.least.work_ns))
		emit_work(sink, SCRATCH_ITERATOR, SLOW_TURN, thread, NULL, thread->turn_ns,
			  thread->turn_ns);
	return 0;
}
