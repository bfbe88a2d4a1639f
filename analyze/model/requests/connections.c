#include "analyze/model/requests/connections.h"

#include <netinet/tcp.h>
#include <sys/socket.h>

#include "analyze/model/subscriptions.h"

enum {
	/* What they sent last may yet be retransmitted. */
	KEPT_CLOSED = 2048,
	MAX_HANDED_OVER = 1024,
	PROTOCOL_MPTCP = 262,
};

struct thread_sockets {
	struct call_connections current;
	uint64_t changes_at_entry;
	struct file *created; /* its latest new socket, until that listens; or NULL */
};

struct connections {
	struct model *model;
	struct syscalls *syscalls;
	struct arrivals_by_socket *arrivals;
	struct addresses *addresses;
	struct task_slot slot;
	struct map by_process; /* a map by descriptor for each */
	uint64_t changes;      /* of any of those */
	/* Those that their process has closed, and that another has but has not used yet. */
	VECTOR(struct connection *) handed_over;
	struct connection *closed[KEPT_CLOSED];
	size_t next_closed;
	LISTENERS(close_listener) close_listeners;
};

void connection_hold(struct connection **holder, struct connection *connection)
{
	struct connection *former = *holder;

	*holder = connection;
	if (connection)
		connection->references++;
	if (former && !--former->references) {
		file_release(former->file);
		free(former);
	}
}

const struct call_connections *connections_of(const struct connections *self,
					      const struct task *task)
{
	return task_slot(task, self->slot);
}

static struct map *descriptors_of(const struct connections *self, const struct task *task)
{
	return map_get(&self->by_process, (uint32_t)task->process->pid, 0);
}

struct connection *connections_at(const struct connections *self, uint64_t address)
{
	char *inbox = (char *)arrivals_inbox(self->arrivals, address);

	return inbox ? (void *)(inbox - offsetof(struct connection, inbox)) : NULL;
}

/* TASK is as for a close_listener. */
static void end_connection(struct connections *self, struct task *task,
			   struct connection *connection)
{
	struct connection **kept = &self->closed[self->next_closed++ % KEPT_CLOSED];

	listeners_call(&self->close_listeners, task, connection);
	arrivals_detach(self->arrivals, &connection->inbox);
	if (connection->file)
		connection->file->connection = NULL;
	addresses_forget(self->addresses, *kept);
	connection_hold(kept, connection);
}

/* Ends those that nobody has any more, and forgets those that are in use again. */
static void review_handed_over(struct connections *self, struct task *task)
{
	for (size_t i = self->handed_over.count; i--;) {
		struct connection *connection = self->handed_over.at[i];
		bool is_over = connection->descriptors || !connection->file->connection;

		if (!is_over && connection->file->descriptors)
			continue;
		if (!is_over)
			end_connection(self, task, connection);
		self->handed_over.at[i] = self->handed_over.at[--self->handed_over.count];
		connection_hold(&connection, NULL);
	}
}

/* CONNECTION, which may be NULL, has left its map. TASK is as for a close_listener. */
static void discard(struct connections *self, struct task *task, struct connection *connection)
{
	self->changes++;
	if (!connection)
		return;
	if (!--connection->descriptors && connection->file && connection->file->descriptors &&
	    self->handed_over.count < MAX_HANDED_OVER) {
		*vector_push(&self->handed_over) = connection;
		return;
	}
	if (!connection->descriptors)
		end_connection(self, task, connection);
	connection_hold(&connection, NULL);
}

static void close_descriptor(struct connections *self, const struct call *call, bool is_seen)
{
	struct map *descriptors = descriptors_of(self, call->task);

	if (descriptors)
		discard(self, is_seen ? call->task : NULL,
			map_remove(descriptors, (uint32_t)call->fd, 0));
}

static struct connection *new_connection(struct file *file)
{
	struct connection *connection = xmalloc(sizeof(*connection));

	*connection = (struct connection){
		.role = file ? file->role : ROLE_UNKNOWN,
		.endpoint = file ? file->endpoint : NULL,
		.file = file_hold(file),
	};
	if (connection->role == ROLE_UNKNOWN)
		connection->endpoint = NULL;
	if (connection->endpoint)
		*(connection->role == ROLE_IN ? &connection->local : &connection->peer) =
			address_named(connection->endpoint);
	if (file)
		file->connection = connection;
	return connection;
}

/* A descriptor that was inherited or duplicated has the connection of its original. */
static struct connection *open_descriptor(struct connections *self, const struct task *task,
					  int32_t fd, struct file *file)
{
	struct map *descriptors = descriptors_of(self, task);
	bool is_shared = file && file->connection;
	struct connection *connection = is_shared ? file->connection : new_connection(file);

	connection->references++;
	if (!connection->descriptors++ && is_shared)
		review_handed_over(self, NULL);
	if (!descriptors)
		map_put(&self->by_process, (uint32_t)task->process->pid, 0,
			descriptors = xcalloc(1, sizeof(*descriptors)));
	discard(self, NULL, map_put(descriptors, (uint32_t)fd, 0, connection));
	return connection;
}

/* FILE is unknown after lost events, which need not have ended the connection. */
static struct connection *find(struct connections *self, const struct task *task, int32_t fd,
			       struct file *file)
{
	if (fd < 0 || (file && !file->role))
		return NULL;

	const struct map *descriptors = descriptors_of(self, task);
	struct connection *connection = descriptors ? map_get(descriptors, (uint32_t)fd, 0) : NULL;

	if (file && (!connection || connection->file != file))
		return open_descriptor(self, task, fd, file);
	return connection;
}

static void take_entry(void *context, const struct call *call)
{
	struct connections *self = context;
	struct thread_sockets *thread = task_slot(call->task, self->slot);
	struct call_connections *current = &thread->current;
	struct connection *reads = NULL, *other = NULL;
	bool connects = call->type->effect == EFFECT_CONNECT;

	if (call->class == CALL_READ)
		reads = find(self, call->task, call->fd, call->file);
	else if (call->class == CALL_COPY)
		reads = find(self, call->task, call->source_fd, call->source);
	if (call->class == CALL_WRITE || call->class == CALL_COPY || call->class == CALL_CLOSE ||
	    connects)
		other = find(self, call->task, call->fd, call->file);
	thread->changes_at_entry = self->changes;
	connection_hold(&current->reads, reads);
	connection_hold(&current->other, other);
	if (other && connects) {
		other->role = ROLE_OUT;
		other->overlaps.is_opening = true;
		other->connect_ns = other->connect_ns ? other->connect_ns : call->start_ns;
	}
	if (other && call->class == CALL_CLOSE)
		close_descriptor(self, call, true);
}

/* The number may have been closed unseen, and the listener may be as unknown as a passed one. */
static void take_return(void *context, const struct call *call)
{
	struct connections *self = context;
	struct thread_sockets *thread = task_slot(call->task, self->slot);

	if (call->result < 0 || call->result != call->fd)
		return;
	close_descriptor(self, call, false);
	if (call->type->effect == EFFECT_SOCKET) {
		file_assign(&thread->created, call->file);
	} else if (call->type->effect == EFFECT_ACCEPT) {
		connection_hold(&thread->current.other,
				open_descriptor(self, call->task, call->fd, call->file));
		thread->current.other->role = ROLE_IN;
		thread->current.other->overlaps.is_opening = true;
		thread->current.other->accepted_ns = call->end_ns;
	}
}

/* The event shows that what TASK reads is a socket, even if its descriptor was unknown. */
static struct connection *being_read(struct connections *self, const struct task *task)
{
	const struct call *call = task ? syscalls_current(self->syscalls, task) : NULL;

	if (!call || (call->class != CALL_READ && call->class != CALL_COPY))
		return NULL;

	struct thread_sockets *thread = task_slot(task, self->slot);
	struct call_connections *current = &thread->current;
	int32_t fd = call->class == CALL_READ ? call->fd : call->source_fd;

	if (!current->reads && fd >= 0 && !(call->class == CALL_READ ? call->file : call->source))
		connection_hold(&current->reads, open_descriptor(self, task, fd, NULL));
	/* Another thread may have closed it meanwhile. */
	return thread->changes_at_entry == self->changes ||
			       current->reads == find(self, task, fd, NULL)
		       ? current->reads
		       : NULL;
}

/* A socket that is not connected has no one peer. */
static void take_route(void *context, int64_t time_ns, struct task *task,
		       const struct address *peer)
{
	struct connections *self = context;
	const struct call *call = syscalls_current(self->syscalls, task);
	struct connection *connection = connections_of(self, task)->other;

	(void)time_ns;
	if (!connection || !call || call->type->effect != EFFECT_CONNECT)
		return;
	connection->peer = *peer;
	connection->endpoint = addresses_endpoint(self->addresses, peer);
}

static void take_tcp_read(void *context, int64_t time_ns, struct task *task,
			  const struct event *event)
{
	struct connections *self = context;
	struct connection *connection = being_read(self, task);
	uint64_t address, cookie = 0;

	(void)time_ns;
	if (task)
		((struct call_connections *)task_slot(task, self->slot))->has_read_tcp = true;
	if (!connection || !event_number(event, "skaddr", &address) ||
	    (connection->inbox.address == address && connection->inbox.cookie))
		return;
	event_number(event, "sock_cookie", &cookie);
	addresses_learn(self->addresses, connection, event);
	arrivals_attach(self->arrivals, &connection->inbox, address, cookie);
}

/* Of a Unix or a Multipath TCP socket, which keeps the address of its listener. */
static void take_other_read(void *context, int64_t time_ns, struct task *task,
			    const struct event *event)
{
	struct connections *self = context;
	bool is_unix = event_amount(event, "family") == AF_UNIX;
	uint64_t address;

	(void)time_ns;
	if ((!is_unix && event_amount(event, "protocol") != PROTOCOL_MPTCP) ||
	    !event_number(event, "sk", &address))
		return;

	struct connection *connection = being_read(self, task);

	/* Where Multipath TCP has fallen back, TCP's own event has told more. */
	if (!connection || connection->inbox.address == address || connection->inbox.cookie)
		return;
	connection->inbox.is_tcp = !is_unix;
	if (!connection->endpoint && is_unix)
		connection->endpoint = trace_string(self->model->trace, "unix");
	arrivals_attach(self->arrivals, &connection->inbox, address, 0);
}

static void take_tcp_state(void *context, int64_t time_ns, struct task *task,
			   const struct event *event)
{
	struct connections *self = context;
	const struct thread_sockets *thread = task ? task_slot(task, self->slot) : NULL;
	struct connection *connection = thread ? thread->current.other : NULL;
	uint64_t state = 0, address;

	(void)time_ns;
	event_number(event, "newstate", &state);
	/* The call to listen is not traced, but it follows that which made the socket. */
	if (state == TCP_LISTEN)
		addresses_begin_listening(self->addresses, thread ? thread->created : NULL, event);
	if (state != TCP_SYN_SENT || !connection || !event_number(event, "skaddr", &address))
		return;

	const struct call *call = syscalls_current(self->syscalls, task);

	if (!call || call->type->effect != EFFECT_CONNECT ||
	    find(self, task, call->fd, NULL) != connection)
		return;
	addresses_learn(self->addresses, connection, event);
	arrivals_attach(self->arrivals, &connection->inbox, address, 0);
	/* Whatever came before was for another socket at that address. */
	connection->inbox.count = 0;
}

static void forget_process(struct connections *self, struct task *task, int32_t pid)
{
	struct map *descriptors = map_remove(&self->by_process, (uint32_t)pid, 0);

	if (!descriptors)
		return;
	for (size_t i = 0; i < descriptors->capacity; i++)
		discard(self, task, descriptors->slots[i].value);
	map_clear(descriptors, NULL);
	free(descriptors);
}

/* The last thread to exit is still counted as living. A new one may have an id that was a pid. */
static void take_birth_or_exit(void *context, int64_t time_ns, const struct event *event)
{
	struct connections *self = context;
	struct task *task = model_task_of(self->model, event);

	(void)time_ns;
	if (event->kind == EVENT_NEW_TASK) {
		forget_process(self, NULL, event->task.tid);
	} else if (task && task->process->living <= 1) {
		forget_process(self, task, task->process->pid);
		review_handed_over(self, task);
	}
}

static void retire(void *context, struct task *task)
{
	struct connections *self = context;
	struct thread_sockets *thread = task_slot(task, self->slot);
	size_t listeners = self->close_listeners.count;

	/* Its exit may have gone unseen. Nobody is told, since the model may be half freed. */
	self->close_listeners.count = 0;
	if (!task->process->living && task->process->by_pid)
		forget_process(self, NULL, task->process->pid);
	self->close_listeners.count = listeners;
	connection_hold(&thread->current.reads, NULL);
	connection_hold(&thread->current.other, NULL);
	file_assign(&thread->created, NULL);
}

void connections_listen_to_closes(struct connections *self, close_listener *listener, void *context)
{
	listeners_add(&self->close_listeners, listener, context);
}

void connections_visit(const struct connections *self,
		       void (*visit)(void *context, struct connection *connection), void *context)
{
	for (size_t i = 0; i < self->handed_over.count; i++)
		visit(context, self->handed_over.at[i]);
	for (size_t process = 0; process < self->by_process.capacity; process++) {
		const struct map *descriptors = self->by_process.slots[process].value;

		for (size_t i = 0; descriptors && i < descriptors->capacity; i++)
			if (descriptors->slots[i].value)
				visit(context, descriptors->slots[i].value);
	}
}

static void free_connections(void *context)
{
	struct connections *self = context;

	self->close_listeners.count = 0;
	for (size_t i = 0; i < self->by_process.capacity; i++)
		while (self->by_process.slots[i].value)
			forget_process(self, NULL, (int32_t)self->by_process.slots[i].a);
	while (self->handed_over.count)
		connection_hold(&self->handed_over.at[--self->handed_over.count], NULL);
	for (size_t i = 0; i < KEPT_CLOSED; i++)
		connection_hold(&self->closed[i], NULL);
	free(self->handed_over.at);
	free(self->close_listeners.at);
	map_clear(&self->by_process, NULL);
	free(self);
}

static void *create(struct model *model)
{
	struct connections *self = xcalloc(1, sizeof(*self));

	self->model = model;
	self->syscalls = model_syscalls(model);
	self->arrivals = arrivals_new(model);
	self->addresses = model_addresses(model);
	self->slot = model_reserve(model, sizeof(struct thread_sockets));
	/* In a light recording, each event describes its own connection. */
	if (!model->trace->slow.call_ns) {
		syscalls_listen_to_entries(self->syscalls, take_entry, self);
		syscalls_listen_to_class(self->syscalls, CALL_OPEN, take_return, self);
	}
	addresses_listen_to_routes(self->addresses, take_route, self);
	model_subscribe(model, "tcp/tcp_rcv_space_adjust", take_tcp_read, self);
	model_subscribe(model, "sock/sock_recv_length", take_other_read, self);
	model_subscribe(model, "sock/inet_sock_set_state", take_tcp_state, self);
	model_observe(model, &(struct observer){ .self = self,
						 .kinds = KIND(EVENT_NEW_TASK) | KIND(EVENT_EXIT),
						 .event = take_birth_or_exit,
						 .retire = retire,
						 .free = free_connections });
	return self;
}

struct connections *model_connections(struct model *model)
{
	return model_tracker(model, create);
}
