/* Each thread's system calls, and the files that they concern. */
#pragma once

#include "analyze/model/model.h"
#include "analyze/model/syscalls/files.h"
#include "analyze/model/syscalls/names.h"

#define RESULT_UNKNOWN INT64_MIN

/* Valid until the model's next event. Intern a path that you keep. */
struct call {
	struct task *task;
	const struct call_type *type; /* has the name */
	enum call_class class;        /* the type's, unless the arguments say otherwise */
	int16_t cpu;                  /* at the entry */
	uint8_t arg_count;
	uint64_t args[SYSCALL_ARGS];
	int64_t start_ns;
	/* What it works on, or has opened; of a copy, the destination. -1 and NULL if unknown. */
	int32_t fd;
	struct file *file;
	int32_t source_fd; /* of a copy */
	struct file *source;

	/* Once it has returned: */
	int64_t end_ns, result; /* the second may be RESULT_UNKNOWN */
	bool is_inferred;       /* from a sleep or the like, so it may be a part of the true call */
	int error;              /* an errno, or 0 */
	int64_t bytes; /* read, written or copied; -1 if it failed or the trace does not say */
};

typedef void call_listener(void *context, const struct call *call);

struct syscalls;

struct syscalls *model_syscalls(struct model *model);
/* FINISHED gets each call as it returns, but none that a gap could have changed. */
void syscalls_listen(struct syscalls *syscalls, call_listener *finished, void *context);
void syscalls_listen_to_class(struct syscalls *syscalls, enum call_class class,
			      call_listener *finished, void *context);
/* ENTERED gets each call as it begins. */
void syscalls_listen_to_entries(struct syscalls *syscalls, call_listener *entered, void *context);
/* RETURNED gets the calls that began before the trace. They have no start and no arguments. */
void syscalls_listen_to_first_returns(struct syscalls *syscalls, call_listener *returned,
				      void *context);
/* False if the trace is known to have no calls. */
bool syscalls_may_exist(const struct syscalls *syscalls);
/* What the descriptor was last known to be, or NULL. Calls may exist. */
struct file *syscalls_file(struct syscalls *syscalls, struct task *task, int32_t fd);

/* The call that TASK is in now. NULL if there is none, or a gap could have hidden its end. */
const struct call *syscalls_current(const struct syscalls *syscalls, const struct task *task);

const struct pairing *syscalls_pairing(const struct syscalls *syscalls);
/* True if calls went without names because the trace's architecture is unknown. */
bool syscalls_lack_architecture(const struct syscalls *syscalls);
/* True if a 32-bit program had calls that the recording has too few of to use. */
bool syscalls_lack_32_bit_calls(const struct syscalls *syscalls);
