/* What syscalls.c, which pairs entries with exits, shares with callers.c, which follows files. */
#pragma once

#include "analyze/model/descriptors.h"
#include "analyze/model/pairing.h"
#include "analyze/model/syscalls.h"

/* A trace may have a raw event, a named one or both for each entry and exit. */
enum flavour {
	FLAVOUR_RAW = 1,
	FLAVOUR_NAMED = 2,
};

/* A thread that makes system calls or has descriptors. */
struct caller {
	struct call call;
	struct opening opening;
	int32_t number;         /* of the call; -1 if unknown */
	uint8_t entries, exits; /* the flavours seen of the latest call */

	struct fd_table *table; /* NULL until it is needed */
	bool stranger;          /* its process is unknown, so it may share anyone's table */
	bool changing;          /* is counted in the table's `changing` */
	uint64_t serial;        /* the table's, at the entry */
};

/* In each task's room. Most threads of a machine are no callers, so it is small. */
struct caller_link {
	struct caller *caller;
	/* What the latest descriptor was reached through. Only to prefetch: any may be gone. */
	uintptr_t table, slot, descriptor, file;
};

struct callers {
	struct model *model;
	struct room links;
	/* When a stranger last closed each number. The last entry stands for all higher ones. */
	int64_t voided_ns[COUNTED_FDS + 1];
};

static inline struct caller **caller_in(const struct callers *callers, const struct task *task)
{
	return &((struct caller_link *)task_room(task, callers->links))->caller;
}

static inline struct caller *caller_of(const struct callers *callers, struct task *task)
{
	struct caller **caller = caller_in(callers, task);

	if (unlikely(!*caller))
		*caller = xcalloc(1, sizeof(struct caller));
	return *caller;
}

/* For EVENT_NEW_TASK, EVENT_EXEC and EVENT_FD_INFO. */
void callers_take_event(struct callers *callers, int64_t time_ns, const struct event *event);
void callers_warm(const struct callers *callers, const struct task *task);
void callers_retire(struct callers *callers, struct task *task);

/* Finds the files of the caller's new call. */
void caller_enter(struct callers *callers, struct caller *caller);
/* Applies the finished call to the descriptors. */
void caller_return(struct callers *callers, struct caller *caller);
/* A call has returned whose entry is missing. */
void caller_return_unseen(struct callers *callers, struct task *task, const struct call_type *type,
			  int64_t result);
/* Lets go of the latest call, finished or not. */
void caller_forget_call(struct caller *caller);
