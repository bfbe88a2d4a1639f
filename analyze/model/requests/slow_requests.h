/* The requests of a light recording, which the kernel has already paired. */
#pragma once

#include "analyze/model/requests/watched.h"

struct slow_requests;

/* WATCHED is NULL for a recording of 1.1.0, where the kernel paired all. The model frees it. */
struct slow_requests *slow_requests_new(struct model *model, struct watched *watched,
					request_listener *listener, void *context);
/* Tells of those that were unanswered at END_NS. */
void slow_requests_finish(struct slow_requests *self, int64_t end_ns);

/* What any `slow` event says of its connection. */
struct connection slow_connection(struct addresses *addresses, const struct event *event);
