/* How the main thread and the threads that write files reach each other. */
#pragma once

#include <pthread.h>

#include "record/write/size_limit.h"

struct control {
	struct size_limit size_limit;
	int stop_fd;            /* an eventfd that the main thread makes readable, for good */
	_Atomic int64_t end_ns; /* 0 until then */
	int stop_request_fd;    /* an eventfd by which a thread asks for the recording to end */
	_Atomic bool may_warn_of_cost;
	pthread_rwlock_t rings_lock; /* held to look at a ring that is another thread's */
};

bool control_init(struct control *control, int64_t max_size, size_t streams);
void control_destroy(struct control *control);

/* Tracing is off, and has been since END_NS. */
void control_stop(struct control *control, int64_t end_ns);
void control_request_stop(struct control *control);

/* False once tracing is off. Otherwise the rings stay open until control_release_rings(). */
bool control_hold_rings(struct control *control);
void control_release_rings(struct control *control);

/* Waits for THREAD while it works or the recording grows. False if stuck, as on a dead disk. */
bool control_join(struct control *control, pthread_t thread);
