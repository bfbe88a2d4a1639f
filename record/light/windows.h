/* The thread that measures the cost, asks the governor, and turns the detail off and on. */
#pragma once

#include "record/light/watch.h"
#include "record/source/source.h"

struct window_totals {
	int64_t time_ns, cost_ns; /* the second is an estimate, for the CPU with the most */
	int64_t shed_ns;          /* for which any part was */
	unsigned ever_shed;       /* a set of enum detail_part */
	bool has_been_used;       /* the recording has not always been as the default profiles */
};

struct windows;

/* NULL after an error message. */
struct windows *windows_start(struct watch *watch, const struct source_context *context);
/* Any thread may call it. */
struct window_totals windows_totals(struct windows *self);
/* SELF may be NULL. */
void windows_stop(struct windows *self);
void windows_free(struct windows *self);
