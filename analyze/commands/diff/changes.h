/* The tables of a comparison, each with its biggest change first. */
#pragma once

#include "analyze/commands/diff/comparison.h"
#include "analyze/report/report.h"

/* Starts as { .report = REPORT, .of_threads = ... }. */
struct change_tables {
	struct report *report;
	bool of_threads; /* otherwise of a report's rows, which have percentiles only */
	struct table *changes, *causes, *latencies, *states, *traces, *command;
};

void changes_declare(struct change_tables *tables);
void changes_report(const struct change_tables *tables, const struct comparison *comparison);
