/*
 * While a light recording has its detail in windows, its requests are those that the kernel's watch
 * has paired. The tracker then only adds what it has seen of them.
 */
#pragma once

#include "analyze/model/requests/requests.h"

struct watched;

/* False if the watch tells of a request with these times. */
static inline bool is_trackers_request(const struct model *model, const struct request *request)
{
	const struct windows *windows = &model->windows;

	return request->start_ns >= windows->complete_since_ns &&
	       request->start_ns < windows->watched_since_ns &&
	       request->end_ns <= windows->first_shed_ns;
}

/* Before the tracker listens to calls. The model frees it. */
struct watched *watched_new(struct requests *tracker);
/* Whether the tracker tells of REQUEST, which the watch's EVENT has told of too. */
bool watched_is_trackers(const struct watched *self, const struct event *event,
			 struct request request);
/* Adds to what EVENT has said of REQUEST and its CONNECTION. */
void watched_complete(struct watched *self, const struct event *event, struct request *request,
		      struct connection *connection);
/* At the end, for one that is unfinished. */
void watched_finish(struct watched *self, struct request *request,
		    const struct connection *connection);
/* The tracker learns that while there is detail. */
bool watched_is_multiplexed(struct watched *self, struct connection *connection);
