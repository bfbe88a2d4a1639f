#include "analyze/stalls/history/futex_callers.h"

#include "common/pattern.h"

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
	return text_contains_any(name, locks, ARRAY_SIZE(locks));
}

static bool has_caller(const struct code_stack *stack, bool (*test)(const char *name))
{
	for (uint32_t i = 0; stack && i < MIN(stack->depth, INNERMOST_FRAMES); i++)
		if (test(stack->frames[i]->location.name))
			return true;
	return false;
}

/* musl's join has a mutex's arguments, and glibc's conditions at times have a rwlock's. */
static bool is_no_lock(const char *name)
{
	return name && (strstr(name, "pthread_cond_") || strstr(name, "pthread_join") ||
			strstr(name, "pthread_timedjoin"));
}

/* A condition takes its mutex again before it returns. */
static bool is_mutex(const char *name)
{
	return name && (strstr(name, "mutex_") || strstr(name, "lll_lock_wait"));
}

static bool is_idle(const char *name)
{
	return name && strcmp(name, "runtime.stopm") == 0;
}

enum futex_use futex_use_by_callers(const struct code_stack *stack, enum futex_use by_arguments)
{
	if (has_caller(stack, is_idle))
		return FUTEX_USE_IDLE;
	if (by_arguments == FUTEX_USE_MUTEX && has_caller(stack, is_no_lock) &&
	    !has_caller(stack, is_mutex))
		by_arguments = FUTEX_USE_OTHER;
	return by_arguments != FUTEX_USE_MUTEX && has_caller(stack, is_lock)
		       ? FUTEX_USE_LOCK_BY_CODE
		       : by_arguments;
}

bool takes_python_lock(const struct code_stack *stack)
{
	bool acquires = false;

	for (uint32_t i = 0; stack && i < MIN(stack->depth, INNERMOST_FRAMES); i++) {
		const char *name = stack->frames[i]->location.name;

		if (text_starts_with_any(name, "py::"))
			return acquires && !strstr(name, "/threading.py");
		acquires |= text_starts_with_any(name, "PyThread_acquire_lock _PyMutex_LockTimed");
	}
	return false;
}
