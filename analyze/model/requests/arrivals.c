#include "analyze/model/requests/arrivals.h"

#include "analyze/model/subscriptions.h"

enum {
	UNCLAIMED_BITS = 14
};

enum key_kind {
	BY_ADDRESS,
	BY_COOKIE,
};

/*
 * Most sockets of a machine are never read by a target, and their addresses are used again. Only
 * the latest arrival is sure to belong to the socket that has the address now.
 */
struct unclaimed {
	uint64_t key;
	struct arrival latest;
	bool in_task;
};

struct arrivals_by_socket {
	struct model *model;
	struct map inboxes; /* by key and its kind */
	struct unclaimed unclaimed[1 << UNCLAIMED_BITS];
};

static struct unclaimed *unclaimed_at(struct arrivals_by_socket *self, uint64_t key)
{
	return &self->unclaimed[key * GOLDEN_RATIO_64 >> (64 - UNCLAIMED_BITS)];
}

/*
 * TCP in a thread's own context works off the socket's backlog, whoever sent that. A Unix socket
 * announces data after queueing it, so the first of several may be of data that was read already.
 */
static void add(struct inbox *inbox, struct arrival arrival, bool in_task, enum key_kind kind)
{
	inbox->sees_end = inbox->is_tcp && kind == BY_ADDRESS;
	inbox->last_ns = arrival.time_ns;
	if (inbox->is_tcp && in_task)
		arrival.sender.source = WAKE_UNSEEN;
	if (inbox->count++ <= !inbox->is_tcp)
		inbox->first = arrival;
}

static void take_arrival(struct arrivals_by_socket *self, int64_t time_ns,
			 const struct event *event, const char *field, enum key_kind kind)
{
	struct arrival arrival = { time_ns, model_origin(self->model, event) };
	bool in_task = event->context == CONTEXT_TASK;
	uint64_t key;

	if (!event_number(event, field, &key))
		return;

	struct inbox *inbox = map_get(&self->inboxes, key, kind);

	if (inbox)
		add(inbox, arrival, in_task, kind);
	else
		*unclaimed_at(self, key) = (struct unclaimed){ key, arrival, in_task };
}

static void take_data_ready(void *self, int64_t time_ns, struct task *task,
			    const struct event *event)
{
	(void)task;
	take_arrival(self, time_ns, event, "skaddr", BY_ADDRESS);
}

static void take_segment(void *self, int64_t time_ns, struct task *task, const struct event *event)
{
	uint64_t length;

	(void)task;
	if (event_number(event, "data_len", &length) && length)
		take_arrival(self, time_ns, event, "sock_cookie", BY_COOKIE);
}

struct inbox *arrivals_inbox(const struct arrivals_by_socket *self, uint64_t address)
{
	return map_get(&self->inboxes, address, BY_ADDRESS);
}

static void claim(struct arrivals_by_socket *self, struct inbox *inbox, uint64_t key,
		  enum key_kind kind)
{
	if (!key)
		return;

	struct inbox *former = map_put(&self->inboxes, key, kind, inbox);
	struct unclaimed *unclaimed = unclaimed_at(self, key);

	if (former)
		*(kind == BY_ADDRESS ? &former->address : &former->cookie) = 0;
	if (unclaimed->key == key) {
		add(inbox, unclaimed->latest, unclaimed->in_task, kind);
		unclaimed->key = 0;
	}
}

void arrivals_attach(struct arrivals_by_socket *self, struct inbox *inbox, uint64_t address,
		     uint64_t cookie)
{
	if (inbox->address != address)
		inbox->count = 0;
	arrivals_detach(self, inbox);
	claim(self, inbox, inbox->address = address, BY_ADDRESS);
	claim(self, inbox, inbox->cookie = cookie, BY_COOKIE);
}

void arrivals_detach(struct arrivals_by_socket *self, struct inbox *inbox)
{
	if (inbox->address)
		map_remove(&self->inboxes, inbox->address, BY_ADDRESS);
	if (inbox->cookie)
		map_remove(&self->inboxes, inbox->cookie, BY_COOKIE);
	inbox->address = inbox->cookie = 0;
}

static void free_arrivals(void *context)
{
	struct arrivals_by_socket *self = context;

	map_clear(&self->inboxes, NULL);
	free(self);
}

struct arrivals_by_socket *arrivals_new(struct model *model)
{
	struct arrivals_by_socket *self = xcalloc(1, sizeof(*self));

	self->model = model;
	model_observe(model, &(struct observer){ .self = self, .free = free_arrivals });
	model_subscribe(model, "sock/sk_data_ready", take_data_ready, self);
	model_subscribe(model, "tcp/tcp_probe", take_segment, self);
	return self;
}
