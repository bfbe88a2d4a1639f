/* Each process from its start to its end, with the time of all its threads. */
#pragma once

#include "analyze/model/model.h"

struct process_life {
	int32_t pid, parent_pid; /* the second may be TID_UNKNOWN */
	struct comm comm;        /* the last name of its first thread */
	char *title, *cgroup;    /* each may be NULL */
	bool is_target, has_ended;
	int64_t start_ns, end_ns; /* as far as the trace has it */
	int64_t threads, in_state_ns[TASK_STATES];
};

typedef void life_listener(void *context, const struct process_life *life);

struct process_lives;

/* LISTENER gets each process once, some time after its end. The model frees the result. */
struct process_lives *process_lives_follow(struct model *model, life_listener *listener,
					   void *context);
/* At the end of the trace: gives the rest, cut off at END_NS. */
void process_lives_finish(struct process_lives *lives, int64_t end_ns);
