/*
 * System calls without their two hooks, which every process of the machine pays for. A thread's
 * saved registers show its call when it sleeps, wakes another or uses a socket. See docs/light.md.
 */
#pragma once

#include "record/slow/calls.bpf.h"

#define TCP_SYN_SENT 2

#define KINDS(kind) (1U << (kind))
#define READ_KINDS (KINDS(KIND_READ) | KINDS(KIND_RECVFROM) | KINDS(KIND_RECVMSG))
#define ALL_KINDS (~KINDS(KIND_NONE))

static __always_inline void note_connect(struct task_struct *task, struct thread_slot *thread)
{
	if (thread->connect_ns)
		end_connect(task, thread->connect_fd, thread->connect_ns);
	thread->connect_ns = 0;
}

/* The call of the thread on this CPU, begun now if it is new. NULL unless it is of one of KINDS. */
static __always_inline struct thread_slot *infer_call(void *context, __u32 kinds)
{
	struct task_struct *task = bpf_get_current_task_btf();

	if (!is_wanted(&shared.wanted, (__u32)task->tgid))
		return NULL;

	struct thread_slot *thread = thread_of(task->pid);
	__u32 call = saved_call(task);

	if (thread->tid == task->pid && thread->kind) {
		if (thread->is_on_socket && thread->call == (__s32)call)
			return kinds & KINDS(thread->kind) ? thread : NULL;
		close_call(context, thread, UNKNOWN_RESULT, bpf_ktime_get_ns());
	}
	if (!(kinds & KINDS(kind_of(call))))
		return NULL;
	open_call(task->pid, call);
	thread->is_inferred = true;
	note_connect(task, thread);
	begin_call(context, task, thread);
	return thread;
}

/* Only a call on a socket has an end that can be seen. The others end with what showed them. */
static __always_inline void end_unless_on_socket(void *context, struct task_struct *task,
						 struct thread_slot *thread)
{
	if (thread->is_on_socket)
		return;

	bool timed_out = thread->kind == KIND_FUTEX && thread->has_slept &&
			 !thread->was_woken_by_futex && argument(task, 3);

	thread->is_inferred = true;
	end_call(context, task, thread, timed_out ? -ETIMEDOUT : UNKNOWN_RESULT);
}

/* Without an entry, it may also be a call that began just before the hooks were back. */
static __always_inline struct thread_slot *infer_socket_call(void *context, __u32 kinds)
{
	return shared.infers_calls || !caller_of(bpf_get_current_task_btf())
		       ? infer_call(context, kinds)
		       : NULL;
}

/* Its sleeps do not say what a thread is trying to lock. */
static __always_inline int infer_lock_try(void *context, int result)
{
	struct thread_slot *thread = shared.infers_calls && result == -EAGAIN
					     ? infer_call(context, KINDS(KIND_LOCK))
					     : NULL;

	if (thread)
		end_call(context, bpf_get_current_task_btf(), thread, result);
	return 0;
}

/* The receiver may preempt the sender, so the end of a call is too late for when it sent. */
static __always_inline void infer_sending(void *context)
{
	struct thread_slot *thread = infer_call(context, KINDS(KIND_WRITE));

	if (thread && !thread->is_on_socket)
		thread->kind = KIND_NONE;
}

/* A write that wakes may end a job, and a futex call shows who held a lock. */
static __always_inline void infer_waking(void *context, struct task_struct *wakee, bool is_notable)
{
	struct thread_slot *sleeper = thread_of(wakee->pid);
	bool wants_futex = sleeper->tid == wakee->pid && sleeper->kind == KIND_FUTEX;
	struct task_struct *task = bpf_get_current_task_btf();

	if (wants_futex)
		sleeper->was_woken_by_futex = kind_of(saved_call(task)) == KIND_FUTEX;

	struct thread_slot *thread = infer_call(context, !wants_futex ? KINDS(KIND_WRITE)
							 : is_notable ? KINDS(KIND_FUTEX)
								      : 0);

	if (!thread)
		return;
	thread->is_notable |= wants_futex;
	end_unless_on_socket(context, task, thread);
}

/* A loop that is too busy to sleep is not seen to poll, so each read ends a turn. */
static __always_inline void infer_turn(void *context, struct thread_slot *thread)
{
	if (!thread->turn_ns)
		return;
	end_turn(context, thread);
	thread->turn_ns = thread->call_ns;
}

/* NOLINTBEGIN(misc-definitions-in-headers): the program is one file */
SEC("raw_tp/sock_recv_length")
int BPF_PROG(lrec_received, void *socket, int result)
{
	struct thread_slot *thread = infer_socket_call(ctx, READ_KINDS);

	if (!thread)
		return 0;
	if (result > 0)
		infer_turn(ctx, thread);
	end_call(ctx, bpf_get_current_task_btf(), thread, result);
	return 0;
}

SEC("raw_tp/sock_send_length")
int BPF_PROG(lrec_sent, void *socket, int result)
{
	struct thread_slot *thread = infer_socket_call(ctx, KINDS(KIND_WRITE));

	if (thread)
		end_call(ctx, bpf_get_current_task_btf(), thread, result);
	return 0;
}

/* A closed socket has no descriptor any more, and a connecting one no address yet. */
SEC("raw_tp/inet_sock_set_state")
int BPF_PROG(lrec_tcp_state, void *socket, int from, int to)
{
	struct task_struct *task = bpf_get_current_task_btf();

	if (!shared.infers_calls || !is_wanted(&shared.wanted, (__u32)task->tgid) ||
	    !is_in_task(this_cpu()))
		return 0;

	struct thread_slot *thread = thread_of(task->pid);
	struct socket_state *state = state_of((__u64)socket);
	__u8 kind = kind_of(saved_call(task));

	if (thread->tid != task->pid || thread->kind)
		return 0;
	thread->call_ns = bpf_ktime_get_ns();
	if (kind == KIND_CLOSE && state) {
		end_serving(ctx, thread, 0);
		close_connection(ctx, thread, (__u64)socket, state);
	} else if (kind == KIND_CONNECT && to == TCP_SYN_SENT) {
		note_connect(task, thread);
		thread->connect_ns = thread->call_ns;
		thread->connect_fd = argument(task, 0);
	}
	return 0;
}

SEC("raw_tp/posix_lock_inode")
int BPF_PROG(lrec_posix_lock, void *inode, void *lock, int result)
{
	return infer_lock_try(ctx, result);
}

SEC("raw_tp/flock_lock_inode")
int BPF_PROG(lrec_flock, void *inode, void *lock, int result)
{
	return infer_lock_try(ctx, result);
}
/* NOLINTEND(misc-definitions-in-headers) */
