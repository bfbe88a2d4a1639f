/*
 * The buckets of the metrics' histogram of requests, which `watch` fills and the recorder prints.
 */
#pragma once

#include "common/base.h"

#define REQUEST_BUCKETS 12

/* The longest request in a bucket. The last takes all the rest. */
static inline int64_t request_bucket_ns(size_t bucket)
{
	static const int32_t bounds_us[REQUEST_BUCKETS - 1] = { 250,     1000,    2500,    10000,
								25000,   50000,   100000,  250000,
								1000000, 2500000, 10000000 };

	return bucket < ARRAY_SIZE(bounds_us) ? bounds_us[bucket] * NS_PER_US : INT64_MAX;
}
