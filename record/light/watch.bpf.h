/*
 * The watch: it pairs what arrives on a target's socket with what is next sent on it, or the other
 * way round. That counts requests while there is no detail, and shows which are stuck.
 */
#pragma once

#include "record/light/sockets.bpf.h"

#define LISTENER_BITS 10
#define LONG_ANSWER_NS 20000000

enum {
	TCP_ESTABLISHED = 1,
	TCP_FIN_WAIT1 = 4,
	TCP_CLOSE = 7,
	TCP_LAST_ACK = 9,
};

/* It lives and dies with its socket. */
struct connection {
	__u64 since_ns;  /* of the open request, or 0 */
	__u64 former_ns; /* of one that was read before that, and is unanswered; or 0 */
	__u64 endpoint;  /* a hash of the server's address */
	__u32 received;  /* TCP's sequence number after its first piece */
	__s32 owner;
	__u32 sends, answers, long_answers;
	__u32 long_silences; /* messages that another followed much later, with no answer between */
	__u32 id;            /* random */
	struct light_ends ends __attribute__((aligned(8)));
};

struct listener {
	__u64 key;
	__s32 owner;
};

/* NOLINTBEGIN(misc-definitions-in-headers): the program is one file */
/* Those whose connections a target has answered on. */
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
	return &listeners[key * HASH_FACTOR >> (64 - LISTENER_BITS)];
}

static __always_inline __u32 bucket_of(__u64 ns)
{
	__u64 value = ns >> (FAST_FIRST_BITS - FAST_STEP_BITS), shift = 0;

	/* Without branches, which the verifier would have to follow one by one. */
	for (__u64 bits = 8; bits; bits /= 2)
		shift += bits & -(-(value >> (shift + bits + FAST_STEP_BITS)) >> 63);
	return (__u32)((shift << FAST_STEP_BITS) + (value >> shift));
}

/* False if it has to be an event: a thread's first is, so that the reader learns early who serves.
 */
static __always_inline bool count_request(const struct connection *connection, __u64 duration_ns,
					  __u64 now_ns)
{
	__u64 key = (connection->endpoint ^ (__u64)connection->owner << 32 ^
		     (__u64)connection->ends.role << 24) *
			    HASH_FACTOR |
		    1;
	__u64 index = (key >> 40) % HISTOGRAM_SLOTS, *owner = &shared.histograms.keys[index];
	struct histogram_slot *slot = &shared.histograms.slots[index];
	__u32 bucket = bucket_of(duration_ns);

	if (!*owner && !__sync_val_compare_and_swap(owner, 0, key)) {
		slot->sums.header.tid = connection->owner;
		slot->sums.header.time_ns = now_ns;
		slot->sums.ends = connection->ends;
		return false;
	}
	if (*owner != key || bucket >= FAST_BUCKETS)
		return false;
	__sync_fetch_and_add(&slot->sums.counts[bucket], 1);
	__sync_fetch_and_add(&slot->count, 1);
	return true;
}

/* Long polls, and messages that need no answer, are not stuck. */
static __always_inline bool is_usually_long(const struct connection *connection)
{
	return 2 * (connection->long_answers + connection->long_silences) > connection->answers + 1;
}

/*
 * Returns when it began, or 0 if another CPU was first. It is a barrier too: data is queued before
 * its hook runs, so that either shows in the queue afterwards, or its hook comes after this.
 */
static __always_inline __u64 end(struct connection *connection)
{
	if (shared.open[connection->id % OPEN_SLOTS].id == connection->id)
		shared.open_since_ns[connection->id % OPEN_SLOTS] = 0;
	return __sync_lock_test_and_set(&connection->since_ns, 0);
}

static __always_inline bool has_unread(struct sock *socket)
{
	return *(volatile __u32 *)&socket->sk_receive_queue.qlen;
}

/* Sockets share slots, and the older request keeps its own. It is a barrier, as end() is. */
static __always_inline void begin(struct sock *socket, struct connection *connection, __u64 now_ns)
{
	__u64 *since_ns = &shared.open_since_ns[connection->id % OPEN_SLOTS];
	struct open_request *open = &shared.open[connection->id % OPEN_SLOTS];
	__u64 before_ns = connection->since_ns;

	connection->long_silences += before_ns && now_ns >= before_ns + LONG_ANSWER_NS;
	if (open->id != connection->id && (!*since_ns || *since_ns + FORGOTTEN_NS < now_ns)) {
		open->id = connection->id;
		open->inode = (__u32)BPF_CORE_READ(socket, sk_socket, file, f_inode, i_ino);
		open->request.ends = connection->ends;
		open->request.skaddr = (__u64)socket;
	}
	if (open->id == connection->id) {
		open->request.owner = connection->owner;
		open->request.answers = connection->answers;
		open->request.long_answers = connection->long_answers + connection->long_silences;
		*since_ns = is_usually_long(connection) ? 0 : now_ns;
	}
	__sync_lock_test_and_set(&connection->since_ns, now_ns);
}

static __always_inline void tell(void *context, struct sock *socket, struct connection *connection,
				 __u64 since_ns, __u64 now_ns, __u32 outcome)
{
	__u64 duration_ns = now_ns > since_ns ? now_ns - since_ns : 0;

	/* Another CPU may just have ended it. */
	if (!since_ns)
		return;
	connection->answers++;
	connection->long_answers += duration_ns >= LONG_ANSWER_NS;
	if (duration_ns < shared.slow_ns &&
	    (outcome != LIGHT_ANSWERED || since_ns < shared.watched_since_ns ||
	     since_ns >= shared.watched_until_ns ||
	     (!shared.tells_all && count_request(connection, duration_ns, now_ns))))
		return;

	struct light_request request = { HEADER(request, LIGHT_REQUEST,
						(__s32)bpf_get_current_pid_tgid(), now_ns),
					 connection->ends,
					 since_ns,
					 now_ns,
					 (__u64)socket,
					 connection->owner,
					 outcome,
					 connection->answers,
					 connection->long_answers };

	output(context, light, &request, sizeof(request));
}

static __always_inline struct connection *find(struct sock *socket)
{
	shared.cpus[bpf_get_smp_processor_id() % COUNTED_CPUS].runs++;
	return bpf_sk_storage_get(&connections, socket, NULL, 0);
}

static __always_inline struct connection *add(struct sock *socket, __s32 owner)
{
	struct connection *connection =
		bpf_sk_storage_get(&connections, socket, NULL, BPF_SK_STORAGE_GET_F_CREATE);

	if (!connection)
		return NULL;
	describe(&connection->ends, socket);
	connection->endpoint = hash_endpoint(&connection->ends);
	connection->id = bpf_get_prandom_u32();
	connection->owner = owner;
	return connection;
}

/*
 * A request has arrived when its last piece has, so a slow client does not count. A Unix socket is
 * not locked meanwhile, so its data may be read, and even answered, at any point of this.
 */
static __always_inline void take_question(struct sock *socket, struct connection *connection)
{
	const struct tcp_sock *tcp = (void *)bpf_skc_to_tcp_sock(socket);
	bool is_unix = socket->__sk_common.skc_family == FAMILY_UNIX;
	__u32 sends = *(volatile __u32 *)&connection->sends;

	if ((is_unix && !has_unread(socket)) ||
	    (connection->since_ns && (tcp ? (__s32)(tcp->copied_seq - connection->received) < 0
					  : socket->sk_receive_queue.qlen > 1)))
		return;
	connection->former_ns = connection->since_ns;
	connection->received = tcp ? tcp->rcv_nxt : 0;
	begin(socket, connection, bpf_ktime_get_ns());
	if (is_unix && sends != *(volatile __u32 *)&connection->sends && !has_unread(socket))
		end(connection);
}

static __always_inline int take_arrival(void *context, struct sock *socket)
{
	struct connection *connection = find(socket);

	if (socket->__sk_common.skc_state != TCP_ESTABLISHED)
		return 0;
	if (!connection) {
		__u64 key = listener_of(socket);

		if (key && listener_at(key)->key == key)
			connection = add(socket, listener_at(key)->owner);
	}
	if (connection && connection->ends.role == LIGHT_ROLE_IN) {
		take_question(socket, connection);
	} else if (connection && connection->since_ns) {
		tell(context, socket, connection, end(connection), bpf_ktime_get_ns(),
		     LIGHT_ANSWERED);
	}
	return 0;
}

/* This and the next run after the sending, by when the peer may have had its turn. */
static __always_inline void take_call(void *context, struct sock *socket,
				      struct connection *connection)
{
	__u64 now_ns = bpf_ktime_get_ns();

	begin(socket, connection, now_ns);
	if (has_unread(socket))
		tell(context, socket, connection, end(connection), now_ns, LIGHT_ANSWERED);
}

static __always_inline void take_answer(void *context, struct sock *socket,
					struct connection *connection)
{
	__u32 received = connection->received;
	__u64 since_ns = end(connection), former_ns = connection->former_ns,
	      now_ns = bpf_ktime_get_ns();

	connection->former_ns = 0;
	if (since_ns && has_unread(socket)) {
		const struct tcp_sock *tcp = (void *)bpf_skc_to_tcp_sock(socket);

		if (former_ns || !tcp || tcp->rcv_nxt != received)
			begin(socket, connection, former_ns ? since_ns : now_ns);
		connection->received = tcp ? tcp->rcv_nxt : 0;
		since_ns = former_ns ? former_ns : since_ns;
	}
	tell(context, socket, connection, since_ns, now_ns, LIGHT_ANSWERED);
}

static __always_inline int take_sending(void *context, struct sock *socket)
{
	struct connection *connection = find(socket);
	__u64 ids = bpf_get_current_pid_tgid();

	if (!is_wanted(&shared.wanted, (__u32)(ids >> 32))) {
		if (connection)
			end(connection);
		return 0;
	}
	if (!connection && socket->sk_type == TYPE_STREAM)
		connection = add(socket, 0);
	if (!connection || !connection->ends.role)
		return 0;

	if (connection->ends.role == LIGHT_ROLE_IN && !connection->answers) {
		*listener_at(listener_of(socket)) =
			(struct listener){ listener_of(socket), (__s32)ids };
		shared.has_served = true;
	}
	connection->owner = (__s32)ids;
	__sync_fetch_and_add(&connection->sends, 1);
	if (connection->ends.role == LIGHT_ROLE_OUT)
		take_call(context, socket, connection);
	else if (connection->since_ns)
		take_answer(context, socket, connection);
	return 0;
}

/* NOLINTBEGIN(misc-definitions-in-headers): the program is one file */
SEC("tp_btf/sk_data_ready")
int BPF_PROG(lrec_ready_new, struct sock *socket)
{
	return take_arrival(ctx, socket);
}

SEC("tp_btf/sock_send_length")
int BPF_PROG(lrec_sent_new, struct sock *socket, int result)
{
	return result > 0 ? take_sending(ctx, socket) : 0;
}

/* Linux has had those two tracepoints since 6.3. */
SEC("fentry/sock_def_readable")
int BPF_PROG(lrec_ready_old, struct sock *socket)
{
	return take_arrival(ctx, socket);
}

SEC("fentry/tcp_sendmsg")
int BPF_PROG(lrec_tcp_old, struct sock *socket)
{
	return take_sending(ctx, socket);
}

SEC("fentry/unix_stream_sendmsg")
int BPF_PROG(lrec_unix_old, struct socket *outer)
{
	struct sock *socket = outer->sk;

	return socket ? take_sending(ctx, socket) : 0;
}

SEC("tp_btf/inet_sock_set_state")
int BPF_PROG(lrec_closing, struct sock *socket, int from, int to)
{
	struct connection *connection =
		to == TCP_FIN_WAIT1 || to == TCP_LAST_ACK || to == TCP_CLOSE ? find(socket) : NULL;

	if (!connection || !connection->since_ns)
		return 0;
	if (!connection->long_silences)
		tell(ctx, socket, connection, connection->since_ns, bpf_ktime_get_ns(),
		     LIGHT_ABANDONED);
	end(connection);
	return 0;
}
/* NOLINTEND(misc-definitions-in-headers) */
