/* A stall in words. Each function appends to OUT. */
#pragma once

#include "analyze/stalls/stall.h"

/* "high (FIFO 20)" */
void say_thread(const struct trace *trace, const struct actor *thread, struct bytes *out);
/* "CPU 1 held by medium (FIFO 10)": what a part adds to its thread and state. */
void say_detail(const struct trace *trace, const struct part *part, struct bytes *out);
/* "high (FIFO 20) blocked 32.2 ms, 4 of 40 times, first at 453.0767" */
void say_headline(const struct trace *trace, const struct stall *stall, int64_t origin_ns,
		  struct bytes *out);
/* The cause and the culprit. */
void say_verdict(struct trace *trace, const struct stall *stall, struct bytes *out);
/* What was observed, and what was inferred from it. */
void say_evidence(struct trace *trace, const struct stall *stall, struct bytes *out);
void say_next_step(struct trace *trace, const struct stall *stall, struct bytes *out);
