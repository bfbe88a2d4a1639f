/*
 * The watch: it pairs what arrives on a target's socket with what is next sent on it, or the other
 * way round. That counts requests while there is no detail, and shows which are stuck.
 */
#pragma once

#include "record/light/pairing.bpf.h"
#include "record/light/polling.bpf.h"

#define SOCKET_IS_DEAD 1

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

	if (shared.unhooked_ns && (connection = connection ?: add_if_served(socket)) &&
	    connection->ends.role == LIGHT_ROLE_IN)
		infer_answer(socket, connection);
	if (connection && !connection->since_ns && connection->asked_ns &&
	    connection->parts <= connection->usual_parts)
		prolong(ctx, socket, connection, LONG_ANSWER_NS, true);
	if (connection && connection->since_ns && connection->ends.role == LIGHT_ROLE_OUT) {
		connection->retransmits++;
		connection->written_ns = bpf_ktime_get_ns();
	}
	return 0;
}

SEC("tp_btf/inet_sock_set_state")
int BPF_PROG(lrec_state, struct sock *socket, int from, int to)
{
	__u64 ids = bpf_get_current_pid_tgid();
	struct connection *connection =
		to == TCP_FIN_WAIT1 || (to >= TCP_CLOSE && to <= TCP_LAST_ACK) ? find(socket)
									       : NULL;

	if (to == TCP_LISTEN && is_wanted(&shared.wanted, (__u32)(ids >> 32)))
		learn_listener(socket, (__s32)ids);
	if (shared.unhooked_ns && (to == TCP_FIN_WAIT1 || to == TCP_LAST_ACK) &&
	    is_wanted(&shared.wanted, (__u32)(ids >> 32)))
		shared.spoken_ns = bpf_ktime_get_ns();
	if (from == TCP_SYN_RECV && to == TCP_ESTABLISHED)
		await_greeting(socket);
	if (!connection)
		return 0;

	bool is_served = connection->ends.role == LIGHT_ROLE_IN;
	__u64 end_ns = connection->left_ns ?: bpf_ktime_get_ns();

	/* The server may yet answer. If it does not, what came just before was a goodbye. */
	if (to == TCP_CLOSE_WAIT) {
		connection->left_ns = is_served ? end_ns : 0;
		/* Nobody waits for it. A client that half-closes after asking asks only once. */
		if (is_served && connection->answers &&
		    end_ns < connection->since_ns + LONG_ANSWER_NS)
			show_open(connection, 0);
		return 0;
	}
	if (!connection->long_silences && !shared.unhooked_ns &&
	    (is_served ? shared.has_served && end_ns >= connection->since_ns + LONG_ANSWER_NS
		       : connection->ends.role))
		tell(ctx, socket, connection, connection->since_ns, end_ns, LIGHT_ABANDONED);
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
int lrec_sockets(struct bpf_iter__task_file *context)
{
	struct task_struct *task = context->task;
	struct file *file = context->file;

	if (!task || !file || !is_wanted(&shared.wanted, (__u32)task->tgid))
		return 0;

	struct socket *outer = bpf_sock_from_file(file);
	struct sock *socket = outer ? outer->sk : NULL;

	if (socket && socket->__sk_common.skc_state == TCP_LISTEN && !shared.unhooked_ns)
		learn_listener(socket, task->pid);
	else if (socket && shared.unhooked_ns && socket->sk_protocol == PROTOCOL_TCP &&
		 socket->__sk_common.skc_state == TCP_ESTABLISHED)
		poll_socket(socket, task->pid);
	return 0;
}
/* NOLINTEND(misc-definitions-in-headers) */
