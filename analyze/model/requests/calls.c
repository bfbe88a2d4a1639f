/* The requests that a program makes of others: from its last write to the first of the answer. */
#include "analyze/model/requests/tracker.h"

/* After so many answers in a row, a thread is taken to owe the next. */
#define ANSWERS_OF_ONE_THREAD 3

/* A pool may connect long before it asks, so connecting counts only if it was held up. */
static void begin(struct requests *self, const struct task *task, struct connection *connection,
		  int64_t time_ns)
{
	bool from_connect = connection->connect_ns && connection->retransmits.count;

	if (!from_connect && !connection->exchange.is_open)
		connection->retransmits.count = 0;
	connection->exchange = (struct exchange){
		.is_open = true,
		.tid = task->tid,
		.other = thread_of(self, task)->work,
		.start_ns = from_connect ? connection->connect_ns : time_ns,
	};
	connection->connect_ns = 0;
}

/* Writes in a row are one question: a header and a body, or a pipeline of commands. */
void call_begin_write(struct requests *self, const struct call *call, struct connection *connection)
{
	struct thread_requests *thread = thread_of(self, call->task);
	const struct exchange *exchange = &connection->exchange;
	bool is_rest = exchange->is_open && thread->asking == connection &&
		       thread->woken_ns < exchange->start_ns;
	uint32_t size = is_rest ? exchange->size : 0;

	thread->begins_message = !is_rest;
	if (exchange->is_open && !is_rest)
		exchange_skip(self, connection, call->start_ns);
	begin(self, call->task, connection, call->start_ns);
	connection->exchange.size = size;
	connection_hold(&thread->asking, connection);
}

void call_end_write(struct requests *self, const struct call *call, struct connection *connection)
{
	connection->exchange.size += message_size(call);
	if (thread_of(self, call->task)->begins_message)
		overlaps_add_question(&connection->overlaps, connection_habits(self, connection),
				      (struct message){ call->start_ns, message_size(call) });
	else
		overlaps_extend_question(&connection->overlaps, message_size(call));
}

static struct task *asker_of(const struct requests *self, const struct connection *connection,
			     struct task *otherwise)
{
	struct task *asker = model_find(self->model, connection->exchange.tid);

	return asker ? asker : otherwise;
}

static void note_answerer(struct connection *connection, struct wake answerer)
{
	bool is_same = answerer.source == WAKE_TASK && answerer.id == connection->answerer.id;

	connection->answers_in_row = is_same ? MIN(connection->answers_in_row + 1, UINT8_MAX) : 1;
	connection->answerer = answerer;
}

static struct wake usual_answerer(const struct connection *connection)
{
	return connection->answers_in_row >= ANSWERS_OF_ONE_THREAD ? connection->answerer
								   : (struct wake){ 0 };
}

void call_read(struct requests *self, const struct call *call, struct connection *connection,
	       int64_t arrived_ns)
{
	struct exchange *exchange = &connection->exchange;
	int64_t end_ns = arrived_ns >= exchange->start_ns ? arrived_ns : call->end_ns;
	int64_t first_ns = overlaps_pipeline_start(&connection->overlaps, message_size(call));

	if (first_ns && exchange->is_open)
		exchange->start_ns = MIN(exchange->start_ns, first_ns);
	if (exchange->is_open || connection->inbox.count)
		overlaps_add_answer(&connection->overlaps, connection_habits(self, connection),
				    (struct message){ end_ns, message_size(call) });
	if (!exchange->is_open)
		return;
	note_answerer(connection, connection->inbox.count ? connection->inbox.first.sender
							  : (struct wake){ 0 });
	endpoint_add_answer(connection_habits(self, connection),
			    (struct answered){ exchange->start_ns, end_ns }, exchange->size);
	exchange_finish(self, connection,
			(struct request){
				.task = asker_of(self, connection, call->task),
				.end_ns = end_ns,
				.answerer = connection->answerer,
			});
}

/* An event loop does not show what it waits for. Others read, or poll straight away. */
static bool is_awaited(struct requests *self, struct connection *connection,
		       const struct task *asker)
{
	const struct exchange *exchange = &connection->exchange;

	if (connection->has_one_way)
		return false;
	return exchange->drained || (work_since(thread_of(self, asker), &exchange->other).polls &&
				     exchange_is_usually_answered(self, connection) &&
				     !exchange_is_control(self, connection));
}

void call_close(struct requests *self, struct task *task, struct connection *connection,
		int64_t end_ns)
{
	struct exchange *exchange = &connection->exchange;

	if (connection->connect_ns && connection->retransmits.count) {
		begin(self, task, connection, end_ns);
		exchange->drained = true;
	}
	task = asker_of(self, connection, task);
	if (exchange->is_open && end_ns - exchange->start_ns >= LONG_ANSWER_NS &&
	    is_awaited(self, connection, task))
		exchange_finish(self, connection,
				(struct request){ task, .end_ns = end_ns,
						  .outcome = REQUEST_ABANDONED,
						  .answerer = usual_answerer(connection) });
	exchange_drop(connection);
}

void call_finish(struct requests *self, struct connection *connection, int64_t end_ns)
{
	struct task *task = asker_of(self, connection, NULL);

	if (task && task->state != TASK_DEAD)
		exchange_finish(self, connection,
				(struct request){
					.task = task,
					.end_ns = end_ns,
					.outcome = REQUEST_UNFINISHED,
					.answerer = usual_answerer(connection),
					.is_awaited = is_awaited(self, connection, task),
				});
}
