/*
 * The longer pieces of work in processes that use sockets. An event loop's own timeline does not
 * show what one of its many requests waited for, but a piece of work within that request does.
 */
#pragma once

#include "analyze/model/requests/requests.h"
#include "analyze/stalls/history/history.h"

enum piece_kind {
	PIECE_CALL,    /* of another server */
	PIECE_CALLS,   /* short ones to one peer, in a row */
	PIECE_JOB,     /* up to the write by which a thread tells an event loop that it is done */
	PIECE_TURN,    /* of an event loop, from one poll to the next */
	PIECE_SERVING, /* from reading a request to the thread's next use of a socket or a poll */
	PIECE_CLIENT_WAIT, /* a sleep that a client ended */
};

struct piece {
	int64_t end_ns, start_ns;
	enum piece_kind kind;
	int32_t pid, tid;
	struct address peer;
	/* Of a call: */
	const char *endpoint;
	struct wake answerer;
	struct retransmits retransmits;
	bool is_answered;
	uint32_t calls;   /* how many it is */
	int64_t calls_ns; /* and their own time */
};

struct turn {
	struct task *task;
	int64_t start_ns, end_ns;
	uint32_t earlier; /* how many the thread has had, and their total time */
	int64_t earlier_ns;
};

typedef void turn_listener(void *context, const struct turn *turn);

struct work_log;

/* The model frees it. Without system calls it stays empty. */
struct work_log *work_log_new(struct model *model, struct history *history);
/* LISTENER gets the turns that are long enough for the log. */
void work_log_listen_to_turns(struct work_log *log, turn_listener *listener, void *context);
bool work_log_uses_epoll(const struct work_log *log, const struct task *task);
/* The turn that TASK is in, cut off at END_NS. False if there is none. */
bool work_log_open_turn(const struct work_log *log, struct task *task, int64_t end_ns,
			struct turn *turn);

struct work_query {
	enum piece_kind kind;
	int32_t pid, tid; /* the second may be 0, for any thread */
	int64_t start_ns, end_ns;
	bool (*accepts)(const struct work_query *query, const struct piece *work); /* may be NULL */
	int32_t asker; /* for `accepts` */
};

/* The pieces of one peer or thread that a query finds, each by its share of the query's time. */
struct piece_sum {
	struct piece largest; /* all 0 if there is none */
	int64_t count, own_ns;
	int64_t covered_ns, start_ns, end_ns;
};

/* A query for calls takes those of both kinds. */
struct piece_sum work_log_sum(const struct work_log *log, const struct work_query *query,
			      int64_t *steps);
/* The one that overlaps the query's time most, or NULL. It is valid until the next event. */
const struct piece *work_log_find(const struct work_log *log, const struct work_query *query,
				  int64_t *steps);
