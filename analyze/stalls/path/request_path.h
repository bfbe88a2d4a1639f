/* The path of a request, which may queue, and pass from its thread to others. */
#pragma once

#include "analyze/stalls/path/walker_state.h"

#define MANY_CALLS 16

/* What is known of a request besides its thread and its times. A time is 0 if it is unknown. */
struct request_facts {
	struct address peer;
	struct other_work other;
	struct retransmits retransmits;
	struct progress_seen progress;
	int64_t accepted_ns, read_ns, written_ns;
	uint32_t ahead;
	uint32_t crowd; /* the most others that were unanswered, at its start or its end */
	bool is_served, is_abandoned;
	bool is_read_by_same; /* thread that answers it */
	bool is_stuck;        /* it has no answer, and is no long poll */
	bool others_waited;   /* those that were answered just before it took long too */
};

/* As the request is told. FACTS starts as zeros, and the last two stay so. */
void request_facts_of(const struct walker *walker, const struct request *request,
		      struct request_facts *facts);
void request_path_add(struct walker *walker, struct task *task, int64_t start_ns, int64_t end_ns,
		      const struct request_facts *facts);
/* Appends a time in which TCP kept a client of TASK waiting. ADDRESS is interned, or NULL. */
void request_path_add_network(struct walker *walker, const struct task *task, int64_t start_ns,
			      int64_t end_ns, const struct segment_type *type, const char *address,
			      uint32_t steps);
