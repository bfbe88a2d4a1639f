/* A connection's request is shown while it is open, and then counted or recorded. */
#pragma once

#include "record/light/connections.bpf.h"

#define LONG_ANSWER_NS 20000000
#define FIRST_LONG_ANSWERS 4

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
			    GOLDEN_RATIO_64 |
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

/*
 * Long polls, and messages that need no answer, are not stuck. The first few count as stuck all the
 * same, since a recording may begin when every request is slow.
 */
static __always_inline bool is_usually_long(__u32 long_answers, __u32 answers)
{
	return 2 * long_answers > answers + FIRST_LONG_ANSWERS;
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
		*since_ns = is_usually_long(open->request.long_answers, connection->answers)
				    ? 0
				    : now_ns;
	}
	__sync_lock_test_and_set(&connection->since_ns, now_ns);
}

static __always_inline struct light_request
request_of(struct sock *socket, const struct connection *connection, __u64 since_ns, __u64 now_ns)
{
	return (struct light_request){ HEADER(struct light_request, LIGHT_REQUEST,
					      (__s32)bpf_get_current_pid_tgid(),
					      bpf_ktime_get_ns()),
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
	if (connection->ends.role == LIGHT_ROLE_OUT) {
		request.retransmits = connection->retransmits;
		request.retransmitted = connection->written_ns;
	}
	output(context, light, &request, sizeof(request));
}
