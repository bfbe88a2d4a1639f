#include "analyze/report/histogram.h"

#include <string.h>

#include "common/map.h"
#include "common/mem.h"

enum {
	BATCHES_PER_LIST = 8,
	/* Lists of this many are as large as the octaves that a busy thread uses. */
	MOST_BATCHES = 16 * BATCHES_PER_LIST,
	DENSE = UINT8_MAX,
};

/* All but the first are full. */
struct bucket_list {
	struct bucket_list *next;
	uint16_t buckets[BATCHES_PER_LIST * HISTOGRAM_RECENT];
};

struct step_counts {
	int64_t step;
	struct map counts; /* by the step's number */
};

/* The samples that are not in octaves, a stretch at a time. */
struct stretch {
	const uint16_t *buckets; /* NULL after the last */
	size_t count;
	const struct bucket_list *next;
	size_t next_count;
};

static struct stretch first_stretch(const struct histogram *histogram)
{
	size_t batches = (histogram->batches + BATCHES_PER_LIST - 1U) % BATCHES_PER_LIST + 1;

	return (struct stretch){ histogram->recent, histogram->recent_count,
				 histogram->batches == DENSE ? NULL : histogram->lists,
				 batches * HISTOGRAM_RECENT };
}

static struct stretch next_stretch(struct stretch stretch)
{
	const struct bucket_list *list = stretch.next;

	return list ? (struct stretch){ list->buckets, stretch.next_count, list->next,
					ARRAY_SIZE(list->buckets) }
		    : (struct stretch){ 0 };
}

/* NULL if it has no sample, or the histogram is not dense. */
static const uint64_t *octave_of(const struct histogram *histogram, size_t octave)
{
	return histogram->batches == DENSE ? histogram->octaves[octave] : NULL;
}

static int shift_of(uint32_t bucket)
{
	return bucket < HISTOGRAM_STEPS ? 0 : (int)(bucket / HISTOGRAM_STEPS) - 1;
}

int64_t histogram_bucket_start(uint32_t bucket)
{
	int shift = shift_of(bucket);

	return (int64_t)(bucket - (uint32_t)shift * HISTOGRAM_STEPS) << shift;
}

static void count_in_octaves(uint64_t **octaves, const uint16_t *buckets, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		uint64_t **octave = &octaves[buckets[i] / HISTOGRAM_STEPS];

		if (unlikely(!*octave))
			*octave = xcalloc(HISTOGRAM_STEPS, sizeof(**octave));
		(*octave)[buckets[i] % HISTOGRAM_STEPS]++;
	}
}

static void make_dense(struct histogram *histogram)
{
	uint64_t **octaves = xcalloc(HISTOGRAM_OCTAVES, sizeof(*octaves));

	for (struct stretch at = first_stretch(histogram); at.buckets; at = next_stretch(at))
		count_in_octaves(octaves, at.buckets, at.count);
	histogram_clear(histogram);
	histogram->octaves = octaves;
	histogram->batches = DENSE;
}

static void list_recent(struct histogram *histogram)
{
	size_t batch = histogram->batches++ % BATCHES_PER_LIST;

	if (!batch) {
		struct bucket_list *list = xmalloc(sizeof(*list));

		list->next = histogram->lists;
		histogram->lists = list;
	}
	memcpy(histogram->lists->buckets + batch * HISTOGRAM_RECENT, histogram->recent,
	       sizeof(histogram->recent));
}

void histogram_store_recent(struct histogram *histogram)
{
	if (histogram->batches == DENSE)
		count_in_octaves(histogram->octaves, histogram->recent, HISTOGRAM_RECENT);
	else if (histogram->batches == MOST_BATCHES)
		make_dense(histogram);
	else
		list_recent(histogram);
	histogram->recent_count = 0;
}

static void count_in_steps(struct step_counts *steps, int64_t value, uint64_t count)
{
	uint64_t *sum = map_get(&steps->counts, (uint64_t)(value / steps->step), 0);

	if (!sum)
		map_put(&steps->counts, (uint64_t)(value / steps->step), 0,
			sum = xcalloc(1, sizeof(*sum)));
	*sum += count;
}

void histogram_add_many(struct histogram *histogram, int64_t value, uint64_t count)
{
	uint16_t bucket = (uint16_t)histogram_bucket(value);

	if (histogram->batches == HISTOGRAM_LINEAR) {
		count_in_steps(histogram->steps, value, count);
		return;
	}
	if (histogram->batches != DENSE)
		make_dense(histogram);
	count_in_octaves(histogram->octaves, &bucket, 1);
	histogram->octaves[bucket / HISTOGRAM_STEPS][bucket % HISTOGRAM_STEPS] += count - 1;
}

void histogram_sum(const struct histogram *histogram, uint64_t counts[HISTOGRAM_BUCKETS])
{
	for (struct stretch at = first_stretch(histogram); at.buckets; at = next_stretch(at))
		for (size_t i = 0; i < at.count; i++)
			counts[at.buckets[i]]++;
	for (size_t octave = 0; octave < HISTOGRAM_OCTAVES; octave++)
		for (size_t step = 0; octave_of(histogram, octave) && step < HISTOGRAM_STEPS;
		     step++)
			counts[octave * HISTOGRAM_STEPS + step] += histogram->octaves[octave][step];
}

/* The index at which the running sum of COUNTS reaches *RANK, which becomes the rank within it. */
static uint32_t find_rank(const uint64_t *counts, uint32_t size, uint64_t *rank)
{
	uint32_t i = 0;

	while (i + 1 < size && *rank > counts[i])
		*rank -= counts[i++];
	return i;
}

int64_t histogram_at_rank(const struct histogram *histogram, uint64_t rank)
{
	uint64_t octaves[HISTOGRAM_OCTAVES] = { 0 }, steps[HISTOGRAM_STEPS] = { 0 };

	for (struct stretch at = first_stretch(histogram); at.buckets; at = next_stretch(at))
		for (size_t i = 0; i < at.count; i++)
			octaves[at.buckets[i] / HISTOGRAM_STEPS]++;
	for (size_t i = 0; i < HISTOGRAM_OCTAVES; i++)
		for (size_t step = 0; octave_of(histogram, i) && step < HISTOGRAM_STEPS; step++)
			octaves[i] += histogram->octaves[i][step];

	uint32_t octave = find_rank(octaves, HISTOGRAM_OCTAVES, &rank);

	if (octave_of(histogram, octave))
		memcpy(steps, histogram->octaves[octave], sizeof(steps));
	for (struct stretch at = first_stretch(histogram); at.buckets; at = next_stretch(at))
		for (size_t i = 0; i < at.count; i++)
			steps[at.buckets[i] % HISTOGRAM_STEPS] +=
				at.buckets[i] / HISTOGRAM_STEPS == octave;

	uint32_t bucket = octave * HISTOGRAM_STEPS + find_rank(steps, HISTOGRAM_STEPS, &rank);

	return histogram_bucket_start(bucket) + (INT64_C(1) << shift_of(bucket)) / 2;
}

void histogram_clear(struct histogram *histogram)
{
	if (histogram->batches == DENSE) {
		for (size_t i = 0; i < HISTOGRAM_OCTAVES; i++)
			free(histogram->octaves[i]);
		free(histogram->octaves);
	} else if (histogram->batches == HISTOGRAM_LINEAR) {
		map_clear(&histogram->steps->counts, free);
		free(histogram->steps);
	} else {
		for (struct bucket_list *list = histogram->lists, *next; list; list = next) {
			next = list->next;
			free(list);
		}
	}
	*histogram = (struct histogram){ 0 };
}

void histogram_set_step(struct histogram *histogram, int64_t step)
{
	histogram_clear(histogram);
	histogram->batches = HISTOGRAM_LINEAR;
	histogram->steps = xcalloc(1, sizeof(*histogram->steps));
	histogram->steps->step = step;
}

void histogram_visit_steps(const struct histogram *histogram,
			   void (*visit)(void *context, int64_t number, uint64_t count),
			   void *context)
{
	if (histogram->batches != HISTOGRAM_LINEAR)
		return;

	const struct map *counts = &histogram->steps->counts;

	for (size_t i = 0; i < counts->capacity; i++)
		if (counts->slots[i].value)
			visit(context, (int64_t)counts->slots[i].a,
			      *(uint64_t *)counts->slots[i].value);
}
