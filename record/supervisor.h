/* The main thread's waiting: for signals, the targets, the clock and the writers' alarm. */
#pragma once

#include "common/opts.h"
#include "record/chores.h"
#include "record/workload.h"

struct supervisor {
	int signal_fd;
	int snapshot_fd; /* an eventfd that SIGUSR1 goes to, or -1 */
	sigset_t original_mask;
	struct workload *workload;
	bool interrupted; /* COMMAND was asked to end: by a signal, or because time was up */
	bool timed_out;
};

/* From here on signals only arrive through the supervisor, in every later thread too. */
bool supervisor_init(struct supervisor *supervisor, struct workload *workload);
void supervisor_destroy(struct supervisor *supervisor);

/* Does CHORES until the recording should end. A DURATION_NS of 0 is no limit. */
void supervisor_watch(struct supervisor *supervisor, int64_t duration_ns, const id_list *pidfds,
		      int alarm_fd, struct chores *chores);

/* After tracing has stopped: ends COMMAND if time was up, and gives it a moment if it is ending. */
void supervisor_wind_down(struct supervisor *supervisor);
/* Waits for COMMAND, passing signals on to it, and returns its exit status. */
int supervisor_await_command(struct supervisor *supervisor);
