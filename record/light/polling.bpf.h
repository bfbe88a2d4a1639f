/*
 * Under a budget that has no room for the watch's hooks, TCP's own state shows which requests are
 * open. It errs towards none, and towards a late start. A socket that is reached through a file is
 * only for reading, so polls fill the table of open requests, and the hooks catch up from there.
 */
#pragma once

#include "record/light/requests.bpf.h"

#define WRITER_WAITS (1 << 2)

static __always_inline __u32 segments_of(const struct tcp_sock *tcp)
{
	return BPF_CORE_READ(tcp, data_segs_in) + BPF_CORE_READ(tcp, data_segs_out);
}

/* The latest that a time in JIFFIES can be. Each packet sets the socket's exact clock. */
static __always_inline __u64 time_of(const struct tcp_sock *tcp, __u32 jiffies)
{
	__u32 age = (__u32)bpf_jiffies64() - jiffies;
	__u64 rough_ns = bpf_ktime_get_ns() - (age ? age - 1 : 0) * shared.jiffy_ns,
	      packet_ns = BPF_CORE_READ(tcp, tcp_mstamp) * 1000;

	return packet_ns && packet_ns < rough_ns ? packet_ns : rough_ns;
}

static __always_inline __u64 last_heard_ns(const struct tcp_sock *tcp)
{
	return time_of(tcp, BPF_CORE_READ(tcp, inet_conn.icsk_ack.lrcvtime));
}

/* In jiffies. Positive if the peer was the last to speak. */
static __always_inline __s32 heard_after_sent(const struct tcp_sock *tcp)
{
	return (__s32)(BPF_CORE_READ(tcp, inet_conn.icsk_ack.lrcvtime) -
		       BPF_CORE_READ(tcp, lsndtime));
}

/* Within one jiffy, the last data is that which has not been acknowledged. */
static __always_inline bool awaits_answer(const struct tcp_sock *tcp, bool is_served)
{
	__s32 order = heard_after_sent(tcp);
	__u32 received = BPF_CORE_READ(tcp, rcv_nxt);
	bool has_heard = BPF_CORE_READ(tcp, data_segs_in),
	     has_spoken = BPF_CORE_READ(tcp, data_segs_out),
	     has_news = received != BPF_CORE_READ(tcp, rcv_wup) ||
			received != BPF_CORE_READ(tcp, copied_seq);

	if (!is_served)
		return has_spoken && (order < 0 || !has_heard ||
				      (!order && !has_news &&
				       BPF_CORE_READ(tcp, snd_una) != BPF_CORE_READ(tcp, snd_nxt)));
	if (BPF_CORE_READ(tcp, write_seq) != BPF_CORE_READ(tcp, snd_nxt))
		return has_heard &&
		       BPF_CORE_READ((const struct sock *)tcp, sk_socket, flags) & WRITER_WAITS;
	return has_heard && (order > 0 || !has_spoken || (!order && has_news));
}

static __always_inline void claim_slot(struct open_request *open, struct sock *socket, __s32 owner)
{
	open->id = socket->__sk_common.skc_hash;
	open->request = (struct light_request){ .skaddr = (__u64)socket,
						.owner = reader_of(socket) ?: owner };
	describe(&open->request.ends, socket);
}

/* The recorder ends the requests that a poll has not confirmed. */
static __always_inline void poll_socket(struct sock *socket, __s32 owner)
{
	const struct tcp_sock *tcp = (void *)socket;
	__u32 id = socket->__sk_common.skc_hash;
	__u64 *since_ns = &shared.open_since_ns[id % OPEN_SLOTS];
	__u64 spoken_ns = heard_after_sent(tcp) > 0 ? last_heard_ns(tcp)
						    : time_of(tcp, BPF_CORE_READ(tcp, lsndtime));
	struct open_request *open = &shared.open[id % OPEN_SLOTS];
	bool is_recent = spoken_ns >= shared.unhooked_ns;

	if (spoken_ns > shared.spoken_ns)
		shared.spoken_ns = spoken_ns;
	/* Its thread shows only while that waits for a request. */
	if (!open->id)
		claim_slot(open, socket, owner);
	if (*since_ns ? open->id != id : !is_recent)
		return;

	__u32 segments = segments_of(tcp);

	if (*since_ns && (!is_recent || open->polled == id + segments)) {
		open->poll = shared.poll;
		return;
	}

	__u8 role = role_of_inet(socket);
	__u64 start_ns = role == LIGHT_ROLE_IN ? last_heard_ns(tcp) : spoken_ns;

	if (!role || start_ns < shared.unhooked_ns || !awaits_answer(tcp, role == LIGHT_ROLE_IN))
		return;
	if (open->id != id)
		claim_slot(open, socket, owner);
	if (is_usually_long(open->request.long_answers, open->request.answers))
		return;
	open->is_answered = false;
	open->polled = id + segments;
	open->poll = shared.poll;
	__sync_lock_test_and_set(since_ns, start_ns);
	/* The hooks may be back, and that of its answer may just have run. */
	if (segments != segments_of(tcp))
		*since_ns = 0;
}

/* What is resent one timeout after an arrival was its answer, although no hook has seen either. */
static __always_inline void infer_answer(struct sock *socket, struct connection *connection)
{
	const struct tcp_sock *tcp = (void *)socket;
	__u64 heard_ns = last_heard_ns(tcp),
	      timeout_ns = BPF_CORE_READ(tcp, inet_conn.icsk_rto) * shared.jiffy_ns;

	if (heard_ns < shared.unhooked_ns || !BPF_CORE_READ(tcp, data_segs_in) ||
	    bpf_ktime_get_ns() > heard_ns + timeout_ns + LONG_ANSWER_NS)
		return;
	if (heard_ns > connection->answered_ns) {
		connection->asked_ns = connection->answered_ns = heard_ns;
		connection->parts = connection->retransmits = 0;
	}
}
