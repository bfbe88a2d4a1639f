/* The conditions of --fail-if, such as "p99>2ms". */
#pragma once

#include "analyze/base/table.h"

struct condition {
	const char *text; /* as typed */
	/* "p99>+20%" tests the column p99_change, and "p99>+1ms" tests p99_delta_ns. */
	char column[64];
	bool less, equal, greater; /* the outcomes that meet it */
	const char *value;
};

bool condition_parse(const char *text, struct condition *condition);
/* Reads the value in the units of a column of TYPE. */
bool condition_threshold(const struct condition *condition, enum column_type type, double *value);
bool condition_met(const struct condition *condition, double value, double threshold);
