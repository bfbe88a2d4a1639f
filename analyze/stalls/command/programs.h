/* What each program of a command did in all, on the critical path or beside it. */
#pragma once

#include "analyze/model/syscalls/syscalls.h"
#include "analyze/stalls/account/program_run.h"
#include "analyze/stalls/account/vote.h"

/* The time for which some threads were at work, added up. */
struct activity {
	int64_t threads, since_ns, before_ns;
};

/* Calls that ended alike, and did not wait. */
struct call_sum {
	const char *name; /* interned */
	int error;
	int64_t count, total_ns;
};

struct program {
	struct comm name;
	int64_t runs, forks, running_ns;
	struct program_run *longest;   /* a reference to the run that computed most; or NULL */
	int64_t watched_ns;            /* the part of that time in which its calls were recorded */
	const char *sync_call;         /* interned: the latest; or NULL */
	int64_t syncs, waits_in_syncs; /* in that part */
	bool syncs_many_files;
	int64_t lock_waits, lock_wait_ns;
	int64_t lock_lead; /* of its latest waits on futexes: those for locks, less the others */
	int64_t locks_by_code; /* likewise, of those that have a stack */
	int64_t pipe_wakeups;  /* of another stage of a pipeline */
	struct activity activity;
	VECTOR(struct call_sum) calls;
};

/* Starts as { 0 }. */
struct programs {
	struct map by_name;
};

/* It lasts until programs_free(). Past a limit, new names share one that has none. */
struct program *programs_get(struct programs *programs, const struct comm *name);
/* NULL if there is none. */
const struct program *programs_find(const struct programs *programs, const struct comm *name);
/* The one that has computed most, other than EXCEPT; or NULL. */
const struct program *programs_busiest(const struct programs *programs,
				       const struct program *except);
void programs_free(struct programs *programs);

void program_add_running(struct program *program, struct program_run *run, int64_t ran_ns);
void program_add_call(struct program *program, const struct call *call);
/* The kind of call that had a good part of its time on the CPU, or failed very often; or NULL. */
const struct call_sum *program_main_call(const struct program *program);

static inline int64_t activity_until(const struct activity *activity, int64_t time_ns)
{
	int64_t sum_ns;

	if (__builtin_mul_overflow(activity->threads, MAX(time_ns - activity->since_ns, 0),
				   &sum_ns))
		return INT64_MAX;
	return saturating_add(activity->before_ns, sum_ns);
}

static inline void activity_change(struct activity *activity, int64_t time_ns, int64_t threads)
{
	*activity = (struct activity){ activity->threads + threads, time_ns,
				       activity_until(activity, time_ns) };
}
