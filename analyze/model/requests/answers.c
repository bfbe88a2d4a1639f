/*
 * Which of a server's writes are the answer, and which are pushes. An answer goes on while its
 * thread keeps to it, while the socket is too full for it, and for as many parts as are usual.
 */
#include <errno.h>

#include "analyze/model/requests/tracker.h"

enum {
	/* With more, it is a stream of events, which ends nowhere. */
	MOST_LONG_PAUSES = 2,
	MOST_PARTS = 32,
	/* A write that took this much may have filled the socket. The rest is then no small piece.
	 */
	BULK_BYTES = 32 << 10,
	SMALLEST_REST_BYTES = 4 << 10,
};

#define BULK_HOLD_NS (5 * NS_PER_S)
/* Linux retransmits after 200 ms or more, and doubles that each time. */
#define RETRANSMIT_HOLD_NS NS_PER_S
#define LOSSY_NS (10 * NS_PER_S)
#define REVIEW_NS (100 * NS_PER_MS)

static void hold(struct requests *self, struct connection *connection, int64_t until_ns)
{
	connection->exchange.held_until_ns = until_ns;
	if (connection->is_held)
		return;
	connection->is_held = true;
	*vector_push(&self->held) = NULL;
	connection_hold(vector_end(&self->held) - 1, connection);
}

static void tell(struct requests *self, struct connection *connection, enum request_outcome outcome)
{
	const struct exchange *exchange = &connection->exchange;

	exchange_finish(self, connection,
			(struct request){
				.task = model_find(self->model, exchange->tid),
				.end_ns = exchange->end_ns,
				.outcome = outcome,
				.other = exchange->other,
				.is_awaited = outcome == REQUEST_UNFINISHED,
			});
}

void answer_end(struct requests *self, struct connection *connection, bool has_arrived)
{
	struct exchange *exchange = &connection->exchange;

	if (!is_being_answered(connection))
		return;

	int64_t lost_ns = connection_habits(self, connection)->retransmitted_ns;

	if (has_arrived || !lost_ns || exchange->end_ns - lost_ns > LOSSY_NS)
		tell(self, connection, REQUEST_ANSWERED);
	else if (!exchange->is_over)
		hold(self, connection, exchange->end_ns + RETRANSMIT_HOLD_NS);
	exchange->is_over = true;
}

void answers_review_held(struct requests *self, int64_t now_ns)
{
	self->review_ns = saturating_add(now_ns, REVIEW_NS);
	for (size_t i = self->held.count; i--;) {
		struct connection *connection = self->held.at[i];

		if (connection->exchange.held_until_ns > now_ns)
			continue;
		if (connection->exchange.held_until_ns)
			answer_end(self, connection, true);
		connection->is_held = false;
		self->held.at[i] = self->held.at[--self->held.count];
		connection_hold(&connection, NULL);
	}
}

/* A probe for a lost tail comes within milliseconds, and is often needless. */
void answer_retransmit(struct requests *self, struct connection *connection, int64_t time_ns)
{
	struct exchange *exchange = &connection->exchange;

	if (!exchange->first_write_ns || exchange->was_pushed || exchange->may_push ||
	    exchange->left_ns || time_ns - exchange->end_ns < LONG_ANSWER_NS)
		return;
	connection_habits(self, connection)->retransmitted_ns = time_ns;
	if (!exchange->is_open)
		exchange->former_end_ns = exchange->end_ns;
	exchange->is_open = true;
	exchange->end_ns = time_ns;
	if (exchange->is_over)
		hold(self, connection,
		     time_ns + 2 * MIN(time_ns - exchange->last_write_ns, LOSSY_NS) +
			     RETRANSMIT_HOLD_NS);
}

/* Only a server that goes on to read or to close shows that a late write was still the answer. */
void answer_turn_away(struct requests *self, const struct task *task, const struct connection *next)
{
	struct thread_requests *thread = thread_of(self, task);
	struct connection *connection = thread->answering;

	if (!connection)
		return;

	struct exchange *exchange = &connection->exchange;

	if (exchange->tid == task->tid && is_being_answered(connection) && !exchange->is_over) {
		if (connection == next && exchange->long_pauses <= MOST_LONG_PAUSES &&
		    exchange->parts <= MOST_PARTS) {
			exchange->end_ns = MAX(exchange->end_ns, exchange->last_write_ns);
			exchange->may_push = false;
		}
		if (exchange->room == ROOM_UNKNOWN && !exchange->may_push && connection != next)
			hold(self, connection, exchange->last_write_ns + BULK_HOLD_NS);
		else if (exchange->may_push ||
			 (exchange->room != ROOM_NONE &&
			  exchange->parts >=
				  endpoint_usual_parts(connection_habits(self, connection))))
			answer_end(self, connection, false);
	}
	connection_hold(&thread->answering, NULL);
}

/*
 * A thread that has the connection to itself may wait for a worker or a child between two parts.
 * One that shares it has rather finished, and waits for its next job. So may the first: a request
 * that is slow already is not kept from the listeners for that.
 */
void answer_pause(struct requests *self, const struct task *task, bool on_timer)
{
	struct thread_requests *thread = thread_of(self, task);
	const struct exchange *exchange = thread->answering ? &thread->answering->exchange : NULL;

	if (!exchange || exchange->is_writing)
		return;
	if (on_timer || (exchange->reader_tid == task->tid && !exchange->drained &&
			 exchange->end_ns - exchange->start_ns < LONG_ANSWER_NS))
		thread->paused = true;
	else
		answer_turn_away(self, task, NULL);
}

static void begin(struct requests *self, const struct call *call, struct connection *connection)
{
	const struct thread_requests *thread = thread_of(self, call->task);
	struct exchange *exchange = &connection->exchange;

	exchange->first_write_ns = exchange->end_ns = MAX(call->start_ns, 1);
	exchange->other = work_since(thread, exchange->tid == call->task->tid ? &exchange->other
									      : &thread->work);
	exchange->parts = 1;
	exchange_stop_waiting(connection);
	endpoint_add_answer(connection_habits(self, connection),
			    (struct answered){ exchange->start_ns, exchange->end_ns },
			    exchange->size);
}

/* The write follows a wait, or is another thread's. */
static void add_part(struct requests *self, const struct call *call, struct connection *connection)
{
	struct exchange *exchange = &connection->exchange;
	struct endpoint *endpoint = connection_habits(self, connection);
	bool is_late = call->start_ns - exchange->last_write_ns >= LONG_ANSWER_NS;

	if (!exchange->first_write_ns || exchange->was_pushed)
		return;
	/* Prompt parts of an answer that has been told still show what is usual. */
	if (exchange->is_over && is_late) {
		exchange->was_pushed = true;
		return;
	}
	exchange->parts = (uint8_t)MIN(exchange->parts + 1, MOST_PARTS + 1);
	exchange->long_pauses = (uint8_t)MIN(exchange->long_pauses + is_late, MOST_LONG_PAUSES + 1);
	exchange->may_push |= exchange->parts > endpoint_usual_parts(endpoint);
}

/* A write counts at its entry: the peer may have asked again before the call returns. */
void answer_begin_write(struct requests *self, const struct call *call,
			struct connection *connection)
{
	struct thread_requests *thread = thread_of(self, call->task);
	struct exchange *exchange = &connection->exchange;
	bool is_new_part = thread->answering != connection || thread->paused;

	if (thread->answering != connection)
		answer_turn_away(self, call->task, NULL);
	thread->paused = false;
	thread->sure_end_ns = 0;
	thread->begins_message = is_new_part && exchange->room == ROOM_LEFT;
	if (exchange->is_open && !exchange->first_write_ns)
		begin(self, call, connection);
	else if (thread->begins_message)
		add_part(self, call, connection);
	else if (is_new_part && exchange->room == ROOM_UNKNOWN)
		thread->sure_end_ns = exchange->end_ns;
	exchange->last_write_ns = call->start_ns;
	connection_hold(&thread->answering, connection);
	if (!is_being_answered(connection) || exchange->is_over)
		return;
	exchange->is_writing = true;
	exchange->held_until_ns = 0;
	if (!exchange->may_push) {
		exchange->end_ns = MAX(exchange->end_ns, call->start_ns);
		exchange->tid = call->task->tid;
	}
}

/* The third argument is the size, but of writev the number of buffers, and of sendmsg its flags. */
static enum room room_after(const struct call *call)
{
	bool has_size = call->class == CALL_WRITE && call->arg_count >= 3;

	if (call->error == EAGAIN || (has_size && (uint64_t)call->bytes < call->args[2] &&
				      strcmp(call->type->name, "sendmsg") != 0))
		return ROOM_NONE;
	return call->bytes >= BULK_BYTES && !(has_size && (uint64_t)call->bytes == call->args[2])
		       ? ROOM_UNKNOWN
		       : ROOM_LEFT;
}

/* A server's ping is tiny, and follows the last pong after a long time in its event loop. */
static bool is_ping(const struct exchange *exchange, const struct call *call)
{
	return call->bytes <= TINY_MESSAGE_BYTES && exchange->is_reply &&
	       (exchange->drained || exchange->other.polls) &&
	       call->start_ns - exchange->start_ns >= LONG_ANSWER_NS;
}

/* A small write is sent at its entry, and the client that it wakes may delay its return. */
void answer_end_write(struct requests *self, const struct call *call, struct connection *connection)
{
	const struct thread_requests *thread = thread_of(self, call->task);
	struct exchange *exchange = &connection->exchange;

	if (exchange->last_write_ns != call->start_ns)
		return;
	if (thread->begins_message || exchange->first_write_ns == call->start_ns)
		overlaps_add_answer(&connection->overlaps, connection_habits(self, connection),
				    (struct message){ call->start_ns, message_size(call) });
	exchange->is_writing = false;
	exchange->room = (uint8_t)room_after(call);
	if (exchange->first_write_ns == call->start_ns && is_ping(exchange, call)) {
		exchange_drop(connection);
		self->pinged_ns = call->start_ns;
		exchange->was_pushed = true;
	}
	if ((exchange->was_pushed || !exchange->first_write_ns) && !connection->greeted_ns)
		connection->was_pinged = call->bytes <= TINY_MESSAGE_BYTES;
	if (!is_being_answered(connection) || exchange->is_over)
		return;
	if (thread->sure_end_ns && !call->error && call->bytes < SMALLEST_REST_BYTES) {
		exchange->end_ns = thread->sure_end_ns;
		exchange->may_push = true;
	}
	if (thread->woken_ns > call->start_ns || call->bytes >= BULK_BYTES)
		exchange->last_write_ns = call->end_ns;
	if (!exchange->may_push)
		exchange->end_ns = MAX(exchange->end_ns, exchange->last_write_ns);
}

void answer_finish(struct requests *self, struct connection *connection, int64_t end_ns)
{
	struct exchange *exchange = &connection->exchange;
	bool is_stuck = (exchange->is_writing || exchange->room == ROOM_NONE) &&
			!exchange->may_push && !exchange->is_over;

	if (is_stuck)
		exchange->end_ns = end_ns;
	tell(self, connection, is_stuck ? REQUEST_UNFINISHED : REQUEST_ANSWERED);
}
