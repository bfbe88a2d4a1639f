/*
 * Requests, from the order of reads and writes on each connection: no payload is looked at.
 * docs/slow-server.md states the rules for users.
 */
#pragma once

#include "analyze/model/requests/connections.h"

enum request_outcome {
	REQUEST_ANSWERED,
	REQUEST_ABANDONED, /* the caller closed its connection first */
	REQUEST_UNFINISHED,
};

/* Valid during the call of a listener. */
struct request {
	struct task *task; /* that answered it or, of an outgoing one, that asked */
	const struct connection *connection;
	int64_t start_ns, end_ns;
	enum request_outcome outcome;
	/* If above 0, it stands for so many that a light recording only counted. Its times are
	 * rough. */
	int64_t counted;
	struct other_work other;        /* of TASK, between reading it and answering */
	struct wake answerer;           /* of an outgoing one */
	struct retransmits retransmits; /* likewise */
};

typedef void request_listener(void *context, const struct request *request);
/* TASK has read data, or the end, that arrived at ARRIVED_NS; -1 if the trace does not say. */
typedef void read_listener(void *context, struct task *task, struct connection *connection,
			   int64_t arrived_ns);

struct requests;

/* NULL if the trace has no system calls. */
struct requests *model_requests(struct model *model);
/* LISTENER gets each as it ends, but none that a gap could have changed. */
void requests_listen(struct requests *self, request_listener *listener, void *context);
void requests_listen_to_reads(struct requests *self, read_listener *listener, void *context);
/* At the end of the trace: tells the listeners of the rest. A second call does nothing. */
void requests_finish(struct requests *self, int64_t end_ns);
const struct pairing *requests_pairing(const struct requests *self);

static inline bool request_is_served(const struct request *request)
{
	return request->connection->role == ROLE_IN;
}
