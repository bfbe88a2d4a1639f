/* Which end of which connection a socket is. */
#pragma once

#include <bpf/bpf_endian.h>

#include "record/light/files.bpf.h"

#define FAMILY_UNIX 1
#define FAMILY_INET 2
#define FAMILY_INET6 10
#define TYPE_STREAM 1
#define PROTOCOL_TCP 6
#define PROTOCOL_MPTCP 262

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct in6_addr {
	__u8 bytes[16];
};

struct net {
	struct {
		unsigned int inum;
	} ns;
};

struct sock_common {
	__u32 skc_daddr, skc_rcv_saddr, skc_hash;
	__u16 skc_dport, skc_num;
	unsigned short skc_family;
	unsigned char skc_state;
	unsigned long skc_flags;
	struct {
		__s64 counter;
	} skc_cookie;
	struct in6_addr skc_v6_daddr, skc_v6_rcv_saddr;
	struct {
		struct net *net;
	} skc_net;
};

struct sk_buff_head {
	__u32 qlen;
};

struct list_head {
	struct list_head *next;
};

struct wait_queue_entry {
	void *private;
	struct list_head entry;
};

struct socket_wq {
	struct {
		struct list_head head;
	} wait;
};

struct task_struct___led {
	struct task_struct *group_leader;
};

struct sock {
	struct sock_common __sk_common;
	struct sk_buff_head sk_receive_queue;
	__u32 sk_max_ack_backlog;
	int sk_sndbuf, sk_wmem_queued;
	struct {
		struct {
			int counter;
		} refs;
	} sk_wmem_alloc;
	__u16 sk_type, sk_protocol;
	struct socket_wq *sk_wq;
	struct socket *sk_socket;
	struct bpf_local_storage *sk_bpf_storage;
};

struct socket {
	struct sock *sk;
	unsigned long flags;
};

struct bpf_iter__task_file {
	struct task_struct *task;
	struct file *file;
};

struct inet_bind_bucket {
	signed char fastreuse;
};

struct inet_connection_sock {
	struct inet_bind_bucket *icsk_bind_hash;
	__u32 icsk_rto;
	struct {
		__u32 lrcvtime;
	} icsk_ack;
};

struct tcp_sock {
	struct inet_connection_sock inet_conn;
	__u32 rcv_nxt, rcv_wup, copied_seq, snd_una, snd_nxt, write_seq, lsndtime;
	__u32 data_segs_in, data_segs_out;
	__u64 tcp_clock_cache, tcp_mstamp;
};

struct tcp_sock___multipath {
	bool is_mptcp;
};

struct mptcp_sock {
	struct sock *first;
};

struct sockaddr_un {
	unsigned short sun_family;
};

struct unix_address {
	struct sockaddr_un name[0];
};

struct unix_sock {
	struct unix_address *addr;
	struct sock *peer;
};
#pragma clang attribute pop

/*
 * An accepted socket inherits its listener's backlog, and connect() marks the port that it picks.
 * Multipath TCP has these in its first subflow, and its subflows are no connections of their own.
 */
static __always_inline __u8 role_of_inet(struct sock *socket)
{
	struct tcp_sock___multipath *subflow = (void *)socket;

	if (bpf_core_field_exists(subflow->is_mptcp)) {
		if (BPF_CORE_READ(socket, sk_protocol) == PROTOCOL_MPTCP)
			socket = BPF_CORE_READ((struct mptcp_sock *)socket, first);
		else if (BPF_CORE_READ(subflow, is_mptcp))
			return LIGHT_ROLE_UNKNOWN;
	}
	if (BPF_CORE_READ(socket, sk_protocol) != PROTOCOL_TCP)
		return LIGHT_ROLE_UNKNOWN;
	if (BPF_CORE_READ(socket, sk_max_ack_backlog))
		return LIGHT_ROLE_IN;
	return BPF_CORE_READ((struct inet_connection_sock *)socket, icsk_bind_hash, fastreuse) < 0
		       ? LIGHT_ROLE_OUT
		       : LIGHT_ROLE_UNKNOWN;
}

static __always_inline void describe_inet(struct light_ends *ends, struct sock *socket, bool is_v6)
{
	ends->role = role_of_inet(socket);
	ends->local_port = BPF_CORE_READ(socket, __sk_common.skc_num);
	ends->peer_port = bpf_ntohs(BPF_CORE_READ(socket, __sk_common.skc_dport));
	if (is_v6 && bpf_core_field_exists(socket->__sk_common.skc_v6_daddr)) {
		BPF_CORE_READ_INTO(&ends->local, socket, __sk_common.skc_v6_rcv_saddr);
		BPF_CORE_READ_INTO(&ends->peer, socket, __sk_common.skc_v6_daddr);
		return;
	}
	ends->local[10] = ends->local[11] = ends->peer[10] = ends->peer[11] = 0xff;
	BPF_CORE_READ_INTO((__u32 *)&ends->local[12], socket, __sk_common.skc_rcv_saddr);
	BPF_CORE_READ_INTO((__u32 *)&ends->peer[12], socket, __sk_common.skc_daddr);
}

/* An accepted socket has its listener's name, and a connected one's peer does. A pair has none. */
static __always_inline void describe_unix(struct light_ends *ends, struct unix_sock *socket)
{
	if (!bpf_core_field_exists(socket->addr))
		return;

	struct unix_address *own = BPF_CORE_READ(socket, addr);
	struct unix_sock *peer = (struct unix_sock *)BPF_CORE_READ(socket, peer);
	struct unix_address *server = own ? own : BPF_CORE_READ(peer, addr);
	const char *name = (const char *)server +
			   __builtin_preserve_field_info(server->name, BPF_FIELD_BYTE_OFFSET) +
			   sizeof(__u16);

	if (!server)
		return;
	ends->role = own ? LIGHT_ROLE_IN : LIGHT_ROLE_OUT;
	if (bpf_probe_read_kernel_str(ends->path, sizeof(ends->path), name) == 1) {
		ends->path[0] = '@';
		bpf_probe_read_kernel_str(ends->path + 1, sizeof(ends->path) - 1, name + 1);
	}
}

/* The target's thread that is blocked in a read of it, or 0. Other waiters keep other data there.
 */
static __always_inline __s32 reader_of(struct sock *socket)
{
	const char *link = (const char *)BPF_CORE_READ(socket, sk_wq, wait.head.next);
	const struct wait_queue_entry *waiter =
		(const void *)(link -
			       __builtin_preserve_field_info(((struct wait_queue_entry *)0)->entry,
							     BPF_FIELD_BYTE_OFFSET));
	const struct task_struct *task = BPF_CORE_READ(waiter, private);
	const struct task_struct *leader =
		BPF_CORE_READ((const struct task_struct___led *)task, group_leader);
	__s32 pid = BPF_CORE_READ(task, tgid);

	return pid == BPF_CORE_READ(leader, pid) && is_wanted(&shared.wanted, (__u32)pid)
		       ? BPF_CORE_READ(task, pid)
		       : 0;
}

static __always_inline __u64 hash_endpoint(const struct light_ends *ends)
{
	bool is_in = ends->role == LIGHT_ROLE_IN;
	const __u64 *ip = (const __u64 *)(is_in ? ends->local : ends->peer),
		    *words = (const __u64 *)ends;
	__u64 hash = ((ip[0] * GOLDEN_RATIO_64 ^ ip[1]) * GOLDEN_RATIO_64) ^
		     (is_in ? ends->local_port : ends->peer_port);

	for (size_t i = offsetof(struct light_ends, path) / 8 + 1; i < sizeof(*ends) / 8; i++)
		hash = hash * GOLDEN_RATIO_64 ^ words[i];
	return hash;
}

/* The role stays unknown for what is no connection to a server, such as a pair. */
static __always_inline void describe(struct light_ends *ends, struct sock *socket)
{
	unsigned short family = BPF_CORE_READ(socket, __sk_common.skc_family);

	if (family == FAMILY_UNIX)
		describe_unix(ends, (struct unix_sock *)socket);
	else if (family == FAMILY_INET || family == FAMILY_INET6)
		describe_inet(ends, socket, family == FAMILY_INET6);
}

/*
 * The same for a listener and all sockets that it accepts, if ADDRESS is the one that it is bound
 * to. It is quick: any process's socket gets here.
 */
static __always_inline __u64 listener_of(struct sock *socket, __u32 address)
{
	struct unix_sock *local = (struct unix_sock *)socket;

	if (socket->__sk_common.skc_family == FAMILY_UNIX)
		return bpf_core_field_exists(local->addr) ? (__u64)BPF_CORE_READ(local, addr) : 0;
	return socket->__sk_common.skc_net.net->ns.inum * GOLDEN_RATIO_64 ^ (__u64)address << 16 ^
	       socket->__sk_common.skc_num;
}
