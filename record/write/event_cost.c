#include "record/write/event_cost.h"

#include <stdatomic.h>

#include "common/log.h"
#include "common/units.h"

#define PERIOD_NS (900 * NS_PER_MS)

enum {
	/* What the kernel takes for one, on average over the default profiles. */
	NS_PER_EVENT = 400,
	NOTABLE_PERCENT = 5,
};

static uint64_t events_of(const struct stream *stream)
{
	return stream->is_ftrace ? stream->totals.events + stream->totals.lost : 0;
}

/* FIRST is the CPU's system ring. */
static uint64_t events_on_cpu(const struct event_cost *cost, const struct stream *streams,
			      size_t count, size_t first)
{
	uint64_t events = 0;

	for (size_t i = first; i < count; i++)
		events += streams[i].cpu == streams[first].cpu
				  ? events_of(&streams[i]) - cost->events.at[i]
				  : 0;
	return events;
}

void event_cost_check(struct event_cost *cost, const struct stream *streams, size_t count,
		      int64_t now_ns, _Atomic bool *may_warn)
{
	int64_t period_ns = now_ns - cost->since_ns;

	if (period_ns < PERIOD_NS || !atomic_load(may_warn))
		return;
	for (size_t i = 0; i < cost->events.count && streams[i].name == streams[0].name; i++) {
		int64_t events = (int64_t)events_on_cpu(cost, streams, count, i);
		int64_t percent = MIN(events * NS_PER_EVENT * 100 / period_ns, 99);

		if (percent > NOTABLE_PERCENT && atomic_exchange(may_warn, false))
			log_warning("%s events a second are taking about %d%% of CPU %d. -P light "
				    "finds the same stalls for less. -P sched,code costs far less, "
				    "but sees "
				    "no requests or system calls.",
				    format_count(events * NS_PER_S / period_ns).text, (int)percent,
				    streams[i].cpu);
	}
	cost->since_ns = now_ns;
	vector_renew(&cost->events, count);
	for (size_t i = 0; i < count; i++)
		cost->events.at[i] = events_of(&streams[i]);
}
