/* Cells and column names as text. The result still needs escaping for wherever it goes. */
#pragma once

#include "analyze/report/table.h"
#include "analyze/trace/trace.h"
#include "common/units.h"

/* A longer one is cut. */
struct column_name {
	char text[128];
};

/* With units and rounding: "32.2 ms". */
void cell_for_people(const struct trace *trace, const struct column *column,
		     const struct cell *cell, struct bytes *out);
/* Exact and plain: "32210554". Nothing for null. */
void cell_for_programs(const struct column *column, const struct cell *cell, struct bytes *out);

/* For people: the name without its unit. */
struct column_name column_heading(const struct column *column);
/* For programs: NAME, but "max_cycles" for "max_ns" when the trace's clock is not nanoseconds. */
struct column_name name_with_unit(const struct trace *trace, const char *name);
