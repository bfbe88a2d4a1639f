#include "analyze/model/requests/queues.h"

#include "analyze/model/aging_map.h"
#include "analyze/model/subscriptions.h"

#define LISTENERS_PER_GENERATION (1 << 16)

struct listener {
	int64_t drops, drops_ns, overflows; /* by the latest scan */
};

struct queues {
	struct model *model;
	struct addresses *addresses;
	overflow_listener *listener;
	void *context;
	int64_t scan_ns, before_ns; /* of the latest two; 0 for none */
	int64_t overflows;          /* by the latest note, for a listener that is new */
	struct map messages;        /* by process and descriptor, or by both ends if not accepted */
	struct aging_map listeners; /* by inode */
};

/* Each scan lists all that are open. */
static bool is_closed(const void *context, const void *listener, int64_t time_ns)
{
	const struct queues *self = context;

	return ((const struct listener *)listener)->drops_ns < MIN(self->before_ns, time_ns);
}

static bool is_stale(const void *context, const void *value)
{
	const struct queues *self = context;
	const struct queued *queued = value;

	return queued->state != QUEUED_UNANSWERED && queued->listed_ns < self->scan_ns;
}

static void take_scan(void *context, int64_t time_ns, struct task *task, const struct event *event)
{
	struct queues *self = context;

	(void)task, (void)event;
	map_prune(&self->messages, is_stale, self, free);
	self->before_ns = self->scan_ns;
	self->scan_ns = time_ns;
}

static void take_queued(void *context, int64_t time_ns, struct task *task,
			const struct event *event)
{
	enum {
		PID,
		FD,
		STATE,
		LOCAL,
		PEER,
		SINCE
	};
	struct queues *self = context;
	const struct note *note = event->note;
	int64_t start_ns = self->model->trace->start_ns, since_ns = note_number(note, SINCE);
	struct queued queued = {
		.state = strcmp(note->field[STATE], "unread") == 0       ? QUEUED_UNREAD
			 : strcmp(note->field[STATE], "unaccepted") == 0 ? QUEUED_UNACCEPTED
									 : QUEUED_UNANSWERED,
		.pid = tid_from(note_number(note, PID)),
		.fd = (int32_t)note_number(note, FD),
		.local = address_named(note->field[LOCAL]),
		.peer = address_named(note->field[PEER]),
		.since_ns = MIN(MAX(since_ns, start_ns), MAX_TIME_NS),
		/* A Unix socket does not date its data. */
		.began_earlier = since_ns < start_ns || !*note->field[PEER],
		.listed_ns = time_ns,
	};
	bool by_ends = queued.state == QUEUED_UNACCEPTED && *queued.peer.text;
	uint64_t a = by_ends ? address_hash(&queued.local) : (uint64_t)queued.pid;
	uint64_t b = by_ends ? address_hash(&queued.peer) : (uint64_t)queued.fd;
	struct queued *known = map_get(&self->messages, a, b);
	bool sees_reads = self->model->shed_end_ns[GAP_SYSCALLS] <= self->before_ns;

	(void)task;
	/* After the start, the events say better what has been read. */
	if (queued.state == QUEUED_UNANSWERED && (time_ns > start_ns || since_ns > start_ns))
		return;
	if (!known) {
		map_put(&self->messages, a, b, known = xmalloc(sizeof(*known)));
	} else if (known->state == queued.state && (sees_reads || !*queued.peer.text) &&
		   strcmp(known->peer.text, queued.peer.text) == 0) {
		queued.since_ns = known->since_ns;
		queued.began_earlier = known->began_earlier;
	}
	*known = queued;
}

bool queues_take(struct queues *self, const struct task *task, int32_t fd,
		 const struct connection *connection, struct queued *found)
{
	if (likely(!self->messages.count))
		return false;

	struct queued *queued =
		map_remove(&self->messages, (uint64_t)task->process->pid, (uint64_t)fd);

	if (!queued && connection && !connection->answers)
		queued = map_remove(&self->messages, address_hash(&connection->local),
				    address_hash(&connection->peer));
	if (queued)
		*found = *queued;
	free(queued);
	return queued;
}

static void take_drops(void *context, int64_t time_ns, struct task *task, const struct event *event)
{
	enum {
		PID,
		ADDRESS,
		DROPS,
		INODE,
		OVERFLOWS
	};
	struct queues *self = context;
	const struct note *note = event->note;
	struct address address = address_named(note->field[ADDRESS]);
	uint64_t inode = (uint64_t)note_number(note, INODE);
	bool is_new = !aging_map_get(&self->listeners, inode, 0);
	struct listener *listener = aging_map_renew(&self->listeners, inode, 0, sizeof(*listener));
	int32_t pid = tid_from(note_number(note, PID));
	int64_t drops = MAX(note_number(note, DROPS), 0);
	int64_t overflows = MAX(note_number(note, OVERFLOWS), 0);

	(void)task;
	if (is_new)
		*listener = (struct listener){ self->before_ns ? 0 : drops, self->before_ns,
					       self->before_ns ? self->overflows : overflows };

	int64_t count = MIN(drops - listener->drops, overflows - listener->overflows);

	if (count > 0)
		self->listener(
			self->context,
			&(struct overflow){ addresses_listener_endpoint(self->addresses, &address),
					    pid, listener->drops_ns, time_ns, .count = count });
	*listener = (struct listener){ drops, time_ns, overflows };
	self->overflows = overflows;
}

bool queues_hold(const struct queues *self, const struct connection *connection)
{
	for (size_t i = 0; *connection->peer.text && i < self->messages.capacity; i++) {
		const struct queued *queued = self->messages.slots[i].value;

		if (queued && queued->state != QUEUED_UNANSWERED && !is_stale(self, queued) &&
		    strcmp(queued->peer.text, connection->peer.text) == 0 &&
		    strcmp(queued->local.text, connection->local.text) == 0)
			return true;
	}
	return false;
}

bool queues_were_scanned(const struct queues *self)
{
	return self->scan_ns;
}

void queues_visit(const struct queues *self,
		  void (*visit)(void *context, const struct queued *queued), void *context)
{
	for (size_t i = 0; i < self->messages.capacity; i++) {
		const struct queued *queued = self->messages.slots[i].value;

		if (queued && !is_stale(self, queued))
			visit(context, queued);
	}
}

static void free_queues(void *context)
{
	struct queues *self = context;

	map_clear(&self->messages, free);
	aging_map_free(&self->listeners);
	free(self);
}

struct queues *queues_new(struct model *model, overflow_listener *listener, void *context)
{
	struct queues *self = xmalloc(sizeof(*self));

	*self = (struct queues){ model, model_addresses(model), listener, .context = context };
	self->listeners = (struct aging_map){ model, LISTENERS_PER_GENERATION, is_closed, self,
					      .free_value = free };
	model_subscribe(model, "scan/socket_queues", take_scan, self);
	model_subscribe(model, "scan/queued", take_queued, self);
	model_subscribe(model, "scan/listen_drops", take_drops, self);
	model_observe(model, &(struct observer){ .self = self, .free = free_queues });
	return self;
}
