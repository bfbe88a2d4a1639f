#include "record/light/windows.h"

#include <errno.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <unistd.h>

#include "common/log.h"
#include "record/config/profiles.h"
#include "record/light/meter.h"
#include "record/source/source_set.h"
#include "record/system/cpu_time.h"
#include "record/system/files.h"

#define MEASURE_FIRST_NS (20 * NS_PER_MS)
#define MEASURE_EVERY_NS (100 * NS_PER_MS)
#define MEASURE_WHEN_QUIET_NS (250 * NS_PER_MS)
#define MEASURE_AT_REST_NS NS_PER_S
/* No window can open while the filter by thread goes, and one stall often follows another. */
#define LIFT_AFTER_NS (400 * NS_PER_MS)
/* Threads that have waited for longer are idle. They are listed without their stacks and calls. */
#define RECENT_NS (10 * NS_PER_S)
/* Who tells of requests changes at a time that the kernel and the reader know beforehand. */
#define HANDOVER_NS (5 * NS_PER_MS)
/* Both tell of those that are this near to it, and the reader keeps one. */
#define OVERLAP_NS NS_PER_MS
/* The listing's times are this exact. */
#define LISTING_SLACK_NS (200 * NS_PER_US)

enum {
	CALM_DIVISOR = 4,
	BUSY_POLLS = 16,
	PAUSE_PER_MEASUREMENT = 200,
	PAUSE_IN_WINDOW = 20,
	NICE = -20,
};

struct windows {
	struct watch *watch;
	const struct source_context *context;
	pthread_t thread;
	int stop_fd;

	struct governor governor;
	struct light_detail detail;
	unsigned lost; /* the parts that could not be brought back */
	struct meter meter;
	int64_t lift_ns; /* from when the filter by thread may go; 0 for at once */
	int64_t started_ns, own_cpu_ns, told_ns;
	uint64_t hooks; /* on all CPUs, at `looked_ns` */
	int64_t looked_ns;
	double usual_rate;  /* of hooks, over about the last second */
	int64_t polling_ns; /* the CPU time of the latest poll */
	int64_t busy_polls; /* that have found traffic, in a row */

	struct window_totals totals; /* under the queue's lock, as is `detail` */
};

static void charge(struct windows *self, int64_t now_ns)
{
	struct usage usage = meter_read(&self->meter, now_ns);
	int64_t own_ns = time_by(CLOCK_THREAD_CPUTIME_ID) - self->own_cpu_ns;

	self->own_cpu_ns += own_ns;
	own_ns += source_set_poll(self->context->sources, watch_oldest(self->watch, now_ns));
	governor_charge(&self->governor, usage, own_ns);
	pthread_mutex_lock(&self->watch->queue.lock);
	self->totals.time_ns += usage.time_ns;
	self->totals.cost_ns += usage_total(usage) + own_ns;
	self->totals.shed_ns += self->detail.shed ? usage.time_ns : 0;
	pthread_mutex_unlock(&self->watch->queue.lock);
}

/* With the queue's lock held. */
static void tell_detail(struct windows *self, int64_t time_ns)
{
	self->detail.header = (struct light_header){ (uint64_t)time_ns, sizeof(self->detail),
						     .id = LIGHT_DETAIL };
	bytes_append(&self->watch->queue.events, &self->detail, sizeof(self->detail));
	self->told_ns = time_ns;
	self->totals.has_been_used = true;
	self->totals.ever_shed |= self->detail.shed;
}

/* The reader hears of it first, so that it trusts nothing that is incomplete. */
static void shed(struct windows *self, unsigned parts)
{
	unsigned added = parts & ~self->detail.shed;

	pthread_mutex_lock(&self->watch->queue.lock);
	self->detail.shed = parts;
	self->detail.since = (uint64_t)monotonic_ns();
	tell_detail(self, (int64_t)self->detail.since);
	pthread_mutex_unlock(&self->watch->queue.lock);
	self->watch->shared->tells_all = false;
	if (added & DETAIL_CALLS)
		watch_name_descriptors(self->watch, false);
	if (added & DETAIL_SCHEDULER)
		watch_take_stacks(self->watch, false);
	source_set_shed(self->context->sources, added, true);
	if (added & DETAIL_HOOKS)
		watch_unhook(self->watch);
}

/*
 * A thread is in its listed state from when that surely began until the listing. The pause makes
 * that a time in the window for every change that may have come before it.
 */
static void bring_back(struct windows *self, unsigned parts)
{
	struct event_queue *queue = &self->watch->queue;
	struct bytes threads = { 0 };

	self->watch->shared->tells_all = true;
	if ((parts & DETAIL_HOOKS) && !watch_hook(self->watch)) {
		self->lost |= DETAIL_HOOKS;
		parts &= ~self->lost;
	}
	source_set_shed(self->context->sources, parts, false);
	if (parts & DETAIL_SCHEDULER)
		watch_take_stacks(self->watch, true);

	int64_t start_ns =
		parts & DETAIL_CALLS ? watch_name_descriptors(self->watch, true) : monotonic_ns();

	usleep(2 * LISTING_SLACK_NS / NS_PER_US);
	watch_list_threads(self->watch, start_ns - RECENT_NS, &threads);
	pthread_mutex_lock(&queue->lock);
	self->detail.shed &= ~parts;
	self->detail.since = (uint64_t)start_ns;
	tell_detail(self, start_ns);
	for_each_event(event, &threads)
	{
		bool is_news = parts & (event->id == LIGHT_CALL ? DETAIL_CALLS : DETAIL_SCHEDULER);

		if (!is_news || (int64_t)event->time_ns > start_ns + LISTING_SLACK_NS)
			continue;
		event->time_ns = MAX(event->time_ns + LISTING_SLACK_NS, (uint64_t)start_ns);
		bytes_append(&queue->events, event, event->size);
	}
	pthread_mutex_unlock(&queue->lock);
	bytes_free(&threads);
}

/* Each event takes its time to turn on, and the wakeup that ends a short stall comes soon. */
static void open_window(struct windows *self, unsigned parts)
{
	unsigned first = parts & (DETAIL_HOOKS | DETAIL_SCHEDULER);

	if (first)
		bring_back(self, first);
	if (parts & ~first)
		bring_back(self, parts & ~first);

	int64_t now_ns = monotonic_ns();

	charge(self, now_ns);
	governor_note_opening(&self->governor, now_ns);
}

static unsigned parts_at(const struct windows *self, enum level level)
{
	static const unsigned parts[] = {
		[LEVEL_NO_CALLS] = DETAIL_CALLS,
		[LEVEL_SCHEDULER] = DETAIL_CALLS | DETAIL_INTERRUPTS,
		[LEVEL_WATCH] = DETAIL_CALLS | DETAIL_INTERRUPTS | DETAIL_SCHEDULER,
		[LEVEL_POLLS] = DETAIL_CALLS | DETAIL_INTERRUPTS | DETAIL_SCHEDULER | DETAIL_HOOKS,
	};
	const struct record_options *options = self->context->options;
	bool needs_calls = !self->watch->sees_requests || !has_target(options);

	return parts[level] & ~options->kept_detail & ~(needs_calls ? DETAIL_CALLS : 0U);
}

/*
 * Removing the trigger that takes a stack at each sleep, or the events with file names, blocks all
 * changes for a tenth of a second, so windows do without them. The requests that have begun get
 * that time to end with detail.
 */
static void use_windows(struct windows *self, bool uses)
{
	struct light_shared *shared = self->watch->shared;
	unsigned trigger = DETAIL_EVERY_STACK & ~self->context->options->kept_detail;
	unsigned parts = trigger | (parts_at(self, LEVEL_NO_CALLS) ? DETAIL_OPENED_NAMES : 0);

	if (!uses)
		source_set_shed(self->context->sources, parts, false);
	if (uses && (parts & DETAIL_OPENED_NAMES))
		watch_name_descriptors(self->watch, true);
	if (trigger)
		watch_take_stacks(self->watch, uses);
	pthread_mutex_lock(&self->watch->queue.lock);

	int64_t now_ns = monotonic_ns();

	if (parts_at(self, LEVEL_NO_CALLS)) {
		shared->tells_all = true;
		if (uses) {
			self->detail.watched_since = (uint64_t)(now_ns + HANDOVER_NS);
			shared->watched_since_ns = self->detail.watched_since - OVERLAP_NS;
		}
		self->detail.watched_until = uses ? INT64_MAX : (uint64_t)(now_ns + HANDOVER_NS);
		shared->watched_until_ns = self->detail.watched_until + OVERLAP_NS;
	}
	tell_detail(self, now_ns);
	pthread_mutex_unlock(&self->watch->queue.lock);
	if (uses)
		source_set_shed(self->context->sources, parts, true);
}

/* Only requests tell when to look, so other work keeps the scheduler's events. */
static enum level deepest_level(const struct windows *self)
{
	const struct light_shared *shared = self->watch->shared;

	if (!shared->has_served || self->context->options->command)
		return LEVEL_SCHEDULER;
	return shared->needs_hooks || (self->context->options->kept_detail & DETAIL_HOOKS)
		       ? LEVEL_WATCH
		       : LEVEL_POLLS;
}

static bool hooks_are_calm(struct windows *self, int64_t now_ns)
{
	double elapsed_ns = (double)MAX(now_ns - self->looked_ns, 1);
	uint64_t hooks = 0;

	cpuset_for_each(cpu, self->context->recorded)
		hooks += self->watch->shared->cpus[cpu % COUNTED_CPUS].runs;

	double rate = (double)(hooks - self->hooks) / elapsed_ns;

	self->usual_rate +=
		(rate - self->usual_rate) * elapsed_ns / (elapsed_ns + (double)NS_PER_S);
	self->hooks = hooks;
	self->busy_polls = BUSY_POLLS;
	return rate * CALM_DIVISOR < self->usual_rate;
}

/* True if steady traffic has just stopped. */
static bool poll_sockets(struct windows *self)
{
	int64_t before_ns = time_by(CLOCK_THREAD_CPUTIME_ID), busy_polls = self->busy_polls;

	watch_poll(self->watch);
	self->polling_ns = time_by(CLOCK_THREAD_CPUTIME_ID) - before_ns;
	self->busy_polls =
		(int64_t)self->watch->shared->spoken_ns > self->looked_ns ? busy_polls + 1 : 0;
	return !self->busy_polls && busy_polls >= BUSY_POLLS;
}

static struct signs look(struct windows *self, int64_t now_ns)
{
	bool is_calm = self->detail.shed & DETAIL_HOOKS ? poll_sockets(self)
							: hooks_are_calm(self, now_ns);

	self->looked_ns = now_ns;
	return (struct signs){
		self->governor.phase == PHASE_COMPLETE ? 0 : watch_oldest(self->watch, now_ns),
		is_calm,
		deepest_level(self),
	};
}

static void decide(struct windows *self, struct signs signs, int64_t now_ns)
{
	struct governor next = self->governor;
	enum phase before = next.phase;

	governor_decide(&next, signs, now_ns);
	if (before == PHASE_SHED && next.phase == PHASE_WINDOW) {
		watch_forget_closed(self->watch, now_ns);
		signs.stuck_ns = watch_oldest(self->watch, now_ns);
		charge(self, now_ns);
	}
	governor_decide(&self->governor, signs, now_ns);

	unsigned parts = parts_at(self, governor_level(&self->governor)) | self->lost;

	if ((before == PHASE_COMPLETE) != (self->governor.phase == PHASE_COMPLETE))
		use_windows(self, before == PHASE_COMPLETE);
	else if (parts & ~self->detail.shed)
		shed(self, parts);
	else if (self->detail.shed & ~parts)
		open_window(self, self->detail.shed & ~parts);
	if ((self->detail.shed & DETAIL_SCHEDULER) && now_ns >= self->lift_ns) {
		source_set_shed(self->context->sources, DETAIL_PID_FILTER, true);
		self->lift_ns = INT64_MAX;
	} else if ((self->lift_ns || signs.stuck_ns >= STUCK_NS) &&
		   !(self->detail.shed & DETAIL_CALLS)) {
		self->lift_ns = now_ns + LIFT_AFTER_NS;
	}
}

/* Measuring takes longer with more CPUs. */
static int64_t measuring_period_ns(const struct windows *self, int64_t now_ns)
{
	if (self->governor.phase == PHASE_WINDOW)
		return PAUSE_IN_WINDOW * self->meter.reading_ns;
	if (self->governor.phase == PHASE_COMPLETE && now_ns - self->started_ns < MEASURE_EVERY_NS)
		return MEASURE_FIRST_NS;
	if (self->governor.phase == PHASE_COMPLETE && self->governor.fitted_ns >= NS_PER_S &&
	    meter_is_quiet(&self->meter) && watch_oldest(self->watch, now_ns) < STUCK_NS)
		return MEASURE_AT_REST_NS;
	return MAX(PAUSE_PER_MEASUREMENT * self->meter.reading_ns,
		   self->detail.shed & DETAIL_SCHEDULER ? MEASURE_WHEN_QUIET_NS : MEASURE_EVERY_NS);
}

static int64_t pause_after(const struct windows *self, struct signs signs, int64_t now_ns)
{
	const struct governor *governor = &self->governor;

	if (governor->phase == PHASE_COMPLETE)
		return governor->fitted_ns >= NS_PER_S ? MEASURE_WHEN_QUIET_NS
						       : measuring_period_ns(self, now_ns);
	if (governor->phase == PHASE_WINDOW)
		return STUCK_NS;
	if (!self->watch->sees_requests)
		return MEASURE_EVERY_NS;
	return governor_pause_ns(governor, signs, self->polling_ns);
}

static int64_t step(struct windows *self)
{
	int64_t now_ns = monotonic_ns();

	if (now_ns - self->meter.read_ns >= measuring_period_ns(self, now_ns))
		charge(self, now_ns);

	struct signs signs = look(self, now_ns);

	decide(self, signs, now_ns);
	pthread_mutex_lock(&self->watch->queue.lock);
	if (self->governor.phase != PHASE_COMPLETE && now_ns - self->told_ns >= MEASURE_EVERY_NS)
		tell_detail(self, monotonic_ns());
	pthread_mutex_unlock(&self->watch->queue.lock);
	/* Shedding may have waited for the kernel. */
	return MAX(now_ns + pause_after(self, signs, now_ns) - monotonic_ns(), 0);
}

static void *run(void *argument)
{
	struct windows *self = argument;
	struct pollfd stop = { self->stop_fd, POLLIN, 0 };

	pthread_setname_np(pthread_self(), "lrec-governor");
	setpriority(PRIO_PROCESS, (id_t)gettid(), NICE);
	for (int64_t pause_ns = MEASURE_FIRST_NS;
	     poll(&stop, 1, (int)((pause_ns + NS_PER_MS - 1) / NS_PER_MS)) <= 0;)
		pause_ns = step(self);
	charge(self, monotonic_ns());
	return NULL;
}

struct windows *windows_start(struct watch *watch, const struct source_context *context)
{
	struct windows *self = xmalloc(sizeof(*self));
	int64_t now_ns = monotonic_ns();

	*self = (struct windows){ watch,
				  context,
				  .stop_fd = eventfd(0, EFD_CLOEXEC),
				  .governor = governor_new(context->options->overhead,
							   context->options->command, now_ns),
				  .meter = meter_new(watch, context, now_ns),
				  .started_ns = now_ns,
				  .looked_ns = now_ns };

	int error = self->stop_fd < 0 ? errno : pthread_create(&self->thread, NULL, run, self);

	if (!error)
		return self;
	log_error("cannot start a thread: %s", strerror(error));
	windows_free(self);
	return NULL;
}

struct window_totals windows_totals(struct windows *self)
{
	pthread_mutex_lock(&self->watch->queue.lock);

	struct window_totals totals = self->totals;

	pthread_mutex_unlock(&self->watch->queue.lock);
	return totals;
}

void windows_stop(struct windows *self)
{
	if (!self)
		return;
	eventfd_write(self->stop_fd, 1);
	pthread_join(self->thread, NULL);
}

void windows_free(struct windows *self)
{
	if (!self)
		return;
	close_fd(&self->stop_fd);
	free(self->meter.counts);
	free(self);
}
