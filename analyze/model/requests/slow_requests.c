#include "analyze/model/requests/slow_requests.h"

#include "analyze/model/subscriptions.h"

/* The recorder lists unanswered requests at a snapshot and at its end, all within this time. */
#define LISTING_NS NS_PER_S

/* See docs/format.md. */
enum {
	FAST_BUCKETS = 240,
	FAST_STEPS = 16,
	FAST_UNIT_NS = 64,
};

struct told {
	int32_t tid;
	int64_t listed_ns;
	struct request request; /* without its task and its connection */
	struct connection connection;
};

struct slow_requests {
	struct model *model;
	struct addresses *addresses;
	struct watched *watched;
	request_listener *listener;
	void *context;
	VECTOR(struct told) unanswered;
};

static struct address address_in(const struct event *event, const char *ip_field,
				 const char *port_field)
{
	uint8_t ip[16] = { 0 };

	event_bytes(event, ip_field, ip, sizeof(ip));
	return address_from(ip, sizeof(ip), (uint16_t)event_amount(event, port_field));
}

struct connection slow_connection(struct addresses *addresses, const struct event *event)
{
	int64_t role = event_amount(event, "role");
	struct connection connection = {
		.role = role == 1   ? ROLE_IN
			: role == 2 ? ROLE_OUT
				    : ROLE_UNKNOWN,
		.role_is_guessed = event_amount(event, "is_guessed"),
	};
	struct address *server = connection.role == ROLE_IN ? &connection.local : &connection.peer;
	char path[128] = "";

	if (event_amount(event, "peer_port")) {
		connection.local = address_in(event, "local", "local_port");
		connection.peer = address_in(event, "peer", "peer_port");
	} else if (event_bytes(event, "path", path, sizeof(path) - 1) && *path) {
		*server = address_named(path);
	}
	connection.endpoint =
		addresses_endpoint(addresses, *server->text ? server : &(struct address){ "unix" });
	return connection;
}

static void tell(const struct slow_requests *self, struct told *told)
{
	told->request.task = model_find(self->model, told->tid);
	told->request.connection = &told->connection;
	if (told->request.task && told->request.end_ns >= told->request.start_ns)
		self->listener(self->context, &told->request);
}

static struct wake answerer_of(const struct event *event)
{
	uint64_t number = 0;

	event_number(event, "sender", &number);

	int32_t tid = tid_from((int64_t)number);

	if (!tid)
		return (struct wake){ 0 };
	return tid > 0 ? (struct wake){ tid, event->cpu, WAKE_TASK }
		       : (struct wake){ NET_RX_SOFTIRQ, event->cpu, WAKE_SOFTIRQ };
}

/* Keeps only those of the latest listing that have not been answered since. */
static void forget_listed(struct slow_requests *self, int64_t now_ns, int64_t answered_start_ns)
{
	for (size_t i = self->unanswered.count; i--;) {
		const struct told *told = &self->unanswered.at[i];

		if (told->request.start_ns == answered_start_ns ||
		    told->listed_ns < now_ns - LISTING_NS)
			self->unanswered.at[i] = self->unanswered.at[--self->unanswered.count];
	}
}

/* False if the tracker tells of it. */
static bool take_from_watch(struct slow_requests *self, const struct event *event,
			    struct told *told)
{
	if (watched_is_trackers(self->watched, event, told->request))
		return false;
	told->request.task = model_find(self->model, tid_from(event_amount(event, "owner")));
	watched_complete(self->watched, event, &told->request, &told->connection);
	told->tid = told->request.task ? told->request.task->tid : 0;
	return true;
}

static void take_request(void *context, int64_t time_ns, struct task *task,
			 const struct event *event)
{
	struct slow_requests *self = context;
	int64_t outcome = event_amount(event, "outcome");
	struct told told = {
		task ? task->tid : 0,
		time_ns,
		{
			.start_ns = MAX(event_amount(event, "since"), self->model->trace->start_ns),
			.end_ns = MIN(event_amount(event, "until"), time_ns),
			.outcome = (enum request_outcome)MIN(outcome, REQUEST_UNFINISHED),
			.other = { (uint32_t)event_amount(event, "polls"),
				   (uint32_t)event_amount(event, "reads") },
			.former_end_ns = MIN(event_amount(event, "former_until"), time_ns),
			.answerer = answerer_of(event),
			.retransmits = { (uint32_t)event_amount(event, "retransmits"),
					 event_amount(event, "retransmitted") },
		},
		slow_connection(self->addresses, event),
	};

	told.connection.answers = event_amount(event, "answers");
	told.connection.long_answers = MIN(event_amount(event, "long_answers"), UINT32_MAX);
	told.connection.exchange.drained = event_amount(event, "drained");
	if (self->watched && !take_from_watch(self, event, &told))
		return;
	if (told.request.outcome == REQUEST_UNFINISHED) {
		*vector_push(&self->unanswered) = told;
		return;
	}
	forget_listed(self, time_ns, told.request.start_ns);
	tell(self, &told);
}

static int64_t middle_of(size_t bucket)
{
	int shift = bucket < 2 * FAST_STEPS ? 0 : (int)(bucket / FAST_STEPS) - 1;

	return ((2 * ((int64_t)bucket - shift * FAST_STEPS) + 1) * FAST_UNIT_NS << shift) / 2;
}

static void take_counts(void *context, int64_t time_ns, struct task *task,
			const struct event *event)
{
	struct slow_requests *self = context;
	struct told told = { task ? task->tid : 0,
			     .connection = slow_connection(self->addresses, event) };
	bool is_multiplexed =
		self->watched && watched_is_multiplexed(self->watched, &told.connection);
	uint64_t counts[FAST_BUCKETS];

	for (size_t i = 0, buckets = event_numbers(event, "counts", counts, FAST_BUCKETS);
	     i < buckets; i++) {
		told.request = (struct request){ .start_ns = time_ns,
						 .end_ns = time_ns + middle_of(i),
						 .counted = (uint32_t)counts[i] };
		told.request.is_multiplexed = is_multiplexed;
		if (told.request.counted)
			tell(self, &told);
	}
}

/* Calls to others come first, since they may be why a request is unanswered. */
static int by_role_and_start(const void *left, const void *right)
{
	const struct told *a = left, *b = right;

	if (a->connection.role != b->connection.role)
		return (b->connection.role == ROLE_OUT) - (a->connection.role == ROLE_OUT);
	return (a->request.start_ns > b->request.start_ns) -
	       (a->request.start_ns < b->request.start_ns);
}

void slow_requests_finish(struct slow_requests *self, int64_t end_ns)
{
	forget_listed(self, end_ns, -1);
	if (self->unanswered.count)
		qsort(self->unanswered.at, self->unanswered.count, sizeof(struct told),
		      by_role_and_start);
	for (struct told *told = self->unanswered.at; told < vector_end(&self->unanswered);
	     told++) {
		const struct task *task = model_find(self->model, told->tid);

		told->request.end_ns = end_ns;
		if (self->watched)
			watched_finish(self->watched, &told->request, &told->connection);
		if (task && task->state != TASK_DEAD)
			tell(self, told);
	}
}

static void free_requests(void *context)
{
	free(((struct slow_requests *)context)->unanswered.at);
	free(context);
}

struct slow_requests *slow_requests_new(struct model *model, struct watched *watched,
					request_listener *listener, void *context)
{
	struct slow_requests *self = xmalloc(sizeof(*self));

	*self = (struct slow_requests){ model, model_addresses(model), watched, listener,
					.context = context };
	model_subscribe(model, "slow/request", take_request, self);
	model_subscribe(model, "slow/fast_requests", take_counts, self);
	model_subscribe(model, "light/request", take_request, self);
	model_subscribe(model, "light/fast_requests", take_counts, self);
	model_observe(model, &(struct observer){ .self = self, .free = free_requests });
	return self;
}
