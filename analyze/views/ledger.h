/* Sums for each thread, in one row each. A dead thread is forgotten once it has been reported. */
#pragma once

#include "analyze/views/run.h"

struct ledger_spec {
	struct table_spec table;
	size_t size; /* of a thread's sums, which start each period as zeros */
	/* Fills all cells. TASK may be NULL. Returns false to leave the row out. */
	bool (*describe)(void *context, struct task *task, const void *sums, struct cell *cells);
	void *context;
};

struct ledger;

/* The run reports and frees it. */
struct ledger *ledger_new(struct run *run, const struct ledger_spec *spec);
/* A NULL task has a row too, for what belongs to no thread. */
void *ledger_sums(struct ledger *ledger, struct task *task);
/* NULL if the task has none in this period. */
void *ledger_find(struct ledger *ledger, struct task *task);
