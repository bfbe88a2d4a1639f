#include "analyze/base/histogram.h"

#include "common/mem.h"

/* A list of this length is as large as the octaves that a busy thread uses. */
enum {
	LONGEST_LIST = 2048
};

static int shift_of(uint32_t bucket)
{
	return bucket < HISTOGRAM_STEPS ? 0 : (int)(bucket / HISTOGRAM_STEPS) - 1;
}

int64_t histogram_bucket_start(uint32_t bucket)
{
	int shift = shift_of(bucket);

	return (int64_t)(bucket - (uint32_t)shift * HISTOGRAM_STEPS) << shift;
}

static void count_in_octave(uint64_t **octaves, uint32_t bucket)
{
	uint64_t **octave = &octaves[bucket / HISTOGRAM_STEPS];

	if (!*octave)
		*octave = xcalloc(HISTOGRAM_STEPS, sizeof(**octave));
	(*octave)[bucket % HISTOGRAM_STEPS]++;
}

void histogram_add_slowly(struct histogram *histogram, uint32_t bucket)
{
	if (!histogram->octaves && histogram->listed < LONGEST_LIST) {
		histogram->list_capacity = MAX(histogram->list_capacity * 2, 8);
		histogram->list =
			xrealloc(histogram->list, histogram->list_capacity, sizeof(uint16_t));
		histogram->list[histogram->listed++] = (uint16_t)bucket;
		return;
	}
	if (!histogram->octaves) {
		uint64_t **octaves = xcalloc(HISTOGRAM_OCTAVES, sizeof(*octaves));

		for (uint32_t i = 0; i < histogram->listed; i++)
			count_in_octave(octaves, histogram->list[i]);
		free(histogram->list);
		*histogram = (struct histogram){ .octaves = octaves };
	}
	count_in_octave(histogram->octaves, bucket);
}

void histogram_sum(const struct histogram *histogram, uint64_t counts[HISTOGRAM_BUCKETS])
{
	for (uint32_t i = 0; i < histogram->listed; i++)
		counts[histogram->list[i]]++;
	for (size_t octave = 0; histogram->octaves && octave < HISTOGRAM_OCTAVES; octave++)
		for (size_t step = 0; histogram->octaves[octave] && step < HISTOGRAM_STEPS; step++)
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

	for (uint32_t i = 0; i < histogram->listed; i++)
		octaves[histogram->list[i] / HISTOGRAM_STEPS]++;
	for (size_t i = 0; histogram->octaves && i < HISTOGRAM_OCTAVES; i++)
		for (size_t step = 0; histogram->octaves[i] && step < HISTOGRAM_STEPS; step++)
			octaves[i] += histogram->octaves[i][step];

	uint32_t octave = find_rank(octaves, HISTOGRAM_OCTAVES, &rank);
	const uint64_t *dense = histogram->octaves ? histogram->octaves[octave] : NULL;

	for (uint32_t i = 0; i < histogram->listed; i++)
		steps[histogram->list[i] % HISTOGRAM_STEPS] +=
			histogram->list[i] / HISTOGRAM_STEPS == octave;

	uint32_t bucket =
		octave * HISTOGRAM_STEPS + find_rank(dense ? dense : steps, HISTOGRAM_STEPS, &rank);

	return histogram_bucket_start(bucket) + (INT64_C(1) << shift_of(bucket)) / 2;
}

void histogram_clear(struct histogram *histogram)
{
	for (size_t i = 0; histogram->octaves && i < HISTOGRAM_OCTAVES; i++)
		free(histogram->octaves[i]);
	free(histogram->octaves);
	free(histogram->list);
	*histogram = (struct histogram){ 0 };
}
