/* The main thread's waiting: for signals, the targets, the clock and a writer's request to stop. */
#pragma once

#include "common/opts.h"
#include "record/periodic.h"
#include "record/system/workload.h"

struct main_loop {
	int signal_fd;
	int snapshot_fd; /* an eventfd that SIGUSR1 goes to, or -1 */
	sigset_t original_mask;
	struct workload *workload;
	bool interrupted; /* COMMAND was asked to end: by a signal, or because time was up */
	bool timed_out;
};

/* From here on signals only arrive through the main loop, in every later thread too. */
bool main_loop_init(struct main_loop *loop, struct workload *workload);
void main_loop_destroy(struct main_loop *loop);

/* Does the PERIODIC work until the recording should end. A DURATION_NS of 0 is no limit. */
void main_loop_run(struct main_loop *loop, int64_t duration_ns, const struct targets *targets,
		   int stop_request_fd, struct periodic *periodic);

/* After tracing has stopped: ends COMMAND if time was up, and gives it a moment if it is ending. */
void main_loop_end_command(struct main_loop *loop);
/* Waits for COMMAND, passing signals on to it, and returns its exit status. */
int main_loop_await_command(struct main_loop *loop);
