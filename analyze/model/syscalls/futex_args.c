#include "analyze/model/syscalls/futex_args.h"

#include <linux/futex.h>

enum {
	ARG_ADDRESS,
	ARG_OPERATION,
	ARG_VALUE,
	ARG_TIMEOUT,
	LOCKED_WITH_WAITERS = 2,
	WRITE_LOCKED_WITH_WAITERS = 3,
};

/* A robust mutex holds its owner's id. The -1 on which some libraries park a thread is no id. */
static bool names_an_owner(uint32_t value)
{
	return value > FUTEX_WAITERS && (value & FUTEX_TID_MASK) < MAX_TID;
}

static enum futex_use use_of(const struct futex_call *futex, uint32_t operation, uint32_t expected)
{
	uint32_t command = futex->command;
	bool is_locked = expected == LOCKED_WITH_WAITERS || names_an_owner(expected);

	/* The C libraries' mutexes wait without a bit set. */
	if (command == FUTEX_LOCK_PI || command == FUTEX_LOCK_PI2 ||
	    (command == FUTEX_WAIT && is_locked))
		return FUTEX_USE_MUTEX;
	/*
	 * glibc's timed locks and its rwlocks name this clock. So does pthread_join, and a thread's
	 * id may be 2 or 3 in a pid namespace.
	 */
	if ((operation & FUTEX_CLOCK_REALTIME) && !futex->may_be_join &&
	    (is_locked || expected == WRITE_LOCKED_WITH_WAITERS))
		return FUTEX_USE_MUTEX;
	/* Other run-time libraries' mutexes look like a condition that happens to be at 2. */
	return expected == LOCKED_WITH_WAITERS ? FUTEX_USE_UNKNOWN : FUTEX_USE_OTHER;
}

struct futex_call futex_call_of(const struct call *call)
{
	if (call->type->wait != WAITS_ON_FUTEX || call->arg_count <= ARG_TIMEOUT)
		return (struct futex_call){ 0 };

	uint32_t operation = (uint32_t)call->args[ARG_OPERATION],
		 value = (uint32_t)call->args[ARG_VALUE];
	struct futex_call futex = {
		.address = call->args[ARG_ADDRESS],
		.command = operation & (uint32_t)FUTEX_CMD_MASK,
		.is_private = operation & FUTEX_PRIVATE_FLAG,
	};

	switch (futex.command) {
	case FUTEX_WAKE:
	case FUTEX_WAKE_BITSET:
	case FUTEX_UNLOCK_PI:
		futex.does = FUTEX_DOES_WAKE;
		futex.wakes_all = futex.command != FUTEX_UNLOCK_PI && value > 1;
		break;
	case FUTEX_WAIT:
	case FUTEX_WAIT_BITSET:
	case FUTEX_WAIT_REQUEUE_PI:
	case FUTEX_LOCK_PI:
	case FUTEX_LOCK_PI2:
		futex.does = FUTEX_DOES_WAIT;
		futex.has_timeout = call->args[ARG_TIMEOUT];
		futex.may_be_join =
			!futex.is_private && !futex.has_timeout && value && !names_an_owner(value);
		futex.use = use_of(&futex, operation, value);
		break;
	default:
		break;
	}
	return futex;
}
