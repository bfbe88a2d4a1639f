/* The --top and --log views: one row for each latency. */
#pragma once

#include "analyze/replay/run.h"

/*
 * NULL in the other views. COLUMNS must include duration_ns. Add rows with table_add(), as the
 * intervals end.
 */
struct table *listing_new(struct run *run, const char *name, const struct column *columns);

/* False if there is no listing or the row would not be shown; it is then counted as omitted. */
bool listing_wants(struct table *listing, int64_t duration_ns);

/*
 * For a page in any other view: the table `slowest`, with the first rows that --top would have.
 * Otherwise NULL. Declare it after the report's own tables.
 */
struct table *listing_of_slowest(struct run *run, const struct column *columns);
