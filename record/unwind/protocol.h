/*
 * What the recorder and the unwinder's process say to each other, over sockets that keep message
 * boundaries. Each job is answered on its own socket, in order, unless it kills the unwinder.
 */
#pragma once

#include "common/base.h"

#define UNWINDER_NAME "lrec-unwinder"

/* Each of its arguments is one of these letters, and the number of a descriptor. */
#define ARGUMENT_PLANS 'p' /* the BPF program's array of struct vm_plan */
#define ARGUMENT_SOCKET 's'
#define ARGUMENT_MAPPINGS 'm'   /* a perf event that tells of mmap(), fork(), exec() and exit() */
#define ARGUMENT_SUSPECTS 'x'   /* a file for a struct suspects */
#define ARGUMENT_GOROUTINES 'g' /* a socket for payloads that nobody asks for, each after a job */
#define ARGUMENT_CONTROL 'c'    /* a file for a struct look_control */

#define MAPPINGS_RING_SIZE (256 << 10)
#define LARGEST_ANSWER (60 << 10)

enum job_kind {
	JOB_UNWIND,    /* a struct stack_copy follows; the answer is a payload of docs/format.md */
	JOB_READ_MAPS, /* of `pid`, while it is still there; this one has no answer */
	JOB_NAME_JIT,  /* the answer is `jit_symbol` notes; ask until it is empty */
};

/* It starts a job, and its answer. */
struct job {
	uint64_t sequence;
	int64_t time_ns;
	uint32_t kind;
	int32_t pid, kernel_pid, unused; /* as in struct thread_state */
};

/* In shared memory: for the looks at goroutines, and the cost of all run-time systems. */
struct look_control {
	_Atomic double share; /* of a CPU that they may take; 0 for no looks */
	_Atomic int64_t stuck_until_ns;
	_Atomic int64_t spent_ns; /* the unwinder adds to it, and the recorder takes it */
};
