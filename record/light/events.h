/*
 * The events of the `light` source, which its BPF program includes too. They are laid out as
 * ftrace's are, and formats.c describes each to the reader. docs/format.md gives their meaning.
 */
#pragma once

#include <linux/types.h>

/* An event is dated back by this much at most. */
#define BACKDATED_NS 200000000ULL

#define LIGHT_STACK_DEPTH 24

/*
 * A request's length in nanoseconds has 16 buckets for each power of two from 2^10, and 16 below.
 */
#define FAST_STEP_BITS 4
#define FAST_FIRST_BITS 10
#define FAST_BUCKETS 240

/* ftrace gives its own events ids from 1 up, and has some thousands. */
enum light_event_id {
	LIGHT_STACK = 65000,
	LIGHT_DETAIL,
	LIGHT_THREAD,
	LIGHT_CALL,
	LIGHT_REQUEST,
	LIGHT_OVERDUE,
	LIGHT_FAST_REQUESTS,
	LIGHT_FILE,
};

/* The payload that is stored starts at `id`. */
struct light_header {
	__u64 time_ns;
	__u32 size, unused; /* of all of it */
	__u16 id;
	__u8 context, preempt_count;
	__s32 tid;
};

#define LIGHT_PAYLOAD_START __builtin_offsetof(struct light_header, id)

struct light_stack {
	struct light_header header;
	__s64 size;
	__u64 caller[LIGHT_STACK_DEPTH];
};

/* It is repeated while it holds, since a flight recorder forgets. */
struct light_detail {
	struct light_header header;
	__u64 since, watched_since, watched_until;
	__u32 shed, unused;
};

enum light_state {
	LIGHT_RUNNING,
	LIGHT_RUNNABLE,
	LIGHT_SLEEPING,
	LIGHT_BLOCKED,
	LIGHT_STOPPED,
};

struct light_thread {
	struct light_header header;
	__u64 since;
	__u32 state, cpu;
};

/* LIGHT_FILE has this form too, with a descriptor as its `id`. */
struct light_call {
	struct light_header header;
	__u64 since;
	__s32 id;
	__u16 mode; /* of the file that its first argument may stand for, as in stat(); or 0 */
	__u16 is_32_bit;
	__u64 args[6];
	char path[256];
};

enum light_role {
	LIGHT_ROLE_UNKNOWN,
	LIGHT_ROLE_IN,
	LIGHT_ROLE_OUT,
};

/* One end of a connection. IPv4 addresses have the form of IPv6. */
struct light_ends {
	__u8 local[16], peer[16];
	__u16 local_port, peer_port; /* 0 for a Unix socket */
	__u8 role;
	char path[75]; /* the server's, of a Unix socket */
};

enum light_outcome {
	LIGHT_ANSWERED,
	LIGHT_ABANDONED,
	LIGHT_UNFINISHED,
};

/* Its header has the thread on the CPU, unless it is unfinished. */
struct light_request {
	struct light_header header;
	struct light_ends ends;
	__u64 since, until, skaddr;
	__s32 owner; /* the thread that last wrote to the connection, or else at its address */
	__u32 outcome, answers, long_answers;
	__u64 former_until;  /* it has been told before, with this end; or 0 */
	__u64 written;       /* then, when its answer was last written to */
	__u64 retransmitted; /* last */
	__u32 retransmits, unused;
};

struct light_fast_requests {
	struct light_header header;
	struct light_ends ends;
	__u32 counts[FAST_BUCKETS];
};
