#include "analyze/model/requests/watched.h"

#include "analyze/model/requests/tracker.h"
#include "analyze/trace/fields.h"

/* One that is younger at the end may simply be next. */
#define UNTRACED_NS (100 * NS_PER_MS)
#define SAME_ARRIVAL_NS NS_PER_MS

struct watched {
	struct requests *tracker;
	struct task_slot slot;
};

/* What a thread had done when a window opened. */
struct thread_at_edge {
	int64_t edge_ns;
	struct other_work work;
};

static const struct other_work *work_at_edge(const struct watched *self, const struct task *task)
{
	struct thread_at_edge *thread = task_slot(task, self->slot);
	int64_t edge_ns = self->tracker->model->windows.edge_ns;

	if (thread->edge_ns != edge_ns)
		*thread = (struct thread_at_edge){ edge_ns, thread_of(self->tracker, task)->work };
	return &thread->work;
}

static void take_entry(void *context, const struct call *call)
{
	work_at_edge(context, call->task);
}

/* One whose reading is not in the trace was read before the window, as far as is known at once. */
static void complete_served(const struct watched *self, struct request *request,
			    const struct exchange *seen)
{
	const struct thread_requests *thread = thread_of(self->tracker, request->task);

	request->read_ns = seen ? seen->read_ns : request->start_ns;
	request->reader_tid = seen ? seen->reader_tid : request->task->tid;
	request->ahead = seen ? seen->ahead : 0;
	if (!seen)
		request->other = work_since(thread, work_at_edge(self, request->task));
	else
		request->other =
			seen->first_write_ns ? seen->other : work_since(thread, &seen->other);
}

bool watched_is_multiplexed(struct watched *self, struct connection *connection)
{
	return exchange_is_multiplexed(self->tracker, connection);
}

static const struct connection *tracked(const struct watched *self, const struct event *event)
{
	uint64_t address = 0;

	event_number(event, "skaddr", &address);
	return connections_at(self->tracker->connections, address);
}

/* The two read the clock a moment apart, which could put one request on both sides of an edge. */
bool watched_is_trackers(const struct watched *self, const struct event *event,
			 struct request request)
{
	const struct connection *known = tracked(self, event);

	if (known && known->exchange.is_open && known->exchange.read_ns >= request.start_ns &&
	    llabs(known->exchange.start_ns - request.start_ns) < SAME_ARRIVAL_NS)
		request.start_ns = known->exchange.start_ns;
	return is_trackers_request(self->tracker->model, &request);
}

void watched_complete(struct watched *self, const struct event *event, struct request *request,
		      struct connection *connection)
{
	struct model *model = self->tracker->model;
	const struct connection *known = tracked(self, event);
	const struct exchange *seen =
		known && known->exchange.read_ns >= request->start_ns ? &known->exchange : NULL;

	if (seen && seen->is_open && !seen->first_write_ns && model_find(model, seen->tid))
		request->task = model_find(model, seen->tid);
	if (!request->task)
		return;
	request->is_multiplexed = watched_is_multiplexed(self, connection) ||
				  (known && known->overlaps.is_multiplexed);
	connection->exchange.last_write_ns = MIN(event_amount(event, "written"), request->end_ns);
	if (!request->retransmits.count && known && known->retransmits.last_ns >= request->start_ns)
		request->retransmits = known->retransmits;
	if (seen && known->accepted_ns > request->start_ns)
		request->accepted_ns = known->accepted_ns;
	connection->exchange.drained = seen && seen->drained;
	request->is_awaited = request->outcome == REQUEST_UNFINISHED && connection->answers;

	model->windows.has_untraced_request |=
		request->outcome == REQUEST_UNFINISHED && !seen && connection->role == ROLE_IN &&
		!connection->answers && request->end_ns - request->start_ns >= UNTRACED_NS;

	bool is_unread = request->outcome != REQUEST_ANSWERED && known && known->inbox.count &&
			 known->inbox.first.time_ns >= request->start_ns;

	if (connection->role == ROLE_IN && (seen || !is_unread)) {
		complete_served(self, request, seen);
	} else if (connection->role == ROLE_OUT && request->outcome == REQUEST_ANSWERED &&
		   !model->shed_kinds) {
		struct event arrival = *event;

		arrival.context = CONTEXT_UNKNOWN;
		request->answerer = model_origin(model, &arrival);
		/* TCP in a thread's own context works off the socket's backlog, whoever sent that.
		 */
		if (*connection->local.text && !model->cpus[event->cpu].softirq.open)
			request->answerer.source = WAKE_UNSEEN;
	}
}

void watched_finish(struct watched *self, struct request *request,
		    const struct connection *connection)
{
	if (request->read_ns == request->start_ns &&
	    queues_hold(self->tracker->queues, connection)) {
		request->read_ns = request->reader_tid = 0;
		request->other = (struct other_work){ 0 };
	}
}

struct watched *watched_new(struct requests *tracker)
{
	struct watched *self = xmalloc(sizeof(*self));

	*self = (struct watched){ tracker,
				  model_reserve(tracker->model, sizeof(struct thread_at_edge)) };
	syscalls_listen_to_entries(model_syscalls(tracker->model), take_entry, self);
	model_observe(tracker->model, &(struct observer){ .self = self, .free = free });
	return self;
}
