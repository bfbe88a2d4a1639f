/* From a timer's expiry to the thread that it woke being on a CPU. */
#pragma once

#include "analyze/model/model.h"

/* Times are the trace's. */
struct timer_expiry {
	int64_t due_ns; /* with the slack that the kernel took, and not before the timer was set */
	int64_t fired_ns; /* the kernel found it due */
	int64_t woken_ns;
	int16_t cpu;
	bool in_softirq; /* it had to wait for that, and not only for an interrupt */
};

struct timer_wake {
	struct task *task;
	struct timer_expiry expiry;
	int64_t programmed_ns; /* by the timer's own clock */
	int64_t slack_ns;      /* from then to `due_ns` */
	int64_t running_ns;
	int16_t cpu;      /* where it ran */
	bool was_overdue; /* its time had passed when the thread began to wait */
	bool damaged;     /* missing events could have changed it */
};

typedef void timer_listener(void *context, const struct timer_wake *wake);

struct timers;

/* NULL if the trace is known to have no timers. Ask before observing the intervals. */
struct timers *model_timers(struct model *model);
void timers_listen(struct timers *timers, timer_listener *listener, void *context);
/* What led to a wait for the CPU that has just ended, or NULL. TIMERS may be NULL. */
const struct timer_expiry *timers_before(const struct timers *timers, const struct interval *wait);
