/* The pieces of a critical path: what the stalled thread was really waiting for at each moment. */
#pragma once

#include "analyze/model/reasons/reasons.h"

#define WAIT_CLASS(class) (1U << (class))

struct segment;

struct segment_type {
	/* Appends what the segment adds to its thread and state: "CPU 1 held by medium (177)". */
	void (*describe)(const struct segment *segment, struct bytes *out);
	bool has_children; /* the segments of `other`, for the same time */
	bool is_own;       /* the thread's own work or sleep, rather than something done to it */
	bool ignores_cpu;  /* like ones are added up across CPUs */
};

struct segment {
	const struct segment_type *type;
	int64_t start_ns, end_ns;
	int32_t parent; /* the index of the segment that led here, or -1 */
	uint8_t state;  /* enum task_state */
	int16_t cpu;
	struct thread_snapshot thread, other;
	bool in_work;   /* the path is of a request, a turn or a span, in which every wait counts */
	uint32_t steps; /* how many like ones it stands for */
	bool is_summed; /* its times only say how long they took together */
	bool is_sampled; /* only samples say that it ran for so long, some time from its start on */
	bool one_of_many;  /* `other` only stands for the CPU's holders; calls may be others' */
	const char *label; /* the reason for a sleep, or an episode's label; may be NULL */
	/* Where a request waited, as in "in the accept queue", if this was done for others. */
	const char *queue;
	const char *spans; /* that its thread was inside of, once the path is kept; may be NULL */

	/* Of a sleep or a link: */
	uint8_t class;        /* enum wait_class */
	uint8_t futex_use;    /* enum futex_use */
	bool is_likely_lock;  /* in a unit of work, by how it came about */
	bool holder_is_known; /* of a lock: it was not just taken from who ended the wait */
	bool is_goroutine;    /* it is the walker's `goroutine` that waited, and not the thread */
	bool is_unanswered;   /* of a call: `other` only gave the answers before it */
	uint8_t awaited;      /* enum awaited */
	int64_t asleep_since_ns; /* may be before the stall */
	int64_t calls_ns;        /* of a segment_calls: how long they took themselves */
	struct wake wake;
	const char *resource; /* a file, or a peer's address; may be NULL */
};

/* Parents come first. The segments without children are in time order, and tile the stall. */
typedef VECTOR(struct segment) segment_list;

/* Causes add types of their own. */
extern const struct segment_type segment_unknown, segment_running;
extern const struct segment_type segment_unfollowed; /* below a sum of links */
extern const struct segment_type segment_queued;     /* runnable, while `other` had the CPU */
extern const struct segment_type segment_slow_wake;  /* woken, while its CPU stayed idle */
extern const struct segment_type segment_sleep;      /* that leads to no other thread */
extern const struct segment_type segment_link;       /* a sleep that leads to `other` */
extern const struct segment_type segment_unborn;     /* not yet started by `other` */
extern const struct segment_type segment_handed_on;  /* a request, while `other` worked for it */
extern const struct segment_type segment_set_aside;  /* a request, while its thread served others */
extern const struct segment_type segment_calls;      /* `steps` calls, and what was between them */
extern const struct segment_type segment_lost;       /* until the last of `steps` retransmits */
extern const struct segment_type segment_dropped;  /* `steps` connections, by a full listen queue */
extern const struct segment_type segment_unsent;   /* the end of an answer, in the socket */
extern const struct segment_type segment_deadlock; /* a wait for `other`, which is on the path */

/* NULL for a segment of the stalled thread. */
static inline const struct segment *segment_parent(const segment_list *path,
						   const struct segment *segment)
{
	return segment->parent >= 0 ? &path->at[segment->parent] : NULL;
}

/* The segment of the stalled thread that led to SEGMENT, or is it. */
static inline const struct segment *segment_top(const segment_list *path,
						const struct segment *segment)
{
	while (segment->parent >= 0)
		segment = &path->at[segment->parent];
	return segment;
}

static inline int64_t segment_length(const struct segment *segment)
{
	return segment->end_ns - segment->start_ns;
}

/* The request waited inside the program, while its thread served others or was idle. */
bool segment_is_set_aside(const struct segment *segment);

/* The name of the thread's process, or else its own. */
struct comm program_of(const struct model *model, const struct thread_snapshot *thread);
const char *thread_name(const struct thread_snapshot *thread);
/* Appends "medium (177, RT 10)". */
void describe_thread(const struct thread_snapshot *thread, struct bytes *out);
