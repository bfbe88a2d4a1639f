/* The memory that the recorder shares with its BPF program, which includes this too. */
#pragma once

#include <stdbool.h>

#include "record/bpf/wanted.h"
#include "record/slow/events.h"

#define MOST_CALLS 512
#define HISTOGRAM_SLOTS 2048

enum call_kind {
	KIND_NONE,
	KIND_OTHER, /* it only matters if it is slow */
	KIND_PAUSE, /* likewise, but a sleep in it is the thread's own choice */
	KIND_SLEEP,
	KIND_OPEN,
	KIND_LOCK,
	KIND_FILE, /* any other on a descriptor */
	KIND_CLOSE,
	KIND_CONNECT,
	KIND_ACCEPT,
	KIND_WRITE,
	KIND_READ,
	KIND_RECVFROM,
	KIND_RECVMSG,
	KIND_EPOLL,
	KIND_POLL,
	KIND_FUTEX,
};

/* From what length each is recorded; 0 for never. */
struct thresholds {
	__u64 sleep_ns, irq_ns, call_ns, work_ns;
	/* For what is routinely long: a poll, a wait for a client, a served request. */
	__u64 idle_ns;
};

/*
 * One thread's fast requests to one address. Only it counts, and only the recorder frees the slot.
 */
struct histogram_slot {
	__u64 count;
	struct slow_fast_requests sums;
};

/* The keys lie apart, so that looking for the slots in use touches few pages. */
struct histogram_table {
	__u64 keys[HISTOGRAM_SLOTS]; /* 0 while the slot is free */
	struct histogram_slot slots[HISTOGRAM_SLOTS];
};

struct cpu_state {
	__u64 calls; /* of all processes, while they were hooked */
	__u64 softirq_ns, hardirq_ns;
	__s32 pending_sender, sender; /* the thread whose own packet the softirq is to deliver */
	bool softirq_is_notable;
	__s32 timer_tid; /* under which a timer's callback runs; only with `timer.now` */
	struct slow_timer timer;
};

struct slow_shared {
	struct wanted wanted;
	struct thresholds least;
	__u32 takes_stacks, infers_calls;
	__u64 hooked_since_ns, hooked_until_ns; /* the latest time in which it did not infer */
	__u8 kinds[MOST_CALLS], kinds_in_32_bits[MOST_CALLS];
	struct histogram_table histograms;
};

struct arrival {
	__u64 time_ns;
	__s32 sender, is_in_task;
};

/* A socket that a target uses, and the request that is under way on it. */
struct socket_state {
	struct slow_request request; /* `since` is 0 while there is none */
	__u64 inode, endpoint;       /* the second is a hash of the server's address */
	__u64 read_ns, first_write_ns, connect_ns;
	struct arrival first, latest; /* of the data that is unread */
	__u32 arrivals, pauses;
	__u32 has_arrivals, is_tcp;
	__u32 polls_at_read, answers_at_read;
	__s32 fd, is_inherited;
};
