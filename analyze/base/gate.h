/* --fail-if: tests every row, whatever --limit shows, and names those that meet a condition. */
#pragma once

#include "analyze/base/report.h"

struct gate *gate_new(const struct condition *conditions, size_t count);
void gate_free(struct gate *gate);

/* Finds each condition's column. Reports an error if there is none, or the value does not suit. */
bool gate_bind(struct gate *gate, const struct report *report);
/* False if a row needs no testing, so it can be skipped when it will not be shown. */
bool gate_is_armed(const struct gate *gate);
void gate_check_row(struct gate *gate, const struct table *table, const struct cell *cells);
/* For a pass whose tables are empty when all is well: the filters did select something. */
void gate_allow_no_rows(struct gate *gate);
void gate_check_period(struct gate *gate, const struct report *report);
/* At the very end: true, with the reasons on stderr, if a condition was met or had no row. */
bool gate_failed(const struct gate *gate);
