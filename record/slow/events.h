/*
 * The events of the `slow` source, which its BPF program includes too. They are laid out as
 * ftrace's are, and formats.c describes each to the reader. docs/format.md gives their meaning.
 */
#pragma once

#include <linux/types.h>

/* An event is found to be slow at its end, and is dated back by this much at most. */
#define BACKDATED_NS 200000000ULL

#define SLOW_STACK_DEPTH 24

/*
 * A request's length in nanoseconds has 16 buckets for each power of two from 2^10, and 16 below.
 */
#define FAST_STEP_BITS 4
#define FAST_FIRST_BITS 10
#define FAST_BUCKETS 240

/* ftrace gives its own events ids from 1 up, and has some thousands. */
enum slow_event_id {
	SLOW_STACK = 65000,
	SLOW_SOFTIRQ_RAISE,
	SLOW_SOFTIRQ_ENTRY,
	SLOW_SOFTIRQ_EXIT,
	SLOW_IRQ_ENTRY,
	SLOW_IRQ_EXIT,
	SLOW_TIMER_WAKE,
	SLOW_CALL_ENTRY,
	SLOW_CALL_EXIT,
	SLOW_REQUEST,
	SLOW_FAST_REQUESTS,
	SLOW_TURN,
	SLOW_JOB,
	SLOW_SERVING,
	SLOW_AWAITED,
};

enum slow_context {
	SLOW_IN_HARDIRQ = 0x08,
	SLOW_IN_SOFTIRQ = 0x10,
};

/* The payload that is stored starts at `id`. */
struct slow_header {
	__u64 time_ns;
	__u32 size, unused; /* of all of it */
	__u16 id;
	__u8 context, preempt_count;
	__s32 tid;
};

#define SLOW_PAYLOAD_START __builtin_offsetof(struct slow_header, id)

struct slow_stack {
	struct slow_header header;
	__s64 size;
	__u64 caller[SLOW_STACK_DEPTH];
};

struct slow_irq {
	struct slow_header header;
	__s64 number;
	char name[24];
};

/* Its times are by the timer's own clock. */
struct slow_timer {
	struct slow_header header;
	__s64 softexpires, expires, now, pid;
};

struct slow_call_entry {
	struct slow_header header;
	__u64 since;
	__s32 id;
	__u16 mode; /* of its file, as in stat(); 0 if it has none */
	__u16 is_32_bit;
	__u64 args[6];
	char path[256];
};

#define UNKNOWN_RESULT (-0x7fffffffffffffffLL - 1)

struct slow_call_exit {
	struct slow_header header;
	__s64 ret;
	__u64 is_inferred;
};

enum slow_role {
	SLOW_ROLE_UNKNOWN,
	SLOW_ROLE_IN,
	SLOW_ROLE_OUT,
};

/* One end of a connection. IPv4 addresses have the form of IPv6. */
struct slow_ends {
	__u8 local[16], peer[16];
	__u16 local_port, peer_port; /* 0 for a Unix socket */
	__u8 role, is_guessed;
	char path[74]; /* the server's, of a Unix socket */
};

enum slow_outcome {
	SLOW_ANSWERED,
	SLOW_ABANDONED,
	SLOW_UNFINISHED,
};

struct slow_request {
	struct slow_header header;
	struct slow_ends ends;
	__u64 since, until, retransmitted;
	__u32 polls, reads, answers, long_answers, retransmits;
	__s32 sender; /* of an answer: a thread's id, -1 for the network, or 0 if it is unknown */
	__u32 outcome, drained;
};

struct slow_fast_requests {
	struct slow_header header;
	struct slow_ends ends;
	__u32 counts[FAST_BUCKETS];
};

/* A turn, a job, a time of serving, or the end of a wait. */
struct slow_work {
	struct slow_header header;
	struct slow_ends ends;
	__u64 since, earlier_ns;
	__u32 earlier;
	__u16 is_unfinished, is_doubtful;
};
