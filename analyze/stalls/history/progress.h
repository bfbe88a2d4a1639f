/* When each thread last read or answered a request, which tells a queue from one long delay. */
#pragma once

#include "analyze/model/requests/requests.h"

/* Of one thread, as a request of its own ends. Times are 0 where there is none. */
struct progress_seen {
	int64_t others_ns;                  /* it last read or answered another request */
	int64_t halt_start_ns, halt_end_ns; /* the longest time of late that one kept it */
	bool reads;                         /* it reads requests, and is not only handed them */
};

struct progress;

/* The model frees it. */
struct progress *progress_new(struct model *model);
/* Call it for each served request, after progress_before(). */
void progress_note_answer(struct progress *self, const struct request *request);
struct progress_seen progress_before(const struct progress *self, const struct request *request);
/* TASK has read or answered a request. It may be NULL. */
bool progress_serves(const struct progress *self, const struct task *task);
