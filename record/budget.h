/* The size of a recording, which all threads add to, and its bound. */
#pragma once

#include <stdatomic.h>

#include "common/base.h"

/* Each kind of data leaves room for the kinds after it. */
enum spending {
	SPEND_EVENTS,
	SPEND_NOTES,
	SPEND_CLOSING, /* the last chunk of each stream, and the last notes */
	SPENDING_KINDS,
};

struct budget {
	_Atomic int64_t used;
	int64_t limit[SPENDING_KINDS];
	int64_t stop_at; /* leaves room for what the rings still hold */
};

/* A MAX_SIZE of 0 is no bound. */
void budget_init(struct budget *budget, int64_t max_size, size_t streams);
/* False, with nothing taken, if SIZE does not fit. */
bool budget_take(struct budget *budget, size_t size, enum spending kind);
bool budget_nearly_spent(const struct budget *budget);
