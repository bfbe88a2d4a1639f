/* The conditions of --fail-if, such as "p99>2ms". */
#pragma once

#include "analyze/report/table.h"
#include "common/relation.h"

struct condition {
	const char *text; /* as typed */
	char name[48];    /* what is tested */
	struct relation relation;
	char value[48];
};

bool condition_parse(const char *text, struct condition *condition);
/*
 * The index of the column that it tests, or -1. In a comparison "p99>+20%" tests p99_change,
 * "p99>+1ms" tests p99_delta_ns, and "p99>1ms" tests p99_after_ns.
 */
int condition_column(const struct condition *condition, const struct table *table);
/* Reads the value in the units of a column of TYPE. */
bool condition_threshold(const struct condition *condition, enum column_type type, double *value);
/* The number in CELLS to test. False if it is unknown. */
bool condition_operand(const struct condition *condition, const struct table *table,
		       const struct cell *cells, int column, double *value);
bool condition_met(const struct condition *condition, double value, double threshold);
