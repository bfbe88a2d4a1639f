#include "analyze/model/requests/connections.h"

#include <netinet/tcp.h>
#include <sys/socket.h>

#include "analyze/model/subscriptions.h"
#include "common/hash.h"

/* A program may call any number of others. */
enum {
	MAX_ENDPOINTS = 4096,
	/* What they sent last may yet be retransmitted. */
	KEPT_CLOSED = 2048,
	MAX_HANDED_OVER = 1024,
	PROTOCOL_MPTCP = 262,
	FIRST_EPHEMERAL_PORT = 32768, /* by default */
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
	struct task_slot slot;
	struct map by_process; /* a map by descriptor for each */
	uint64_t changes;      /* of any of those */
	struct map endpoints;  /* by a hash of the text */
	struct map by_ends;    /* of those that are open or in `closed` */
	struct map by_port;    /* an address at which each was last served */
	/* Those that their process has closed, and that another has but has not used yet. */
	VECTOR(struct connection *) handed_over;
	struct connection *closed[KEPT_CLOSED];
	size_t next_closed;
	LISTENERS(close_listener) close_listeners;
	bool listens[UINT16_MAX + 1]; /* by port */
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

uint64_t address_hash(const struct address *address)
{
	return XXH3_64bits(address->text, strlen(address->text));
}

struct connection *connections_between(const struct connections *self, const struct address *local,
				       const struct address *peer)
{
	return map_get(&self->by_ends, address_hash(local), address_hash(peer));
}

struct connection *connections_at(const struct connections *self, uint64_t address)
{
	char *inbox = (char *)arrivals_inbox(self->arrivals, address);

	return inbox ? (void *)(inbox - offsetof(struct connection, inbox)) : NULL;
}

static void forget_ends(struct connections *self, const struct connection *connection)
{
	if (connection &&
	    connections_between(self, &connection->local, &connection->peer) == connection)
		map_remove(&self->by_ends, address_hash(&connection->local),
			   address_hash(&connection->peer));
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
	forget_ends(self, *kept);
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
		file_release(thread->created);
		thread->created = file_hold(call->file);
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

const char *connections_endpoint(struct connections *self, const struct address *address)
{
	uint64_t hash = address_hash(address);
	const char *endpoint = map_get(&self->endpoints, hash, 0);

	if (!endpoint && self->endpoints.count < MAX_ENDPOINTS) {
		endpoint = trace_string(self->model->trace, address->text);
		map_put(&self->endpoints, hash, 0, (void *)endpoint);
	}
	return endpoint;
}

static const char *served_at_port_of(const struct connections *self, const struct address *address)
{
	const char *colon = strrchr(address->text, ':');

	return colon ? map_get(&self->by_port, strtoul(colon + 1, NULL, 10), 0) : NULL;
}

const char *connections_listener_endpoint(struct connections *self, const struct address *address)
{
	bool is_wildcard = strncmp(address->text, "0.0.0.0:", strlen("0.0.0.0:")) == 0 ||
			   strncmp(address->text, "[::]:", strlen("[::]:")) == 0;
	const char *used = is_wildcard ? served_at_port_of(self, address) : NULL;

	return used ? used : connections_endpoint(self, address);
}

bool connections_serve(const struct connections *self, const struct address *address)
{
	const char *used = served_at_port_of(self, address);

	return used && strcmp(used, address->text) == 0;
}

/* These events give an IPv4 address in the form of IPv6 too. */
struct address address_of_event(const struct event *event, bool is_local, uint16_t *port)
{
	uint64_t number;
	uint8_t ip[16];

	if (!event_number(event, is_local ? "sport" : "dport", &number) ||
	    event_bytes(event, is_local ? "saddr_v6" : "daddr_v6", ip, sizeof(ip)) != sizeof(ip))
		return (struct address){ "" };
	*port = (uint16_t)number;
	return address_from(ip, sizeof(ip), *port);
}

struct address address_of_route(const struct event *event)
{
	uint8_t ip[16];
	size_t size = event_bytes(event, "dst", ip, sizeof(ip));
	uint16_t port = (uint16_t)event_amount(event, "dport");

	return event->context <= CONTEXT_TASK && port && (size == 4 || size == 16)
		       ? address_from(ip, size, port)
		       : (struct address){ "" };
}

/* Only UDP's are recorded. A socket that is not connected has no one peer. */
static void take_route(void *context, int64_t time_ns, struct task *task, const struct event *event)
{
	struct connections *self = context;
	const struct call *call = task ? syscalls_current(self->syscalls, task) : NULL;
	struct connection *connection = call && call->type->effect == EFFECT_CONNECT
						? connections_of(self, task)->other
						: NULL;
	struct address peer = connection ? address_of_route(event) : (struct address){ "" };

	(void)time_ns;
	if (!*peer.text)
		return;
	connection->peer = peer;
	connection->endpoint = connections_endpoint(self, &peer);
}

static void learn_addresses(struct connections *self, struct connection *connection,
			    const struct event *event)
{
	uint16_t port = 0, peer_port = 0;

	forget_ends(self, connection);
	connection->inbox.is_tcp = true;
	connection->peer = address_of_event(event, false, &peer_port);
	connection->local = address_of_event(event, true, &port);
	if (connection->role == ROLE_UNKNOWN || connection->role_is_guessed) {
		/* A process may have begun to listen before it became a target. */
		bool is_called = port < FIRST_EPHEMERAL_PORT && peer_port >= FIRST_EPHEMERAL_PORT;

		connection->role = self->listens[port] || is_called ? ROLE_IN : ROLE_OUT;
		connection->role_is_guessed = connection->exchange.is_open = false;
	}
	if (!*connection->peer.text)
		return;
	connection->endpoint = connections_endpoint(
		self, connection->role == ROLE_IN ? &connection->local : &connection->peer);
	if (connection->endpoint && connection->role == ROLE_IN)
		map_put(&self->by_port, port, 0, (void *)connection->endpoint);
	map_put(&self->by_ends, address_hash(&connection->local), address_hash(&connection->peer),
		connection);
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
	learn_addresses(self, connection, event);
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

/* The call to listen is not traced, but it follows that which made the socket. */
static void begin_listening(struct connections *self, const struct task *task,
			    const struct event *event)
{
	struct thread_sockets *thread = task ? task_slot(task, self->slot) : NULL;
	uint16_t port = 0;
	struct address address = address_of_event(event, true, &port);

	self->listens[port] |= port != 0;
	if (!port || !thread || !thread->created || thread->created->role != ROLE_UNKNOWN ||
	    thread->created->class != FD_NETWORK)
		return;

	const char *endpoint = connections_endpoint(self, &address);

	/* It made several, and then let them all listen. */
	if (thread->created->endpoint && thread->created->endpoint != endpoint) {
		endpoint = NULL;
		thread->created->role = ROLE_IN;
	}
	thread->created->endpoint = endpoint;
}

static void take_tcp_state(void *context, int64_t time_ns, struct task *task,
			   const struct event *event)
{
	struct connections *self = context;
	struct connection *connection = task ? connections_of(self, task)->other : NULL;
	uint64_t state = 0, address;

	(void)time_ns;
	event_number(event, "newstate", &state);
	if (state == TCP_LISTEN)
		begin_listening(self, task, event);
	if (state != TCP_SYN_SENT || !connection || !event_number(event, "skaddr", &address))
		return;

	const struct call *call = syscalls_current(self->syscalls, task);

	if (!call || call->type->effect != EFFECT_CONNECT ||
	    find(self, task, call->fd, NULL) != connection)
		return;
	learn_addresses(self, connection, event);
	arrivals_attach(self->arrivals, &connection->inbox, address, 0);
	/* Whatever came before was for another socket at that address. */
	connection->inbox.count = 0;
}

static void take_listed_socket(void *context, int64_t time_ns, struct task *task,
			       const struct event *event)
{
	enum {
		PID,
		FD,
		ROLE,
		LOCAL,
		PEER,
		PORT
	};
	struct connections *self = context;
	const struct note *note = event->note;
	struct task *leader = model_find(self->model, tid_from(note_number(note, PID)));
	struct file *file =
		leader ? syscalls_file(self->syscalls, leader, (int32_t)note_number(note, FD))
		       : NULL;
	bool is_out = strcmp(note->field[ROLE], "out") == 0;

	(void)time_ns, (void)task;
	if (!file || strcmp(note->field[ROLE], "unknown") == 0)
		return;

	struct address server = address_named(note->field[is_out ? PEER : LOCAL]);

	file->role = is_out ? ROLE_OUT : ROLE_IN;
	file->endpoint = connections_endpoint(self, &server);
	self->listens[(uint16_t)note_number(note, PORT)] |= !is_out;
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
	file_release(thread->created);
	thread->created = NULL;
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
	map_clear(&self->by_ends, NULL);
	map_clear(&self->by_port, NULL);
	map_clear(&self->by_process, NULL);
	map_clear(&self->endpoints, NULL);
	free(self);
}

static void *create(struct model *model)
{
	struct connections *self = xcalloc(1, sizeof(*self));

	self->model = model;
	self->syscalls = model_syscalls(model);
	self->arrivals = arrivals_new(model);
	self->slot = model_reserve(model, sizeof(struct thread_sockets));
	/* In a light recording, each event describes its own connection. */
	if (!model->trace->slow.call_ns) {
		syscalls_listen_to_entries(self->syscalls, take_entry, self);
		syscalls_listen_to_class(self->syscalls, CALL_OPEN, take_return, self);
	}
	model_subscribe(model, "tcp/tcp_rcv_space_adjust", take_tcp_read, self);
	model_subscribe(model, "sock/sock_recv_length", take_other_read, self);
	model_subscribe(model, "sock/inet_sock_set_state", take_tcp_state, self);
	model_subscribe(model, "fib/fib_table_lookup", take_route, self);
	model_subscribe(model, "fib6/fib6_table_lookup", take_route, self);
	model_subscribe(model, "scan/socket", take_listed_socket, self);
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
