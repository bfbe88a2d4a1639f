/* An even selection from any number of samples of running code, in bounded memory. */
#pragma once

#include "analyze/model/code/code_log.h"

/* Starts as { 0 }. It holds a reference to each stack. */
struct samples {
	VECTOR(struct code_stack *) kept;
	int64_t offered;
	unsigned halvings; /* each that is kept stands for 2 to this power */
};

/* Adds those of thread TID from START_NS up to END_NS. LOG may be NULL. */
void samples_add(struct samples *samples, const struct code_log *log, int32_t tid, int64_t start_ns,
		 int64_t end_ns);
void samples_merge(struct samples *into, const struct samples *from);
/* For sums over times that overlap. */
void samples_drop_repeats(struct samples *samples);
/* Moves those that IS_WANTED accepts. */
void samples_move(struct samples *into, struct samples *from,
		  bool (*is_wanted)(const void *context, const struct code_stack *stack),
		  const void *context);
void samples_clear(struct samples *samples);
