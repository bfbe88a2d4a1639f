/* An application's own spans: atrace-style markers, and the functions of `lrec record --span`. */
#pragma once

#include "analyze/model/spans/matcher.h"

/* A span's name is equal to trace_string() of the same text. A thread's marker has its pid as the
 * tag. */
struct spans;

struct spans *model_spans(struct model *model);
/* FINISHED gets each span as it ends, inner ones first, but none that a gap could have changed. */
void spans_listen(struct spans *spans, span_listener *finished, void *context);
/* BEGUN gets each as it begins, without an end. */
void spans_listen_to_starts(struct spans *spans, span_listener *begun, void *context);
/* Those that TASK is inside of. */
void spans_visit_open(const struct spans *spans, struct task *task, span_listener *visit,
		      void *context);

const struct pairing *spans_pairing(const struct spans *spans);
/* How many have begun so far, and how many of those have not ended. */
int64_t spans_begun(const struct spans *spans);
int64_t spans_open(const struct spans *spans);
