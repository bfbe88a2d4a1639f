#include "analyze/stalls/history/futex_callers.h"

enum {
	/* Further out, a lock's function has only called something else that waits. */
	INNERMOST_FRAMES = 14
};

/* Parts of symbols as they are in the file, so some are mangled. */
static const char *const locks[] = {
	"lock_contended",         "read_contended",        "write_contended",  /* Rust's own */
	"RawMutex9lock_slow",     "lock_exclusive_slow",   "lock_shared_slow", /* parking_lot */
	"sync.(*Mutex).lockSlow", "sync.(*RWMutex).Lock",  "sync.(*RWMutex).RLock",
	"13ObjectMonitor6EnterI", "13ObjectMonitor5enter", "5Mutex8LockSlow", /* Abseil */
	"pthread_rwlock_",
};

static bool is_lock(const char *name)
{
	for (size_t i = 0; name && i < ARRAY_SIZE(locks); i++)
		if (strstr(name, locks[i]))
			return true;
	return false;
}

enum futex_use futex_use_by_callers(const struct code_stack *stack, enum futex_use by_arguments)
{
	for (uint32_t i = 0; stack && i < MIN(stack->depth, INNERMOST_FRAMES); i++) {
		const char *name = stack->frames[i]->location.name;

		/* musl joins a thread with a mutex's arguments. */
		if (name && (strstr(name, "pthread_timedjoin") || strstr(name, "pthread_join")))
			return FUTEX_USE_OTHER;
		if (by_arguments != FUTEX_USE_MUTEX && is_lock(name))
			return FUTEX_USE_LOCK_BY_CODE;
	}
	return by_arguments;
}
