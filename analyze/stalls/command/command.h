/*
 * Follows the recorded command from its exec to its end. Its critical path is carried forward, in
 * the one reading of the trace: a thread that another starts or wakes goes on from that one's path.
 */
#pragma once

#include "analyze/stalls/command/programs.h"
#include "analyze/stalls/command/trail.h"

/* What a thread was waiting for when the command was cut off. */
enum awaiting {
	AWAITS_CHILD,
	AWAITS_PIPE_READER,
	AWAITS_PIPE_WRITER,
	AWAITS_LOCK_HOLDER,
	AWAITS_THREAD,
	AWAITS_OTHER, /* something that is no thread of the command */
};

struct open_wait {
	struct thread_snapshot thread;
	struct program_run *run; /* a reference */
	struct comm program;
	enum awaiting awaiting;
	bool holder_is_known; /* of its lock; otherwise the next in the chain is a guess */
	int64_t since_ns;
	const char *label, *resource; /* transient; may be NULL */
	int32_t fd;                   /* or -1 */
	struct code_stack *stack;     /* a reference, or NULL */
};

enum command_end {
	COMMAND_EXITED,
	COMMAND_INTERRUPTED,
	COMMAND_KILLED,
	COMMAND_OUTLIVED, /* the recording */
};

struct command_result {
	int64_t start_ns, end_ns;
	enum command_end end;
	struct path_sum path; /* its breakdown is sorted, and adds up to the command's time */
	struct programs programs;
	struct program_run *first_run;
	struct comm first_program;
	int status;         /* with which it exited, if that is known */
	int64_t running_ns; /* of all its threads */
	bool is_server;
	/* Unless it exited: from its first thread on, each waited for the next. */
	VECTOR(struct open_wait) waits;
	int64_t worked_until_ns; /* when any thread last ran that does more than keep watch */
	int circle; /* in a deadlock, the index of the one that the last waited for; else -1 */
};

struct command;

/* Add it after the attribution. The model frees it. NULL if the trace can have no command. */
struct command *command_follow(struct attribution *attribution);
/* Cuts it off at END_NS, unless it has ended. NULL if none began in the trace. */
const struct command_result *command_finish(struct command *command, int64_t end_ns);
