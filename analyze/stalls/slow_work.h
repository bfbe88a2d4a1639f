/* Offers the requests, calls and turns of event loops that are slow for their kind. */
#pragma once

#include "analyze/stalls/candidate_queue.h"
#include "analyze/stalls/services.h"

struct slow_work;

/* The model frees it. The arguments outlive it. */
struct slow_work *slow_work_new(struct candidate_queue *queue, struct walker *walker,
				struct services *services);
/* At the end of the trace: offers what has not ended. */
void slow_work_finish(struct slow_work *self);
/* Of the latest request that TASK answered, or NULL. */
const struct service *slow_work_service_of(const struct slow_work *self, const struct task *task);

/* How many frames the thread has made in this period. */
int64_t slow_work_frames(const struct slow_work *self, int32_t tid);
void slow_work_begin_period(struct slow_work *self);
