/* Which file each descriptor stands for. syscalls.c, which pairs entries with exits, drives it. */
#pragma once

#include "analyze/model/pairing.h"
#include "analyze/model/syscalls/fd_table.h"
#include "analyze/model/syscalls/syscalls.h"

/* A trace may have a raw event, a named one or both for each entry and exit. */
enum flavour {
	FLAVOUR_RAW = 1,
	FLAVOUR_NAMED = 2,
};

/* What a thread is calling, and its descriptors. It lies in the task's slot. */
struct thread_calls {
	struct open_interval latest;
	int32_t number;             /* of the call; -1 if unknown */
	uint8_t entries, exits;     /* the flavours seen of the latest call */
	bool process_unknown;       /* so it may share anyone's table */
	bool changing;              /* is counted in the table's `changing` */
	bool is_32_bit, has_execed; /* the second until its next event */
	struct fd_table *table;     /* NULL until it is needed */
	uint64_t serial;            /* the table's, at the entry */
	/* What the latest descriptor was reached through. Only to prefetch: any may be gone. */
	uintptr_t last_slot, last_descriptor, last_file;
	struct call call;
};

struct fd_tracking {
	struct model *model;
	struct task_slot slot;
	int32_t listed_pid;
	struct map listed_sockets; /* of that process, by inode: a descriptor, plus 1 */
	/* When a thread of unknown process last closed each number. The last is for all higher. */
	int64_t voided_ns[COUNTED_FDS + 1];
};

static inline struct thread_calls *calls_of(const struct fd_tracking *tracking,
					    const struct task *task)
{
	return task_slot(task, tracking->slot);
}

/* For EVENT_NEW_TASK, EVENT_EXEC, EVENT_EXIT and EVENT_FD_INFO. */
void fd_tracking_take_event(struct fd_tracking *tracking, int64_t time_ns,
			    const struct event *event);
void fd_tracking_prefetch(const struct fd_tracking *tracking, const struct task *task);
/* FD stands for FILE now. A name that it is still known by stays. */
void fd_tracking_learn(struct fd_tracking *tracking, struct task *task, int32_t fd,
		       struct file *file);
void fd_tracking_retire(struct fd_tracking *tracking, struct task *task);

struct file *fd_tracking_file(struct fd_tracking *tracking, struct task *task, int32_t fd);

/* Finds the files of the thread's new call. */
void fd_tracking_enter(struct fd_tracking *tracking, struct thread_calls *thread);
/* Applies the finished call to the descriptors. */
void fd_tracking_return(struct fd_tracking *tracking, struct thread_calls *thread);
/* A call has returned whose entry is missing. */
void fd_tracking_return_unseen(struct fd_tracking *tracking, struct task *task,
			       const struct call_type *type, int64_t result);
/* Lets go of the latest call, finished or not. */
void fd_tracking_forget_call(struct thread_calls *thread);
