/*
 * A log-linear histogram: 64 buckets for each power of two, so a bucket's middle is within 0.8% of
 * any value in it. Most threads have few samples, so it starts as a plain list of bucket numbers.
 */
#pragma once

#include "common/base.h"

#define HISTOGRAM_STEPS 64
#define HISTOGRAM_OCTAVES 58
#define HISTOGRAM_BUCKETS (HISTOGRAM_OCTAVES * HISTOGRAM_STEPS)

/* Starts as { 0 }. */
struct histogram {
	uint16_t *list;
	uint32_t listed, list_capacity;
	uint64_t **octaves; /* once the list is full; each octave is allocated when first used */
};

/* VALUE is not negative. */
static inline uint32_t histogram_bucket(int64_t value)
{
	int shift = 57 - __builtin_clzll((uint64_t)value | HISTOGRAM_STEPS);

	return (uint32_t)(shift * HISTOGRAM_STEPS + (value >> shift));
}

int64_t histogram_bucket_start(uint32_t bucket);
void histogram_add_slowly(struct histogram *histogram, uint32_t bucket);

static inline void histogram_add(struct histogram *histogram, int64_t value)
{
	uint32_t bucket = histogram_bucket(value);

	if (histogram->octaves && histogram->octaves[bucket / HISTOGRAM_STEPS])
		histogram->octaves[bucket / HISTOGRAM_STEPS][bucket % HISTOGRAM_STEPS]++;
	else if (histogram->listed < histogram->list_capacity)
		histogram->list[histogram->listed++] = (uint16_t)bucket;
	else
		histogram_add_slowly(histogram, bucket);
}

/* Adds the count of each bucket to COUNTS. */
void histogram_sum(const struct histogram *histogram, uint64_t counts[HISTOGRAM_BUCKETS]);
/* The value of the RANK-th smallest sample, counted from 1. */
int64_t histogram_at_rank(const struct histogram *histogram, uint64_t rank);
void histogram_clear(struct histogram *histogram);
