/*
 * While a light recording has its detail in windows, its requests are those that the kernel's watch
 * has paired. The tracker then only adds what it has seen of them.
 */
#pragma once

#include "analyze/model/requests/requests.h"

struct watched;

/* Before the tracker listens to calls. The model frees it. */
struct watched *watched_new(struct requests *tracker);
/* False if the watch tells of a request with these times. */
bool is_trackers_request(const struct model *model, const struct request *request);
/* Adds to what EVENT has said of REQUEST and its CONNECTION. */
void watched_complete(struct watched *self, const struct event *event, struct request *request,
		      struct connection *connection);
