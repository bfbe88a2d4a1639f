#include "analyze/commands/watch_counts.h"

#include "analyze/model/requests/requests.h"
#include "analyze/stalls/causes/causes.h"
#include "analyze/stalls/select/stalls.h"
#include "common/format/notes.h"
#include "common/hash.h"
#include "common/request_buckets.h"

struct address_counts {
	char *address;
	int64_t total_ns, buckets[REQUEST_BUCKETS];
};

struct watch_counts {
	struct run *run;
	struct stall_selection selection;
	const struct stalls *stalls;
	bool has_reported;
	struct map addresses; /* by the hash of their text */
};

static void take_request(void *context, const struct request *request)
{
	struct watch_counts *self = context;
	const char *address = request->connection->endpoint ? request->connection->endpoint : "";
	int64_t duration_ns = request->end_ns - request->start_ns, count = MAX(request->counted, 1);
	size_t bucket = 0;

	if (request->outcome != REQUEST_ANSWERED || !request_is_served(request) ||
	    request->former_end_ns || request->is_multiplexed)
		return;

	uint64_t hash = XXH3_64bits(address, strlen(address));
	struct address_counts *counts = map_get(&self->addresses, hash, 0);

	if (!counts) {
		map_put(&self->addresses, hash, 0, counts = xcalloc(1, sizeof(*counts)));
		counts->address = xstrdup(address);
	}
	while (duration_ns > request_bucket_ns(bucket))
		bucket++;
	counts->buckets[bucket] += count;
	counts->total_ns += count * duration_ns;
}

static void note_requests(const struct address_counts *counts, int64_t end_ns, struct bytes *notes)
{
	struct note_field fields[NOTE_MAX_FIELDS + 1] = { note_int(end_ns),
							  note_text(counts->address),
							  note_int(counts->total_ns) };

	for (size_t i = 0; i < REQUEST_BUCKETS; i++)
		fields[3 + i] = note_int(counts->buckets[i]);
	note_add_fields(notes, "requests", fields);
}

static void free_address(void *counts)
{
	free(((struct address_counts *)counts)->address);
	free(counts);
}

/* Every cause is told of at first, so that its metric starts at 0. */
static void report(void *context)
{
	struct watch_counts *self = context;
	int64_t end_ns = self->run->report->period_end_ns;
	struct bytes notes = { 0 };

	for (size_t row = 0; row < cause_count; row++)
		if (self->stalls->groups.totals[row].count ||
		    (!self->has_reported && !causes[row]->told_as))
			note_add(&notes, "stalls", note_int(end_ns), note_text(causes[row]->name),
				 note_int(self->stalls->groups.totals[row].total_ns),
				 note_int(self->stalls->groups.totals[row].count));
	for (size_t i = 0; i < self->addresses.capacity; i++)
		if (self->addresses.slots[i].value)
			note_requests(self->addresses.slots[i].value, end_ns, &notes);
	map_clear(&self->addresses, free_address);
	self->has_reported = true;
	fputs(bytes_text(&notes), self->run->file);
	bytes_free(&notes);
}

static void free_counts(void *self)
{
	map_clear(&((struct watch_counts *)self)->addresses, free_address);
	free(self);
}

void watch_counts_start(struct run *run)
{
	struct watch_counts *self = xcalloc(1, sizeof(*self));

	self->run = run;
	self->stalls = stalls_find(run, &self->selection);
	if (model_requests(run->model))
		requests_listen(model_requests(run->model), take_request, self);
	run_add_reporter(run, (struct reporter){ self, report, .free = free_counts });
}
