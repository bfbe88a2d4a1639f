/* Which arrivals and writes begin a request, end it, or go on with its answer. */
#pragma once

#include "record/light/requests.bpf.h"

#define HABIT_ANSWERS 3
#define MOST_PARTS 32
#define SMALLEST_REST_BYTES 4096
#define ANSWERING_SLOTS 16384

enum {
	TCP_ESTABLISHED = 1,
	TCP_SYN_RECV = 3,
	TCP_FIN_WAIT1 = 4,
	TCP_CLOSE = 7,
	TCP_CLOSE_WAIT = 8,
	TCP_LAST_ACK = 9,
	TCP_LISTEN = 10,
};

/* By thread: the id of the connection that it last answered on, plus its sleeps up to then. */
/* NOLINTNEXTLINE(misc-definitions-in-headers): the program is one file */
__u32 answering[ANSWERING_SLOTS];

static __always_inline bool has_unread(struct sock *socket)
{
	return *(volatile __u32 *)&socket->sk_receive_queue.qlen;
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
	/* The reply to a greeting can come before the greeting's own hook has run. */
	if (connection->is_silent && !(tcp && tcp->data_segs_out)) {
		connection->is_silent = false;
		end(connection);
	}
	if (connection->since_ns && !connection->is_silent &&
	    (tcp ? (__s32)(tcp->copied_seq - connection->received) < 0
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

	connection->retransmits = 0;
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
	request.retransmitted = now_ns;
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

/*
 * The hook runs once the peer has been woken, and may even have had its turn. TCP has read the
 * clock as it began to transmit, unless it holds some data back.
 */
static __always_inline __u64 time_of_sending(const struct tcp_sock *tcp, __u64 since_ns)
{
	return tcp && tcp->snd_nxt == tcp->write_seq && tcp->tcp_clock_cache > since_ns
		       ? tcp->tcp_clock_cache
		       : bpf_ktime_get_ns();
}

static __always_inline void take_answer(void *context, struct sock *socket,
					struct connection *connection)
{
	const struct tcp_sock *tcp = (void *)bpf_skc_to_tcp_sock(socket);
	__u32 received = connection->received;
	__u64 since_ns = end(connection), former_ns = connection->former_ns,
	      now_ns = time_of_sending(tcp, since_ns);

	connection->former_ns = 0;
	if (since_ns && has_unread(socket)) {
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

/* True for a prompt greeting, which answers no request. */
static __always_inline bool judge_first_write(struct sock *socket, struct connection *connection,
					      struct listener *listener)
{
	bool is_prompt = connection->is_silent &&
			 bpf_ktime_get_ns() - connection->answered_ns < LONG_ANSWER_NS;

	if (!connection->is_silent)
		listener->greetings = connection->since_ns ? 0 : listener->greetings ?: 1;
	connection->is_silent = false;
	if (!is_prompt)
		return false;
	listener->greetings += listener->greetings <= HABIT_ANSWERS;
	connection->former_ns = 0;
	if (!has_unread(socket))
		end(connection);
	return true;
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

	bool is_greeting = false;

	if (connection->ends.role == LIGHT_ROLE_IN && !connection->sends) {
		is_greeting =
			judge_first_write(socket, connection, learn_listener(socket, task->pid));
		shared.has_served = true;
		if (socket->sk_protocol != PROTOCOL_TCP)
			shared.needs_hooks = true;
	}
	connection->owner = task->pid;
	__sync_fetch_and_add(&connection->sends, 1);
	if (connection->ends.role == LIGHT_ROLE_OUT)
		take_call(context, socket, connection);
	else if (!is_greeting)
		take_write(context, socket, connection, size);
	return 0;
}
