/*
 * The watch: it pairs what arrives on a target's socket with what is next sent on it, or the other
 * way round. That counts requests while there is no detail, and shows which are stuck.
 */
#pragma once

#include "record/light/sockets.bpf.h"

#define LISTENER_BITS 10
#define LONG_ANSWER_NS 20000000
#define HABIT_ANSWERS 3
#define MOST_PARTS 32
#define SMALLEST_REST_BYTES 4096
#define ANSWERING_SLOTS 16384
#define SOCKET_IS_DEAD 1

enum {
	TCP_ESTABLISHED = 1,
	TCP_SYN_RECV = 3,
	TCP_FIN_WAIT1 = 4,
	TCP_CLOSE = 7,
	TCP_LAST_ACK = 9,
	TCP_LISTEN = 10,
};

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
	__u32 retransmits; /* of that answer */
	__u32 usual_sends; /* what `sends` is once that answer has had its usual parts */
	bool is_full;      /* it has filled the socket */
	bool is_silent;    /* neither end has spoken since `answered_ns`, when it was established */

	__u64 early_ns;   /* when the hook of a piece ran that had been read by then; or 0 */
	__u64 written_ns; /* when it was last written to, if it had any */
	__u64 endpoint;   /* a hash of the server's address */
	__u32 long_answers;
	__u32 long_silences; /* messages that another followed much later, with no answer between */
	__u32 id;            /* random */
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
/* By thread: the id of the connection that it last answered on, plus its sleeps up to then. */
__u32 answering[ANSWERING_SLOTS];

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

static __always_inline struct listener *learn_listener(struct sock *socket, __s32 owner)
{
	__u64 key = listener_of(socket, socket->__sk_common.skc_rcv_saddr);
	struct listener *listener = listener_at(key);

	*listener = (struct listener){ key, owner, listener->key == key ? listener->greetings : 0 };
	return listener;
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

static __always_inline void show_open(const struct connection *connection, __u64 since_ns)
{
	if (shared.open[connection->id % OPEN_SLOTS].id == connection->id)
		shared.open_since_ns[connection->id % OPEN_SLOTS] = since_ns;
}

/*
 * Returns when it began, or 0 if another CPU was first. It is a barrier too: data is queued before
 * its hook runs, so that either shows in the queue afterwards, or its hook comes after this.
 */
static __always_inline __u64 end(struct connection *connection)
{
	show_open(connection, 0);
	return __sync_lock_test_and_set(&connection->since_ns, 0);
}

static __always_inline bool has_unread(struct sock *socket)
{
	return *(volatile __u32 *)&socket->sk_receive_queue.qlen;
}

/* Seldom, since other CPUs read it. The number of answers is only right to within an eighth. */
static __always_inline void update_slot(struct open_request *open,
					const struct connection *connection)
{
	__u32 long_answers = connection->long_answers + connection->long_silences;

	if (!open->is_answered && open->request.owner == connection->owner &&
	    open->request.long_answers == long_answers &&
	    connection->answers - open->request.answers <= connection->answers / 8)
		return;
	open->is_answered = false;
	open->request.owner = connection->owner;
	open->request.answers = connection->answers;
	open->request.long_answers = long_answers;
}

/* Sockets share slots, and the older request keeps its own. It is a barrier, as end() is. */
static __always_inline void begin(struct sock *socket, struct connection *connection, __u64 now_ns)
{
	__u64 *since_ns = &shared.open_since_ns[connection->id % OPEN_SLOTS];
	struct open_request *open = &shared.open[connection->id % OPEN_SLOTS];
	__u64 before_ns = connection->since_ns;

	if (before_ns && now_ns >= before_ns + LONG_ANSWER_NS)
		connection->long_silences++;
	if (open->id != connection->id && (!*since_ns || *since_ns + FORGOTTEN_NS < now_ns)) {
		open->id = connection->id;
		open->cookie = bpf_get_socket_cookie(socket);
		open->request.ends = connection->ends;
		open->request.skaddr = (__u64)socket;
	}
	if (open->id == connection->id) {
		update_slot(open, connection);
		*since_ns = is_usually_long(connection) ? 0 : now_ns;
	}
	__sync_lock_test_and_set(&connection->since_ns, now_ns);
}

static __always_inline struct light_request
request_of(struct sock *socket, const struct connection *connection, __u64 since_ns, __u64 now_ns)
{
	return (struct light_request){ HEADER(struct light_request, LIGHT_REQUEST,
					      (__s32)bpf_get_current_pid_tgid(), now_ns),
				       connection->ends,
				       since_ns,
				       now_ns,
				       (__u64)socket,
				       connection->owner,
				       LIGHT_ANSWERED,
				       connection->answers,
				       .long_answers = connection->long_answers };
}

static __always_inline void tell(void *context, struct sock *socket, struct connection *connection,
				 __u64 since_ns, __u64 now_ns, __u32 outcome)
{
	__u64 duration_ns = now_ns > since_ns ? now_ns - since_ns : 0;

	/* Another CPU may just have ended it. */
	if (!since_ns)
		return;
	connection->answers++;
	if (duration_ns >= LONG_ANSWER_NS)
		connection->long_answers++;
	if (duration_ns < shared.slow_ns &&
	    (outcome != LIGHT_ANSWERED || since_ns < shared.watched_since_ns ||
	     since_ns >= shared.watched_until_ns ||
	     (!shared.tells_all && count_request(connection, duration_ns, now_ns))))
		return;

	struct light_request request = request_of(socket, connection, since_ns, now_ns);

	request.outcome = outcome;
	output(context, light, &request, sizeof(request));
}

/* Every process's sockets get here, so this calls no helper for those that are not a target's. */
static __always_inline struct connection *find(struct sock *socket)
{
	shared.cpus[bpf_get_smp_processor_id() % COUNTED_CPUS].runs++;
	return socket->sk_bpf_storage ? bpf_sk_storage_get(&connections, socket, NULL, 0) : NULL;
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

/*
 * A request was read before its hook ran. It is not opened, as it may be the last piece of one that
 * has been answered. It counts with the write that nothing else explains, before or after this.
 */
static __always_inline void take_early(void *context, struct sock *socket,
				       struct connection *connection)
{
	__u64 now_ns = bpf_ktime_get_ns();

	__sync_lock_test_and_set(&connection->early_ns, now_ns);
	if ((__s32)(*(volatile __u32 *)&connection->sends - connection->usual_sends) > 0 &&
	    __sync_lock_test_and_set(&connection->early_ns, 0)) {
		connection->usual_sends++;
		tell(context, socket, connection, now_ns, now_ns, LIGHT_ANSWERED);
	}
}

/* A much later write may be a push. */
static __always_inline void open_early(struct sock *socket, struct connection *connection)
{
	__u64 early_ns = __sync_lock_test_and_set(&connection->early_ns, 0);

	if (early_ns > connection->answered_ns && bpf_ktime_get_ns() < early_ns + shared.slow_ns)
		begin(socket, connection, early_ns);
}

/*
 * A request has arrived when its last piece has, so a slow client does not count. A Unix socket is
 * not locked meanwhile, so its data may be read, and even answered, at any point of this.
 */
static __always_inline void take_question(void *context, struct sock *socket,
					  struct connection *connection)
{
	const struct tcp_sock *tcp = (void *)bpf_skc_to_tcp_sock(socket);
	bool is_unix = socket->__sk_common.skc_family == FAMILY_UNIX;
	__u32 sends = *(volatile __u32 *)&connection->sends;

	if (is_unix && !has_unread(socket)) {
		if (!connection->since_ns)
			take_early(context, socket, connection);
		return;
	}
	if (connection->is_silent) {
		connection->is_silent = false;
		end(connection);
	}
	if (connection->since_ns && (tcp ? (__s32)(tcp->copied_seq - connection->received) < 0
					 : socket->sk_receive_queue.qlen > 1)) {
		connection->received += !tcp;
		return;
	}
	connection->former_ns = connection->since_ns;
	connection->received = tcp ? tcp->rcv_nxt : 0;
	begin(socket, connection, bpf_ktime_get_ns());
	if (is_unix && sends != *(volatile __u32 *)&connection->sends && !has_unread(socket))
		tell(context, socket, connection, end(connection), bpf_ktime_get_ns(),
		     LIGHT_ANSWERED);
}

static __always_inline int take_arrival(void *context, struct sock *socket)
{
	struct connection *connection = find(socket);

	if (socket->__sk_common.skc_state != TCP_ESTABLISHED)
		return 0;
	if (!connection)
		connection = add_if_served(socket);
	if (connection && connection->ends.role == LIGHT_ROLE_IN) {
		take_question(context, socket, connection);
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

/* The latest answer turns out to last until now. */
static __always_inline void prolong(void *context, struct sock *socket,
				    struct connection *connection, __u64 least_ns,
				    bool is_retransmit)
{
	__u64 now_ns = bpf_ktime_get_ns();

	if (now_ns < connection->answered_ns + least_ns)
		return;

	struct light_request request = request_of(socket, connection, connection->asked_ns, now_ns);

	request.former_until = connection->answered_ns;
	if (!is_retransmit || !connection->retransmits)
		connection->written_ns = is_retransmit ? connection->answered_ns : now_ns;
	request.written = connection->written_ns;
	request.retransmits = connection->retransmits += is_retransmit;
	connection->answered_ns = now_ns;
	output(context, light, &request, sizeof(request));
}

/* Only a connection's habit tells the parts of an answer from pushes. */
static __always_inline void expect_parts(struct connection *connection, __u64 since_ns,
					 __u64 now_ns)
{
	struct open_request *open = &shared.open[connection->id % OPEN_SLOTS];

	if (connection->parts != connection->former_parts || connection->parts > MOST_PARTS)
		connection->parts_alike = 0;
	else if (connection->parts_alike < HABIT_ANSWERS)
		connection->parts_alike++;
	connection->usual_parts = connection->parts_alike == HABIT_ANSWERS ? connection->parts : 1;
	connection->usual_sends = connection->sends + connection->usual_parts - 1;
	connection->former_parts = connection->parts;
	connection->parts = 1;
	connection->asked_ns = since_ns;
	connection->answered_ns = now_ns;
	connection->retransmits = 0;
	if (connection->usual_parts > 1 && !connection->since_ns && open->id == connection->id) {
		open->is_answered = true;
		show_open(connection, since_ns);
	}
}

/* False for a push. GOES_ON says that it is none, although the usual parts may be over. */
static __always_inline bool take_part(void *context, struct sock *socket,
				      struct connection *connection, bool goes_on)
{
	connection->parts += connection->parts <= MOST_PARTS;
	if (connection->parts == connection->usual_parts)
		show_open(connection, 0);
	if (connection->parts > connection->usual_parts && !goes_on)
		return false;
	prolong(context, socket, connection, shared.slow_ns, false);
	return true;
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

		/* The unread rest of a request is no new one. */
		if (former_ns || (tcp ? tcp->rcv_nxt != received : received))
			begin(socket, connection, former_ns ? since_ns : now_ns);
		connection->received = tcp ? tcp->rcv_nxt : 0;
		since_ns = former_ns ? former_ns : since_ns;
	}
	expect_parts(connection, since_ns, now_ns);
	tell(context, socket, connection, since_ns, now_ns, LIGHT_ANSWERED);
}

/* TCP counts in the first and Unix in the second. From two thirds, poll() has a writer wait. */
static __always_inline bool is_full(const struct sock *socket)
{
	return (__u64)(socket->sk_wmem_queued ?: socket->sk_wmem_alloc.refs.counter) * 3 >
	       (__u64)socket->sk_sndbuf * 2;
}

/*
 * An answer goes on after a full socket, and while its thread neither sleeps nor answers another.
 * A loop that polls without sleeping may push too, so the second needs a client that keeps asking.
 */
static __always_inline void take_write(void *context, struct sock *socket,
				       struct connection *connection, int size)
{
	const struct task_struct *task = bpf_get_current_task_btf();
	/* Neighbours get different cache lines. */
	__u32 *latest = &answering[(__u32)task->pid * 17 % ANSWERING_SLOTS];
	__u32 mark = connection->id + (__u32)task->nvcsw;

	if (!connection->since_ns && connection->early_ns)
		open_early(socket, connection);

	bool is_answer = connection->since_ns;

	if (is_answer)
		take_answer(context, socket, connection);
	else if (connection->asked_ns)
		is_answer =
			take_part(context, socket, connection,
				  (connection->is_full && size >= SMALLEST_REST_BYTES) ||
					  (*latest == mark && connection->answers > HABIT_ANSWERS));
	*latest = is_answer ? mark : 0;
	connection->is_full = is_answer && is_full(socket);
}

/* Where greetings are usually prompt, a client waits for one as for an answer. */
static __always_inline void await_greeting(struct sock *socket)
{
	__u64 key = listener_of(socket, socket->__sk_common.skc_rcv_saddr);
	const struct listener *listener = listener_at(key);
	struct connection *connection =
		listener->key == key && listener->greetings ? add(socket, listener->owner) : NULL;

	if (!connection || connection->ends.role != LIGHT_ROLE_IN)
		return;
	connection->is_silent = true;
	connection->answered_ns = bpf_ktime_get_ns();
	if (listener->greetings > HABIT_ANSWERS)
		begin(socket, connection, connection->answered_ns);
}

/* A prompt greeting is no request. */
static __always_inline void judge_first_write(struct connection *connection,
					      struct listener *listener)
{
	if (!connection->is_silent) {
		listener->greetings = connection->since_ns ? 0 : listener->greetings ?: 1;
	} else if (bpf_ktime_get_ns() - connection->answered_ns < LONG_ANSWER_NS) {
		listener->greetings += listener->greetings <= HABIT_ANSWERS;
		end(connection);
	}
	connection->is_silent = false;
}

static __always_inline int take_sending(void *context, struct sock *socket, int size)
{
	if (size <= 0)
		return 0;

	struct connection *connection = find(socket);
	const struct task_struct *task = bpf_get_current_task_btf();

	if (!is_wanted(&shared.wanted, (__u32)task->tgid)) {
		if (connection)
			end(connection);
		return 0;
	}
	if (!connection && socket->sk_type == TYPE_STREAM)
		connection = add(socket, 0);
	if (!connection || !connection->ends.role)
		return 0;

	if (connection->ends.role == LIGHT_ROLE_IN && !connection->sends) {
		judge_first_write(connection, learn_listener(socket, task->pid));
		shared.has_served = true;
	}
	connection->owner = task->pid;
	__sync_fetch_and_add(&connection->sends, 1);
	if (connection->ends.role == LIGHT_ROLE_OUT)
		take_call(context, socket, connection);
	else
		take_write(context, socket, connection, size);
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
	return take_sending(ctx, socket, result);
}

/* Linux has had those two tracepoints since 6.3. */
SEC("fentry/sock_def_readable")
int BPF_PROG(lrec_ready_old, struct sock *socket)
{
	return take_arrival(ctx, socket);
}

SEC("fexit/tcp_sendmsg")
int BPF_PROG(lrec_tcp_old, struct sock *socket, void *message, size_t size, int result)
{
	return take_sending(ctx, socket, result);
}

SEC("fexit/unix_stream_sendmsg")
int BPF_PROG(lrec_unix_old, struct socket *outer, void *message, size_t size, int result)
{
	struct sock *socket = outer->sk;

	return socket ? take_sending(ctx, socket, result) : 0;
}

/* A probe for a lost tail comes within milliseconds, and is often needless. */
SEC("tp_btf/tcp_retransmit_skb")
int BPF_PROG(lrec_retransmit, struct sock *socket)
{
	struct connection *connection = find(socket);

	if (connection && !connection->since_ns && connection->asked_ns &&
	    connection->parts <= connection->usual_parts)
		prolong(ctx, socket, connection, LONG_ANSWER_NS, true);
	return 0;
}

SEC("tp_btf/inet_sock_set_state")
int BPF_PROG(lrec_state, struct sock *socket, int from, int to)
{
	__u64 ids = bpf_get_current_pid_tgid();
	struct connection *connection =
		to == TCP_FIN_WAIT1 || to == TCP_LAST_ACK || to == TCP_CLOSE ? find(socket) : NULL;

	if (to == TCP_LISTEN && is_wanted(&shared.wanted, (__u32)(ids >> 32)))
		learn_listener(socket, (__s32)ids);
	if (from == TCP_SYN_RECV && to == TCP_ESTABLISHED)
		await_greeting(socket);
	if (!connection)
		return 0;
	if (!connection->long_silences &&
	    (shared.has_served || connection->ends.role == LIGHT_ROLE_OUT))
		tell(ctx, socket, connection, connection->since_ns, bpf_ktime_get_ns(),
		     LIGHT_ABANDONED);
	end(connection);
	return 0;
}

/* The socket's memory may be free, or another's. */
SEC("raw_tp")
int lrec_is_closed(void *context)
{
	const struct sock *socket = (void *)shared.doubted_socket;

	return (__u64)BPF_CORE_READ(socket, __sk_common.skc_cookie.counter) !=
		       shared.doubted_cookie ||
	       BPF_CORE_READ(socket, __sk_common.skc_flags) & SOCKET_IS_DEAD;
}

SEC("iter/task_file")
int lrec_listeners(struct bpf_iter__task_file *context)
{
	struct task_struct *task = context->task;
	struct file *file = context->file;

	if (!task || !file || !is_wanted(&shared.wanted, (__u32)task->tgid))
		return 0;

	struct socket *outer = bpf_sock_from_file(file);
	struct sock *socket = outer ? outer->sk : NULL;

	if (socket && socket->__sk_common.skc_state == TCP_LISTEN)
		learn_listener(socket, task->pid);
	return 0;
}
/* NOLINTEND(misc-definitions-in-headers) */
