#include "record/write/thread_control.h"

#include <errno.h>
#include <string.h>
#include <sys/eventfd.h>

#include "common/log.h"
#include "record/system/clock.h"
#include "record/system/cpu_time.h"
#include "record/system/files.h"

#define NO_PROGRESS_TIMEOUT_NS (20 * NS_PER_S)
/* More than a thread takes that only polls. */
#define LEAST_WORK_NS (NO_PROGRESS_TIMEOUT_NS / 200)

bool control_init(struct control *control, int64_t max_size, size_t streams)
{
	size_limit_init(&control->size_limit, max_size, streams);
	atomic_init(&control->end_ns, 0);
	pthread_rwlock_init(&control->rings_lock, NULL);
	control->stop_fd = eventfd(0, EFD_CLOEXEC);
	control->stop_request_fd = eventfd(0, EFD_CLOEXEC);
	return (control->stop_fd >= 0 && control->stop_request_fd >= 0) ||
	       fail("cannot make an eventfd: %s", strerror(errno));
}

void control_destroy(struct control *control)
{
	pthread_rwlock_destroy(&control->rings_lock);
	close_fd(&control->stop_fd);
	close_fd(&control->stop_request_fd);
}

void control_stop(struct control *control, int64_t end_ns)
{
	pthread_rwlock_wrlock(&control->rings_lock);
	atomic_store(&control->end_ns, end_ns);
	pthread_rwlock_unlock(&control->rings_lock);
	eventfd_write(control->stop_fd, 1);
}

void control_request_stop(struct control *control)
{
	eventfd_write(control->stop_request_fd, 1);
}

bool control_hold_rings(struct control *control)
{
	pthread_rwlock_rdlock(&control->rings_lock);
	if (!atomic_load(&control->end_ns))
		return true;
	control_release_rings(control);
	return false;
}

void control_release_rings(struct control *control)
{
	pthread_rwlock_unlock(&control->rings_lock);
}

/* 0 once it has ended. */
static int64_t cpu_time_of(pthread_t thread)
{
	clockid_t clock;

	return pthread_getcpuclockid(thread, &clock) == 0 ? time_by(clock) : 0;
}

bool control_join(struct control *control, pthread_t thread)
{
	int64_t size, ran_ns;

	do {
		size = atomic_load(&control->size_limit.used);
		ran_ns = cpu_time_of(thread);
		if (join_within(thread, NO_PROGRESS_TIMEOUT_NS))
			return true;
	} while (atomic_load(&control->size_limit.used) != size ||
		 cpu_time_of(thread) - ran_ns >= LEAST_WORK_NS);
	return false;
}
