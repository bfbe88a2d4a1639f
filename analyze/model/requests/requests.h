/*
 * Requests, from the order of reads and writes on each connection: no payload is looked at.
 * docs/slow-server.md states the rules for users.
 */
#pragma once

#include "analyze/model/requests/connections.h"

enum request_outcome {
	REQUEST_ANSWERED,
	REQUEST_ABANDONED, /* either end closed the connection instead */
	REQUEST_UNFINISHED,
};

/* Valid during the call of a listener. */
struct request {
	/* That answered it; else that read it, or was expected to. Of an outgoing one, that asked.
	 */
	struct task *task;
	const struct connection *connection;
	int64_t start_ns, end_ns;
	enum request_outcome outcome;
	/* If above 0, it stands for so many that a light recording only counted. Its times are
	 * rough. */
	int64_t counted;
	struct other_work other;        /* of TASK, between reading it and answering */
	struct wake answerer;           /* of an outgoing one; without an answer, the usual one */
	struct retransmits retransmits; /* on its connection meanwhile, by either end if seen */
	bool began_earlier;             /* than `start_ns`, so it took at least this long */
	/* Its connection carries several at once, so the start and the end may be of different
	 * ones. */
	bool is_multiplexed;
	/* Of an unfinished one: nothing suggests that it is a message that needs no answer. */
	bool is_awaited;
	bool is_listed; /* a scan of the sockets has found it, so it needs no events */
	/* It was told before with this end, and then its answer was retransmitted. Otherwise 0. */
	int64_t former_end_ns;

	/* Of a served one. Each is 0 if the trace does not say. */
	int64_t accepted_ns; /* when its connection left the accept queue, if it waited in there */
	int64_t read_ns;     /* when it was first read: until then it queued. 0 if it never was */
	int32_t reader_tid;
	uint32_t ahead;  /* requests to its endpoint that were unanswered when it arrived */
	uint32_t behind; /* likewise when it ended */
};

/* Connections that a listener dropped from START_NS to END_NS, as its accept queue was full. */
struct overflow {
	const char *endpoint; /* interned, and the same as its requests have */
	int32_t pid;          /* of a process that listens; or TID_UNKNOWN */
	int64_t start_ns, end_ns, count;
	/*
	 * A caller on this machine sent its SYN again at END_NS, which a lost packet explains too.
	 * The others are the kernel's own count between two scans, which includes these.
	 */
	bool is_repeated_syn;
};

typedef void request_listener(void *context, const struct request *request);
typedef void overflow_listener(void *context, const struct overflow *overflow);
/* TASK has read data, or the end, that arrived at ARRIVED_NS; -1 if the trace does not say. */
typedef void read_listener(void *context, struct task *task, struct connection *connection,
			   int64_t arrived_ns);

struct requests;

/* NULL if the trace has no system calls. */
struct requests *model_requests(struct model *model);
/* LISTENER gets each as it ends, but none that a gap could have changed. */
void requests_listen(struct requests *self, request_listener *listener, void *context);
void requests_listen_to_reads(struct requests *self, read_listener *listener, void *context);
void requests_listen_to_overflows(struct requests *self, overflow_listener *listener,
				  void *context);
/* At the end of the trace: tells the listeners of the rest. A second call does nothing. */
void requests_finish(struct requests *self, int64_t end_ns);
/* When a late, tiny answer to a tiny message was last taken for a heartbeat; or 0. */
int64_t requests_pinged_ns(const struct requests *self);
const struct pairing *requests_pairing(const struct requests *self);

static inline bool request_is_served(const struct request *request)
{
	return request->connection->role == ROLE_IN;
}
