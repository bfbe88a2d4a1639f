#include "record/unwind/go/cohorts.h"

#include "common/format/notes.h"
#include "common/hash.h"

/* Even without news, so that a reader knows for how long the rest have stayed. */
#define TELL_EVERY_NS (100 * NS_PER_MS)
/* For a reader that lacks the start, as that of a flight recorder does. */
#define REPEAT_EVERY_NS (5 * NS_PER_S)

enum {
	MOST_STACKS = 1024,
	COHORTS_PER_PAYLOAD = 256,
};

/* One stack. */
struct parking {
	uint64_t key;
	struct cohort *newest;
	struct traceback traceback;
};

struct cohort *cohorts_join(struct cohorts *self, const struct traceback *traceback,
			    struct onset onset)
{
	uint64_t key = XXH3_64bits(traceback, traceback_size(traceback));
	struct parking *parking = map_get(&self->by_stack, key, 0);

	if (!parking) {
		if (self->all.count == MOST_STACKS)
			return &self->uncounted;
		*vector_push(&self->all) = parking = xcalloc(1, sizeof(*parking));
		parking->key = key;
		memcpy(&parking->traceback, traceback, traceback_size(traceback));
		map_put(&self->by_stack, key, 0, parking);
	}
	if (!parking->newest || parking->newest->onset.latest_ns != onset.latest_ns) {
		struct cohort *cohort = xmalloc(sizeof(*cohort));

		*cohort = (struct cohort){ parking->newest, .onset = onset };
		parking->newest = cohort;
	}
	parking->newest->count++;
	return parking->newest;
}

struct telling {
	struct cohorts *self;
	const struct go_program *program;
	int64_t seen_ns;
	bool tells_all;
	struct bytes lines;
};

/* PARKING is NULL if there is no news. */
static void send_payload(struct telling *telling, const struct parking *parking)
{
	struct cohorts *self = telling->self;
	struct bytes payload = { 0 };

	note_add(&payload, "goroutines", note_int(self->kernel_pid), note_int(++self->payloads),
		 note_int(self->told_ns = telling->seen_ns));
	bytes_append(&payload, telling->lines.data, telling->lines.size);
	if (parking)
		traceback_note(telling->program, &parking->traceback, &payload);
	self->sink(self->context, &payload);
	telling->lines.size = 0;
	bytes_free(&payload);
}

static void tell_of(struct telling *telling, struct parking *parking)
{
	size_t lines = 0;

	for (struct cohort **link = &parking->newest, *cohort; (cohort = *link);) {
		if (cohort->count != cohort->told || telling->tells_all) {
			note_add(&telling->lines, "parked", note_int(cohort->onset.earliest_ns),
				 note_int(cohort->onset.latest_ns),
				 note_int(cohort->told = cohort->count));
			if (++lines % COHORTS_PER_PAYLOAD == 0)
				send_payload(telling, parking);
		}
		if (cohort->count) {
			link = &cohort->older;
		} else {
			*link = cohort->older;
			free(cohort);
		}
	}
	if (telling->lines.size)
		send_payload(telling, parking);
}

void cohorts_tell(struct cohorts *self, const struct go_program *program, int64_t seen_ns)
{
	struct telling telling = { self, program, seen_ns,
				   .tells_all = seen_ns - self->repeated_ns >= REPEAT_EVERY_NS };

	for (size_t i = self->all.count; i--;) {
		struct parking *parking = self->all.at[i];

		tell_of(&telling, parking);
		if (!parking->newest) {
			free(map_remove(&self->by_stack, parking->key, 0));
			self->all.at[i] = self->all.at[--self->all.count];
		}
	}
	if (seen_ns - self->told_ns >= TELL_EVERY_NS)
		send_payload(&telling, NULL);
	if (telling.tells_all)
		self->repeated_ns = seen_ns;
	bytes_free(&telling.lines);
}

static void free_parking(void *parking)
{
	for (struct cohort *cohort = ((struct parking *)parking)->newest, *older; cohort;
	     cohort = older) {
		older = cohort->older;
		free(cohort);
	}
	free(parking);
}

void cohorts_free(struct cohorts *self)
{
	map_clear(&self->by_stack, free_parking);
	free(self->all.at);
}
