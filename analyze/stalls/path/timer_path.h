/* The path of a thread whose timer is due, up to its wakeup. */
#pragma once

#include "analyze/model/timers.h"
#include "analyze/stalls/path/walker_state.h"

/* Each is about the segment's CPU, and `other` is the thread that was on it. */
extern const struct segment_type segment_idle_exit; /* `label` is the idle state, or NULL */
extern const struct segment_type segment_irqs_off;
extern const struct segment_type segment_stolen;  /* by the hypervisor */
extern const struct segment_type segment_irqs_on; /* and yet it took none; not known to be steal */
extern const struct segment_type segment_silent;  /* any of the last three */
extern const struct segment_type segment_timer_irq; /* the timer's own, before it woke the thread */

void timer_path_add(struct walker *walker, struct task *task, const struct timer_expiry *expiry);

/* Whether the kernel's count of steal accounts for a delay of CPU. */
bool steal_is_counted(const struct trace *trace, int cpu, int64_t start_ns, int64_t end_ns);
