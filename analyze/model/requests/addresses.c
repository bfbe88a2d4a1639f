#include "analyze/model/requests/addresses.h"

#include "analyze/model/requests/connections.h"
#include "analyze/model/subscriptions.h"
#include "common/hash.h"
#include "common/pattern.h"

enum {
	MAX_ENDPOINTS = 4096,         /* a program may call any number of others */
	FIRST_EPHEMERAL_PORT = 32768, /* by default */
};

struct addresses {
	struct model *model;
	struct syscalls *syscalls;
	struct map endpoints; /* by a hash of the text */
	struct map by_ends;   /* the connections that are open, or were closed lately */
	struct map by_port;   /* an address at which each was last served */
	LISTENERS(route_listener) route_listeners;
	bool listens[UINT16_MAX + 1]; /* by port */
};

uint64_t address_hash(const struct address *address)
{
	return XXH3_64bits(address->text, strlen(address->text));
}

struct connection *addresses_between(const struct addresses *self, const struct address *local,
				     const struct address *peer)
{
	return map_get(&self->by_ends, address_hash(local), address_hash(peer));
}

void addresses_forget(struct addresses *self, const struct connection *connection)
{
	if (connection &&
	    addresses_between(self, &connection->local, &connection->peer) == connection)
		map_remove(&self->by_ends, address_hash(&connection->local),
			   address_hash(&connection->peer));
}

const char *addresses_endpoint(struct addresses *self, const struct address *address)
{
	uint64_t hash = address_hash(address);
	const char *endpoint = map_get(&self->endpoints, hash, 0);

	if (!endpoint && self->endpoints.count < MAX_ENDPOINTS) {
		endpoint = trace_string(self->model->trace, address->text);
		map_put(&self->endpoints, hash, 0, (void *)endpoint);
	}
	return endpoint;
}

static const char *served_at_port_of(const struct addresses *self, const struct address *address)
{
	const char *colon = strrchr(address->text, ':');

	return colon ? map_get(&self->by_port, strtoul(colon + 1, NULL, 10), 0) : NULL;
}

const char *addresses_listener_endpoint(struct addresses *self, const struct address *address)
{
	bool is_wildcard = text_starts_with_any(address->text, "0.0.0.0: [::]:");
	const char *used = is_wildcard ? served_at_port_of(self, address) : NULL;

	return used ? used : addresses_endpoint(self, address);
}

bool addresses_serve(const struct addresses *self, const struct address *address)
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

void addresses_learn(struct addresses *self, struct connection *connection,
		     const struct event *event)
{
	uint16_t port = 0, peer_port = 0;

	addresses_forget(self, connection);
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
	connection->endpoint = addresses_endpoint(
		self, connection->role == ROLE_IN ? &connection->local : &connection->peer);
	if (connection->endpoint && connection->role == ROLE_IN)
		map_put(&self->by_port, port, 0, (void *)connection->endpoint);
	map_put(&self->by_ends, address_hash(&connection->local), address_hash(&connection->peer),
		connection);
}

void addresses_begin_listening(struct addresses *self, struct file *socket,
			       const struct event *event)
{
	uint16_t port = 0;
	struct address address = address_of_event(event, true, &port);

	self->listens[port] |= port != 0;
	if (!port || !socket || socket->role != ROLE_UNKNOWN || socket->class != FD_NETWORK)
		return;

	const char *endpoint = addresses_endpoint(self, &address);

	/* Its thread made several, and then let them all listen. */
	if (socket->endpoint && socket->endpoint != endpoint) {
		endpoint = NULL;
		socket->role = ROLE_IN;
	}
	socket->endpoint = endpoint;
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
	struct addresses *self = context;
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
	file->endpoint = addresses_endpoint(self, &server);
	self->listens[(uint16_t)note_number(note, PORT)] |= !is_out;
}

static void take_route(void *context, int64_t time_ns, struct task *task, const struct event *event)
{
	struct addresses *self = context;
	uint8_t ip[16];
	size_t size = event_bytes(event, "dst", ip, sizeof(ip));
	uint16_t port = (uint16_t)event_amount(event, "dport");

	if (!task || event->context > CONTEXT_TASK || !port || (size != 4 && size != 16))
		return;

	struct address peer = address_from(ip, size, port);

	listeners_call(&self->route_listeners, time_ns, task, &peer);
}

void addresses_listen_to_routes(struct addresses *self, route_listener *listener, void *context)
{
	listeners_add(&self->route_listeners, listener, context);
}

static void free_addresses(void *context)
{
	struct addresses *self = context;

	map_clear(&self->endpoints, NULL);
	map_clear(&self->by_ends, NULL);
	map_clear(&self->by_port, NULL);
	free(self->route_listeners.at);
	free(self);
}

static void *create(struct model *model)
{
	struct addresses *self = xcalloc(1, sizeof(*self));

	self->model = model;
	self->syscalls = model_syscalls(model);
	model_subscribe(model, "fib/fib_table_lookup", take_route, self);
	model_subscribe(model, "fib6/fib6_table_lookup", take_route, self);
	model_subscribe(model, "scan/socket", take_listed_socket, self);
	model_observe(model, &(struct observer){ .self = self, .free = free_addresses });
	return self;
}

struct addresses *model_addresses(struct model *model)
{
	return model_tracker(model, create);
}
