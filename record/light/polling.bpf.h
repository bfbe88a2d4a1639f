/*
 * Under a budget that has no room for the watch's hooks, TCP's own state shows which requests are
 * open. It errs towards none, and towards a late start. A socket that is reached through a file is
 * only for reading, so polls fill the table of open requests, and the hooks catch up from there.
 */
#pragma once

#include "record/light/requests.bpf.h"

static __always_inline __u32 segments_of(const struct tcp_sock *tcp)
{
	return BPF_CORE_READ(tcp, data_segs_in) + BPF_CORE_READ(tcp, data_segs_out);
}

/* When data last went either way, at the latest. Any packet sets the exact one of its clocks. */
static __always_inline __u64 last_spoken_ns(const struct tcp_sock *tcp)
{
	__u32 received = BPF_CORE_READ(tcp, inet_conn.icsk_ack.lrcvtime),
	      sent = BPF_CORE_READ(tcp, lsndtime);
	__u32 jiffies = (__u32)bpf_jiffies64() - ((__s32)(received - sent) > 0 ? received : sent);
	__u64 rough_ns = bpf_ktime_get_ns() - (jiffies ? jiffies - 1 : 0) * shared.jiffy_ns,
	      packet_ns = BPF_CORE_READ(tcp, tcp_mstamp) * 1000;

	return packet_ns && packet_ns < rough_ns ? packet_ns : rough_ns;
}

/* Within one jiffy, the last data is that which has not been acknowledged. */
static __always_inline bool awaits_answer(const struct tcp_sock *tcp, bool is_served)
{
	__s32 order = (__s32)(BPF_CORE_READ(tcp, inet_conn.icsk_ack.lrcvtime) -
			      BPF_CORE_READ(tcp, lsndtime));
	__u32 received = BPF_CORE_READ(tcp, rcv_nxt);
	bool has_heard = BPF_CORE_READ(tcp, data_segs_in),
	     has_spoken = BPF_CORE_READ(tcp, data_segs_out),
	     has_news = received != BPF_CORE_READ(tcp, rcv_wup) ||
			received != BPF_CORE_READ(tcp, copied_seq);

	if (is_served)
		return has_heard && BPF_CORE_READ(tcp, write_seq) == BPF_CORE_READ(tcp, snd_nxt) &&
		       (order > 0 || !has_spoken || (!order && has_news));
	return has_spoken && (order < 0 || !has_heard ||
			      (!order && !has_news &&
			       BPF_CORE_READ(tcp, snd_una) != BPF_CORE_READ(tcp, snd_nxt)));
}

/* The recorder ends the requests that a poll has not confirmed. */
static __always_inline void poll_socket(struct sock *socket, __s32 owner)
{
	const struct tcp_sock *tcp = (void *)socket;
	__u32 id = socket->__sk_common.skc_hash;
	__u64 *since_ns = &shared.open_since_ns[id % OPEN_SLOTS], spoken_ns = last_spoken_ns(tcp);
	struct open_request *open = &shared.open[id % OPEN_SLOTS];
	bool is_recent = spoken_ns >= shared.unhooked_ns;

	if (spoken_ns > shared.spoken_ns)
		shared.spoken_ns = spoken_ns;
	if (*since_ns ? open->id != id : !is_recent)
		return;

	__u32 segments = segments_of(tcp);
	struct light_ends ends = { 0 };

	if (*since_ns && (!is_recent || open->polled == id + segments)) {
		open->poll = shared.poll;
		return;
	}
	describe(&ends, socket);
	if (!ends.role || !awaits_answer(tcp, ends.role == LIGHT_ROLE_IN))
		return;
	if (open->id != id) {
		open->id = id;
		open->request.ends = ends;
		open->request.skaddr = (__u64)socket;
		open->request.owner = reader_of(socket) ?: owner;
		open->request.answers = open->request.long_answers = 0;
	}
	if (is_usually_long(open->request.long_answers, open->request.answers))
		return;
	open->is_answered = false;
	open->polled = id + segments;
	open->poll = shared.poll;
	__sync_lock_test_and_set(since_ns, spoken_ns);
	/* The hooks may be back, and that of its answer may just have run. */
	if (segments != segments_of(tcp))
		*since_ns = 0;
}
