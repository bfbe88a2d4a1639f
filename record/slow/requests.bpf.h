/*
 * Requests, by the rules of docs/slow-server.md, which analyze/model/requests/ applies to
 * recordings that have every call. A slow one is an event, and a fast one is counted.
 */
#pragma once

#include <bpf/bpf_endian.h>

#include "record/slow/files.bpf.h"

#define FAMILY_UNIX 1
#define FAMILY_INET 2
#define FAMILY_INET6 10
#define UNCLAIMED_BITS 14
#define MOST_SOCKETS (1 << 15)
#define MOST_PAUSES 2
#define LONG_ANSWER_NS 20000000
#define HASH_FACTOR 0x9e3779b97f4a7c15ULL

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct in6_addr {
	__u8 bytes[16];
};

struct sock_common {
	__u32 skc_daddr, skc_rcv_saddr;
	__u16 skc_dport, skc_num;
	unsigned short skc_family;
	struct in6_addr skc_v6_daddr, skc_v6_rcv_saddr;
};

struct sock {
	struct sock_common __sk_common;
	__u32 sk_max_ack_backlog;
};

struct socket {
	struct sock *sk;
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

struct sk_buff {
	unsigned int len;
	unsigned char *data;
};
#pragma clang attribute pop

/* The latest data for a socket that no target has used yet. */
struct unclaimed {
	__u64 socket;
	struct arrival latest;
};

/* NOLINTBEGIN(misc-definitions-in-headers): the program is one file */
struct unclaimed unclaimed[1 << UNCLAIMED_BITS] SEC(".data.unclaimed");

struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, MOST_SOCKETS);
	__type(key, __u64);
	__type(value, struct socket_state);
} sockets SEC(".maps");
/* NOLINTEND(misc-definitions-in-headers) */

static __always_inline struct socket_state *state_of(__u64 socket)
{
	return socket ? bpf_map_lookup_elem(&sockets, &socket) : NULL;
}

static __always_inline struct unclaimed *unclaimed_at(__u64 socket)
{
	return &unclaimed[socket * HASH_FACTOR >> (64 - UNCLAIMED_BITS)];
}

/*
 * TCP in a thread's own context works off the socket's backlog, whoever sent that. A Unix socket
 * announces data after queueing it, so the first of several may be of data that was read already.
 */
static __always_inline void add_arrival(struct socket_state *state, struct arrival arrival)
{
	state->latest = arrival;
	state->has_arrivals = true;
	if (state->is_tcp && arrival.is_in_task)
		arrival.sender = 0;
	if (state->is_inherited)
		state->arrivals = state->is_inherited = 0;
	if (state->arrivals++ <= !state->is_tcp)
		state->first = arrival;
}

static __always_inline void take_arrival(__u64 socket)
{
	const struct cpu_state *cpu = this_cpu();

	if (!cpu || !shared.wanted.start_ns)
		return;

	struct socket_state *state = state_of(socket);
	struct arrival arrival = { bpf_ktime_get_ns(),
				   !cpu->softirq_ns ? current_tid()
				   : cpu->sender    ? cpu->sender
						    : -1,
				   !cpu->softirq_ns };

	if (state)
		add_arrival(state, arrival);
	else
		*unclaimed_at(socket) = (struct unclaimed){ socket, arrival };
}

/* An accepted socket inherits its listener's backlog. */
static __always_inline void describe_inet(struct slow_ends *ends, struct sock *socket, bool is_v6)
{
	ends->role = BPF_CORE_READ(socket, sk_max_ack_backlog) ? SLOW_ROLE_IN : SLOW_ROLE_OUT;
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
static __always_inline void describe_unix(struct slow_ends *ends, struct unix_sock *socket)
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
	ends->role = own ? SLOW_ROLE_IN : SLOW_ROLE_OUT;
	if (bpf_probe_read_kernel_str(ends->path, sizeof(ends->path), name) == 1) {
		ends->path[0] = '@';
		bpf_probe_read_kernel_str(ends->path + 1, sizeof(ends->path) - 1, name + 1);
	}
}

static __always_inline __u64 hash_endpoint(const struct slow_ends *ends)
{
	bool is_in = ends->role == SLOW_ROLE_IN;
	const __u64 *ip = (const __u64 *)(is_in ? ends->local : ends->peer),
		    *words = (const __u64 *)ends;
	__u64 hash = ((ip[0] * HASH_FACTOR ^ ip[1]) * HASH_FACTOR) ^
		     (is_in ? ends->local_port : ends->peer_port);

	for (size_t i = offsetof(struct slow_ends, path) / 8 + 1; i < sizeof(*ends) / 8; i++)
		hash = hash * HASH_FACTOR ^ words[i];
	return hash;
}

/* What arrived at this address before may have been for another socket, so it counts only until
 * more does. */
static __noinline void claim(__u64 socket, __u64 inode, const struct socket_state *former)
{
	struct scratch *scratch = scratch_for(SCRATCH_THREAD);
	unsigned short family = BPF_CORE_READ((struct sock *)socket, __sk_common.skc_family);
	struct unclaimed *early = unclaimed_at(socket);

	if (!scratch || (family != FAMILY_UNIX && family != FAMILY_INET && family != FAMILY_INET6))
		return;

	struct socket_state *state = &scratch->socket;

	__builtin_memset(state, 0, sizeof(*state));
	state->inode = inode;
	state->is_tcp = family != FAMILY_UNIX;
	if (state->is_tcp)
		describe_inet(&state->request.ends, (struct sock *)socket, family == FAMILY_INET6);
	else
		describe_unix(&state->request.ends, (struct unix_sock *)socket);
	state->endpoint = hash_endpoint(&state->request.ends);
	if (former && former->arrivals)
		add_arrival(state, former->latest);
	else if (!former && early->socket == socket)
		add_arrival(state, early->latest);
	state->is_inherited = true;
	if (early->socket == socket)
		early->socket = 0;
	/* A datagram socket that is not connected has many peers. */
	if (!state->is_tcp || state->request.ends.peer_port)
		bpf_map_update_elem(&sockets, &socket, state, BPF_ANY);
}

/* NULL unless FILE is a connection. Then *SOCKET is its key. */
static __always_inline struct socket_state *connection_of(struct file *file, struct inode *inode,
							  __u64 *socket)
{
	struct socket *outer = BPF_CORE_READ(file, private_data);

	*socket = (__u64)BPF_CORE_READ(outer, sk);

	struct socket_state *state = state_of(*socket);
	__u64 number = BPF_CORE_READ(inode, i_ino);

	if (state && state->inode == number)
		return state;
	claim(*socket, number, state);
	state = state_of(*socket);
	return state && state->inode == number ? state : NULL;
}

static __always_inline __u32 bucket_of(__u64 ns)
{
	__u64 value = ns >> (FAST_FIRST_BITS - FAST_STEP_BITS), shift = 0;

	/* Without branches, which the verifier would have to follow one by one. */
	for (__u64 bits = 8; bits; bits /= 2)
		shift += bits & -(-(value >> (shift + bits + FAST_STEP_BITS)) >> 63);
	return (__u32)((shift << FAST_STEP_BITS) + (value >> shift));
}

/*
 * False if it has to be an event: a thread's first is, so that the reader learns early who serves.
 */
static __always_inline bool count_request(const struct socket_state *state, __u64 duration_ns)
{
	const struct slow_request *request = &state->request;
	__u64 key = (state->endpoint ^ (__u64)request->header.tid << 32 ^
		     (__u64)request->ends.role << 24) *
			    HASH_FACTOR |
		    1;
	__u64 index = (key >> 40) % HISTOGRAM_SLOTS, *owner = &shared.histograms.keys[index];
	struct histogram_slot *slot = &shared.histograms.slots[index];
	__u32 bucket = bucket_of(duration_ns);

	if (!*owner && !__sync_val_compare_and_swap(owner, 0, key)) {
		slot->sums.header.tid = request->header.tid;
		slot->sums.header.time_ns = request->until;
		slot->sums.ends = request->ends;
		return false;
	}
	if (*owner != key || bucket >= FAST_BUCKETS)
		return false;
	slot->sums.counts[bucket]++;
	slot->count++;
	return true;
}

static __noinline void finish(void *context, struct socket_state *state, __u64 until_ns,
			      __u32 outcome)
{
	struct slow_request *request = &state->request;
	__u64 duration_ns = until_ns - request->since;
	__u64 least_ns =
		request->ends.role == SLOW_ROLE_IN ? shared.least.idle_ns : shared.least.work_ns;

	request->until = until_ns;
	request->outcome = outcome;
	request->answers++;
	request->long_answers += duration_ns >= LONG_ANSWER_NS;
	if ((__s64)duration_ns >= 0 &&
	    (duration_ns >= least_ns ||
	     (outcome == SLOW_ANSWERED && !count_request(state, duration_ns))))
		emit(to_ring(context), &request->header, sizeof(*request), SLOW_REQUEST,
		     request->header.tid, bpf_ktime_get_ns());
	request->since = state->first_write_ns = request->retransmits = 0;
}

/* Only a server that goes on to read or to close shows that a late write was still the answer. */
static __always_inline void finish_answer(void *context, struct socket_state *state, bool went_on)
{
	if (state->request.since && state->first_write_ns)
		finish(context, state,
		       state->pauses > (went_on ? MOST_PAUSES : 0) ? state->first_write_ns
								   : state->request.until,
		       SLOW_ANSWERED);
}

/* The thread turns to the socket NEXT, or to none. */
static __always_inline void stop_answering(void *context, struct thread_slot *thread, __u64 next)
{
	struct socket_state *state = state_of(thread->answering);

	if (state && state->request.header.tid == thread->tid)
		finish_answer(context, state, thread->answering == next);
	thread->answering = 0;
}

static __always_inline void guess_role(struct socket_state *state, __u8 role)
{
	if (state->request.ends.role)
		return;
	state->request.ends.role = role;
	state->request.ends.is_guessed = true;
}

static __always_inline void write_answer(void *context, struct thread_slot *thread, __u64 socket,
					 struct socket_state *state)
{
	struct slow_request *request = &state->request;
	bool is_own = request->header.tid == thread->tid;

	if (state->first_write_ns && thread->answering == socket && is_own) {
		request->until = thread->call_ns;
		state->pauses += thread->has_paused;
	} else {
		stop_answering(context, thread, 0);
	}
	thread->has_paused = false;
	if (!request->since || state->first_write_ns)
		return;
	state->first_write_ns = request->until = thread->call_ns;
	state->pauses = 0;
	request->polls = is_own ? thread->polls - request->polls : 0;
	request->reads = is_own ? thread->reads - request->reads : 0;
	request->header.tid = thread->tid;
	thread->answering = socket;
}

/* A pool may connect long before it asks, so connecting counts only if it was held up. */
static __always_inline void write_question(const struct thread_slot *thread,
					   struct socket_state *state)
{
	struct slow_request *request = &state->request;
	bool from_connect = state->connect_ns && request->retransmits;

	if (!from_connect && !request->since)
		request->retransmits = 0;
	request->header.tid = thread->tid;
	request->since = from_connect ? state->connect_ns : thread->call_ns;
	state->connect_ns = 0;
}

static __always_inline void close_connection(void *context, struct thread_slot *thread,
					     __u64 socket, struct socket_state *state)
{
	if (state->request.ends.role != SLOW_ROLE_OUT) {
		stop_answering(context, thread, socket);
	} else {
		if (state->connect_ns && state->request.retransmits)
			write_question(thread, state);
		if (state->request.since)
			finish(context, state, thread->call_ns, SLOW_ABANDONED);
	}
	bpf_map_delete_elem(&sockets, &socket);
}

/* A request has arrived when its last piece has, so a slow client does not count. */
static __always_inline void read_question(void *context, const struct thread_slot *thread,
					  struct socket_state *state, __u64 arrived_ns,
					  __u64 now_ns)
{
	struct slow_request *request = &state->request;
	__u64 woken_ns = woken_at(thread->tid);

	finish_answer(context, state, true);

	bool is_rest = request->since &&
		       (state->has_arrivals ? !state->arrivals : woken_ns < state->read_ns);

	if (!is_rest || woken_ns >= thread->call_ns)
		request->since = arrived_ns;
	request->header.tid = thread->tid;
	request->polls = thread->polls;
	request->reads = thread->reads;
	request->drained = false;
	state->read_ns = now_ns;
}

static __always_inline void read_answer(void *context, struct socket_state *state, __u64 arrived_ns,
					__u64 now_ns)
{
	if (!state->request.since)
		return;
	/*
	 * What came before the question is no answer. It may be of a socket that had this address.
	 */
	if (state->arrivals && arrived_ns < state->request.since) {
		state->first = state->latest;
		arrived_ns = state->latest.time_ns;
	}
	state->request.sender = state->arrivals ? state->first.sender : 0;
	finish(context, state, arrived_ns >= state->request.since ? arrived_ns : now_ns,
	       SLOW_ANSWERED);
}
