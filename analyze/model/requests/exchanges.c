/* The steps that a served request and a call have in common. */
#include "analyze/model/pairing.h"
#include "analyze/model/requests/tracker.h"
#include "analyze/model/requests/watched.h"

static void note_server(const struct request *request)
{
	request->task->process->served |=
		request_is_served(request) && request->outcome == REQUEST_ANSWERED;
}

void requests_tell(void *context, const struct request *request)
{
	struct requests *self = context;

	note_server(request);
	self->has_served |= request->task->process->served;
	listeners_call(&self->listeners, request);
}

/* The watch knows of none that is older than it, and lists none until a target has answered. */
static bool is_beyond_watch(const struct requests *self, const struct request *request)
{
	return request->is_listed &&
	       (!self->has_served ||
		(request->began_earlier && !request->read_ns && *request->connection->peer.text));
}

/* Lost events change none of the requests that the kernel has paired, but they do these. */
static void tell_if_sure(struct requests *self, const struct request *request)
{
	const struct model *model = self->model;

	if (!is_trackers_request(model, request) && !is_beyond_watch(self, request))
		return;
	if (request->start_ns >= (model->windows.edge_ns
					  ? model->gap_end_ns[GAP_SYSCALLS]
					  : model_gap_end(model, request->task, GAP_SYSCALLS))) {
		requests_tell(self, request);
		return;
	}
	note_server(request);
	self->pairing.across_gap++;
}

void exchange_stop_waiting(struct connection *connection)
{
	if (connection->exchange.is_waiting)
		connection->habits->waiting--;
	connection->exchange.is_waiting = false;
}

void exchange_drop(struct connection *connection)
{
	exchange_stop_waiting(connection);
	connection->exchange.is_open = false;
	connection->exchange.held_until_ns = 0;
}

/* Sockets without an address have nothing in common. */
bool exchange_is_multiplexed(struct requests *self, struct connection *connection)
{
	const struct endpoint *endpoint = connection_habits(self, connection);

	return connection->overlaps.is_multiplexed ||
	       (endpoint->is_multiplexed && endpoint->name && strcmp(endpoint->name, "unix") != 0);
}

void exchange_finish(struct requests *self, struct connection *connection, struct request request)
{
	const struct exchange *exchange = &connection->exchange;

	exchange_drop(connection);
	request.connection = connection;
	request.start_ns = exchange->start_ns;
	request.began_earlier = exchange->began_earlier;
	request.is_multiplexed = exchange_is_multiplexed(self, connection);
	request.former_end_ns = exchange->former_end_ns;
	request.read_ns = exchange->read_ns;
	request.reader_tid = exchange->reader_tid;
	request.ahead = exchange->ahead;
	request.behind = connection_habits(self, connection)->waiting;
	if (connection->accepted_ns > request.start_ns)
		request.accepted_ns = connection->accepted_ns;
	if (connection->retransmits.last_ns >= request.start_ns)
		request.retransmits = connection->retransmits;
	connection->retransmits.count = 0;
	if (!request.task || request.end_ns < request.start_ns)
		return;
	connection->answers += !request.former_end_ns;
	connection->long_answers += request.end_ns - request.start_ns >= LONG_ANSWER_NS;
	tell_if_sure(self, &request);
}

void exchange_skip(struct requests *self, struct connection *connection, int64_t next_ns)
{
	/* Sooner than this, it is rather a header that its body follows. */
	if (next_ns - connection->exchange.start_ns >= LONG_ANSWER_NS) {
		connection->has_one_way = true;
		connection_habits(self, connection)->one_way_messages++;
	}
}

bool exchange_is_usually_answered(struct requests *self, struct connection *connection)
{
	return endpoint_usually_answers(connection_habits(self, connection)) &&
	       !connection->has_one_way && !exchange_is_multiplexed(self, connection);
}

bool exchange_is_control(struct requests *self, struct connection *connection)
{
	return connection->answers &&
	       endpoint_ignores(connection_habits(self, connection), connection->exchange.size);
}
