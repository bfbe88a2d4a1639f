/* The tournament against a search of every stream's next event. */
#include "tests/support/unit.h"

#include "analyze/input/merge.h"
#include "common/mem.h"
#include "tests/support/random.h"

enum {
	MOST_STREAMS = 40,
	LENGTH = 50,
};

struct streams {
	uint64_t seed;
	size_t count;
	int64_t times[MOST_STREAMS][LENGTH];
	struct event events[MOST_STREAMS][LENGTH];
	uint16_t in_order[LENGTH];
	size_t length[MOST_STREAMS], given[MOST_STREAMS], expected[MOST_STREAMS];
};

/* Ties, leaps of hours and of years, and steps back. */
static int64_t next_time(uint64_t *seed, int64_t time_ns)
{
	static const int bits[] = { 0, 0, 1, 2, 10, 10, 43, 44, 45, 55 };
	int64_t step_ns = (int64_t)(random_next(seed) %
				    (UINT64_C(1) << bits[random_below(seed, ARRAY_SIZE(bits))]));

	return random_below(seed, 10) ? time_ns + step_ns : MAX(time_ns - step_ns, 0);
}

static bool refill(void *context, size_t stream, struct event_run *run)
{
	struct streams *streams = context;
	size_t given = streams->given[stream], wanted = 1 + random_below(&streams->seed, 8);

	*run = (struct event_run){ streams->times[stream] + given, streams->in_order + given,
				   streams->events[stream],
				   MIN(wanted, streams->length[stream] - given) };
	streams->given[stream] += run->count;
	return true;
}

/* The count if all have ended. */
static size_t earliest_of(const struct streams *streams)
{
	size_t earliest = streams->count;

	for (size_t i = 0; i < streams->count; i++)
		if (streams->expected[i] < streams->length[i] &&
		    (earliest == streams->count ||
		     streams->times[i][streams->expected[i]] <
			     streams->times[earliest][streams->expected[earliest]]))
			earliest = i;
	return earliest;
}

static void check_seed(uint64_t seed)
{
	struct streams *streams = xcalloc(1, sizeof(*streams));
	struct timed_event events[16];
	ssize_t count;

	streams->seed = seed;
	streams->count = 1 + random_below(&streams->seed, MOST_STREAMS);
	for (size_t i = 0; i < streams->count; i++) {
		streams->length[i] = random_below(&streams->seed, LENGTH);
		for (size_t j = 0; j < LENGTH; j++) {
			streams->times[i][j] =
				next_time(&streams->seed, j ? streams->times[i][j - 1] : 0);
			streams->in_order[j] = (uint16_t)j;
		}
	}

	struct merge *merge = merge_new(streams->count, refill, streams);

	while ((count = merge_read(merge, events, ARRAY_SIZE(events), INT64_MAX)) > 0) {
		for (ssize_t i = 0; i < count; i++) {
			size_t stream = earliest_of(streams);

			assert_true(stream < streams->count);
			assert_ptr_equal(events[i].event,
					 &streams->events[stream][streams->expected[stream]]);
			assert_int_equal(events[i].time_ns,
					 streams->times[stream][streams->expected[stream]++]);
		}
	}
	assert_int_equal(earliest_of(streams), streams->count);
	merge_free(merge);
	free(streams);
}

static void the_earliest_always_comes_next(void **state)
{
	(void)state;
	for (uint64_t seed = 1; seed <= 300; seed++)
		check_seed(seed);
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(the_earliest_always_comes_next) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
