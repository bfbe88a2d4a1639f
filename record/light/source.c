#include "record/light/source.h"

#include <errno.h>

#include "common/format/notes.h"
#include "common/log.h"
#include "record/bpf/targets.h"
#include "record/config/profiles.h"
#include "record/light/formats.h"
#include "record/light/windows.h"

#define SLOW_NS (5 * NS_PER_MS)
#define LOOK_FOR_OVERDUE_NS (250 * NS_PER_MS)
#define LEAST_SLOW_NS (50 * NS_PER_US)

struct light {
	const struct source_context *context;
	char *absence; /* why nothing is shed; NULL if all is well */
	struct watch watch;
	struct windows *windows; /* NULL until it starts */
	struct window_totals shown;
	int64_t stats_ns, looked_ns;
};

static void *create(const struct source_context *context)
{
	if (!(context->options->overhead > 0))
		return NULL;

	struct light *self = xcalloc(1, sizeof(*self));

	self->context = context;
	return self;
}

static bool add_rings(struct light *self, ring_list *rings)
{
	const struct cpuset *cpus = self->context->recorded;
	struct watch *watch = &self->watch;

	cpuset_for_each(cpu, cpus) {
		bool is_first = cpu == cpuset_next(cpus, -1);
		struct ring *ring =
			light_ring_open(&watch->program, cpu, output_ring_size(cpus),
					is_first && watch->sees_requests
						? histograms_new(&watch->shared->histograms)
						: NULL,
					is_first ? &watch->queue : NULL);

		if (!ring)
			return false;
		/* Until the watch first takes over, system calls tell of the requests. */
		((struct output_ring *)ring)->needs_runs = &watch->shared->watched_since_ns;
		*vector_push(rings) = ring;
	}
	return true;
}

static void load(void *source)
{
	struct light *self = source;

	self->absence = watch_open(&self->watch, has_target(self->context->options));
}

static bool open_rings(void *source, ring_list *rings)
{
	struct light *self = source;
	size_t others = rings->count;

	if (!self->absence && add_rings(self, rings))
		return true;
	if (!self->absence)
		self->absence = xasprintf("the kernel refuses a perf event (%s)", strerror(errno));
	log_warning("the light profile will cost as much as the default: %s. '--overhead none' "
		    "hides this.",
		    self->absence);
	rings_close_from(rings, others);
	watch_close(&self->watch);
	return true;
}

static void describe(const void *source, struct bytes *header)
{
	const struct light *self = source;

	if (self->absence)
		note_add(header, "absent", note_text(self->absence));
	else
		light_note_formats(header);
}

static void add_targets(void *source)
{
	struct light *self = source;

	if (!self->absence)
		wanted_except_targets(&self->watch.shared->wanted, self->context->targets);
}

/* A trigger must see all that could fire it. */
static int64_t slow_from(const trigger_list *triggers)
{
	int64_t slow_ns = SLOW_NS;

	for (size_t i = 0; i < triggers->count; i++)
		if (triggers->at[i].kind == TRIGGER_REQUEST)
			slow_ns = MIN(slow_ns, MAX(triggers->at[i].least_ns, LEAST_SLOW_NS));
	return slow_ns;
}

static bool start(void *source)
{
	struct light *self = source;
	const struct record_options *options = self->context->options;

	if (self->absence)
		return true;
	self->watch.shared->slow_ns = (uint64_t)slow_from(&options->triggers);
	/* The second time finds the children of processes that forked during the first. */
	add_targets(self);
	add_targets(self);
	self->watch.shared->wanted.start_ns = (uint64_t)monotonic_ns();
	watch_visit_sockets(&self->watch);
	if (!options->command && has_target(options) && !self->context->targets->blindness)
		self->context->targets->family = (uint64_t *)self->watch.shared->wanted.exceptions;
	self->stats_ns =
		options->stats_period_ns ? monotonic_ns() + options->stats_period_ns : INT64_MAX;
	return (self->windows = windows_start(&self->watch, self->context));
}

static void tell_cost(struct window_totals now, struct window_totals before)
{
	static const char *const names[] = { "system calls", "interrupts and timers",
					     "the scheduler's events and code",
					     "the counting of requests" };
	double time_ns = (double)MAX(now.time_ns - before.time_ns, 1);
	struct bytes parts = { 0 };
	const unsigned all = DETAIL_CALLS | DETAIL_INTERRUPTS | DETAIL_SCHEDULER;
	unsigned named = (now.ever_shed & all) == all ? now.ever_shed & ~all : now.ever_shed;

	bytes_puts(&parts, named != now.ever_shed ? "all detail" : "");
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (named >> i & 1)
			bytes_printf(&parts, "%s%s", parts.size ? ", " : "", names[i]);
	log_info("tracing took about %.1f%% of the busiest CPU. For %.0f%% of the time it shed %s.",
		 100 * (double)(now.cost_ns - before.cost_ns) / time_ns,
		 100 * (double)(now.shed_ns - before.shed_ns) / time_ns, bytes_text(&parts));
	bytes_free(&parts);
}

/* This and the next return when to call them again. */
static int64_t show_stats(struct light *self, int64_t now_ns)
{
	if (now_ns < self->stats_ns)
		return self->stats_ns;

	struct window_totals totals = windows_totals(self->windows);

	if (totals.shed_ns > self->shown.shed_ns)
		tell_cost(totals, self->shown);
	self->shown = totals;
	return self->stats_ns = now_ns + self->context->options->stats_period_ns;
}

static int64_t tell_of_overdue(struct light *self, int64_t now_ns)
{
	const trigger_list *triggers = &self->context->options->triggers;
	struct bytes requests = { 0 };
	int64_t due_ns = INT64_MAX;

	for (const struct trigger *trigger = triggers->at;
	     trigger && trigger < vector_end(triggers); trigger++) {
		if (trigger->kind != TRIGGER_REQUEST)
			continue;
		due_ns = now_ns + LOOK_FOR_OVERDUE_NS;
		requests.size = 0;
		watch_list_requests(&self->watch, &requests);
		for_each_event(request, &requests)
		{
			int64_t overdue_ns = saturating_add(
				(int64_t)request->time_ns + TRIGGER_GRACE_NS, trigger->least_ns);

			if (overdue_ns <= self->looked_ns || overdue_ns > now_ns)
				continue;
			request->id = LIGHT_OVERDUE;
			request->time_ns = (uint64_t)now_ns;
			pthread_mutex_lock(&self->watch.queue.lock);
			bytes_append(&self->watch.queue.events, request, request->size);
			pthread_mutex_unlock(&self->watch.queue.lock);
		}
	}
	self->looked_ns = now_ns;
	bytes_free(&requests);
	return due_ns;
}

static int64_t tend(void *source, int64_t now_ns)
{
	struct light *self = source;

	if (!self->windows)
		return INT64_MAX;

	int64_t stats_ns = show_stats(self, now_ns), overdue_ns = tell_of_overdue(self, now_ns);

	return MIN(stats_ns, overdue_ns);
}

static void note_event(const struct light_header *event, struct bytes *notes)
{
	struct bytes hex = { 0 };

	for (size_t i = LIGHT_PAYLOAD_START; i < event->size; i++) {
		uint8_t byte = ((const uint8_t *)event)[i];

		bytes_append(
			&hex,
			(char[]){ "0123456789abcdef"[byte >> 4], "0123456789abcdef"[byte & 15] },
			2);
	}
	note_add(notes, "unfinished", note_int(monotonic_ns()), note_int((int64_t)event->time_ns),
		 note_text(bytes_text(&hex)));
	bytes_free(&hex);
}

/* The stacks of sleeps and the requests that have not ended, and so have had no event. */
static void note_unfinished(void *source, struct bytes *notes, address_list *addresses)
{
	struct light *self = source;
	struct bytes events = { 0 };

	if (!self->windows || !windows_totals(self->windows).has_been_used)
		return;
	watch_list_threads(&self->watch, (int64_t)self->watch.shared->wanted.start_ns, &events);
	watch_list_requests(&self->watch, &events);
	for_each_event(event, &events)
	{
		if (event->id == LIGHT_STACK || event->id == LIGHT_REQUEST)
			note_event(event, notes);
		light_stack_addresses((const struct light_stack *)event, addresses);
	}
	bytes_free(&events);
}

static void stop(void *source)
{
	struct light *self = source;

	windows_stop(self->windows);
	if (self->watch.shared) {
		self->watch.shared->watched_until_ns = 0;
		self->watch.shared->slow_ns = INT64_MAX;
	}
}

static void close_source(void *source, bool rings_in_use)
{
	struct light *self = source;

	if (rings_in_use)
		return;
	if (self->windows && windows_totals(self->windows).shed_ns &&
	    !self->context->options->quiet)
		tell_cost(windows_totals(self->windows), (struct window_totals){ 0 });
	self->context->targets->family = NULL;
	windows_free(self->windows);
	watch_close(&self->watch);
	free(self->absence);
	free(self);
}

const struct source light_source = {
	.name = "light",
	.create = create,
	.load = load,
	.open_rings = open_rings,
	.describe = describe,
	.start = start,
	.add_targets = add_targets,
	.tend = tend,
	.note_unfinished = note_unfinished,
	.stop = stop,
	.close = close_source,
};
