#include "record/light/governor.h"

/* It may save up the budget of the first time, and borrow that of the second for what is stuck. */
#define SAVED_NS (2 * NS_PER_S)
#define BORROWED_NS (10 * NS_PER_S)

#define SAMPLE_EVERY_NS (2 * NS_PER_S)
#define SAMPLE_NS (20 * NS_PER_MS)
#define SETTLED_NS NS_PER_S
#define JUDGED_NS (100 * NS_PER_MS)
#define OUTAGE_NS (40 * NS_PER_MS)

/* What stays on may take this much of the budget. Windows always have the rest. */
#define BASE_SHARE 0.75
/* Roughly, of the cost of all events but the targets' calls. */
#define SCHEDULER_SHARE 0.4

static int64_t budget_for(const struct governor *self, int64_t time_ns)
{
	return (int64_t)(self->budget * (double)time_ns);
}

struct governor governor_new(double budget, int64_t now_ns)
{
	struct governor self = { budget, .phase_ns = now_ns };

	self.credit_ns = budget_for(&self, SAVED_NS);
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

/* From a time with all detail. */
static enum level choose_base(const struct governor *self)
{
	double system_ns = (double)self->recent.system_ns, other_ns = (double)self->recent.other_ns;

	return fits_as_base(self, system_ns + other_ns)                     ? LEVEL_NO_CALLS
	       : fits_as_base(self, SCHEDULER_SHARE * system_ns + other_ns) ? LEVEL_SCHEDULER
									    : LEVEL_WATCH;
}

/* The deeper the debt, the longer it takes. So many short delays leave credit for a long one. */
static bool is_stuck(const struct governor *self, struct signs signs)
{
	int64_t steps = -self->credit_ns / MAX(budget_for(self, BORROWED_NS / 16), 1);

	return signs.stuck_ns >= STUCK_NS << MAX(MIN(steps, 3), 0);
}

static bool should_open(const struct governor *self, struct signs signs, int64_t elapsed_ns)
{
	return (is_stuck(self, signs) && self->credit_ns > -budget_for(self, BORROWED_NS / 2)) ||
	       (signs.is_calm && signs.stuck_ns >= OUTAGE_NS) ||
	       (elapsed_ns >= SAMPLE_EVERY_NS && (self->credit_ns > 0 || signs.is_calm));
}

static bool should_close(const struct governor *self, struct signs signs, int64_t elapsed_ns)
{
	return self->recent.time_ns && !self->fitted_ns && elapsed_ns >= SAMPLE_NS &&
	       !(is_stuck(self, signs) &&
		 (signs.is_calm || self->credit_ns > -budget_for(self, BORROWED_NS)));
}

static void enter(struct governor *self, enum phase phase, int64_t now_ns)
{
	self->phase = phase;
	self->phase_ns = now_ns;
	self->recent = (struct usage){ 0 };
	self->fitted_ns = 0;
}

void governor_decide(struct governor *self, struct signs signs, int64_t now_ns)
{
	int64_t elapsed_ns = now_ns - self->phase_ns;

	if (self->phase == PHASE_COMPLETE) {
		if (self->credit_ns < 0 && !self->fitted_ns)
			enter(self, PHASE_WINDOW, now_ns);
	} else if (self->phase == PHASE_WINDOW) {
		if (self->fitted_ns >= SETTLED_NS) {
			self->credit_ns = MAX(self->credit_ns, budget_for(self, SETTLED_NS));
			self->base = LEVEL_ALL;
			enter(self, PHASE_COMPLETE, now_ns);
		} else if (should_close(self, signs, elapsed_ns)) {
			/* A long window ends with traffic that is only just back. */
			enum level least = elapsed_ns < JUDGED_NS ? LEVEL_ALL : self->base;

			self->base = MIN(MAX(choose_base(self), least), signs.deepest);
			enter(self, PHASE_SHED, now_ns);
		}
	} else if (should_open(self, signs, elapsed_ns)) {
		enter(self, PHASE_WINDOW, now_ns);
	} else if (self->recent.time_ns >= JUDGED_NS && self->base < signs.deepest &&
		   !fits_as_base(self, (double)usage_total(self->recent))) {
		self->base++;
		self->recent = (struct usage){ 0 };
	}
}
