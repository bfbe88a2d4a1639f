/* Why a goroutine waits and whom it works for, by the names of the functions on its stack. */
#pragma once

#include "analyze/trace/code.h"

enum parking_reason {
	PARKED_ELSEWHERE,
	PARKED_IN_CALL,
	PARKED_ON_CHANNEL,
	PARKED_ON_CONDITION,
	PARKED_ON_TIMER,
	PARKED_ON_POOL,
	PARKED_ON_NETWORK,
	PARKED_ON_LOCK,
	PARKED_ON_COLLECTOR,
};

enum parking_role {
	PARKED_HELPER,
	PARKED_HANDLER,        /* it serves a request, and does not wait for its own client */
	PARKED_STREAM_HANDLER, /* the same, for one of many on a connection */
};

struct parking {
	uint8_t reason, role;
};

struct parking parking_of(const struct code_stack *stack);
/* "waiting for a mutex" */
const char *parking_label(struct parking parking);
