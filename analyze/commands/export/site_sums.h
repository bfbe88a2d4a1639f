/* The time on the CPU and asleep at each stack, for the formats that are profiles. */
#pragma once

#include "analyze/model/code/code_log.h"
#include "analyze/model/reasons/reasons.h"
#include "analyze/replay/run.h"

/* Threads of one name at one stack. A sleep has its kernel frames in its reason. */
struct site {
	struct comm comm;
	const struct reason *reason; /* NULL on the CPU */
	const struct stack *code;    /* may be NULL */
};

struct site_sum {
	struct site site;
	int64_t total_ns;
};

struct site_sums {
	struct run *run;
	struct reasons *reasons;
	struct code_log *code_log; /* may be NULL */
	struct map by_site;
	VECTOR(struct site_sum *) all;
};

/* Observes the model, so SUMS must not move. */
void site_sums_start(struct site_sums *sums, struct run *run);
/* Takes the last samples. False if the trace has no stacks at all. */
bool site_sums_finish(struct site_sums *sums);
void site_sums_free(struct site_sums *sums);

static inline const char *site_thread(const struct site *site)
{
	return *site->comm.text ? site->comm.text : "[unknown]";
}
