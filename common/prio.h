/*
 * Priorities. Events, JSON and CSV have the kernel's: -1 deadline, 0 to 99 real time, 100 to 139
 * normal. People read and type those of chrt and nice.
 */
#pragma once

#include "common/opts.h"
#include "common/units.h"

#define PRIO_UNKNOWN INT16_MIN
#define DEADLINE_PRIO (-1)
#define MAX_RT_PRIO 99
#define NICE_0_PRIO 120
#define LOWEST_PRIO 139

static inline bool prio_is_real_time(int prio)
{
	return prio != PRIO_UNKNOWN && prio <= MAX_RT_PRIO;
}

/* "deadline", "RT 80" or "nice -5", with GAP in place of the space. */
struct short_text format_prio(int prio, const char *gap);

/* Starts as { 0 }, which holds every priority. */
struct prio_set {
	bool is_given;
	bool has[LOWEST_PRIO + 2];
};

static inline bool prio_set_has(const struct prio_set *set, int prio)
{
	return !set->is_given ||
	       (prio >= DEADLINE_PRIO && prio <= LOWEST_PRIO && set->has[prio - DEADLINE_PRIO]);
}

/* Adds "80", "50-99", "RT80", "nice-5" or "deadline", or a list of those, to a struct prio_set. */
opt_setter opt_prios;
