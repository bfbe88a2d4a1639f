#include "analyze/model/requests/requests.h"

#include <linux/futex.h>
#include <sys/socket.h>

#include "analyze/model/pairing.h"
#include "analyze/model/reasons/reasons.h"
#include "analyze/model/requests/slow_requests.h"

/* An answer that sleeps more often between its writes is a stream, which ends nowhere. */
enum {
	MOST_PAUSES = 2
};

struct thread_requests {
	struct connection *answering; /* whose answer may go on; or NULL */
	int64_t woken_ns;             /* from its latest interruptible sleep */
	int64_t first_read_ns;  /* when it got data in a call that is older than the trace; or 0 */
	struct other_work work; /* all that it has done */
	bool paused;            /* since its latest write */
};

struct requests {
	struct model *model;
	struct connections *connections;
	struct reasons *reasons;
	struct slow_requests *slow; /* NULL unless the recording is light */
	struct task_slot slot;
	struct pairing pairing;
	bool finished;
	LISTENERS(request_listener) listeners;
	LISTENERS(read_listener) read_listeners;
	LISTENERS(overflow_listener) overflow_listeners;
};

static inline struct thread_requests *thread_of(const struct requests *self,
						const struct task *task)
{
	return task_slot(task, self->slot);
}

static struct other_work work_since(const struct thread_requests *thread,
				    const struct other_work *then)
{
	return (struct other_work){ thread->work.polls - then->polls,
				    thread->work.reads - then->reads };
}

static void tell(void *context, const struct request *request)
{
	struct requests *self = context;

	request->task->process->served |=
		request_is_served(request) && request->outcome == REQUEST_ANSWERED;
	/* The kernel pairs a light recording's, so lost events change none of those. */
	if (!self->slow &&
	    request->start_ns < model_gap_end(self->model, request->task, GAP_SYSCALLS))
		self->pairing.across_gap++;
	else
		listeners_call(&self->listeners, request);
}

/* REQUEST lacks only what the connection says. */
static void finish(struct requests *self, struct connection *connection, struct request request)
{
	request.connection = connection;
	request.start_ns = connection->exchange.start_ns;
	request.read_ns = connection->exchange.read_ns;
	request.is_abandoned = request.outcome == REQUEST_ABANDONED;
	request.retransmits = connection->inbox.retransmits;
	connection->inbox.retransmits.count = 0;
	connection->exchange.is_open = false;
	if (!request.task || request.end_ns < request.start_ns)
		return;
	connection->answers++;
	connection->long_answers += request.end_ns - request.start_ns >= LONG_ANSWER_NS;
	tell(self, &request);
}

static bool is_answered(const struct connection *connection)
{
	return connection->exchange.is_open && connection->exchange.first_write_ns;
}

/* Only a server that goes on to read or to close shows that a late write was still the answer. */
static void finish_answer(struct requests *self, struct connection *connection, bool went_on)
{
	const struct exchange *exchange = &connection->exchange;
	bool is_stream = exchange->pauses > (went_on ? MOST_PAUSES : 0);

	if (is_answered(connection))
		finish(self, connection,
		       (struct request){
			       .task = model_find(self->model, exchange->tid),
			       .end_ns = is_stream ? exchange->first_write_ns
						   : exchange->last_write_ns,
			       .other = exchange->other,
		       });
}

/* TASK turns to NEXT, or to no connection. */
static void stop_answering(struct requests *self, const struct task *task,
			   const struct connection *next)
{
	struct thread_requests *thread = thread_of(self, task);

	if (!thread->answering)
		return;
	if (thread->answering->exchange.tid == task->tid)
		finish_answer(self, thread->answering, thread->answering == next);
	connection_hold(&thread->answering, NULL);
}

static void guess_role(struct connection *connection, enum socket_role role)
{
	if (connection->role != ROLE_UNKNOWN)
		return;
	connection->role = role;
	connection->role_is_guessed = true;
}

static void write_answer(struct requests *self, const struct call *call,
			 struct connection *connection)
{
	struct thread_requests *thread = thread_of(self, call->task);
	struct exchange *exchange = &connection->exchange;

	if (is_answered(connection) && thread->answering == connection &&
	    exchange->tid == call->task->tid) {
		exchange->last_write_ns = call->start_ns;
		exchange->pauses = (uint8_t)MIN(exchange->pauses + thread->paused, MOST_PAUSES + 1);
	} else {
		stop_answering(self, call->task, NULL);
	}
	thread->paused = false;
	/* That read had no descriptor in the trace. The answer shows which it was. */
	if (thread->first_read_ns && !exchange->start_ns)
		*exchange = (struct exchange){ true, .tid = call->task->tid, .other = thread->work,
					       .start_ns = thread->first_read_ns };
	thread->first_read_ns = 0;
	if (!exchange->is_open || exchange->first_write_ns)
		return;
	exchange->first_write_ns = exchange->last_write_ns = MAX(call->start_ns, 1);
	exchange->other = work_since(thread, exchange->tid == call->task->tid ? &exchange->other
									      : &thread->work);
	exchange->tid = call->task->tid;
	connection_hold(&thread->answering, connection);
}

/* A pool may connect long before it asks, so connecting counts only if it was held up. */
static void write_question(const struct call *call, struct connection *connection)
{
	struct exchange *exchange = &connection->exchange;
	bool from_connect = connection->connect_ns && connection->inbox.retransmits.count;

	if (!from_connect && !exchange->is_open)
		connection->inbox.retransmits.count = 0;
	*exchange = (struct exchange){
		.is_open = true,
		.tid = call->task->tid,
		.start_ns = from_connect ? connection->connect_ns : call->start_ns,
	};
	connection->connect_ns = 0;
}

static void take_close(struct requests *self, const struct call *call,
		       struct connection *connection)
{
	struct exchange *exchange = &connection->exchange;

	if (connection->role != ROLE_OUT) {
		stop_answering(self, call->task, connection);
		return;
	}
	if (connection->connect_ns && connection->inbox.retransmits.count)
		write_question(call, connection);
	if (exchange->is_open)
		finish(self, connection,
		       (struct request){ call->task, .end_ns = call->start_ns,
					 .outcome = REQUEST_ABANDONED });
}

static bool waits_for_more_work(const struct call *call)
{
	if (call->type->wait == WAITS_ON_FUTEX)
		return (call->args[1] & (uint64_t)FUTEX_CMD_MASK) != FUTEX_WAKE;
	return call->type->wait || call->type->effect == EFFECT_ACCEPT;
}

/* A write counts at its entry: the peer may have asked again before the call returns. */
static void take_entry(void *context, const struct call *call)
{
	struct requests *self = context;
	const struct call_connections *current = connections_of(self->connections, call->task);
	struct connection *written = current->other;

	if (current->reads && current->reads->role != ROLE_OUT) {
		stop_answering(self, call->task, current->reads);
		current->reads->exchange.drained = true;
		thread_of(self, call->task)->first_read_ns = 0;
	}
	if (waits_for_more_work(call)) {
		thread_of(self, call->task)->work.polls +=
			call->type->wait == WAITS_IN_POLL || call->type->wait == WAITS_IN_EPOLL;
		stop_answering(self, call->task, NULL);
	}
	if (!written || call->type->effect == EFFECT_CONNECT)
		return;
	if (call->class == CALL_CLOSE) {
		take_close(self, call, written);
		return;
	}
	guess_role(written, ROLE_OUT);
	if (written->role == ROLE_IN)
		write_answer(self, call, written);
	else
		write_question(call, written);
}

/* A request has arrived when its last piece has, so a slow client does not count. */
static void read_question(struct requests *self, const struct call *call,
			  struct connection *connection, int64_t arrived_ns)
{
	const struct thread_requests *thread = thread_of(self, call->task);
	struct exchange *exchange = &connection->exchange;
	bool has_arrivals = connection->inbox.address;

	finish_answer(self, connection, true);

	bool is_rest = exchange->is_open && (has_arrivals ? !connection->inbox.count
							  : thread->woken_ns < exchange->read_ns);

	/* Without news of an arrival, data that the call had to wait for is new all the same. */
	*exchange = (struct exchange){
		.is_open = true,
		.tid = call->task->tid,
		.other = thread->work,
		.start_ns = is_rest && thread->woken_ns < call->start_ns ? exchange->start_ns
									 : arrived_ns,
		.read_ns = call->end_ns,
	};
}

static void read_answer(struct requests *self, const struct call *call,
			struct connection *connection, int64_t arrived_ns)
{
	const struct exchange *exchange = &connection->exchange;
	struct task *asker = model_find(self->model, exchange->tid);

	if (exchange->is_open)
		finish(self, connection,
		       (struct request){
			       .task = asker ? asker : call->task,
			       .end_ns =
				       arrived_ns >= exchange->start_ns ? arrived_ns : call->end_ns,
			       .answerer = connection->inbox.count ? connection->inbox.first.sender
								   : (struct wake){ 0 },
		       });
}

static bool only_peeks(const struct call *call)
{
	uint8_t flags = call->type->message_flags_arg;

	return flags && flags <= call->arg_count && (call->args[flags - 1] & MSG_PEEK);
}

static void take_return(void *context, const struct call *call)
{
	struct requests *self = context;
	struct connection *connection = connections_of(self->connections, call->task)->reads;

	if (!connection || call->result < 0 || only_peeks(call))
		return;

	struct inbox *inbox = &connection->inbox;
	int64_t arrived_ns = inbox->count
				     ? inbox->first.time_ns
				     : MAX(call->start_ns, thread_of(self, call->task)->woken_ns);

	thread_of(self, call->task)->work.reads++;
	if (call->result)
		guess_role(connection, ROLE_IN);
	if (call->result && connection->role == ROLE_IN)
		read_question(self, call, connection, arrived_ns);
	else if (call->result)
		read_answer(self, call, connection, arrived_ns);
	listeners_call(&self->read_listeners, call->task, connection,
		       inbox->count && call->result ? arrived_ns : -1);
	inbox->count = 0;
}

static void take_first_return(void *context, const struct call *call)
{
	if (call->class == CALL_READ && call->result > 0)
		thread_of(context, call->task)->first_read_ns = call->end_ns;
}

static void take_sleep(void *context, const struct interval *sleep)
{
	struct requests *self = context;
	struct thread_requests *thread = thread_of(self, sleep->task);

	thread->woken_ns = sleep->end_ns;
	if (likely(!thread->answering))
		return;
	if (reasons_of_sleep(self->reasons, sleep)->class == WAIT_TIMER)
		thread->paused = true;
	else
		stop_answering(self, sleep->task, NULL);
}

static void take_exit(void *context, int64_t time_ns, const struct event *event)
{
	struct requests *self = context;
	const struct task *task = model_task_of(self->model, event);

	(void)time_ns;
	if (task)
		stop_answering(self, task, NULL);
}

static void retire(void *context, struct task *task)
{
	connection_hold(&thread_of(context, task)->answering, NULL);
}

typedef VECTOR(struct connection *) connection_list;

static void list_if_open(void *list, struct connection *connection)
{
	if (connection->exchange.is_open)
		*vector_push((connection_list *)list) = connection;
}

/* Calls to others come first, since they may be why a request is unanswered. */
static int by_role_and_start(const void *left, const void *right)
{
	const struct connection *a = *(struct connection *const *)left,
				*b = *(struct connection *const *)right;

	if (a->role != b->role)
		return a->role == ROLE_OUT ? -1 : 1;
	return (a->exchange.start_ns > b->exchange.start_ns) -
	       (a->exchange.start_ns < b->exchange.start_ns);
}

void requests_finish(struct requests *self, int64_t end_ns)
{
	connection_list open = { 0 };

	if (self->finished)
		return;
	self->finished = true;
	if (self->slow)
		slow_requests_finish(self->slow, end_ns);
	connections_visit(self->connections, list_if_open, &open);
	if (open.count)
		qsort(open.at, open.count, sizeof(*open.at), by_role_and_start);
	for (size_t i = 0; i < open.count; i++) {
		const struct exchange *exchange = &open.at[i]->exchange;
		struct task *task = model_find(self->model, exchange->tid);

		if (is_answered(open.at[i]))
			finish_answer(self, open.at[i], false);
		else if (task && task->state != TASK_DEAD)
			finish(self, open.at[i],
			       (struct request){ task, .end_ns = end_ns,
						 .outcome = REQUEST_UNFINISHED,
						 .other = work_since(thread_of(self, task),
								     &exchange->other) });
	}
	free(open.at);
}

static void free_requests(void *context)
{
	struct requests *self = context;

	free(self->listeners.at);
	free(self->read_listeners.at);
	free(self->overflow_listeners.at);
	free(self);
}

static void *create(struct model *model)
{
	struct syscalls *syscalls = model_syscalls(model);

	if (!syscalls_may_exist(syscalls))
		return NULL;

	struct requests *self = xcalloc(1, sizeof(*self));

	self->model = model;
	self->connections = model_connections(model);
	if (model->trace->slow.call_ns) {
		self->slow = slow_requests_new(model, tell, self);
		model_observe(model, &(struct observer){ .self = self, .free = free_requests });
		return self;
	}
	self->reasons = model_reasons(model);
	self->slot = model_reserve(model, sizeof(struct thread_requests));
	syscalls_listen_to_entries(syscalls, take_entry, self);
	syscalls_listen(syscalls, take_return, self);
	syscalls_listen_to_first_returns(syscalls, take_first_return, self);
	model_observe(model, &(struct observer){ .self = self,
						 .kinds = KIND(EVENT_EXIT),
						 .event = take_exit,
						 .states = STATE(TASK_SLEEPING),
						 .interval = take_sleep,
						 .retire = retire,
						 .free = free_requests });
	return self;
}

struct requests *model_requests(struct model *model)
{
	return model_tracker(model, create);
}

void requests_listen(struct requests *self, request_listener *listener, void *context)
{
	listeners_add(&self->listeners, listener, context);
}

void requests_listen_to_reads(struct requests *self, read_listener *listener, void *context)
{
	listeners_add(&self->read_listeners, listener, context);
}

void requests_listen_to_overflows(struct requests *self, overflow_listener *listener, void *context)
{
	listeners_add(&self->overflow_listeners, listener, context);
}

const struct pairing *requests_pairing(const struct requests *self)
{
	return &self->pairing;
}
