/* The main thread's waiting: for signals, the targets, the clock and a writer's request to stop. */
#pragma once

#include "common/opts.h"
#include "record/periodic.h"
#include "record/system/workload.h"

struct main_loop {
	int signal_fd;
	int snapshot_fd; /* an eventfd that SIGUSR1 goes to, or -1 */
	sigset_t original_mask;
	const struct record_options *options;
	struct workload *workload;
	const struct targets *targets;
	struct bytes notes; /* of how the targets began and ended, until they are handed over */
	int signal;         /* the first that asked for the end, or 0 */
	int64_t signal_ns, last_signal_ns;
	bool interrupted; /* a signal has ended the recording */
	bool timed_out;
};

/* From here on signals only arrive through the main loop, in every later thread too. */
bool main_loop_init(struct main_loop *loop, const struct record_options *options,
		    struct workload *workload, const struct targets *targets);
void main_loop_destroy(struct main_loop *loop);

/* False if FD ends first, or a signal asks for the end. */
bool main_loop_await_byte(struct main_loop *loop, int fd);
/* Starts COMMAND, and does the PERIODIC work until the end. If that is NULL, `notes` are kept. */
void main_loop_run(struct main_loop *loop, int stop_request_fd, struct periodic *periodic);

/* After tracing has stopped: ends COMMAND if time was up, and gives it a moment. */
void main_loop_end_command(struct main_loop *loop);
/* Waits for COMMAND, passing signals on to it, and returns its exit status. */
int main_loop_await_command(struct main_loop *loop);
