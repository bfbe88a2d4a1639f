/* What the recorder's scans found in the sockets' queues: what waits there, and what overflowed. */
#pragma once

#include "analyze/model/requests/requests.h"

enum queued_state {
	QUEUED_UNREAD,
	QUEUED_UNACCEPTED,
	QUEUED_UNANSWERED, /* read before the trace, and nothing has been sent since */
};

/* A message that no event may tell of. */
struct queued {
	enum queued_state state;
	int32_t pid, fd;            /* the second is the listener's, if it is not accepted */
	struct address local, peer; /* the second is empty for a Unix socket */
	int64_t since_ns;           /* not before the trace */
	bool began_earlier;
	int64_t listed_ns;
};

struct queues;

/* The model frees it. */
struct queues *queues_new(struct model *model, overflow_listener *listener, void *context);
/* False if the recording has no such scans. */
bool queues_were_scanned(const struct queues *self);
/*
 * TASK works on CONNECTION, which is its descriptor FD. True if a scan has found a message there,
 * which is then forgotten. CONNECTION is NULL if its ends are not known yet.
 */
bool queues_take(struct queues *self, const struct task *task, int32_t fd,
		 const struct connection *connection, struct queued *found);
/* Whether the latest scan has found unread data on a TCP connection with these ends. */
bool queues_hold(const struct queues *self, const struct connection *connection);
/* Calls VISIT for what is still there, as far as is known, in no order. */
void queues_visit(const struct queues *self,
		  void (*visit)(void *context, const struct queued *queued), void *context);
