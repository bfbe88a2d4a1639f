/* The connections that system calls work on: which end this is, its addresses, and its inbox. */
#pragma once

#include "analyze/model/requests/addresses.h"
#include "analyze/model/requests/arrivals.h"
#include "analyze/model/requests/multiplexing.h"
#include "analyze/model/syscalls/syscalls.h"

#define LONG_ANSWER_NS (20 * NS_PER_MS)

/* What a thread has done besides one request. */
struct other_work {
	uint32_t polls, reads; /* the second is of connections */
};

struct retransmits {
	uint32_t count;
	int64_t last_ns;
};

/* Whether the socket took all that the latest write had. */
enum room {
	ROOM_LEFT,
	ROOM_UNKNOWN, /* it took much, and the call does not say how much there was */
	ROOM_NONE,
};

/* The latest request on a connection. See tracker.h for who keeps it. */
struct exchange {
	bool is_open;    /* it has not been told yet */
	bool drained;    /* since then, this end has tried to read more */
	bool is_waiting; /* it is counted in its endpoint's `waiting` */
	bool is_reply;   /* it may only be the reply to a heartbeat */
	bool began_earlier;
	uint32_t size, arrivals; /* the second is of those that its first read took */
	uint32_t ahead;
	int32_t tid; /* that read the request, or wrote it; then, that answers */
	int32_t reader_tid;
	struct other_work other; /* of that thread: before it read or, once answered, in between */
	int64_t start_ns, read_ns;
	int64_t left_ns; /* when the peer closed its end; or 0 */

	/* Its answer. Each is 0 until that begins. */
	int64_t first_write_ns, last_write_ns;
	int64_t end_ns;        /* without the writes that may be pushes */
	int64_t former_end_ns; /* as in struct request */
	int64_t held_until_ns; /* it is told then, unless something ends it sooner; or 0 */
	uint8_t room;          /* enum room */
	uint8_t parts, long_pauses;
	bool is_writing;
	bool was_pushed; /* something was written after it */
	bool may_push;   /* later writes are only the answer's if the server goes on to read */
	bool is_over;    /* only a retransmission can make it longer */
};

/* One end of a connection. It is a counted reference. */
struct connection {
	uint32_t references;
	uint32_t descriptors; /* of those that have it, the ones that calls have used */
	enum socket_role role;
	bool role_is_guessed; /* from whether it first read or wrote */
	bool has_one_way;     /* a message on it went without an answer */
	bool is_held;         /* is in the list of those whose request is held back */
	bool was_pinged;      /* the server has sent a tiny push, and not read since */
	bool is_fresh;        /* was accepted, and has not been read or written */
	struct address local, peer;
	const char *endpoint;          /* the server's address, interned; NULL if unknown */
	struct endpoint *habits;       /* see connection_habits() */
	int64_t connect_ns;            /* 0 once it has written */
	int64_t accepted_ns;           /* 0 if that was not seen */
	int64_t greeted_ns;            /* when the server spoke first, until that is judged; or 0 */
	int64_t answers, long_answers; /* so far; the second took LONG_ANSWER_NS or more */
	struct retransmits retransmits; /* by either end, since its latest request began */
	struct wake answerer;           /* of its latest call, and of so many in a row: */
	uint8_t answers_in_row;
	struct overlaps overlaps;
	struct inbox inbox;
	struct exchange exchange;
	struct file *file; /* may be NULL */
};

/* What a thread's latest call works on. Either may be NULL. */
struct call_connections {
	struct connection *reads, *other; /* the second is written, connected, accepted or closed */
	bool has_read_tcp;                /* ever, even in a call that is older than the trace */
};

/* No process has CONNECTION any more. TASK closed it or exited; NULL if that was not seen. */
typedef void close_listener(void *context, struct task *task, struct connection *connection);

struct connections;

/* Calls must be possible. Listeners to calls that are added later see it up to date. */
struct connections *model_connections(struct model *model);
const struct call_connections *connections_of(const struct connections *self,
					      const struct task *task);
void connections_listen_to_closes(struct connections *self, close_listener *listener,
				  void *context);
/* By the socket's address in the kernel. NULL if no process has it, or none has used it. */
struct connection *connections_at(const struct connections *self, uint64_t address);
/* Calls VISIT for each that is open, in no order, and for a shared one repeatedly. */
void connections_visit(const struct connections *self,
		       void (*visit)(void *context, struct connection *connection), void *context);

/* Points *HOLDER, which may be NULL, at CONNECTION, which may be too. */
void connection_hold(struct connection **holder, struct connection *connection);
