/* What the parts of slow.bpf.c share. */
#pragma once

#include "record/bpf/kernel.bpf.h"
#include "record/slow/shared.h"

#define SLEEP_SLOTS (1 << 16)
#define THREAD_SLOTS (1 << 14)

/* Of any thread. Threads share slots, which costs detail but never makes any up. */
struct sleep_slot {
	__u64 since_ns, woken_ns; /* of its latest interruptible sleep; the second is 0 during it */
	__u64 tid;
};

/* Of a target's thread. Times are 0 while there is none. */
struct thread_slot {
	__s32 tid, call;
	__u8 kind;
	bool has_slept, is_announced; /* in this call */
	bool is_notable;              /* this call is recorded however fast it is */
	bool is_inferred, is_on_socket, was_woken_by_futex;
	bool follows_notable;
	bool has_paused, uses_epoll, shares_epoll;
	__u32 polls, reads, turns;
	__u64 call_ns, awaited_ns;
	__u64 turn_ns, turns_ns, job_ns, serving_ns;
	__u64 reading, answering, serving; /* sockets */
	__u64 connect_ns, connect_fd;      /* of an inferred connect that is not noted yet */
};

/* Programs that can interrupt each other use different ones. */
enum scratch_user {
	SCRATCH_THREAD,
	SCRATCH_WAKING,
	SCRATCH_ITERATOR,
	SCRATCH_USERS,
};

struct scratch {
	union {
		struct slow_stack stack;
		struct slow_call_entry call;
		struct slow_work work;
		struct socket_state socket;
	};
	char path[520];
	__u32 path_start;
};

/* Where events go: the iterator's file if there is one, or else this CPU's ring. */
struct sink {
	void *context;
	struct seq_file *file;
};

/* NOLINTBEGIN(misc-definitions-in-headers): the program is one file */
struct slow_shared shared;
struct sleep_slot sleeps[SLEEP_SLOTS] SEC(".data.sleeps");
struct thread_slot threads[THREAD_SLOTS] SEC(".data.threads");
OUTPUT_RINGS(slow);

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct cpu_state);
} cpus SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, SCRATCH_USERS);
	__type(key, __u32);
	__type(value, struct scratch);
} scratches SEC(".maps");
/* NOLINTEND(misc-definitions-in-headers) */

static __always_inline struct cpu_state *this_cpu(void)
{
	return bpf_map_lookup_elem(&cpus, &(__u32){ 0 });
}

/* Interrupts between CPUs have no hook, and so count as the task. */
static __always_inline bool is_in_task(const struct cpu_state *cpu)
{
	return cpu && !cpu->softirq_ns && !cpu->hardirq_ns && !cpu->timer.now;
}

static __always_inline struct scratch *scratch_for(__u32 user)
{
	return bpf_map_lookup_elem(&scratches, &user);
}

static __always_inline __s32 current_tid(void)
{
	return (__s32)bpf_get_current_pid_tgid();
}

static __always_inline struct sleep_slot *sleep_of(__s32 tid)
{
	return &sleeps[(__u32)tid % SLEEP_SLOTS];
}

static __always_inline __u64 woken_at(__s32 tid)
{
	return sleep_of(tid)->tid == (__u32)tid ? sleep_of(tid)->woken_ns : 0;
}

static __always_inline struct thread_slot *thread_of(__s32 tid)
{
	return &threads[(__u32)tid % THREAD_SLOTS];
}

static __always_inline __u64 later(__u64 a_ns, __u64 b_ns)
{
	return a_ns > b_ns ? a_ns : b_ns;
}

static __always_inline bool lasted(__u64 since_ns, __u64 until_ns, __u64 least_ns)
{
	return since_ns && least_ns && until_ns >= since_ns + least_ns;
}

static __always_inline void emit(struct sink sink, struct slow_header *event, __u32 size, __u16 id,
				 __s32 tid, __u64 time_ns)
{
	event->time_ns = time_ns;
	event->size = size;
	event->id = id;
	event->tid = tid;
	if (sink.file)
		bpf_seq_write(sink.file, event, size);
	else
		output(sink.context, slow, event, size);
}

static __always_inline struct sink to_ring(void *context)
{
	return (struct sink){ context, NULL };
}
