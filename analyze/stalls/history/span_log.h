/* The recent spans of each thread, to say what it was inside of. */
#pragma once

#include "analyze/stalls/history/time_ring.h"

#define SPAN_SEPARATOR " > "

/* The model frees it, but not POOL. */
struct span_log *span_log_new(struct model *model, struct ring_pool *pool);
/*
 * "input > obtainView": the spans that cover most of the time from START_NS to END_NS, and began
 * after AFTER_NS. It is transient, or NULL if there are none.
 */
const char *span_log_at(const struct span_log *log, struct task *task, int64_t start_ns,
			int64_t end_ns, int64_t after_ns);
/* The last of those. SPANS may be NULL. */
const char *innermost_span(const char *spans);
