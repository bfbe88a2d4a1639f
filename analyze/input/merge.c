#include "analyze/input/merge.h"

#include "common/mem.h"

#define ENDED ((uint64_t)INT64_MAX)

struct contender {
	uint64_t time;
	size_t stream;
};

/* A tournament: node 1 is the root, and node i holds the earlier of nodes 2i and 2i + 1. */
struct merge {
	merge_refill *refill;
	void *context;
	size_t streams, leaves;
	size_t next_empty, end_empty; /* the streams to refill before going on */
	struct event_run *runs;
	struct contender *nodes;
};

struct merge *merge_new(size_t streams, merge_refill *refill, void *context)
{
	struct merge *merge = xmalloc(sizeof(*merge));
	size_t leaves = 1;

	while (leaves < streams)
		leaves *= 2;
	*merge = (struct merge){
		.refill = refill,
		.context = context,
		.streams = streams,
		.leaves = leaves,
		.end_empty = streams,
		.runs = xcalloc(streams, sizeof(*merge->runs)),
		.nodes = xcalloc(2 * leaves, sizeof(*merge->nodes)),
	};
	for (size_t i = 0; i < 2 * leaves; i++)
		merge->nodes[i].time = ENDED;
	return merge;
}

void merge_free(struct merge *merge)
{
	if (!merge)
		return;
	free(merge->runs);
	free(merge->nodes);
	free(merge);
}

/* Who wins is a coin toss for the branch predictor, so this selects with masks instead. */
static inline struct contender replay_matches(struct contender *nodes, size_t node,
					      struct contender winner)
{
	for (; node > 1; node /= 2) {
		struct contender rival = nodes[node ^ 1];
		uint64_t rival_wins = -(uint64_t)(rival.time < winner.time + (node & 1));

		nodes[node] = winner;
		winner.time ^= (winner.time ^ rival.time) & rival_wins;
		winner.stream ^= (winner.stream ^ rival.stream) & (size_t)rival_wins;
	}
	return winner;
}

ssize_t merge_read(struct merge *merge, struct timed_event *events, size_t capacity,
		   int64_t until_ns)
{
	struct contender *nodes = merge->nodes;
	struct event_run *runs = merge->runs;
	size_t leaves = merge->leaves, count = 0;

	for (; merge->next_empty < merge->end_empty; merge->next_empty++) {
		size_t stream = merge->next_empty;
		struct event_run *run = &runs[stream];

		if (!merge->refill(merge->context, stream, run))
			return -1;
		nodes[1] = replay_matches(
			nodes, leaves + stream,
			(struct contender){ run->count ? (uint64_t)run->times[0] : ENDED, stream });
	}

	struct contender winner = nodes[1];

	while (count < capacity && winner.time < (uint64_t)until_ns) {
		struct event_run *run = &runs[winner.stream];

		events[count++] =
			(struct timed_event){ (int64_t)winner.time, &run->events[*run->refs++] };
		/* A refill would overwrite events of this batch, so it waits for the next call. */
		if (unlikely(!--run->count)) {
			merge->next_empty = winner.stream;
			merge->end_empty = winner.stream + 1;
			break;
		}
		run->times++;
		/* Hardware follows only a few streams by itself. */
		__builtin_prefetch(run->times + 8);
		winner.time = (uint64_t)run->times[0];
		winner = replay_matches(nodes, leaves + winner.stream, winner);
	}
	nodes[1] = winner;
	return (ssize_t)count;
}
