/* --fail-if: tests every row, whatever --limit shows, and names those that meet a condition. */
#pragma once

#include "analyze/report/report.h"

struct fail_if *fail_if_new(const struct condition *conditions, size_t count);
void fail_if_free(struct fail_if *fail_if);

/* Finds each condition's column. Reports an error if there is none, or the value does not suit. */
bool fail_if_bind(struct fail_if *fail_if, const struct report *report);
/* False if a row needs no testing, so it can be skipped when it will not be shown. */
bool fail_if_is_armed(const struct fail_if *fail_if);
void fail_if_check_row(struct fail_if *fail_if, const struct table *table,
		       const struct cell *cells);
/* For a pass whose tables are empty when all is well: the filters did select something. */
void fail_if_allow_no_rows(struct fail_if *fail_if);
/* For a pass that may have missed a row. The first REASON is copied. */
void fail_if_note_doubt(struct fail_if *fail_if, const char *reason);
void fail_if_check_period(struct fail_if *fail_if, const struct report *report);
/* At the very end: true, with the reasons on stderr, if a condition was met or had no row. */
bool fail_if_failed(const struct fail_if *fail_if);
