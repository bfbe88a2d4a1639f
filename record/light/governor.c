#include "record/light/governor.h"

/* It may save up the budget of this time. */
#define SAVED_NS (2 * NS_PER_S)
/* Of a CPU, so that under a small budget too the reader learns how a server's connections talk. */
#define FIRST_CREDIT_NS (12 * NS_PER_MS)
/* Of a CPU, for what is stuck. A window costs the same under any budget; repaying takes longer. */
#define BORROWED_NS (500 * NS_PER_MS)

/*
 * Samples of usual work must cover well under a hundredth of the time, or they would be the
 * server's 99th percentile. One comes sooner after any other window.
 */
#define FIRST_SAMPLE_NS (2 * NS_PER_S)
#define SAMPLE_EVERY_NS (10 * NS_PER_S)
#define SAMPLE_NS (20 * NS_PER_MS)
#define SETTLED_NS NS_PER_S
#define JUDGED_NS (100 * NS_PER_MS)
#define OUTAGE_NS (40 * NS_PER_MS)
/* Another process's burst of traffic does not end an outage. */
#define STAYS_CALM_NS (100 * NS_PER_MS)
#define LONG_STALL_NS (60 * NS_PER_MS)
#define SPARING_PAUSE_NS (30 * NS_PER_MS)
#define LONGEST_PAUSE_NS NS_PER_S

/* What stays on may take this much of the budget. Windows always have the rest. */
#define BASE_SHARE 0.75
#define POLLING_SHARE 0.5
/* Roughly, of the cost of all events but the targets' calls. */
#define SCHEDULER_SHARE 0.4

static int64_t budget_for(const struct governor *self, int64_t time_ns)
{
	return (int64_t)(self->budget * (double)time_ns);
}

struct governor governor_new(double budget, bool has_savings, int64_t now_ns)
{
	struct governor self = { budget, .phase_ns = now_ns };

	self.credit_ns =
		MIN(budget_for(&self, SAVED_NS), has_savings ? INT64_MAX : FIRST_CREDIT_NS);
	return self;
}

void governor_charge(struct governor *self, struct usage usage, int64_t own_ns)
{
	int64_t allowed_ns = budget_for(self, usage.time_ns), cost_ns = usage_total(usage);
	struct usage *recent = &self->recent;

	self->fitted_ns = cost_ns <= allowed_ns ? self->fitted_ns + usage.time_ns : 0;
	cost_ns += own_ns;
	if (self->phase == PHASE_SHED)
		cost_ns = MIN(cost_ns, (int64_t)(BASE_SHARE * (double)allowed_ns));
	self->credit_ns = MIN(self->credit_ns + allowed_ns - cost_ns, budget_for(self, SAVED_NS));
	if (recent->time_ns >= JUDGED_NS)
		*recent = (struct usage){ 0 };
	*recent =
		(struct usage){ recent->time_ns + usage.time_ns, recent->calls_ns + usage.calls_ns,
				recent->system_ns + usage.system_ns,
				recent->other_ns + usage.other_ns };
}

static bool fits_as_base(const struct governor *self, double cost_ns)
{
	return cost_ns <= BASE_SHARE * (double)budget_for(self, self->recent.time_ns);
}

/* From a time with all of the system's events. */
static enum level choose_base(const struct governor *self)
{
	double system_ns = (double)self->recent.system_ns, other_ns = (double)self->recent.other_ns;

	if (fits_as_base(self, system_ns + other_ns))
		return LEVEL_NO_CALLS;
	if (fits_as_base(self, SCHEDULER_SHARE * system_ns + other_ns))
		return LEVEL_SCHEDULER;
	return LEVEL_WATCH;
}

/* The deeper the debt, the longer it takes. So many short delays leave credit for a long one. */
static bool is_stuck(const struct governor *self, struct signs signs)
{
	int64_t steps = (-self->credit_ns - BORROWED_NS / 4) / (BORROWED_NS / 16);

	return signs.stuck_ns >= STUCK_NS << MAX(MIN(steps, 3), 0);
}

/* Polls do not show what has not been accepted, so silence may be all that there is to see. */
static bool is_suspect(const struct governor *self, struct signs signs)
{
	return self->base == LEVEL_POLLS && signs.is_calm;
}

static bool should_open(const struct governor *self, struct signs signs, int64_t elapsed_ns)
{
	bool is_due = self->credit_ns > 0 && (!self->was_sample || elapsed_ns >= SAMPLE_EVERY_NS);

	return ((is_stuck(self, signs) || is_suspect(self, signs)) &&
		self->credit_ns > -BORROWED_NS / 2) ||
	       (signs.is_calm && signs.stuck_ns >= OUTAGE_NS) ||
	       (elapsed_ns >= FIRST_SAMPLE_NS && (is_due || signs.is_calm));
}

static bool should_close(const struct governor *self, struct signs signs, int64_t elapsed_ns)
{
	return self->recent.time_ns && !self->fitted_ns && elapsed_ns >= SAMPLE_NS &&
	       !(is_stuck(self, signs) && (signs.is_calm || self->credit_ns > -BORROWED_NS));
}

void governor_note_opening(struct governor *self, int64_t now_ns)
{
	self->phase_ns = now_ns;
	self->recent = (struct usage){ 0 };
	self->fitted_ns = 0;
}

static void enter(struct governor *self, enum phase phase, int64_t now_ns)
{
	self->phase = phase;
	governor_note_opening(self, now_ns);
}

static void decide_in_window(struct governor *self, struct signs signs, int64_t now_ns)
{
	signs.is_calm = now_ns < self->calm_until_ns;
	self->is_for_stall |= is_stuck(self, signs);
	if (self->lacks_calls && (self->is_for_stall || self->fitted_ns >= SAMPLE_NS)) {
		self->lacks_calls = false;
	} else if (self->fitted_ns >= SETTLED_NS) {
		self->credit_ns = MAX(self->credit_ns, budget_for(self, SETTLED_NS));
		self->base = LEVEL_ALL;
		enter(self, PHASE_COMPLETE, now_ns);
	} else if (should_close(self, signs, now_ns - self->phase_ns)) {
		/* After a stall, the traffic is only just back. */
		enum level least = self->is_for_stall ? self->base : LEVEL_ALL;

		self->was_sample = self->base != LEVEL_ALL && !self->is_for_stall;
		self->base = MIN(MAX(choose_base(self), least), signs.deepest);
		self->lacks_calls = false;
		enter(self, PHASE_SHED, now_ns);
	}
}

void governor_decide(struct governor *self, struct signs signs, int64_t now_ns)
{
	int64_t elapsed_ns = now_ns - self->phase_ns;

	if (signs.is_calm)
		self->calm_until_ns = now_ns + STAYS_CALM_NS;
	/* Only the hooks see a request's end, so a long one keeps them when no window is left. */
	if (signs.stuck_ns >= LONG_STALL_NS)
		signs.deepest = MIN(signs.deepest, LEVEL_WATCH);
	if (self->phase == PHASE_COMPLETE) {
		if (self->credit_ns < 0 && !self->fitted_ns)
			enter(self, PHASE_WINDOW, now_ns);
	} else if (self->phase == PHASE_WINDOW) {
		decide_in_window(self, signs, now_ns);
	} else if (should_open(self, signs, elapsed_ns)) {
		self->is_for_stall = signs.stuck_ns >= STUCK_NS || is_suspect(self, signs);
		self->lacks_calls = !self->is_for_stall && self->base >= LEVEL_WATCH;
		enter(self, PHASE_WINDOW, now_ns);
	} else if (self->base > signs.deepest) {
		self->base = signs.deepest;
	} else if (self->recent.time_ns >= JUDGED_NS && self->base < signs.deepest &&
		   !fits_as_base(self, (double)usage_total(self->recent))) {
		self->base++;
		self->recent = (struct usage){ 0 };
	}
}

/* Until the oldest request would count as stuck. Each look costs a wakeup. */
int64_t governor_pause_ns(const struct governor *self, struct signs signs, int64_t polling_ns)
{
	int64_t left_ns = STUCK_NS - signs.stuck_ns % STUCK_NS;
	bool is_spent = self->base == LEVEL_POLLS ||
			self->recent.other_ns > budget_for(self, self->recent.time_ns);
	int64_t pause_ns = is_spent && signs.stuck_ns < STUCK_NS / 2 ? SPARING_PAUSE_NS : left_ns;

	if (self->base < LEVEL_POLLS)
		return pause_ns;

	double earned_ns = (double)polling_ns / (POLLING_SHARE * self->budget);

	return MAX(pause_ns, (int64_t)MIN(earned_ns, (double)LONGEST_PAUSE_NS));
}
