/* What the files of the request tracker share. requests.c hands the events to the others. */
#pragma once

#include "analyze/model/requests/queues.h"

static inline uint32_t message_size(const struct call *call)
{
	return (uint32_t)MIN(MAX(call->bytes, 0), INT32_MAX);
}

struct thread_requests {
	struct connection *answering; /* whose answer may go on; or NULL */
	struct connection *asking;    /* on which it asked, if it has not waited since; or NULL */
	int64_t woken_ns;             /* from its latest interruptible sleep */
	int64_t first_read_ns; /* when it got data in a call that is older than the trace; or 0 */
	int64_t sure_end_ns; /* of the answer before the present write, if that is doubtful; or 0 */
	struct other_work work; /* all that it has done */
	bool paused;            /* since its latest write */
	bool was_drained;       /* the connection that it reads, before this call */
	bool begins_message;    /* its present write does */
	bool has_called;
};

typedef VECTOR(struct connection *) connection_list;

struct requests {
	struct model *model;
	struct connections *connections;
	struct addresses *addresses;
	struct queues *queues;
	struct reasons *reasons;
	struct slow_requests *slow; /* NULL unless the recording is light */
	struct task_slot slot;
	struct pairing pairing;
	struct map endpoints;
	connection_list held; /* those with a `held_until_ns` */
	int64_t review_ns;    /* when to look at them again */
	int64_t pinged_ns;
	bool finished, has_served;
	LISTENERS(request_listener) listeners;
	LISTENERS(read_listener) read_listeners;
	LISTENERS(overflow_listener) overflow_listeners;
};

static inline struct thread_requests *thread_of(const struct requests *self,
						const struct task *task)
{
	return task_slot(task, self->slot);
}

static inline struct other_work work_since(const struct thread_requests *thread,
					   const struct other_work *then)
{
	return (struct other_work){ thread->work.polls - then->polls,
				    thread->work.reads - then->reads };
}

/* Its address and its role may have been learnt since the last call. */
static inline struct endpoint *connection_habits(struct requests *self,
						 struct connection *connection)
{
	bool is_served = connection->role == ROLE_IN;
	struct endpoint *known = connection->habits;

	if (likely(known && known->name == connection->endpoint && known->is_served == is_served))
		return known;
	if (connection->exchange.is_waiting)
		known->waiting--;
	connection->exchange.is_waiting = false;
	return connection->habits =
		       endpoints_get(&self->endpoints, connection->endpoint, is_served);
}

/* exchanges.c: what both directions have in common. */

request_listener requests_tell;
/* Tells the listeners. REQUEST lacks only what the connection says. */
void exchange_finish(struct requests *self, struct connection *connection, struct request request);
void exchange_stop_waiting(struct connection *connection);
/* It was no request. */
void exchange_drop(struct connection *connection);
/* Its message has had no answer when another follows at NEXT_NS. */
void exchange_skip(struct requests *self, struct connection *connection, int64_t next_ns);
bool exchange_is_multiplexed(struct requests *self, struct connection *connection);
/* True if messages such as its unanswered one get answers. */
bool exchange_is_usually_answered(struct requests *self, struct connection *connection);
/* True if its message looks like a goodbye or an acknowledgement. */
bool exchange_is_control(struct requests *self, struct connection *connection);

/* questions.c: a served request until its answer begins. */
void question_accept(struct requests *self, const struct call *call, struct connection *connection);
void question_read(struct requests *self, const struct call *call, struct connection *connection,
		   int64_t arrived_ns);
/* The server reads that the peer has closed its end. */
void question_read_end(struct requests *self, struct connection *connection, int64_t arrived_ns);
/* The server is about to write. This finds a request whose reading is not in the trace. */
void question_recover(struct requests *self, const struct call *call,
		      struct connection *connection);
/* TASK is as for a close_listener. */
void question_close(struct requests *self, struct task *task, struct connection *connection);
/* At the end of the trace. */
void question_finish(struct requests *self, struct connection *connection, int64_t end_ns);

/* unread.c */
void unread_finish(struct requests *self, int64_t end_ns);

/* answers.c: which writes are the answer, and which are pushes. */
void answer_begin_write(struct requests *self, const struct call *call,
			struct connection *connection);
void answer_end_write(struct requests *self, const struct call *call,
		      struct connection *connection);
/* TASK waits, but not for a connection. */
void answer_pause(struct requests *self, const struct task *task, bool on_timer);
/* TASK turns to NEXT, or to no connection. */
void answer_turn_away(struct requests *self, const struct task *task,
		      const struct connection *next);
/* Nothing more can be written of it. With HAS_ARRIVED, nothing can be retransmitted either. */
void answer_end(struct requests *self, struct connection *connection, bool has_arrived);
void answer_retransmit(struct requests *self, struct connection *connection, int64_t time_ns);
/* At the end of the trace. */
void answer_finish(struct requests *self, struct connection *connection, int64_t end_ns);
/* Tells those that have been held back for long enough. */
void answers_review_held(struct requests *self, int64_t now_ns);

static inline bool is_being_answered(const struct connection *connection)
{
	return connection->exchange.is_open && connection->exchange.first_write_ns;
}

/* calls.c: the requests that a program makes of others. */
void call_begin_write(struct requests *self, const struct call *call,
		      struct connection *connection);
void call_end_write(struct requests *self, const struct call *call, struct connection *connection);
void call_read(struct requests *self, const struct call *call, struct connection *connection,
	       int64_t arrived_ns);
/* One of the two ends has closed CONNECTION at END_NS, as TASK finds. */
void call_close(struct requests *self, struct task *task, struct connection *connection,
		int64_t end_ns);
void call_finish(struct requests *self, struct connection *connection, int64_t end_ns);
