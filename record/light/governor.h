/* Decides how much detail the budget allows. It only computes: docs/light.md has its rules. */
#pragma once

#include "common/base.h"

#define STUCK_NS (10 * NS_PER_MS)

/* Each sheds a further part, the dearest first. */
enum level {
	LEVEL_ALL,
	LEVEL_NO_CALLS,
	LEVEL_SCHEDULER,
	LEVEL_WATCH,
	LEVEL_POLLS, /* instead of the watch's hooks */
};

enum phase {
	PHASE_COMPLETE, /* as the default profiles */
	PHASE_SHED,
	PHASE_WINDOW,
};

/* What tracing took of the CPU that it burdened most, in `time_ns`. */
struct usage {
	int64_t time_ns;
	int64_t calls_ns, system_ns, other_ns;
};

struct signs {
	int64_t stuck_ns; /* the age of the oldest open request */
	bool is_calm;     /* traffic has all but stopped, so detail is cheap */
	enum level deepest;
};

struct governor {
	double budget; /* a share of a CPU */
	enum phase phase;
	enum level base; /* while it is not in a window */
	/* Of the window. A sample has the calls only once the rest fits. */
	bool is_for_stall, lacks_calls;
	bool was_sample;   /* the latest window that has closed */
	int64_t credit_ns; /* of a CPU; negative for a debt */
	int64_t phase_ns;  /* when that began */
	int64_t calm_until_ns;
	struct usage recent;
	int64_t fitted_ns; /* for how long all detail has been within the budget */
};

/* With savings, it records a burst at the start whole. */
struct governor governor_new(double budget, bool has_savings, int64_t now_ns);
/* USAGE is since the last call. OWN_NS is paid for too, but says nothing of whether events fit. */
void governor_charge(struct governor *self, struct usage usage, int64_t own_ns);
void governor_decide(struct governor *self, struct signs signs, int64_t now_ns);
/* While detail is shed: when to look for what is stuck again. A poll takes POLLING_NS of a CPU. */
int64_t governor_pause_ns(const struct governor *self, struct signs signs, int64_t polling_ns);
/* A window is judged from when its events are on. */
void governor_note_opening(struct governor *self, int64_t now_ns);

static inline enum level governor_level(const struct governor *self)
{
	return self->phase == PHASE_SHED ? self->base
	       : self->lacks_calls       ? LEVEL_NO_CALLS
					 : LEVEL_ALL;
}

static inline int64_t usage_total(struct usage usage)
{
	return usage.calls_ns + usage.system_ns + usage.other_ns;
}
