/* A pass makes one report. It observes the model and fills tables, and never prints. */
#pragma once

#include "analyze/replay/run.h"

/* The trace must have events of at least one of these kinds. */
struct need {
	kind_set kinds;
	const char *events;  /* their names, for the message */
	const char *profile; /* of `lrec record` */
	size_t unless; /* the offset of a flag in the pass's state that lifts the need; or 0 */
};

#define NEED_SWITCHES                                                                              \
	{                                                                                          \
		KIND(EVENT_SWITCH), "sched_switch", "sched"                                        \
	}
#define WAKEUP_EVENTS "sched_waking or sched_wakeup"
#define NEED_WAKEUPS                                                                               \
	{                                                                                          \
		KIND(EVENT_WAKEUP), WAKEUP_EVENTS, "sched"                                         \
	}

enum pass_flag {
	PASS_VIEWS = 1,            /* offers --top, --log and --hist */
	PASS_SEEKS = 2,            /* needs little of what happened before --begin */
	PASS_ANY_CLOCK = 4,        /* makes sense even if the trace's clock is not time */
	PASS_NO_TABLE_OPTIONS = 8, /* has no use for --format, --interval and the like */
};

struct pass {
	const char *name;
	const char *summary;
	const char *examples;
	unsigned flags;
	struct need needs[3];
	/* The pass's state is this many bytes. Its options are stored straight into them. */
	size_t size;
	const void *defaults; /* the state to start from; NULL for zeros */
	const struct opt *opts;
	/*
	 * Declares tables, and adds observers and reporters. The input is open, but nothing was
	 * read. On failure it reports an error and returns STATUS_USAGE or STATUS_FAILED.
	 */
	enum exit_status (*start)(void *self, struct run *run);
	/* Frees what the state owns. Called last, even if start() never was. May be NULL. */
	void (*free)(void *self);
};

void *pass_state_new(const struct pass *pass);
void pass_state_free(const struct pass *pass, void *state);

kind_set pass_needed_kinds(const struct pass *pass);
bool pass_has_needs(const struct pass *pass, const void *state, const struct trace *trace);
/* The same, but it reports what is missing and how to record it. */
bool pass_check_needs(const struct pass *pass, const void *state, const struct trace *trace);
