/* The targets' system calls: the slow ones, and the pieces of work between them that were long. */
#pragma once

#include <asm-generic/errno.h>

#include "record/slow/registers.bpf.h"
#include "record/slow/requests.bpf.h"

#define ARRIVAL_TO_WAKEUP_NS 200000
#define POLLER_SLOTS 256
#define PEEKS 2
#define FUTEX_COMMAND_MASK 127
#define FUTEX_WAKES 1
#define FUTEX_WAKES_BITSET 10
#define LOCKED_WITH_WAITERS 2

/* NOLINTNEXTLINE(misc-definitions-in-headers): by process and descriptor, who last waited in that
 * epoll */
__u64 pollers[POLLER_SLOTS] SEC(".data.pollers");

/* NULL unless TASK is a target's, and in a call that matters. */
static __always_inline struct thread_slot *caller_of(const struct task_struct *task)
{
	struct thread_slot *thread = thread_of(task->pid);

	return is_wanted(&shared.wanted, (__u32)task->tgid) && thread->tid == task->pid &&
			       thread->kind
		       ? thread
		       : NULL;
}

static __always_inline bool is_poll(const struct thread_slot *thread)
{
	return thread->kind == KIND_POLL || thread->kind == KIND_EPOLL;
}

static __always_inline bool is_read(const struct thread_slot *thread)
{
	return thread->kind >= KIND_READ && thread->kind <= KIND_RECVMSG;
}

/* FD is that of the call's file, or negative. */
static __always_inline void announce(struct sink sink, __u32 user, struct task_struct *task,
				     struct thread_slot *thread, __s64 fd, __u64 now_ns)
{
	struct scratch *scratch = scratch_for(user);

	if (!scratch)
		return;

	struct slow_call_entry *call = &scratch->call;
	struct file *file = NULL;

	__builtin_memset(call, 0, sizeof(*call));
	call->since = thread->call_ns;
	call->id = thread->call;
	call->is_32_bit = calls_in_32_bits(task);
#pragma unroll
	for (int i = 0; i < 6; i++)
		call->args[i] = argument(task, i);
	if (thread->kind >= KIND_OPEN && thread->kind <= KIND_EPOLL && thread->kind != KIND_CLOSE)
		file = file_of(task, thread->kind == KIND_OPEN ? (__u64)fd : call->args[0]);
	if (file) {
		call->mode = BPF_CORE_READ(file, f_inode, i_mode);
		name_file(scratch, file, BPF_CORE_READ(task, fs));
	}
	emit(sink, &call->header, sizeof(*call), SLOW_CALL_ENTRY, thread->tid,
	     later(thread->call_ns, now_ns - BACKDATED_NS));
}

/* Polls that do not sleep go unseen while calls are inferred. */
static __always_inline bool may_hide_polls(__u64 since_ns, __u64 until_ns)
{
	__u64 seen_until_ns = shared.infers_calls ? shared.hooked_until_ns : until_ns;

	return (shared.infers_calls || since_ns < shared.hooked_since_ns) &&
	       !lasted(later(since_ns, shared.hooked_since_ns), seen_until_ns,
		       shared.least.idle_ns);
}

/* STATE may be NULL. */
static __always_inline void emit_work(struct sink sink, __u32 user, __u16 id,
				      const struct thread_slot *thread,
				      const struct socket_state *state, __u64 since_ns,
				      __u64 now_ns)
{
	struct scratch *scratch = scratch_for(user);

	if (!scratch)
		return;

	struct slow_work *work = &scratch->work;

	__builtin_memset(work, 0, sizeof(*work));
	if (state)
		work->ends = state->request.ends;
	work->since = since_ns;
	work->earlier = thread->turns;
	work->earlier_ns = thread->turns_ns;
	work->is_unfinished = sink.file != NULL;
	work->is_doubtful = may_hide_polls(since_ns, now_ns);
	emit(sink, &work->header, sizeof(*work), id, thread->tid, now_ns);
}

static __noinline void tell_of_work(void *context, __u16 id, const struct thread_slot *thread,
				    __u64 socket, __u64 since_ns)
{
	emit_work(to_ring(context), SCRATCH_THREAD, id, thread, state_of(socket), since_ns,
		  bpf_ktime_get_ns());
}

/* Threads that share an epoll go on while one of them works, so they have no turns. */
static __always_inline void end_turn(void *context, struct thread_slot *thread)
{
	if (thread->turn_ns && !thread->shares_epoll) {
		if (lasted(thread->turn_ns, thread->call_ns, shared.least.work_ns))
			tell_of_work(context, SLOW_TURN, thread, 0, thread->turn_ns);
		thread->turns++;
		thread->turns_ns += thread->call_ns - thread->turn_ns;
	}
	thread->turn_ns = 0;
}

static __always_inline void begin_poll(void *context, struct task_struct *task,
				       struct thread_slot *thread)
{
	thread->polls++;
	thread->uses_epoll = thread->kind == KIND_EPOLL;
	if (thread->uses_epoll) {
		__u64 key = (__u64)task->tgid << 20 ^ (__u32)argument(task, 0);
		__u64 *latest = &pollers[key * HASH_FACTOR >> 56],
		      own = key << 22 | (__u32)thread->tid;

		thread->shares_epoll |= *latest != own && *latest >> 22 == key;
		*latest = own;
	}
	end_turn(context, thread);
}

/* An event loop reads until there is no more before it gets to work. */
static __always_inline void end_serving(void *context, struct thread_slot *thread, __u64 reads)
{
	if (!thread->serving)
		return;
	if (lasted(thread->serving_ns, thread->call_ns, shared.least.work_ns))
		tell_of_work(context, SLOW_SERVING, thread, thread->serving, thread->serving_ns);
	thread->serving_ns = thread->call_ns;
	if (reads != thread->serving)
		thread->serving = 0;
}

/* A write that is no answer and no file's may tell an event loop that a job is done. */
static __always_inline void end_job(void *context, struct thread_slot *thread)
{
	if (lasted(thread->job_ns, thread->call_ns, shared.least.work_ns))
		tell_of_work(context, SLOW_JOB, thread, 0, thread->job_ns);
	thread->job_ns = thread->call_ns;
}

static __always_inline void begin_on_descriptor(void *context, struct task_struct *task,
						struct thread_slot *thread)
{
	__u64 fd = argument(task, 0);
	struct file *file = file_of(task, fd);
	struct inode *inode = BPF_CORE_READ(file, f_inode);
	__u32 type = BPF_CORE_READ(inode, i_mode) & FILE_TYPE_MASK;
	__u64 socket = 0;
	struct socket_state *state =
		type == FILE_TYPE_SOCKET ? connection_of(file, inode, &socket) : NULL;

	thread->is_on_socket = type == FILE_TYPE_SOCKET && thread->kind != KIND_CLOSE;
	if (state) {
		state->fd = (__s32)fd;
		end_serving(context, thread, is_read(thread) ? socket : 0);
	}
	if (thread->kind == KIND_WRITE) {
		thread->awaited_ns = thread->call_ns;
		if (state)
			guess_role(state, SLOW_ROLE_OUT);
		if (type != FILE_TYPE_REGULAR && (!state || state->request.ends.is_guessed))
			end_job(context, thread);
	}
	if (!state)
		return;
	if (thread->kind == KIND_CLOSE) {
		close_connection(context, thread, socket, state);
	} else if (thread->kind != KIND_WRITE) {
		thread->reading = socket;
		if (state->request.ends.role != SLOW_ROLE_OUT) {
			stop_answering(context, thread, socket);
			state->request.drained = true;
		}
	} else if (state->request.ends.role == SLOW_ROLE_IN) {
		write_answer(context, thread, socket, state);
	} else {
		write_question(thread, state);
	}
}

static __always_inline bool is_futex_wake(struct task_struct *task)
{
	__u64 command = argument(task, 1) & FUTEX_COMMAND_MASK;

	return command == FUTEX_WAKES || command == FUTEX_WAKES_BITSET;
}

static __always_inline __u8 kind_of(__u64 call)
{
	__u64 index = call;

	/* Older verifiers lose the bound if a copy of the register is what was compared. */
	barrier_var(index);
	if (index >= MOST_CALLS)
		return KIND_NONE;
	return calls_in_32_bits(bpf_get_current_task_btf()) ? shared.kinds_in_32_bits[index]
							    : shared.kinds[index];
}

/* NULL for a call that does not matter. */
static __always_inline struct thread_slot *open_call(__s32 tid, __u64 call)
{
	struct thread_slot *thread = thread_of(tid);

	if (thread->tid != tid)
		*thread = (struct thread_slot){ .tid = tid };
	thread->call = (__s32)call;
	thread->kind = kind_of(call);
	thread->is_inferred = thread->is_on_socket = thread->was_woken_by_futex = false;
	thread->has_slept = thread->is_announced = thread->is_notable = false;
	thread->reading = 0;
	return thread->kind ? thread : NULL;
}

static __always_inline void begin_call(void *context, struct task_struct *task,
				       struct thread_slot *thread)
{
	thread->call_ns = bpf_ktime_get_ns();
	if (is_read(thread) || thread->kind == KIND_WRITE || thread->kind == KIND_CLOSE) {
		begin_on_descriptor(context, task, thread);
		return;
	}
	if (is_poll(thread)) {
		end_serving(context, thread, 0);
		begin_poll(context, task, thread);
	}
	if (thread->answering && (is_poll(thread) || thread->kind == KIND_ACCEPT ||
				  (thread->kind == KIND_FUTEX && !is_futex_wake(task))))
		stop_answering(context, thread, 0);
}

/* What the thread reads after a sleep shows what it was waiting for. SOCKET is 0 for a new one. */
static __always_inline void explain_sleep(void *context, struct thread_slot *thread, __u64 socket,
					  __u64 arrived_ns, __u64 least_ns)
{
	const struct sleep_slot *sleep = sleep_of(thread->tid);

	if (sleep->tid != (__u32)thread->tid || sleep->woken_ns <= thread->awaited_ns ||
	    arrived_ns > sleep->woken_ns + ARRIVAL_TO_WAKEUP_NS)
		return;
	thread->awaited_ns = sleep->woken_ns;
	if (lasted(sleep->since_ns, sleep->woken_ns, least_ns))
		tell_of_work(context, SLOW_AWAITED, thread, socket, sleep->since_ns);
}

static __always_inline void end_read(void *context, struct task_struct *task,
				     struct thread_slot *thread, __s64 result, __u64 now_ns)
{
	struct socket_state *state = state_of(thread->reading);

	if (!state && (result > 0 || result == UNKNOWN_RESULT))
		thread->awaited_ns = now_ns;
	if (!state || result < 0 ||
	    (thread->kind == KIND_RECVFROM && (argument(task, 3) & PEEKS)) ||
	    (thread->kind == KIND_RECVMSG && (argument(task, 2) & PEEKS)))
		return;

	__u64 arrived_ns = state->arrivals ? state->first.time_ns
					   : later(thread->call_ns, woken_at(thread->tid));

	thread->reads++;
	if (result)
		guess_role(state, SLOW_ROLE_IN);

	bool serves = state->request.ends.role == SLOW_ROLE_IN;

	/* Between an answer and the next question, a loop has polled, seen or not. */
	if (result && state->request.answers != state->answers_at_read && thread->turn_ns)
		thread->polls += state->polls_at_read == thread->polls && shared.infers_calls;
	state->polls_at_read = thread->polls;
	state->answers_at_read = state->request.answers;
	if (result && serves)
		read_question(context, thread, state, arrived_ns, now_ns);
	else if (result)
		read_answer(context, state, arrived_ns, now_ns);
	if (state->request.ends.role)
		explain_sleep(context, thread, thread->reading,
			      state->arrivals && result ? arrived_ns : 0,
			      serves ? shared.least.idle_ns : shared.least.call_ns);
	if (serves) {
		thread->serving = thread->reading;
		thread->serving_ns = now_ns;
	}
	state->arrivals = 0;
}

/* The socket has its addresses only now. What came before was for another at its address. */
static __noinline void end_connect(struct task_struct *task, __u64 fd, __u64 since_ns)
{
	struct file *file = file_of(task, fd);
	struct inode *inode = BPF_CORE_READ(file, f_inode);
	__u64 socket;
	struct socket_state *state =
		(BPF_CORE_READ(inode, i_mode) & FILE_TYPE_MASK) == FILE_TYPE_SOCKET
			? connection_of(file, inode, &socket)
			: NULL;

	if (state && !state->connect_ns && !state->request.answers)
		state->connect_ns = since_ns;
}

/* In a sleep that is not imposed on it, a thread waits for more to do, or may. */
static __always_inline void end_sleep(struct task_struct *task, struct thread_slot *thread)
{
	if (thread->kind == KIND_WRITE || thread->kind == KIND_LOCK || thread->kind == KIND_FILE ||
	    thread->kind == KIND_OTHER ||
	    (thread->kind == KIND_FUTEX && (__u32)argument(task, 2) == LOCKED_WITH_WAITERS))
		return;
	thread->has_paused |= thread->kind == KIND_SLEEP;
	if (thread->kind != KIND_SLEEP || !thread->uses_epoll)
		thread->turn_ns = 0;
	if (thread->kind != KIND_SLEEP && !thread->reading)
		thread->job_ns = woken_at(thread->tid);
}

static __always_inline __u64 least_for(const struct thread_slot *thread)
{
	if (thread->kind == KIND_PAUSE || thread->kind == KIND_SLEEP)
		return 0;
	return is_poll(thread) || thread->reading || thread->kind == KIND_ACCEPT
		       ? shared.least.idle_ns
		       : shared.least.call_ns;
}

/*
 * A refusal or a timeout may be one try of a long wait, and the next write, lock or futex call
 * shows how that went on.
 */
static __always_inline bool is_worth_recording(struct thread_slot *thread, __s64 result,
					       __u64 now_ns)
{
	bool may_retry = thread->kind == KIND_WRITE || thread->kind == KIND_LOCK ||
			 thread->kind == KIND_FUTEX;
	bool is_slow = lasted(thread->call_ns, now_ns, least_for(thread));
	bool is_try = thread->kind == KIND_FUTEX
			      ? result == -ETIMEDOUT && is_slow
			      : may_retry && (result == -EAGAIN || result == -EACCES);
	bool follows = thread->follows_notable && (may_retry || thread->kind == KIND_EPOLL);

	thread->follows_notable = is_try || (thread->follows_notable && !follows);
	return is_slow || is_try || follows || thread->is_notable || thread->is_announced;
}

static __always_inline void close_call(void *context, struct thread_slot *thread, __s64 result,
				       __u64 now_ns)
{
	if (thread->is_announced) {
		struct slow_call_exit event = { .ret = result, .is_inferred = thread->is_inferred };

		emit(to_ring(context), &event.header, sizeof(event), SLOW_CALL_EXIT, thread->tid,
		     now_ns);
	}
	thread->kind = KIND_NONE;
}

static __always_inline void end_call(void *context, struct task_struct *task,
				     struct thread_slot *thread, __s64 result)
{
	__u64 now_ns = bpf_ktime_get_ns();

	if (thread->has_slept)
		end_sleep(task, thread);
	if (is_poll(thread))
		thread->turn_ns = now_ns;
	else if (is_read(thread))
		end_read(context, task, thread, result, now_ns);
	else if (thread->kind == KIND_ACCEPT && (result >= 0 || result == UNKNOWN_RESULT))
		explain_sleep(context, thread, 0, 0, shared.least.idle_ns);
	else if (thread->kind == KIND_CONNECT)
		end_connect(task, argument(task, 0), thread->call_ns);
	if (is_worth_recording(thread, result, now_ns) && !thread->is_announced) {
		announce(to_ring(context), SCRATCH_THREAD, task, thread, result, now_ns);
		thread->is_announced = true;
	}
	close_call(context, thread, result, now_ns);
}
