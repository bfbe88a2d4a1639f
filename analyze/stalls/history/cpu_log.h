/* What each CPU was in the middle of when an interrupt came: an idle state, or some code. */
#pragma once

#include "analyze/stalls/history/time_ring.h"

#define IDLE_STATE_UNKNOWN (-1)

/* The kernel's stack below an interrupt that woke a real-time thread. */
struct interrupted {
	const struct stack *stack; /* NULL if it is unknown */
	uint32_t first;            /* the innermost frame that is not the interrupt's own */
};

struct cpu_log;

/* The model frees it, but not POOL. */
struct cpu_log *cpu_log_new(struct model *model, struct ring_pool *pool);

/* The state that CPU entered last before TIME_NS, if that was not before SINCE_NS. */
int cpu_log_idle_state(const struct cpu_log *log, int cpu, int64_t since_ns, int64_t time_ns);
/* For a wakeup that CPU made at TIME_NS. */
struct interrupted cpu_log_interrupted(const struct cpu_log *log, int cpu, int64_t time_ns);

static inline bool was_in_user_mode(struct interrupted code)
{
	return code.stack && code.first == code.stack->depth;
}

/* An interrupt that was held back arrives where interrupts are enabled again. */
bool had_just_enabled_interrupts(struct interrupted code);
/* Appends "zap_pte_range < unmap_vmas < exit_mmap". CODE has a stack. */
void describe_interrupted(struct interrupted code, struct bytes *out);
