#include "analyze/stalls/habits.h"

enum {
	MICROSECOND_BITS = 10
};

const struct place *habits_place(const struct habits *habits, const struct stack *stack)
{
	for (size_t i = 0; i < habits->place_count; i++)
		if (habits->places[i].stack == stack)
			return &habits->places[i];
	return NULL;
}

/* When there are too many, the least used makes way. */
static struct place *add_place(struct habits *habits, const struct stack *stack)
{
	struct place *place = habits->places;

	if (habits->place_count < PLACES_PER_THREAD) {
		habits->places = xrealloc(habits->places, ++habits->place_count, sizeof(*place));
		place = &habits->places[habits->place_count - 1];
	} else {
		for (size_t i = 1; i < PLACES_PER_THREAD; i++)
			if (habits->places[i].count < place->count)
				place = &habits->places[i];
	}
	*place = (struct place){ .stack = stack, .asked_first = habits->last_woken != 0 };
	return place;
}

struct place *habits_add(struct habits *habits, const struct interval *sleep)
{
	struct place *place = (struct place *)habits_place(habits, sleep->stack);
	uint64_t duration_ns = (uint64_t)(sleep->end_ns - sleep->start_ns);
	int bucket = 63 - __builtin_clzll(duration_ns >> MICROSECOND_BITS | 1);

	if (unlikely(!place))
		place = add_place(habits, sleep->stack);
	place->count++;
	place->asked += habits->woke_since_sleep;
	place->buckets[MIN(bucket, HABIT_BUCKETS - 1)]++;
	habits->woke_since_sleep = false;
	habits->asleep_ns += (int64_t)duration_ns;
	return place;
}

int64_t place_usual_ns(const struct place *place)
{
	uint64_t seen = 0;
	int bucket = 0;

	while (bucket < HABIT_BUCKETS - 1 && (seen += place->buckets[bucket]) * 2 < place->count)
		bucket++;
	return INT64_C(3) << (bucket + MICROSECOND_BITS - 1);
}

void habits_warm(const struct habits *habits)
{
	if (habits->place_count)
		prefetch_lines(habits->places, habits->place_count * sizeof(*habits->places));
}

void habits_free(struct habits *habits)
{
	free(habits->places);
	*habits = (struct habits){ 0 };
}
