/* Decides when to look at the goroutines of which process, within a budget. See docs/code.md. */
#pragma once

#include "record/unwind/protocol.h"
#include "record/unwind/walk.h"

#define EXAMINED_SLOTS 1024

/* Starts as { WALKER, CONTROL, FD }. Payloads go to that socket. */
struct looks {
	struct stack_walker *walker;
	struct look_control *control;
	int fd;
	VECTOR(struct go_process *) processes;
	int64_t debt_ns, paid_ns; /* of a CPU, and when that was last paid off in part */
	struct bytes buffer;
	struct examined {
		int32_t pid;
		int64_t since_ns;
	} examined[EXAMINED_SLOTS];
};

/* PID is a process whose code may be recorded. The mappings are known up to NOW_NS. */
void looks_consider(struct looks *self, int32_t pid, int32_t kernel_pid, int64_t now_ns);
/* Works for a few milliseconds at most. Returns in how many to call it again. */
int looks_tend(struct looks *self, int64_t now_ns);
