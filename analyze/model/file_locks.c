#include "analyze/model/file_locks.h"

#include <errno.h>
#include <fcntl.h>

#include "analyze/model/aging_map.h"
#include "analyze/model/subscriptions.h"

enum {
	RESULT_DEFERRED = 1,
	FLAG_ONLY_TESTS = 8, /* FL_ACCESS */
	/* Past these, which lost unlocks can bring about, holders go unnamed. */
	MAX_LOCKS_PER_FILE = 1024,
	FILES_PER_GENERATION = 1 << 16,
};

struct held_lock {
	uint64_t owner; /* the kernel's; 0 if it was only listed, and goes by the process */
	int32_t pid, tid;
	uint64_t first, last;
	bool is_flock, is_exclusive;
};

typedef VECTOR(struct held_lock) held_locks;

struct file_locks {
	struct model *model;
	struct aging_map by_file; /* by device and inode */
	LISTENERS(lock_attempt_listener) listeners;
};

static bool overlap(const struct held_lock *a, const struct held_lock *b)
{
	return a->is_flock == b->is_flock && a->first <= b->last && b->first <= a->last;
}

static bool same_owner(const struct held_lock *a, const struct held_lock *b)
{
	return a->owner && b->owner ? a->owner == b->owner : a->pid == b->pid;
}

/* The kernel lets nobody have what conflicts with a lock that it grants, so that is gone too. */
static void remove_range(held_locks *locks, const struct held_lock *range, bool is_granted)
{
	for (size_t i = locks->count; i-- > 0;) {
		struct held_lock held = locks->at[i];

		if (!overlap(&held, range) ||
		    !(same_owner(&held, range) ||
		      (is_granted && (held.is_exclusive || range->is_exclusive))))
			continue;
		locks->at[i] = locks->at[--locks->count];
		if (held.first < range->first) {
			*vector_push(locks) = held;
			locks->at[locks->count - 1].last = range->first - 1;
		}
		if (held.last > range->last) {
			held.first = range->last + 1;
			*vector_push(locks) = held;
		}
	}
}

static void free_locks(void *locks)
{
	free(((held_locks *)locks)->at);
	free(locks);
}

static void apply(struct file_locks *self, uint32_t device, uint64_t inode,
		  const struct held_lock *lock, bool is_granted)
{
	held_locks *locks = aging_map_renew(&self->by_file, device, inode, sizeof(*locks));

	remove_range(locks, lock, is_granted);
	if (is_granted)
		*vector_push(locks) = *lock;
	if (!locks->count || locks->count > MAX_LOCKS_PER_FILE)
		aging_map_remove(&self->by_file, device, inode);
}

/* The thread that took it may have ended, and left it to its process. 0 if that has too. */
static int32_t holder_of(const struct model *model, const struct held_lock *held)
{
	const struct task *thread = model_find(model, held->tid);

	if (!thread || thread->state == TASK_DEAD)
		thread = model_find(model, held->pid);
	return thread && thread->state != TASK_DEAD ? thread->tid : 0;
}

static bool has_no_holder(const void *model, const void *value, int64_t time_ns)
{
	const held_locks *locks = value;

	(void)time_ns;
	for (size_t i = 0; i < locks->count; i++)
		if (holder_of(model, &locks->at[i]))
			return false;
	return true;
}

static int32_t holder_against(const struct file_locks *self, const struct lock_attempt *attempt,
			      const struct held_lock *wanted)
{
	const held_locks *locks = aging_map_get(&self->by_file, attempt->device, attempt->inode);

	for (size_t i = 0; locks && i < locks->count; i++) {
		const struct held_lock *held = &locks->at[i];
		int32_t holder = holder_of(self->model, held);

		if (holder && overlap(held, wanted) && !same_owner(held, wanted) &&
		    (held->is_exclusive || wanted->is_exclusive))
			return holder;
	}
	return 0;
}

/* Linux 6.9 dropped "fl_" from some names. */
static uint64_t field_or_old(const struct event *event, const char *old_name)
{
	uint64_t value = 0;

	if (!event_number(event, old_name, &value))
		event_number(event, old_name + strlen("fl_"), &value);
	return value;
}

static void take_lock(struct file_locks *self, struct lock_attempt attempt,
		      const struct event *event, bool is_flock)
{
	uint64_t device, result, type = field_or_old(event, "fl_type");

	if (!attempt.task || !event_number(event, "s_dev", &device) ||
	    !event_number(event, "i_ino", &attempt.inode) || !event_number(event, "ret", &result) ||
	    (field_or_old(event, "fl_flags") & FLAG_ONLY_TESTS))
		return;

	struct held_lock lock = {
		.owner = field_or_old(event, "fl_owner"),
		.pid = attempt.task->process->pid,
		.tid = attempt.task->tid,
		.first = field_or_old(event, "fl_start"),
		.last = field_or_old(event, "fl_end"),
		.is_flock = is_flock,
		.is_exclusive = type == F_WRLCK,
	};

	attempt.device = (uint32_t)device;
	attempt.first = lock.first;
	attempt.is_exclusive = lock.is_exclusive;
	if (!result)
		apply(self, attempt.device, attempt.inode, &lock, type != F_UNLCK);
	if (type == F_UNLCK || (result > RESULT_DEFERRED && (int32_t)result != -EAGAIN))
		return;
	attempt.outcome = !result                     ? LOCK_GRANTED
			  : result == RESULT_DEFERRED ? LOCK_WAITING
						      : LOCK_REFUSED;
	attempt.holder = result ? holder_against(self, &attempt, &lock) : 0;
	listeners_call(&self->listeners, &attempt);
}

static void take_posix(void *self, int64_t time_ns, struct task *task, const struct event *event)
{
	take_lock(self, (struct lock_attempt){ task, .time_ns = time_ns }, event, false);
}

static void take_flock(void *self, int64_t time_ns, struct task *task, const struct event *event)
{
	take_lock(self, (struct lock_attempt){ task, .time_ns = time_ns }, event, true);
}

static void take_listed(void *self, int64_t time_ns, struct task *task, const struct event *event)
{
	enum {
		PID,
		KIND,
		TYPE,
		MAJOR,
		MINOR,
		INODE,
		FIRST,
		LAST
	};
	const struct note *note = event->note;
	int32_t pid = tid_from(note_number(note, PID));

	(void)time_ns, (void)task;
	apply(self,
	      device_from((uint64_t)note_number(note, MAJOR), (uint64_t)note_number(note, MINOR)),
	      strtoull(note->field[INODE], NULL, 10),
	      &(struct held_lock){
		      .pid = pid,
		      .tid = pid,
		      .first = (uint64_t)note_number(note, FIRST),
		      .last = (uint64_t)note_number(note, LAST) &
			      INT64_MAX, /* "EOF" is no number */
		      .is_flock = strcmp(note->field[KIND], "FLOCK") == 0,
		      .is_exclusive = strcmp(note->field[TYPE], "WRITE") == 0,
	      },
	      true);
}

static void free_tracker(void *context)
{
	struct file_locks *self = context;

	aging_map_free(&self->by_file);
	free(self->listeners.at);
	free(self);
}

static void *create(struct model *model)
{
	struct file_locks *self = xcalloc(1, sizeof(*self));

	self->model = model;
	self->by_file = (struct aging_map){ model, FILES_PER_GENERATION, has_no_holder, model,
					    .free_value = free_locks };
	model_subscribe(model, "filelock/posix_lock_inode", take_posix, self);
	model_subscribe(model, "filelock/flock_lock_inode", take_flock, self);
	model_subscribe(model, "scan/file_lock", take_listed, self);
	model_observe(model, &(struct observer){ .self = self, .free = free_tracker });
	return self;
}

void file_locks_listen(struct model *model, lock_attempt_listener *listener, void *context)
{
	struct file_locks *self = model_tracker(model, create);

	listeners_add(&self->listeners, listener, context);
}
