#include "analyze/stalls/work/series.h"

enum {
	/* A level may take so many steps, and one more for every few of its pieces. */
	FIRST_STEPS = 1 << 14,
	PIECES_PER_STEP = 8,
	/* Its longest so far is always followed: past this many times as much, if by a margin. */
	RECORD_FACTOR = 4,
	MARGIN_DIVISOR = 50,
};

/* From this length each piece earns a step, as a verdict may rest on them. */
#define NOTICED_NS (10 * NS_PER_MS)

static const int64_t tenths[] = { 10, 15, 20, 30, 50, 70 };

int level_of(int64_t length_ns)
{
	int level = 0;

	for (int64_t unit_ns = NS_PER_US; level < LEVELS - 1; unit_ns *= 10)
		for (size_t i = 0; i < ARRAY_SIZE(tenths); i++, level++)
			if (length_ns < tenths[i] * unit_ns || level == LEVELS - 1)
				return level;
	return level;
}

int64_t level_start_ns(int level)
{
	int64_t unit_ns = NS_PER_US;

	for (; level > (int)ARRAY_SIZE(tenths); level -= (int)ARRAY_SIZE(tenths))
		unit_ns *= 10;
	return level ? tenths[level - 1] * unit_ns : 0;
}

struct series *series_get(struct series_set *set, const struct work_kind *kind, uint64_t key)
{
	struct series *series = map_get(&set->by_key, (uintptr_t)kind, key);

	if (unlikely(!series)) {
		series = *vector_push(&set->all) = xcalloc(1, sizeof(*series));
		series->kind = kind;
		series->key = key;
		map_put(&set->by_key, (uintptr_t)kind, key, series);
	}
	return series;
}

void series_add(struct series *series, int64_t count, int64_t start_ns, int64_t end_ns)
{
	series->latest_ns[(size_t)series->all.count % ARRAY_SIZE(series->latest_ns)] =
		end_ns - start_ns;
	series->latest_end_ns = MAX(series->latest_end_ns, end_ns);
	stats_add_like(&series->all, count, start_ns, end_ns);
	stats_add_like(&series->in_period, count, start_ns, end_ns);
}

bool series_samples(struct series *series, const struct work *work)
{
	int64_t length_ns = work_length(work);
	struct level **place = &series->levels[level_of(length_ns)];
	struct level *level = *place ? *place : (*place = xcalloc(1, sizeof(*level)));
	int64_t allowed =
		FIRST_STEPS + ++level->count / (length_ns < NOTICED_NS ? PIECES_PER_STEP : 1);
	int64_t margin_ns = level->steps < RECORD_FACTOR * allowed ? 0 : length_ns / MARGIN_DIVISOR;

	if (level->steps < allowed || length_ns - margin_ns > level->longest_ns) {
		level->longest_ns = MAX(level->longest_ns, length_ns);
		level->steps += level->usual_steps;
		return true;
	}

	struct skipped *skipped = &level->skipped[work->detail];

	if (!skipped->count++ || !work->unfinished)
		skipped->last = *work;
	skipped->total_ns = saturating_add(skipped->total_ns, length_ns);
	skipped->last.series = series;
	return false;
}

static void hand_on(struct skipped *skipped, struct work *work, int64_t own,
		    work_listener *listener, void *context)
{
	int64_t count = skipped->count + own;
	int64_t total_ns = saturating_add(skipped->total_ns, own * work_length(work));

	skipped->count = skipped->total_ns = 0;
	listener(context, work, count, total_ns);
}

/* The longest is no fair sample, nor is one that the end cuts short. These stand for themselves. */
void series_follow(struct work *work, work_listener *listener, void *context)
{
	struct level *level = work->series->levels[level_of(work_length(work))];

	if (work_length(work) == level->longest_ns || work->unfinished)
		listener(context, work, 1, work_length(work));
	else
		hand_on(&level->skipped[work->detail], work, 1, listener, context);
}

void series_follow_rest(struct series_set *set, work_listener *listener, void *context)
{
	for (size_t i = 0; i < set->all.count; i++) {
		for (int number = 0; number < LEVELS; number++) {
			struct level *level = set->all.at[i]->levels[number];

			for (size_t k = 0; level && k < ARRAY_SIZE(level->skipped); k++)
				if (level->skipped[k].count)
					hand_on(&level->skipped[k], &level->skipped[k].last, 0,
						listener, context);
		}
	}
}

static void clear_period(struct series *series)
{
	for (int number = 0; number < LEVELS; number++) {
		if (series->levels[number])
			breakdown_clear(&series->levels[number]->sums);
		free(series->levels[number]);
		series->levels[number] = NULL;
	}
	stats_clear(&series->in_period);
	series->open = series->abandoned = series->habit_lead = 0;
	series->has_unseen_polls = false;
}

static void free_series(void *context)
{
	struct series *series = context;

	clear_period(series);
	stats_clear(&series->all);
	free(series->trend);
	free(series);
}

/* Only a baseline is of use in a later period. */
void series_begin_period(struct series_set *set)
{
	size_t kept = 0;

	for (size_t i = 0; i < set->all.count; i++) {
		struct series *series = set->all.at[i];

		if (series->kind->has_baseline)
			clear_period(set->all.at[kept++] = series);
		else
			free_series(map_remove(&set->by_key, (uintptr_t)series->kind, series->key));
	}
	set->all.count = kept;
}

void series_mark(const struct series_set *set, struct string_table *strings)
{
	for (size_t i = 0; i < set->all.count; i++) {
		for (int number = 0; number < LEVELS; number++) {
			const struct level *level = set->all.at[i]->levels[number];

			for (size_t k = 0; level && k < ARRAY_SIZE(level->skipped); k++)
				if (level->skipped[k].count)
					string_mark(strings, level->skipped[k].last.span);
			if (level)
				breakdown_mark(&level->sums, strings);
		}
	}
}

void series_free(struct series_set *set)
{
	map_clear(&set->by_key, free_series);
	free(set->all.at);
}
