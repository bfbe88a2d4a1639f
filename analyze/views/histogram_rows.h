/* The rows of the --hist view: ones that double in width, or all of one step. */
#pragma once

#include "analyze/report/histogram.h"
#include "analyze/report/report.h"

struct histogram_rows;

/* STEP_NS is that of the histograms that will be added, or 0. */
struct histogram_rows *histogram_rows_new(int64_t step_ns);
void histogram_rows_free(struct histogram_rows *rows);

void histogram_rows_add(struct histogram_rows *rows, const struct histogram *histogram);
/* Fills TABLE with what was added since the last time. */
void histogram_rows_report(struct histogram_rows *rows, struct table *table, const char *label);
