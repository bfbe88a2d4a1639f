#include "record/keeper.h"

#include <errno.h>
#include <poll.h>
#include <sys/eventfd.h>

#include "common/log.h"
#include "record/files.h"
#include "record/metrics.h"

#define METRICS_EVERY_NS NS_PER_S
/* After the recording: for the last firings, and for those and their summaries together. */
#define WATCHER_PATIENCE_NS (5 * NS_PER_S)
#define CLOSING_PATIENCE_NS (18 * NS_PER_S)

enum {
	IDLE_PAUSE_MS = 250,
	BUSY_PAUSE_MS = 40,
};

struct keeper {
	pthread_t thread;
	int snapshot_fd;
	int closed_fd; /* an eventfd: the recording's files are complete */

	/* The thread's own. */
	const struct recording *recording;
	struct flight *flight;
	const char *metrics_path;
	int64_t metrics_due_ns;
	int metrics_error;
};

static void write_metrics(struct keeper *keeper)
{
	struct bytes text = { 0 };

	metrics_format(keeper->recording, keeper->flight, &text);

	int error = metrics_write(keeper->metrics_path, &text);

	if (error && error != keeper->metrics_error)
		log_warning("cannot write %s: %s. Recording goes on.", keeper->metrics_path,
			    strerror(error));
	keeper->metrics_error = error;
	keeper->metrics_due_ns = monotonic_ns() + METRICS_EVERY_NS;
	bytes_free(&text);
}

static void wait_for_news(const struct keeper *keeper, int pause_ms)
{
	struct pollfd files[] = {
		{ keeper->closed_fd, POLLIN, 0 },
		{ keeper->snapshot_fd, POLLIN, 0 },
		{ keeper->flight ? keeper->flight->watcher.fd : -1, POLLIN, 0 },
	};

	poll(files, ARRAY_SIZE(files), pause_ms);
}

/* True while a snapshot is unfinished. */
static bool step(struct keeper *keeper, bool closed)
{
	eventfd_t signals;

	if (!keeper->flight)
		return false;
	if (eventfd_read(keeper->snapshot_fd, &signals) == 0)
		flight_request_snapshot(keeper->flight);
	return flight_step(keeper->flight, closed);
}

/* The recording's last second may yet fire a trigger. */
static void finish_flight(struct keeper *keeper)
{
	struct watcher *watcher = &keeper->flight->watcher;
	int64_t start_ns = monotonic_ns();

	while ((step(keeper, true) || watcher->pid) &&
	       monotonic_ns() - start_ns < CLOSING_PATIENCE_NS) {
		if (watcher->pid && monotonic_ns() - start_ns > WATCHER_PATIENCE_NS) {
			log_warning("the triggers did not get to the end of the recording");
			watcher_destroy(watcher);
		}
		wait_for_news(keeper, BUSY_PAUSE_MS);
	}
}

static void *run(void *argument)
{
	struct keeper *keeper = argument;
	eventfd_t closed;

	pthread_setname_np(pthread_self(), "lrec-keeper");
	stats_thread_enter();
	while (eventfd_read(keeper->closed_fd, &closed) < 0) {
		bool busy = step(keeper, false);

		if (keeper->metrics_path && monotonic_ns() >= keeper->metrics_due_ns)
			write_metrics(keeper);
		wait_for_news(keeper, busy ? BUSY_PAUSE_MS : IDLE_PAUSE_MS);
	}
	if (keeper->flight)
		finish_flight(keeper);
	if (keeper->metrics_path)
		write_metrics(keeper);
	stats_thread_leave();
	return NULL;
}

static void keeper_free(struct keeper *keeper)
{
	flight_free(keeper->flight);
	close_fd(&keeper->snapshot_fd);
	close_fd(&keeper->closed_fd);
	free(keeper);
}

struct keeper *keeper_start(const struct recording *recording, struct flight *flight,
			    const char *metrics_path)
{
	struct keeper *keeper = xmalloc(sizeof(*keeper));

	*keeper = (struct keeper){
		.snapshot_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
		.closed_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
		.recording = recording,
		.flight = flight,
		.metrics_path = metrics_path,
	};

	int error = keeper->snapshot_fd < 0 || keeper->closed_fd < 0
			    ? errno
			    : pthread_create(&keeper->thread, NULL, run, keeper);

	if (!error)
		return keeper;
	log_error("cannot start a thread: %s", strerror(error));
	keeper_free(keeper);
	return NULL;
}

int keeper_snapshot_fd(const struct keeper *keeper)
{
	return keeper && keeper->flight ? keeper->snapshot_fd : -1;
}

void keeper_prepare_to_stop(struct keeper *keeper)
{
	if (keeper && keeper->flight)
		flight_leave_notary(keeper->flight);
}

bool keeper_finish(struct keeper *keeper, struct control *control)
{
	if (!keeper)
		return true;
	eventfd_write(keeper->closed_fd, 1);
	if (!control_join(control, keeper->thread))
		return false;
	keeper_free(keeper);
	return true;
}
