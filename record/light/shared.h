/* The memory that the recorder shares with its BPF program, which includes this too. */
#pragma once

#include <stdbool.h>

#include "record/bpf/wanted.h"
#include "record/light/events.h"

#define HISTOGRAM_SLOTS 2048
#define OPEN_SLOTS 4096
#define COUNTED_CPUS 1024
#define SHORTEST_SLEEP_NS 1000000
/* A request that is older than this is taken for one that nobody waits for. */
#define FORGOTTEN_NS 5000000000ULL

/* One thread's fast requests to one address. Only the recorder frees the slot. */
struct histogram_slot {
	__u64 count;
	struct light_fast_requests sums;
};

/* The keys lie apart, so that looking for the slots in use touches few pages. */
struct histogram_table {
	__u64 keys[HISTOGRAM_SLOTS]; /* 0 while the slot is free */
	struct histogram_slot slots[HISTOGRAM_SLOTS];
};

/* One that has no answer yet. */
struct open_request {
	__u32 id;                     /* of its connection */
	__u32 is_answered;            /* but for the rest of its usual parts */
	__u64 cookie;                 /* of its socket, which no other ever has */
	struct light_request request; /* without its times */
	__u64 poll;                   /* the latest that found it open */
	__u32 polled;                 /* its id plus its connection's segments of data then */
};

struct light_shared {
	struct wanted wanted;
	/* The watch tells of the requests that begin in this time, and of any that is slow. */
	__u64 watched_since_ns, watched_until_ns, slow_ns;
	__u64 tells_all;                      /* rather than count the fast ones */
	__u64 has_served;                     /* a target has answered */
	__u64 needs_hooks;                    /* and not over plain TCP */
	__u64 doubted_socket, doubted_cookie; /* for lrec_is_closed() */
	__u64 hook_changes;                   /* how often the hooks have gone or come back */
	__u64 unhooked_ns;                    /* from when they have been off, or 0 */
	__u64 poll;                           /* the number of the latest */
	__u64 spoken_ns;                      /* the targets' latest data or closing, meanwhile */
	__u64 jiffy_ns;
	/* A listing has the stacks and calls of the waits that began after this. */
	__u64 recent_ns;
	__u64 window_ns;       /* when calls last came back, or 0 */
	__u64 clock_offset_ns; /* 0 before a listing */
	/* When each slot's request began, or 0. These lie apart, as they are looked at often. */
	__u64 open_since_ns[OPEN_SLOTS];
	struct open_request open[OPEN_SLOTS];
	struct {
		__u64 runs, calls; /* of the watch's hooks; system calls, while any are traced */
	} __attribute__((aligned(64))) cpus[COUNTED_CPUS];
	struct histogram_table histograms;
};
