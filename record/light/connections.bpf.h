/* What the watch keeps for each of the targets' sockets, and how it knows them. */
#pragma once

#include "record/light/sockets.bpf.h"

#define LISTENER_BITS 10

/*
 * It lives and dies with its socket. Arrival and answer often run on different CPUs, so what each
 * request writes comes first, in one cache line.
 */
struct connection {
	__u64 since_ns;  /* of the open request, or 0 */
	__u64 former_ns; /* of one that was read before that, and is unanswered; or 0 */
	/* Of the latest that was answered, as it has been told; or 0. */
	__u64 asked_ns, answered_ns;
	__u32 received; /* TCP's sequence number after its first piece, or Unix's further pieces */
	__u32 sends, answers;
	__s32 owner;
	/* The writes of that answer and of the one before, and how many before that had as many. */
	__u8 parts, former_parts, parts_alike, usual_parts;
	__u32 retransmits; /* of that answer, or of the open call */
	__u32 usual_sends; /* what `sends` is once that answer has had its usual parts */
	bool is_full;      /* it has filled the socket */
	bool is_silent;    /* neither end has spoken since `answered_ns`, when it was established */

	__u64 early_ns;   /* when the hook of a piece ran that had been read by then; or 0 */
	__u64 written_ns; /* if it had any: the answer's last write, or the call's resending */
	__u64 left_ns;    /* when a client closed its half; or 0 */
	__u64 endpoint;   /* a hash of the server's address */
	__u32 long_answers;
	__u32 long_silences; /* messages that another followed much later, with no answer between */
	__u32 id;            /* TCP's hash of its ends, or random */
	__u32 hook_changes;  /* that it has caught up with */
	struct light_ends ends __attribute__((aligned(8)));
};

struct listener {
	__u64 key;
	__s32 owner;
	__u32 greetings; /* in a row. The first shows that it speaks first, the rest were prompt */
};

/* NOLINTBEGIN(misc-definitions-in-headers): the program is one file */
/* The targets' own, and any on whose connections a target has answered. */
struct listener listeners[1 << LISTENER_BITS];

struct {
	__uint(type, BPF_MAP_TYPE_SK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct connection);
} connections SEC(".maps");
/* NOLINTEND(misc-definitions-in-headers) */

static __always_inline struct listener *listener_at(__u64 key)
{
	return &listeners[key * GOLDEN_RATIO_64 >> (64 - LISTENER_BITS)];
}

static __always_inline struct listener *learn_listener(struct sock *socket, __s32 owner)
{
	__u64 key = listener_of(socket, socket->__sk_common.skc_rcv_saddr);
	struct listener *listener = listener_at(key);

	*listener = (struct listener){ key, owner, listener->key == key ? listener->greetings : 0 };
	return listener;
}

/* After a time without hooks, only what polls have found holds. */
static __always_inline void catch_up(struct sock *socket, struct connection *connection)
{
	const struct open_request *open = &shared.open[connection->id % OPEN_SLOTS];
	const struct tcp_sock *tcp = (void *)bpf_skc_to_tcp_sock(socket);

	connection->hook_changes = (__u32)shared.hook_changes;
	connection->since_ns = open->id == connection->id && !open->is_answered
				       ? shared.open_since_ns[connection->id % OPEN_SLOTS]
				       : 0;
	connection->former_ns = connection->asked_ns = 0;
	connection->received = tcp ? tcp->rcv_nxt : 0;
	connection->is_silent = false;
}

/* Every process's sockets get here, so this calls no helper for those that are not a target's. */
static __always_inline struct connection *find(struct sock *socket)
{
	shared.cpus[bpf_get_smp_processor_id() % COUNTED_CPUS].runs++;

	struct connection *connection =
		socket->sk_bpf_storage ? bpf_sk_storage_get(&connections, socket, NULL, 0) : NULL;

	if (connection && connection->hook_changes != (__u32)shared.hook_changes)
		catch_up(socket, connection);
	return connection;
}

static __always_inline struct connection *add(struct sock *socket, __s32 owner)
{
	struct connection *connection =
		bpf_sk_storage_get(&connections, socket, NULL, BPF_SK_STORAGE_GET_F_CREATE);

	if (!connection)
		return NULL;
	describe(&connection->ends, socket);
	connection->endpoint = hash_endpoint(&connection->ends);
	connection->id = socket->sk_protocol == PROTOCOL_TCP ? socket->__sk_common.skc_hash
							     : bpf_get_prandom_u32();
	if (shared.hook_changes)
		catch_up(socket, connection);
	connection->owner = owner ? reader_of(socket) ?: owner : 0;
	return connection;
}

static __always_inline struct connection *add_if_served(struct sock *socket)
{
	__u64 key = listener_of(socket, socket->__sk_common.skc_rcv_saddr);

	if (listener_at(key)->key != key && socket->sk_max_ack_backlog)
		key = listener_of(socket, 0);
	return key && listener_at(key)->key == key ? add(socket, listener_at(key)->owner) : NULL;
}
