/* Hands each system call, sleep and retransmission to the rules for its connection. */
#include <errno.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include "analyze/model/reasons/reasons.h"
#include "analyze/model/requests/slow_requests.h"
#include "analyze/model/requests/tracker.h"
#include "analyze/model/subscriptions.h"
#include "analyze/model/syscalls/futex_args.h"

/* Linux waits at least this long before it sends a SYN again. */
#define SYN_TIMEOUT_NS NS_PER_S

static void guess_role(struct connection *connection, enum socket_role role)
{
	if (connection->role != ROLE_UNKNOWN)
		return;
	connection->role = role;
	connection->role_is_guessed = true;
}

static void take_close(void *context, struct task *task, struct connection *connection)
{
	struct requests *self = context;

	if (connection->role == ROLE_OUT && task) {
		call_close(self, task, connection, self->model->now_ns);
	} else if (connection->role == ROLE_IN) {
		if (task)
			answer_turn_away(self, task, connection);
		question_close(self, task, connection);
	}
}

static void take_wait(struct requests *self, const struct call *call)
{
	struct thread_requests *thread = thread_of(self, call->task);

	if (call->type->wait == WAITS_ON_FUTEX) {
		if (futex_call_of(call).does == FUTEX_DOES_WAIT)
			answer_pause(self, call->task, false);
		return;
	}
	if (thread->asking && call->type->wait == WAITS_IN_POLL)
		thread->asking->exchange.drained = true;
	connection_hold(&thread->asking, NULL);
	thread->work.polls += call->type->wait != WAITS_FOR_NOTHING;
	answer_turn_away(self, call->task, NULL);
}

static bool is_written(const struct call *call)
{
	return call->class == CALL_WRITE || call->class == CALL_COPY;
}

static void take_entry(void *context, const struct call *call)
{
	struct requests *self = context;
	struct thread_requests *thread = thread_of(self, call->task);
	const struct call_connections *current = connections_of(self->connections, call->task);

	thread->has_called = true;
	if (unlikely(self->held.count) && call->start_ns >= self->review_ns)
		answers_review_held(self, call->start_ns);
	if (current->reads) {
		thread->was_drained = current->reads->exchange.drained;
		current->reads->exchange.drained = true;
		connection_hold(&thread->asking, NULL);
	}
	if (current->reads && current->reads->role != ROLE_OUT) {
		answer_turn_away(self, call->task, current->reads);
		thread->first_read_ns = 0;
	}
	if (call->type->wait || call->type->effect == EFFECT_ACCEPT)
		take_wait(self, call);
	if (!current->other || !is_written(call))
		return;
	guess_role(current->other, ROLE_OUT);
	if (current->other->role == ROLE_IN) {
		question_recover(self, call, current->other);
		answer_begin_write(self, call, current->other);
	} else {
		call_begin_write(self, call, current->other);
	}
}

static bool only_peeks(const struct call *call)
{
	uint8_t flags = call->type->message_flags_arg;

	return flags && flags <= call->arg_count && (call->args[flags - 1] & MSG_PEEK);
}

static void take_read(struct requests *self, const struct call *call, struct connection *connection)
{
	struct thread_requests *thread = thread_of(self, call->task);
	struct inbox *inbox = &connection->inbox;
	bool has_data = call->result > 0;
	int64_t arrived_ns =
		inbox->count ? inbox->first.time_ns : MAX(call->start_ns, thread->woken_ns);

	thread->work.reads++;
	/* A caller that is only told of the end did not wait for an answer. */
	if (connection->role == ROLE_OUT && thread->woken_ns < call->start_ns)
		connection->exchange.drained = thread->was_drained;
	if (has_data)
		guess_role(connection, ROLE_IN);
	if (connection->role == ROLE_IN && has_data)
		question_read(self, call, connection, arrived_ns);
	else if (connection->role == ROLE_IN)
		question_read_end(self, connection, arrived_ns);
	else if (has_data)
		call_read(self, call, connection, arrived_ns);
	else if (connection->role == ROLE_OUT)
		call_close(self, call->task, connection, arrived_ns);
	listeners_call(&self->read_listeners, call->task, connection,
		       inbox->count && has_data ? arrived_ns : -1);
	inbox->count = 0;
}

static void take_return(void *context, const struct call *call)
{
	struct requests *self = context;
	const struct call_connections *current = connections_of(self->connections, call->task);

	if (current->reads && (call->result >= 0 || call->error == ECONNRESET) && !only_peeks(call))
		take_read(self, call, current->reads);
	if (!current->other)
		return;
	if (call->type->effect == EFFECT_ACCEPT)
		question_accept(self, call, current->other);
	else if (is_written(call) && current->other->role == ROLE_IN)
		answer_end_write(self, call, current->other);
	else if (is_written(call))
		call_end_write(self, call, current->other);
}

static void take_first_return(void *context, const struct call *call)
{
	struct thread_requests *thread = thread_of(context, call->task);

	if (call->class == CALL_READ && call->result > 0)
		thread->first_read_ns = call->end_ns;
	thread->work.polls +=
		call->type->wait == WAITS_IN_POLL || call->type->wait == WAITS_IN_EPOLL;
}

static void take_sleep(void *context, const struct interval *sleep)
{
	struct requests *self = context;
	struct thread_requests *thread = thread_of(self, sleep->task);

	thread->woken_ns = sleep->end_ns;
	if (unlikely(thread->answering))
		answer_pause(self, sleep->task,
			     reasons_of_sleep(self->reasons, sleep)->class == WAIT_TIMER);
	if (unlikely(self->held.count) && sleep->end_ns >= self->review_ns)
		answers_review_held(self, sleep->end_ns);
}

static void tell_overflow(void *context, const struct overflow *overflow)
{
	listeners_call(&((struct requests *)context)->overflow_listeners, overflow);
}

static void count_retransmit(struct connection *connection, int64_t time_ns)
{
	if (connection)
		connection->retransmits =
			(struct retransmits){ connection->retransmits.count + 1, time_ns };
}

/* The other end is known too if it is a target's. */
static void take_retransmit(void *context, int64_t time_ns, struct task *task,
			    const struct event *event)
{
	struct requests *self = context;
	uint64_t address = 0;
	uint16_t port = 0;
	struct address local = address_of_event(event, true, &port);
	struct address peer = address_of_event(event, false, &port);

	(void)task;
	event_number(event, "skaddr", &address);

	struct connection *sender = connections_at(self->connections, address);

	sender = sender ? sender : addresses_between(self->addresses, &local, &peer);
	count_retransmit(sender, time_ns);
	count_retransmit(addresses_between(self->addresses, &peer, &local), time_ns);
	if (sender && sender->role == ROLE_IN)
		answer_retransmit(self, sender, time_ns);
	if (event_amount(event, "state") == TCP_SYN_SENT && addresses_serve(self->addresses, &peer))
		tell_overflow(self,
			      &(struct overflow){
				      addresses_endpoint(self->addresses, &peer), TID_UNKNOWN,
				      MAX(time_ns - SYN_TIMEOUT_NS, self->model->trace->start_ns),
				      time_ns, 1, true });
}

static void take_exit(void *context, int64_t time_ns, const struct event *event)
{
	struct requests *self = context;
	const struct task *task = model_task_of(self->model, event);

	(void)time_ns;
	if (task)
		answer_turn_away(self, task, thread_of(self, task)->answering);
}

static void retire(void *context, struct task *task)
{
	connection_hold(&thread_of(context, task)->answering, NULL);
	connection_hold(&thread_of(context, task)->asking, NULL);
}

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
	if (self->model->trace->slow.call_ns)
		return;
	answers_review_held(self, INT64_MAX);
	connections_visit(self->connections, list_if_open, &open);
	if (open.count)
		qsort(open.at, open.count, sizeof(*open.at), by_role_and_start);

	size_t next = 0;

	for (; next < open.count && open.at[next]->role == ROLE_OUT; next++)
		if (open.at[next]->exchange.is_open)
			call_finish(self, open.at[next], end_ns);
	/* While the others are open, since those are ahead of them. */
	unread_finish(self, end_ns);
	for (; next < open.count; next++)
		if (is_being_answered(open.at[next]))
			answer_finish(self, open.at[next], end_ns);
		else if (open.at[next]->exchange.is_open)
			question_finish(self, open.at[next], end_ns);
	free(open.at);
}

static void free_requests(void *context)
{
	struct requests *self = context;

	while (self->held.count)
		connection_hold(&self->held.at[--self->held.count], NULL);
	free(self->held.at);
	endpoints_free(&self->endpoints);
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
	self->addresses = model_addresses(model);
	if (model->trace->slow.call_ns) {
		self->slow = slow_requests_new(model, NULL, requests_tell, self);
		model_observe(model, &(struct observer){ .self = self, .free = free_requests });
		return self;
	}
	self->reasons = model_reasons(model);
	self->slot = model_reserve(model, sizeof(struct thread_requests));
	self->queues = queues_new(model, tell_overflow, self);
	connections_listen_to_closes(self->connections, take_close, self);
	model_subscribe(model, "tcp/tcp_retransmit_skb", take_retransmit, self);
	if (model->trace->has_windows)
		self->slow = slow_requests_new(model, watched_new(self), requests_tell, self);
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

int64_t requests_pinged_ns(const struct requests *self)
{
	return self->pinged_ns;
}

const struct pairing *requests_pairing(const struct requests *self)
{
	return &self->pairing;
}
