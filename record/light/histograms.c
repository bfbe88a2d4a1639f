#include "record/light/histograms.h"

#include "common/mem.h"

#define IDLE_NS (5 * NS_PER_S)

/* The program's counts only grow, so that none is lost to a race. */
struct collected {
	uint64_t count;
	int64_t grew_ns;
	uint32_t counts[FAST_BUCKETS];
};

struct histograms {
	struct histogram_table *table;
	struct collected collected[HISTOGRAM_SLOTS];
};

struct histograms *histograms_new(struct histogram_table *table)
{
	struct histograms *self = xcalloc(1, sizeof(*self));

	self->table = table;
	return self;
}

static void collect(const struct histogram_slot *slot, struct collected *before, int64_t now_ns,
		    struct bytes *events)
{
	struct light_fast_requests event = slot->sums;

	/* Before its first request, the thread may not have existed. */
	event.header =
		(struct light_header){ MAX((uint64_t)now_ns, event.header.time_ns), sizeof(event),
				       .id = LIGHT_FAST_REQUESTS, .tid = event.header.tid };
	for (size_t i = 0; i < FAST_BUCKETS; i++) {
		event.counts[i] -= before->counts[i];
		before->counts[i] += event.counts[i];
	}
	bytes_append(events, &event, sizeof(event));
}

void histograms_collect(struct histograms *self, int64_t now_ns, struct bytes *events)
{
	for (size_t i = 0; i < HISTOGRAM_SLOTS; i++) {
		struct histogram_slot *slot = &self->table->slots[i];
		struct collected *before = &self->collected[i];

		if (!__atomic_load_n(&self->table->keys[i], __ATOMIC_RELAXED))
			continue;

		uint64_t count = __atomic_load_n(&slot->count, __ATOMIC_ACQUIRE);

		if (count != before->count)
			collect(slot, before, now_ns, events);
		if (count != before->count || !before->grew_ns) {
			before->count = count;
			before->grew_ns = now_ns;
		} else if (now_ns - before->grew_ns > IDLE_NS) {
			before->grew_ns = 0;
			__atomic_store_n(&self->table->keys[i], 0, __ATOMIC_RELEASE);
		}
	}
}
