#include "analyze/stalls/causes/causes.h"

extern const struct cause cause_throttled, cause_irq, cause_memory, cause_stopped, cause_late_timer,
	cause_steal, cause_queued, cause_network;

/*
 * From the general to the particular. A segment goes to the last row that claims it. Of two causes
 * with equal time the first wins, since it asserts less.
 */
/* clang-format off */
const struct cause *const causes[] = {
	&cause_unknown,
	&cause_busy,
	&cause_sleep,
	&cause_input,
	&cause_parked,
	&cause_wakeup,
	&cause_preempted,
	&cause_priority_inversion,
	&cause_waiting_on_task,
	&cause_lock,
	&cause_remote,
	&cause_queued,
	&cause_network,
	&cause_gc,
	&cause_safepoint,
	&cause_block_io,
	&cause_late_timer,
	&cause_steal,
	&cause_throttled,
	&cause_irq,
	&cause_memory,
	&cause_stopped,
	&cause_backpressure,
	&cause_deadlock,
};
/* clang-format on */
const size_t cause_count = ARRAY_SIZE(causes);
