/*
 * What the kernel's tracepoints mean. Each input finds the values of the fields listed here in its
 * own way, and this turns them into an event.
 */
#pragma once

#include "analyze/trace/trace.h"

#define TRACEPOINT_FIELDS 7
#define LOCAL_TIMER_NAME "local_timer"

struct tracepoint {
	const char *system; /* a glob */
	const char *name;   /* a trailing '*' matches any rest */
	enum event_kind kind;
	/* The step of a wakeup, timer or block event; an interrupt's number; whether a call is
	 * named. */
	int variant;
	/* "a|b" gives the names that a field has in different kernels and tracers. */
	const char *fields[TRACEPOINT_FIELDS];
};

struct value {
	bool present;
	int64_t number;
	const char *text; /* NULL for a number. Not terminated, but may end early with a NUL */
	size_t length;
};

/* Which bits of a numeric prev_state mean what. Any other bit marks a preemption. */
struct state_bits {
	uint64_t sleeping, blocked, dead;
	uint64_t no_load; /* turns blocked into sleeping */
	uint64_t stopped; /* those of `sleeping` that mean so */
};

/* Those of Linux 4.14 and later. */
extern const struct state_bits modern_state_bits;

/* Adds a state's letter, such as 'D', to BITS as MASK. */
void state_bits_add(struct state_bits *bits, char letter, uint64_t mask);

static inline enum leaving leaving_from_bits(uint64_t state, const struct state_bits *bits)
{
	if (!state || (state & ~(bits->sleeping | bits->blocked | bits->dead | bits->no_load)))
		return LEAVES_RUNNABLE;
	if (state & bits->dead)
		return LEAVES_DEAD;
	if (unlikely(state & bits->stopped))
		return LEAVES_STOPPED;
	return (state & bits->blocked) && !(state & bits->no_load) ? LEAVES_BLOCKED
								   : LEAVES_SLEEPING;
}

/* NULL if lrec gives the tracepoint no meaning. Without a known system, the name decides. */
const struct tracepoint *tracepoint_find(const char *system, const char *name);
/* Which of the tracepoint's fields NAME is, or -1. */
int tracepoint_field(const struct tracepoint *tracepoint, const char *name, size_t length);

/*
 * Sets EVENT's kind and payload from VALUES, which match the tracepoint's fields; the kind is
 * EVENT_OTHER if an essential one is missing. The caller has set the other members, and afterwards
 * fills in a stack, or a system call's name and arguments.
 */
void tracepoint_fill(struct trace *trace, const struct tracepoint *tracepoint,
		     const struct value *values, const struct state_bits *bits,
		     struct event *event);
