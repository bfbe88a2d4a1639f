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
	const struct targets *targets;
	struct notes_writer *notes_writer; /* while it takes notes of how things ended; or NULL */
	bool interrupted;                  /* by a signal */
	bool timed_out;
};

/* From here on signals only arrive through the main loop, in every later thread too. */
bool main_loop_init(struct main_loop *loop, struct workload *workload,
		    const struct targets *targets);
void main_loop_destroy(struct main_loop *loop);

/* Starts COMMAND, and does the PERIODIC work until the end. A DURATION_NS of 0 is no limit. */
void main_loop_run(struct main_loop *loop, int64_t duration_ns, int stop_request_fd,
		   struct periodic *periodic);

/* After tracing has stopped: ends COMMAND if time was up, and gives it a moment. */
void main_loop_end_command(struct main_loop *loop);
/* Waits for COMMAND, passing signals on to it, and returns its exit status. */
int main_loop_await_command(struct main_loop *loop);
