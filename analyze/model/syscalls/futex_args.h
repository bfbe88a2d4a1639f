/* What a futex call's arguments say about the thing that is waited for. */
#pragma once

#include "analyze/model/syscalls/syscalls.h"

enum futex_use {
	FUTEX_USE_UNKNOWN,
	FUTEX_USE_MUTEX, /* or another lock */
	FUTEX_USE_OTHER,
	FUTEX_USE_TIMED, /* likewise, and some run-time systems sleep that way */
	/* Only its stack says so, and each waiter may have its own address. */
	FUTEX_USE_LOCK_BY_CODE,
	FUTEX_USE_IDLE, /* likewise: a thread of Go's has no goroutine to run */
};

static inline bool futex_is_lock(enum futex_use use)
{
	return use == FUTEX_USE_MUTEX || use == FUTEX_USE_LOCK_BY_CODE;
}

struct futex_call {
	enum {
		FUTEX_DOES_OTHER,
		FUTEX_DOES_WAIT,
		FUTEX_DOES_WAKE,
	} does;
	uint64_t address;
	uint32_t command; /* FUTEX_WAIT and so on */
	bool is_private, has_timeout;
	bool wakes_all;
	bool may_be_join;   /* pthread_join waits on a shared futex that holds the thread's id */
	enum futex_use use; /* of a wait */
};

/* CALL may be any call. */
struct futex_call futex_call_of(const struct call *call);
