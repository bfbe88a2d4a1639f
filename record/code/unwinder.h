/*
 * The recorder's side of the process that unwinds. The files that it reads are the targets', so it
 * may crash or hang on them: the recorder never waits long for it, and replaces it.
 */
#pragma once

#include <pthread.h>

#include "common/child.h"
#include "common/mem.h"
#include "record/system/perf_ring.h"
#include "record/unwind/protocol.h"

#define UNWINDER_PATIENCE_NS (2 * NS_PER_S)

/* One socket to it, for one thread at a time. */
struct channel {
	int fd;
	uint64_t sent, answered;
};

struct unwinder_argument {
	char letter;
	int fd;
};

/* Starts as { 0 }. Its descriptors stay open here, so that a successor carries on. */
struct unwinder {
	struct child child;
	int64_t started_ns, warned_ns;
	VECTOR(struct unwinder_argument) arguments;
	VECTOR(struct perf_ring) mappings;
	struct look_control *control; /* from its start on */
};

/* These two set errno, and come before the start. */
bool unwinder_add_channel(struct unwinder *unwinder, struct channel *channel, char letter,
			  size_t queue_size);
bool unwinder_watch_cpu(struct unwinder *unwinder, int cpu);
/* Takes over FD, and comes before the start. */
void unwinder_add_plans(struct unwinder *unwinder, int fd);
/* NULL, or why it does not run, which the caller frees. */
char *unwinder_start(struct unwinder *unwinder);
/* Replaces it if it has died. Returns when to call again, or INT64_MAX. */
int64_t unwinder_tend(struct unwinder *unwinder, int64_t now_ns);
void unwinder_close(struct unwinder *unwinder);

/* False if the queue is full. */
bool channel_send(struct channel *channel, struct job job, const void *body, size_t size);
/* Takes a message if there is one. TEXT is left empty unless it ends a line. */
bool channel_take(struct channel *channel, struct job *job, struct bytes *text);
/*
 * Waits until DEADLINE_NS at most, which may be 0, for the next answer, whose text goes to TEXT.
 * `answered` passes over the jobs that will get none.
 */
bool channel_receive(struct channel *channel, int64_t deadline_ns, struct job *job,
		     struct bytes *text);
/* Sends a job and waits for its answer. */
bool channel_ask(struct channel *channel, struct job job, const void *body, size_t size,
		 int64_t deadline_ns, struct bytes *answer);

static inline bool channel_is_waiting(const struct channel *channel)
{
	return channel->answered < channel->sent;
}
