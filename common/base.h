/* Small definitions that every file may use. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define LREC_VERSION "1.2.0"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define MAX_ERRNO 4095

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))
/* Keeps a rare path out of its callers, which then need fewer registers. */
#define COLD __attribute__((cold, noinline))
#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)

#ifndef MIN
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#endif

#define CACHE_LINE 64

#define NS_PER_US INT64_C(1000)
#define NS_PER_MS INT64_C(1000000)
#define NS_PER_S INT64_C(1000000000)

enum exit_status {
	STATUS_OK = 0,
	STATUS_FAILED = 1,
	STATUS_USAGE = 2,
	STATUS_FAIL_IF = 3,
	STATUS_RECORDER_FAILED = 125, /* with a COMMAND, whose own status is passed on */
};

/* For sums of amounts from a file, which may be absurd. Neither is negative. */
static inline int64_t saturating_add(int64_t a, int64_t b)
{
	return __builtin_add_overflow(a, b, &a) ? INT64_MAX : a;
}

/* GCC drops a call to a function that only prefetches, unless that has a visible effect. */
static inline void prefetch(uintptr_t address)
{
	__asm__ volatile("");
	__builtin_prefetch((const void *)address);
}

/* Also takes the line away from other CPUs. For x86, compilers do so only if told the model. */
static inline void prefetch_to_write(uintptr_t address)
{
#ifdef __x86_64__
	__asm__ volatile("prefetchw (%0)" : : "r"(address));
#else
	__asm__ volatile("");
	__builtin_prefetch((const void *)address, 1);
#endif
}

/* SIZE is above 0. */
static inline void prefetch_lines(const void *data, size_t size)
{
	uintptr_t line = (uintptr_t)data - (uintptr_t)data % CACHE_LINE;

	do
		prefetch(line);
	while ((line += CACHE_LINE) < (uintptr_t)data + size);
}

/* CLOCK_MONOTONIC, which is also the clock of every recording. */
int64_t monotonic_ns(void);

/* For qsort(). */
static inline int compare_int64(const void *left, const void *right)
{
	int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;

	return (a > b) - (a < b);
}
