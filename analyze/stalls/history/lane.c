#include "analyze/stalls/history/lane.h"

enum {
	FIRST_INTERVALS = 8,
	SHARED_INTERVALS = 1 << 17,
	SMALLEST_SHARE = 32,
	QUIET_SHARE = 1 << 8, /* of a lane that took seconds to fill */
	LARGEST_SHARE = 1 << 13,
	/* A sum spans at most this part of its age, and less where there is room. */
	COARSEST_DIVISOR = 2,
	INTERVALS_PER_DIVISOR = 128,
};

/* Short work is walked soon after its end, and needs its exact times. */
#define RECENT_NS (10 * NS_PER_MS)
#define QUIET_NS (10 * NS_PER_S)

static inline int64_t length_of(const struct past_interval *past)
{
	return past->end_ns - past->start_ns;
}

static inline bool have_same_waker(const struct past_interval *a, const struct past_interval *b)
{
	return a->wake.source == b->wake.source && a->wake.id == b->wake.id;
}

static inline bool are_alike(const struct past_interval *a, const struct past_interval *b)
{
	return a->state == b->state && a->tid == b->tid &&
	       (a->state < TASK_SLEEPING ||
		(a->stack == b->stack && a->resource == b->resource && a->awaited == b->awaited &&
		 a->futex_use == b->futex_use && a->stopped == b->stopped &&
		 (a->awaited == AWAITED_CLIENT || have_same_waker(a, b))));
}

/* Each has a chance by its length, so that over many sums every thread is named for its share. */
static bool wins_draw(const struct past_interval *past, const struct past_interval *sum)
{
	uint64_t draw = (uint64_t)past->end_ns * GOLDEN_RATIO_64 >> 16;

	return draw % MAX((uint64_t)length_of(past) + (uint64_t)length_of(sum), 1) <
	       (uint64_t)length_of(past);
}

/* With too many kinds, the nearest sum takes this one too, and says only what is true of both. */
static struct past_interval *mix_into(struct past_interval *sums, size_t count,
				      const struct past_interval *past)
{
	struct past_interval *near = NULL;

	for (struct past_interval *sum = sums; sum < sums + count; sum++) {
		int fit = sum->stack == past->stack, best = near && near->stack == past->stack;

		if (sum->state == past->state &&
		    (!near || fit > best || (fit == best && length_of(sum) < length_of(near))))
			near = sum;
	}
	if (!near)
		return NULL;
	near->is_mixed |= near->tid != past->tid;
	near->tid = wins_draw(past, near) ? past->tid : near->tid;
	near->stack = near->stack == past->stack ? near->stack : NULL;
	near->resource = near->resource == past->resource ? near->resource : NULL;
	near->awaited = near->awaited == past->awaited ? near->awaited : AWAITED_UNKNOWN;
	near->futex_use = near->futex_use == past->futex_use ? near->futex_use : 0;
	near->stopped &= past->stopped;
	if (!have_same_waker(near, past))
		near->wake =
			(struct wake){ TID_UNKNOWN, -1,
				       near->wake.source == past->wake.source ? near->wake.source
									      : WAKE_UNSEEN };
	return near;
}

static size_t sum_up(const struct past_interval *first, const struct past_interval *end,
		     int64_t start_ns, struct past_interval sums[MOST_SUMS])
{
	size_t count = 0;

	for (const struct past_interval *past = first; past < end; past++) {
		int64_t length_ns = past->end_ns - MAX(past->start_ns, start_ns);
		struct past_interval *sum = sums;

		while (sum < sums + count && !are_alike(sum, past))
			sum++;
		if (sum == sums + count &&
		    (count < MOST_SUMS - TASK_STATES || !(sum = mix_into(sums, count, past)))) {
			*(sum = &sums[count++]) = *past;
			sum->start_ns = sum->end_ns = sum->summed = 0;
		}
		sum->end_ns = saturating_add(sum->end_ns, length_ns);
		sum->is_mixed |= past->is_mixed;
		sum->summed +=
			MIN(past->summed ? steps_in(past, length_ns) : 1, UINT32_MAX - sum->summed);
	}
	start_ns = MAX(start_ns, first->start_ns);
	/* In a damaged trace, the turns on a CPU can overlap. */
	for (struct past_interval *sum = sums; sum < sums + count; start_ns = sum++->end_ns) {
		sum->start_ns = start_ns;
		sum->end_ns = MIN(saturating_add(start_ns, sum->end_ns), end[-1].end_ns);
	}
	return count;
}

size_t lane_sum(const struct lane *lane, int64_t start_ns, int64_t end_ns,
		struct past_interval sums[MOST_SUMS])
{
	uint32_t first = lane_search(lane, start_ns), end = lane_search(lane, end_ns);

	return end > first + 1 && lane->at[first].start_ns <= start_ns
		       ? sum_up(lane->at + first, lane->at + end, start_ns, sums)
		       : 0;
}

static void coarsen(struct lane *lane, int64_t divisor)
{
	const struct past_interval *first = lane->at, *last = first + lane->count - 1, *end;
	struct past_interval *out = lane->at, sums[MOST_SUMS];
	int64_t now_ns = last->end_ns;

	for (; first <= last; first = end) {
		int64_t until_ns = MIN(first->start_ns + (now_ns - first->start_ns) / (divisor + 1),
				       now_ns - RECENT_NS);

		for (end = first + 1; end <= last && end->end_ns <= until_ns;)
			end++;

		size_t count = (size_t)(end - first);
		size_t summed = count > 1 ? sum_up(first, end, first->start_ns, sums) : count;

		memmove(out, summed < count ? sums : first, summed * sizeof(*out));
		out += summed;
	}
	lane->count = (uint32_t)(out - lane->at);
}

void lane_free(struct lane_pool *pool, struct lane *lane)
{
	pool->lanes -= lane->capacity > 0;
	pool->intervals -= lane->capacity;
	free(lane->at);
	*lane = (struct lane){ 0 };
}

static void resize(struct lane_pool *pool, struct lane *lane, uint32_t capacity)
{
	pool->lanes += !lane->capacity;
	pool->intervals += (int64_t)capacity - lane->capacity;
	lane->at = xrealloc(lane->at, lane->capacity = capacity, sizeof(*lane->at));
}

static bool is_crowded(const struct lane *lane)
{
	return lane->count >= lane->capacity / 4 * 3;
}

static int64_t share_of(const struct lane_pool *pool, const struct lane *lane, bool is_threads)
{
	int64_t share = pool->intervals < SHARED_INTERVALS || !is_threads
				? LARGEST_SHARE
				: MAX(SHARED_INTERVALS / pool->lanes, SMALLEST_SHARE);
	bool is_quiet =
		lane->count &&
		lane->at[lane->count - 1].end_ns - lane->at[lane->count / 4].end_ns > QUIET_NS;

	return is_quiet ? MIN(share, MAX(lane->capacity, QUIET_SHARE)) : share;
}

void lane_make_room(struct lane_pool *pool, struct lane *lane, bool is_threads)
{
	int64_t share = share_of(pool, lane, is_threads);
	int64_t divisor = MAX(MIN(lane->capacity, share) / INTERVALS_PER_DIVISOR, COARSEST_DIVISOR);

	for (; lane->capacity >= share && is_crowded(lane) && divisor >= COARSEST_DIVISOR;
	     divisor /= 2)
		coarsen(lane, divisor);
	/* Past its share it grows by little, since among many threads few intervals are alike. */
	if (is_crowded(lane))
		resize(pool, lane,
		       lane->capacity >= share ? lane->capacity + lane->capacity / 4
					       : MAX(lane->capacity * 2, FIRST_INTERVALS));
	else if (lane->capacity / 2 >= share && lane->count < lane->capacity / 4)
		resize(pool, lane, lane->capacity / 2);
}

uint32_t lane_search(const struct lane *lane, int64_t time_ns)
{
	uint32_t high = lane->count, step = 1;

	/* A command asks at each wakeup, and for the latest few. */
	for (; step <= high && lane->at[high - step].end_ns > time_ns; step *= 4)
		high -= step;

	uint32_t low = step <= high ? high - step + 1 : 0;

	while (low < high) {
		uint32_t middle = (low + high) / 2;

		if (lane->at[middle].end_ns > time_ns)
			high = middle;
		else
			low = middle + 1;
	}
	return low;
}
