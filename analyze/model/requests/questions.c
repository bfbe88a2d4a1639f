/* A served request until its answer begins: when it arrived, and whether it ever gets one. */
#include "analyze/model/requests/tracker.h"

/* The kernel dates a socket's data in jiffies. */
#define SCAN_ERROR_NS (10 * NS_PER_MS)

enum {
	HABIT_GREETINGS = 3
};

void question_accept(struct requests *self, const struct call *call, struct connection *connection)
{
	struct queued stale;

	/* Both the listener's entry and one for an earlier owner of the number are out of date. */
	queues_take(self->queues, call->task, (int32_t)call->args[0], NULL, &stale);
	queues_take(self->queues, call->task, call->fd, NULL, &stale);
	connection->is_fresh = true;
	connection->exchange.tid = call->task->tid;
	connection->exchange.other = thread_of(self, call->task)->work;
}

/*
 * A server that speaks first keeps its client waiting from the accept on. That is a request if it
 * is slow, and no push: others were greeted promptly, or else the thread did nothing but this, and
 * the client has spoken since.
 */
static void judge_greeting(struct requests *self, struct connection *connection, bool has_spoken)
{
	struct endpoint *endpoint = connection_habits(self, connection);
	struct exchange *exchange = &connection->exchange;
	int64_t end_ns = connection->greeted_ns;

	connection->greeted_ns = 0;
	if (end_ns - connection->accepted_ns < LONG_ANSWER_NS) {
		endpoint->prompt_greetings++;
	} else if (endpoint->prompt_greetings >= HABIT_GREETINGS ||
		   (has_spoken && !exchange->other.polls && !exchange->other.reads)) {
		exchange->start_ns = exchange->read_ns = connection->accepted_ns;
		exchange_finish(self, connection,
				(struct request){ model_find(self->model, exchange->tid),
						  .end_ns = end_ns, .other = exchange->other });
	}
}

void question_recover(struct requests *self, const struct call *call, struct connection *connection)
{
	struct thread_requests *thread = thread_of(self, call->task);
	struct exchange *exchange = &connection->exchange;
	struct exchange found = { true, .tid = call->task->tid, .other = thread->work };
	struct queued queued;
	bool is_queued = queues_take(self->queues, call->task, call->fd, NULL, &queued);
	bool is_owed = is_queued && queued.state == QUEUED_UNANSWERED;

	if (unlikely(connection->is_fresh)) {
		connection->is_fresh = false;
		connection->greeted_ns = call->start_ns;
		exchange->other = work_since(thread, exchange->tid == call->task->tid
							     ? &exchange->other
							     : &(struct other_work){ 0 });
		exchange->tid = exchange->reader_tid = call->task->tid;
	} else if (exchange->start_ns || connection->accepted_ns) {
		/* The trace has what this write follows. */
	} else if (thread->first_read_ns &&
		   (!is_owed || connections_of(self->connections, call->task)->has_read_tcp)) {
		/* That read had no descriptor in the trace. The answer shows which it was. */
		found.start_ns = found.read_ns = thread->first_read_ns;
		found.reader_tid = call->task->tid;
		*exchange = found;
	} else if (is_owed && call->start_ns - queued.since_ns >= LONG_ANSWER_NS) {
		/* It may be a push, so it counts only where a stall would otherwise go unseen. */
		found.start_ns = found.read_ns = queued.since_ns;
		found.began_earlier = queued.began_earlier;
		found.is_reply = true;
		found.other = (struct other_work){ 0 };
		/* Once it has an address, it is filed under that. */
		if (!*connection->peer.text)
			connection->peer = queued.peer;
		*exchange = found;
	}
	thread->first_read_ns = 0;
}

/* A scan may know of data that has waited for longer than the events say. */
static void backdate(struct requests *self, const struct call *call, struct connection *connection)
{
	struct exchange *exchange = &connection->exchange;
	int32_t fd = call->class == CALL_COPY ? call->source_fd : call->fd;
	struct queued queued;

	if (queues_take(self->queues, call->task, fd, connection, &queued) &&
	    queued.state != QUEUED_UNANSWERED &&
	    queued.since_ns + SCAN_ERROR_NS < exchange->start_ns) {
		exchange->start_ns = queued.since_ns;
		exchange->began_earlier = queued.began_earlier;
	}
}

/* A request has arrived when its last piece has, so a slow client does not count. */
void question_read(struct requests *self, const struct call *call, struct connection *connection,
		   int64_t arrived_ns)
{
	const struct thread_requests *thread = thread_of(self, call->task);
	struct exchange *exchange = &connection->exchange;
	struct message message = { arrived_ns, message_size(call) };

	if (unlikely(connection->greeted_ns))
		judge_greeting(self, connection, true);
	answer_end(self, connection, true);

	struct endpoint *endpoint = connection_habits(self, connection);

	/* The write has yet to return, in another thread. */
	if (exchange->is_writing)
		overlaps_add_answer(&connection->overlaps, endpoint, (struct message){ 0 });
	/* Without news of an arrival, data that the call had to wait for is new all the same. */
	if (exchange->is_open && thread->woken_ns < call->start_ns &&
	    (connection->inbox.address ? !connection->inbox.count
				       : thread->woken_ns < exchange->read_ns)) {
		exchange->size = (uint32_t)MIN((int64_t)exchange->size + message.size, INT32_MAX);
		overlaps_extend_question(&connection->overlaps, message.size);
		exchange->tid = call->task->tid;
		exchange->other = thread->work;
		exchange->drained = false;
		return;
	}
	if (exchange->is_open)
		exchange_skip(self, connection, arrived_ns);
	overlaps_add_question(&connection->overlaps, endpoint, message);
	if (exchange->first_write_ns)
		endpoint_add_parts(endpoint, exchange->parts);
	exchange_drop(connection);
	*exchange = (struct exchange){
		.is_open = true,
		.is_reply = connection->was_pinged && message.size <= TINY_MESSAGE_BYTES,
		.size = message.size,
		.arrivals = connection->inbox.count,
		.tid = call->task->tid,
		.reader_tid = call->task->tid,
		.other = thread->work,
		.start_ns = arrived_ns,
		.read_ns = call->end_ns,
	};
	backdate(self, call, connection);
	exchange->ahead = endpoint_unanswered_at(endpoint, exchange->start_ns);
	exchange->is_waiting = !exchange->is_reply && !connection->has_one_way;
	endpoint->waiting += exchange->is_waiting;
	endpoint->reader_tid = call->task->tid;
	connection->is_fresh = connection->was_pinged = false;
	connection->retransmits.count = 0;
}

/* The server may yet answer: some clients close their half as soon as they have asked. */
void question_read_end(struct requests *self, struct connection *connection, int64_t arrived_ns)
{
	struct exchange *exchange = &connection->exchange;
	bool is_half_closed = exchange->is_open && exchange->room != ROOM_LEFT;

	if (!exchange->left_ns)
		exchange->left_ns =
			connection->inbox.sees_end ? connection->inbox.last_ns : arrived_ns;
	if (!is_half_closed)
		answer_end(self, connection, true);
}

static struct other_work other_work_of(const struct requests *self, const struct task *reader,
				       const struct exchange *exchange)
{
	return work_since(thread_of(self, reader), &exchange->other);
}

static bool has_moved_on(const struct exchange *exchange, struct other_work other)
{
	return exchange->drained || other.polls || other.reads;
}

/* A goodbye is followed by the end at once, which a server that reads both together cannot see. */
static bool needs_no_answer(struct requests *self, struct connection *connection,
			    struct other_work other)
{
	const struct exchange *exchange = &connection->exchange;

	return (has_moved_on(exchange, other) || !connection->inbox.sees_end ||
		exchange->arrivals > 1) &&
	       (exchange->is_reply || exchange_is_control(self, connection));
}

static void abandon(struct requests *self, struct connection *connection, struct task *reader,
		    int64_t end_ns)
{
	const struct exchange *exchange = &connection->exchange;
	struct other_work other = other_work_of(self, reader, exchange);

	if (end_ns - exchange->start_ns >= LONG_ANSWER_NS && !connection->role_is_guessed &&
	    exchange_is_usually_answered(self, connection) &&
	    !needs_no_answer(self, connection, other))
		exchange_finish(self, connection,
				(struct request){ reader, .end_ns = end_ns,
						  .outcome = REQUEST_ABANDONED, .other = other });
}

void question_close(struct requests *self, struct task *task, struct connection *connection)
{
	struct exchange *exchange = &connection->exchange;
	struct task *reader = model_find(self->model, exchange->tid);

	if (connection->greeted_ns)
		judge_greeting(self, connection, false);
	if (exchange->first_write_ns) {
		answer_end(self, connection, false);
		endpoint_add_parts(connection_habits(self, connection), exchange->parts);
		return;
	}
	if (connection->inbox.count && connection->inbox.sees_end && !exchange->left_ns)
		exchange->left_ns = connection->inbox.last_ns;
	if (exchange->is_open && task && reader)
		abandon(self, connection, reader,
			exchange->left_ns ? exchange->left_ns : self->model->now_ns);
	exchange_drop(connection);
}

void question_finish(struct requests *self, struct connection *connection, int64_t end_ns)
{
	const struct exchange *exchange = &connection->exchange;
	struct task *reader = model_find(self->model, exchange->tid);

	if (reader && exchange->left_ns)
		abandon(self, connection, reader, exchange->left_ns);
	if (!exchange->is_open || !reader || reader->state == TASK_DEAD)
		return;

	struct other_work other = other_work_of(self, reader, exchange);
	bool moved_on = has_moved_on(exchange, other);

	if (!moved_on || !needs_no_answer(self, connection, other))
		exchange_finish(self, connection,
				(struct request){
					.task = reader,
					.end_ns = end_ns,
					.outcome = REQUEST_UNFINISHED,
					.other = other,
					.is_awaited = !moved_on || exchange_is_usually_answered(
									   self, connection),
				});
}
