/* The addresses of connections and listeners, which tell the server from its client. */
#pragma once

#include "analyze/model/syscalls/syscalls.h"
#include "common/address.h"

/* TASK has looked up the route to PEER. Only UDP's lookups are recorded. */
typedef void route_listener(void *context, int64_t time_ns, struct task *task,
			    const struct address *peer);

struct addresses;
struct connection;

/* Calls must be possible. */
struct addresses *model_addresses(struct model *model);
/* Interned. NULL once there are too many. */
const char *addresses_endpoint(struct addresses *self, const struct address *address);
/* The same for a listener's address, which may be a wildcard: that which its clients use. */
const char *addresses_listener_endpoint(struct addresses *self, const struct address *address);
/* Whether a target has served a connection at ADDRESS. */
bool addresses_serve(const struct addresses *self, const struct address *address);
/* A connection by its two ends. It may have been closed lately. */
struct connection *addresses_between(const struct addresses *self, const struct address *local,
				     const struct address *peer);
void addresses_listen_to_routes(struct addresses *self, route_listener *listener, void *context);

/* Gives CONNECTION the ends that a TCP event names, and a role if it has no sure one. */
void addresses_learn(struct addresses *self, struct connection *connection,
		     const struct event *event);
/* Before CONNECTION, which may be NULL, is freed. */
void addresses_forget(struct addresses *self, const struct connection *connection);
/* EVENT has put SOCKET, which may be NULL, in the state TCP_LISTEN. */
void addresses_begin_listening(struct addresses *self, struct file *socket,
			       const struct event *event);

uint64_t address_hash(const struct address *address);
/* One end of the connection that a TCP event is about. Empty if it does not say. */
struct address address_of_event(const struct event *event, bool is_local, uint16_t *port);
