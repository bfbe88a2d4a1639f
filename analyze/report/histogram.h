/*
 * A log-linear histogram: 64 buckets for each power of two, so a bucket's middle is within 0.8% of
 * any value in it. Most threads have few samples, so it starts as a plain list of bucket numbers.
 */
#pragma once

#include "common/base.h"

#define HISTOGRAM_STEPS 64
#define HISTOGRAM_OCTAVES 58
#define HISTOGRAM_BUCKETS (HISTOGRAM_OCTAVES * HISTOGRAM_STEPS)

#define HISTOGRAM_RECENT 15
#define HISTOGRAM_LINEAR (UINT8_MAX - 1) /* in `batches` */

/* Starts as { 0 }. Samples gather here first, so that most touch no other memory. */
struct histogram {
	union {
		struct bucket_list *lists;
		uint64_t **octaves; /* if it is dense; each octave is allocated when first used */
		struct step_counts *steps;
	};
	uint16_t recent[HISTOGRAM_RECENT];
	uint8_t recent_count;
	uint8_t batches; /* of recent samples in the lists, unless it is dense */
};

/* VALUE is not negative. */
static inline uint32_t histogram_bucket(int64_t value)
{
	int shift = 57 - __builtin_clzll((uint64_t)value | HISTOGRAM_STEPS);

	return (uint32_t)(shift * HISTOGRAM_STEPS + (value >> shift));
}

int64_t histogram_bucket_start(uint32_t bucket);
void histogram_store_recent(struct histogram *histogram);
/* COUNT is above 0. */
void histogram_add_many(struct histogram *histogram, int64_t value, uint64_t count);

static inline void histogram_add(struct histogram *histogram, int64_t value)
{
	if (unlikely(histogram->batches == HISTOGRAM_LINEAR)) {
		histogram_add_many(histogram, value, 1);
		return;
	}
	histogram->recent[histogram->recent_count++] = (uint16_t)histogram_bucket(value);
	if (unlikely(histogram->recent_count == HISTOGRAM_RECENT))
		histogram_store_recent(histogram);
}

/* Adds the count of each bucket to COUNTS. */
void histogram_sum(const struct histogram *histogram, uint64_t counts[HISTOGRAM_BUCKETS]);
/* The value of the RANK-th smallest sample, counted from 1. */
int64_t histogram_at_rank(const struct histogram *histogram, uint64_t rank);
void histogram_clear(struct histogram *histogram);

/* Makes it an empty one that counts exactly, in equal steps. It then has no buckets or ranks. */
void histogram_set_step(struct histogram *histogram, int64_t step);
/* In no order, and only the steps that have a sample. NUMBER counts them from 0. */
void histogram_visit_steps(const struct histogram *histogram,
			   void (*visit)(void *context, int64_t number, uint64_t count),
			   void *context);
