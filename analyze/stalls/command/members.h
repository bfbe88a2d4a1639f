/* A command's threads and processes: what the files of this folder share. */
#pragma once

#include "analyze/stalls/command/command.h"

/* What the threads of one process share, until its next exec. */
struct job {
	uint32_t references;
	struct program *program;
	struct program_run *run;
	const char *lineage; /* transient */
	const char *callers; /* the same without the job; may be NULL */
	bool is_forked;      /* and has made no exec */
	bool is_successor;   /* of an earlier program in its process, with which `callers` ends */
	uint64_t futex;      /* the address of the latest wait that may have been for a mutex */
	uint64_t semaphore;  /* likewise, of one that serves as a lock */
	/* One thread may write, another poll and a third read. */
	const char *peer; /* interned: whom it last sent to, or NULL */
	int64_t questions;
	int64_t asked_ns;   /* of the latest; 0 once it has read an answer */
	struct file *input; /* a reference, or NULL */
	int64_t input_ns;   /* for how long it worked on that with the file open */
};

/* A thread's latest sleep that nobody in the command ended. */
struct own_sleep {
	int64_t end_ns, beside_ns;
	const char *call;     /* interned; may be NULL */
	const char *resource; /* transient: the peer or the input; may be NULL */
	enum {
		FOR_UNKNOWN,
		FOR_PEER,
		FOR_INPUT,
	} is_for;
	bool was_poll; /* and the thread has not read or written since */
	bool goes_on;  /* it is for the same answer or the same sync as the one before */
};

/* Sleeps on a timer, one after another, with little else in between. */
struct polling {
	int64_t count;
	int64_t latest_ns, previous_ns; /* when the last two ended */
};

/* The trail of a thread whose end the member may have been waiting for, without being woken. */
struct offer {
	struct trail *trail;
	int64_t until_ns;
	int polls_left;
};

/* It lies in the task's slot, and is all zeros for a thread outside the command. */
struct member {
	struct job *job;
	struct trail *trail;
	int64_t accounted_ns;            /* the trail covers the time up to this */
	int64_t beside_ns;               /* member_beside(), at its latest change of state */
	int64_t beside_while_running_ns; /* up to that change; not yet accounted */
	bool is_active, is_gone;
	int64_t ran_ns;
	int64_t active_since_ns;
	int64_t lock_woken_ns; /* when its latest wait for a lock ended */
	struct own_sleep sleep;
	struct polling polling;
	struct offer offer;

	/* From its system calls: */
	int64_t called_ns; /* the latest entry. What follows is stale if calls are missing since */
	double unseen_syncs;               /* a part of one */
	const char *sync_call, *sync_file; /* while it is in one; the second is transient */
	const char *peer;                  /* interned: whom it last sent to, or NULL */
	int64_t counted_question; /* the job's `questions` at its latest wait for an answer */
	bool slept_in_call;
	bool writes_sync;     /* its latest write did, as with O_SYNC */
	int32_t sync_fd;      /* of that write */
	uint64_t taken_futex; /* of its latest wait that another thread ended */
	uint64_t tried_futex;
	int64_t trying_since_ns; /* it has made no call since but to wait for that; or 0 */
	struct file *reading;    /* a reference, or NULL */
	int64_t reading_since_ns;
};

struct command {
	struct command_result result;
	struct model *model;
	struct attribution *attribution;
	struct walker *walker;
	struct syscalls *syscalls;
	struct connections *connections; /* NULL without system calls */
	struct task_slot slot;
	enum {
		NOT_BEGUN,
		UNDER_WAY,
		ENDED,
		LOST, /* its threads are gone, but the trace lacks their end */
	} stage;
	bool was_lrec;         /* the first target, before its exec */
	int64_t first_threads; /* of the first process, that have not exited */
	int32_t last_tid;      /* the latest of those to exit */
	int64_t latest_ns;     /* of a birth or a wakeup */
	struct activity activity;
	struct map calls_by_endpoint; /* requests that it served there, and that it made */
};

static inline int32_t first_pid(const struct command *command)
{
	return command->model->trace->target_pids.at[0];
}

/* NULL unless TASK, which may be NULL, is or was a thread of the command. */
static inline struct member *member_of(const struct command *command, const struct task *task)
{
	struct member *member = task ? task_slot(task, command->slot) : NULL;

	return member && member->job ? member : NULL;
}

/* The same, but only while both it and the command go on. */
static inline struct member *living_member(const struct command *command, const struct task *task)
{
	struct member *member = command->stage == UNDER_WAY ? member_of(command, task) : NULL;

	return member && !member->is_gone ? member : NULL;
}

/* What other programs than the member's have done so far. */
static inline int64_t member_beside(const struct command *command, const struct member *member)
{
	int64_t now_ns = command->model->now_ns;

	return activity_until(&command->activity, now_ns) -
	       activity_until(&member->job->program->activity, now_ns);
}

/* False if calls of TASK may be missing since its latest. What that one said is then dropped. */
static inline bool member_calls_are_current(struct command *command, const struct task *task)
{
	struct member *member = member_of(command, task);

	if (MAX(member->called_ns, task->born_ns) >=
	    model_gap_end(command->model, task, GAP_SYSCALLS))
		return true;
	member->sync_call = NULL;
	member->trying_since_ns = 0;
	return false;
}

/* members.c */
/* Makes TASK a member. CREATOR is NULL for the first. */
void member_join(struct command *command, struct task *task, const struct task *creator);
void member_exec(struct command *command, struct task *task, struct comm name);
void member_set_active(struct command *command, struct member *member, bool is_active);
/* It has run for a good part of its life up to NOW_NS, unlike a heartbeat or a watchdog. */
bool member_is_worker(const struct command *command, const struct task *task, int64_t now_ns);
/* For an interval of any thread. */
void member_count_running(struct command *command, const struct interval *interval);
void member_add_activity(struct command *command, struct member *member, int64_t time_ns);
/* Copies what has become known of its process. */
void member_describe_run(struct command *command, const struct task *task);
void member_mark(const struct member *member, struct string_table *strings);
void member_free(struct member *member);

/* steps.c */
/* Adds TASK's time up to END_NS to its trail. */
void steps_advance(struct command *command, struct task *task, int64_t end_ns);
/* Adds the time of WAIT as a lock's. TASK is the thread that waited, or that held the lock. */
void steps_add_lock_wait(struct command *command, struct task *task, const struct interval *wait);
/* Completes the step of the sync that TASK is in. */
void steps_end_sync(struct command *command, struct task *task, int64_t end_ns);
/* Adds a sleep that has not ended by END_NS, and is not to be followed. CAUSE may be NULL. */
void steps_add_open_wait(struct command *command, struct task *task, int64_t end_ns,
			 const struct cause *cause);

/* locks.c */
/* True if SLEEP was for a lock within a process, and has been added. WAKER is NULL or a member. */
bool locks_take_sleep(struct command *command, const struct interval *sleep, enum wait_class class,
		      struct task *waker);
/*
 * While a woken waiter has no CPU, the holder takes the lock again and again with nobody to wake.
 * So what mostly ran under a contended lock is taken to be under it wherever it ran from that call.
 */
void locks_claim_held_code(struct breakdown_row *lock, struct breakdown_row *busy);

/* calls.c */
void calls_observe(struct command *command);
/* Its process has sent something to a peer, and has read nothing since. */
bool calls_await_answer(const struct command *command, const struct task *task);
/* Notes what TASK's calls say of the sleep that it is in, or has just ended. */
void calls_explain_sleep(struct command *command, struct task *task, const struct reason *reason);
/* Where calls are missing, only its samples show that a thread computed within a sync. */
void calls_claim_syncing(struct breakdown_row *disk, struct breakdown_row *busy);
/* CALL may be NULL. */
bool calls_poll_input(const struct call *call);
bool calls_show_server(const struct command *command);

/* ending.c */
/* True if that has ended it by TIME_NS. MAY_BE_SIGNAL: what happens then looks like its doing. */
bool ending_by_signal(struct command *command, int64_t time_ns, bool may_be_signal);
void ending_by_exit(struct command *command, struct task *last, int64_t time_ns);

/* open_waits.c */
/* Fills in the result's waits. Returns the thread whose trail is the verdict, or NULL. */
struct task *open_waits_resolve(struct command *command, int64_t end_ns);
