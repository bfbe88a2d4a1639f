/* The memory that the recorder shares with its BPF program, which includes this too. */
#pragma once

#include "record/bpf/wanted.h"

#define SHORTEST_WAIT_NS 1000000
/* Out of step with the tick, and with programs that follow a round period. */
#define SAMPLE_HZ 249

/* Each class of waits is four times as long as the one before. */
#define WAIT_CLASSES 6
#define THREAD_SLOTS (1 << 16)
#define SITE_SLOTS (1 << 14)

/* Threads share slots, so a long wait may go unnoticed among very many threads. */
struct thread_slot {
	__u64 since_ns; /* when it left its CPU; 0 while it runs */
	__u64 tid;      /* 0 if no thread has used the slot */
};

/* One thread at one place in its code. */
struct site_slot {
	__u64 key, longest_ns, taken_ns;
};

struct shared {
	struct wanted wanted;
	__u32 saved_words, sp_at, pc_at, fp_at;
	__u32 pid_namespace, unused; /* the recorder's; 0 for the initial one */
	struct thread_slot threads[THREAD_SLOTS];
	struct site_slot sites[SITE_SLOTS];
};

struct cpu_budget {
	__u64 is_recorded;
	__u64 stacks; /* sent so far, samples too */
	__u64 left_out, longest_left_out_ns;
	/* For waits and wakers, new and habitual: when all that was taken is paid for. */
	__u64 paid_ns[2][2][WAIT_CLASSES];
};
