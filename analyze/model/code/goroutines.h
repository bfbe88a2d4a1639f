/* The waits of goroutines that the recorder's looks found: all open ones, and the latest others. */
#pragma once

#include "analyze/model/code/parking.h"
#include "analyze/model/model.h"

/* Of goroutines with one stack, which began to wait between the same two looks and so ended. */
struct goroutine_wait {
	struct code_stack *stack;
	uint64_t site; /* the same for the same frames */
	struct parking parking;
	int32_t pid;
	uint32_t count;
	/* It lasted from the second to the third, and at most from the first to the last. */
	int64_t earliest_ns, start_ns, end_ns, latest_ns;
};

static inline bool goroutine_wait_is_open(const struct goroutine_wait *wait)
{
	return wait->latest_ns == INT64_MAX;
}

/* WAIT is valid until the next event. */
typedef void goroutine_listener(void *context, const struct goroutine_wait *wait);

struct goroutines;

struct goroutines *goroutines_new(struct model *model);
void goroutines_free(struct goroutines *self);
/* Takes over STACK, which belongs to the trace's latest `look`. */
void goroutines_take(struct goroutines *self, struct code_stack *stack);

/* Visits the waits in process PID that may have lasted until SINCE_NS. Returns how many. */
int64_t goroutines_visit(struct goroutines *self, int32_t pid, int64_t since_ns,
			 goroutine_listener *visit, void *context);
/* The one listener gets each wait after the replay has passed its end. */
void goroutines_listen(struct goroutines *self, goroutine_listener *listener, void *context);
/* Tells it of all that have ended by now; at the trace's end, of the others too. */
void goroutines_flush(struct goroutines *self, bool is_last);
