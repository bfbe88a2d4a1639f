#include "analyze/stalls/history/retries.h"

#include <errno.h>

#include "analyze/model/file_locks.h"
#include "analyze/model/reasons/reasons.h"
#include "analyze/model/syscalls/syscalls.h"

/* SQLite sleeps a second where it has no finer timer. */
#define LONGEST_PAUSE_NS (1100 * NS_PER_MS)
/* A thread that runs for longer between two tries has found something else to do. */
#define LONGEST_RUN_NS (5 * NS_PER_MS)

struct retry {
	struct episode episode; /* it ends at the latest try */
	uint64_t wanted[2];     /* a lock, or a descriptor */
	int64_t ran_ns;         /* since that try */
	bool has_slept;         /* likewise */
	bool is_open;           /* on the track */
	bool blocks;            /* the kernel does the waiting, so its sleep is the stall */
};

struct retries {
	struct model *model;
	struct syscalls *syscalls;
	struct track *track;
	struct map by_task; /* few threads have one at a time */
};

static inline struct retry *retry_of(const struct retries *self, const struct task *task)
{
	return likely(!self->by_task.count) ? NULL : map_get(&self->by_task, (uintptr_t)task, 0);
}

static void end_retry(struct retries *self, const struct task *task)
{
	struct retry *retry = map_remove(&self->by_task, (uintptr_t)task, 0);

	if (retry && retry->is_open)
		track_close(self->track, task, -1, retry->episode.end_ns);
	free(retry);
}

static void note_try(struct retries *self, const struct task *task, struct retry *retry,
		     int64_t time_ns)
{
	if (!retry->has_slept)
		return;
	retry->episode.next_try_ns = saturating_add(time_ns, 2 * (time_ns - retry->episode.end_ns));
	retry->episode.end_ns = time_ns;
	retry->ran_ns = 0;
	retry->has_slept = false;
	retry->is_open = true;
	track_open(self->track, task, -1, retry->episode);
}

/* Returns the thread's wait for WANTED, which a refusal begins. NULL if there is none any more. */
static struct retry *take_try(struct retries *self, const struct task *task,
			      const uint64_t wanted[2], int64_t time_ns, bool is_refused)
{
	struct retry *retry = retry_of(self, task);
	bool is_same = retry && memcmp(retry->wanted, wanted, sizeof(retry->wanted)) == 0;

	if (is_same)
		note_try(self, task, retry, time_ns);
	if (is_same != is_refused)
		end_retry(self, task);
	if (is_same || !is_refused)
		return is_refused ? retry : NULL;
	retry = xmalloc(sizeof(*retry));
	*retry = (struct retry){ { time_ns, time_ns, .victim = task->tid },
				 .wanted = { wanted[0], wanted[1] } };
	map_put(&self->by_task, (uintptr_t)task, 0, retry);
	return retry;
}

/* The event has no path. Only a target's call does. */
static const char *locked_file(const struct retries *self, const struct lock_attempt *attempt)
{
	const struct call *call = syscalls_current(self->syscalls, attempt->task);

	if (call && call->file)
		return file_interned_path(self->model->trace, call->file);

	char text[64];

	snprintf(text, sizeof(text), "inode %llu on %u:%u", (unsigned long long)attempt->inode,
		 attempt->device >> 20, attempt->device & 0xfffff);
	return trace_transient(self->model->trace, text, sizeof(text));
}

static void take_lock_attempt(void *context, const struct lock_attempt *attempt)
{
	struct retries *self = context;
	const uint64_t wanted[2] = { attempt->inode,
				     attempt->first ^ (uint64_t)attempt->is_exclusive << 63 };
	struct retry *retry = take_try(self, attempt->task, wanted, attempt->time_ns,
				       attempt->outcome != LOCK_GRANTED);

	if (!retry || retry->is_open)
		return;
	retry->episode.class = WAIT_FILE_LOCK;
	retry->episode.label = "waiting for a file lock";
	retry->episode.holder = attempt->holder;
	retry->episode.resource = locked_file(self, attempt);
	retry->blocks = attempt->outcome == LOCK_WAITING;
	/* If the lock's holder is unknown, whoever ends the sleep will tell. */
	if (!retry->blocks || !attempt->holder)
		return;
	retry->episode.victim = 0;
	retry->episode.end_ns = EPISODE_UNFINISHED;
	retry->is_open = true;
	track_open(self->track, attempt->task, -1, retry->episode);
}

/* A light recording may have the call only after the attempt, or only of a later one. */
static void take_entry(void *context, const struct call *call)
{
	struct retries *self = context;
	struct retry *retry = retry_of(self, call->task);

	if (likely(!retry) || retry->episode.class != WAIT_FILE_LOCK || !call->file ||
	    (strcmp(call->type->name, "fcntl") != 0 && strcmp(call->type->name, "flock") != 0))
		return;
	retry->episode.resource = file_interned_path(self->model->trace, call->file);
	if (retry->is_open)
		track_open(self->track, call->task, -1, retry->episode);
}

/* A thread that turns to epoll, or to other descriptors, is not kept waiting by this one. */
static void take_call(void *context, const struct call *call)
{
	struct retries *self = context;
	struct retry *retry = retry_of(self, call->task);
	bool writes = call->class == CALL_WRITE, is_refused = writes && call->error == EAGAIN;

	if (likely(!retry && !is_refused) || (retry && retry->episode.class == WAIT_FILE_LOCK))
		return;
	if (retry && (call->class == CALL_READ || call->type->wait == WAITS_IN_EPOLL ||
		      (writes && retry->wanted[1] != (uint64_t)call->fd)))
		end_retry(self, call->task);
	if (!writes || !(retry = take_try(self, call->task, (uint64_t[]){ 0, (uint64_t)call->fd },
					  call->start_ns, is_refused)))
		return;

	bool is_socket = call->file && call->file->role;

	retry->episode.class = is_socket ? WAIT_FULL_SOCKET : WAIT_FULL_PIPE;
	retry->episode.label = is_socket ? "writing to a full socket" : "writing to a full pipe";
	retry->episode.resource = file_interned_path(self->model->trace, call->file);
}

static void take_sleep(struct retries *self, struct retry *retry, const struct interval *sleep)
{
	bool is_lock = retry->episode.class == WAIT_FILE_LOCK;
	bool by_timer = sleep->wake.source == WAKE_HARDIRQ ||
			reasons_of_sleep(model_reasons(self->model), sleep)->class == WAIT_TIMER;

	if (retry->blocks)
		retry->episode.end_ns = sleep->damaged ? -1 : sleep->end_ns;
	if (retry->blocks || sleep->damaged ||
	    (by_timer ? sleep->end_ns - retry->episode.end_ns > LONGEST_PAUSE_NS : is_lock)) {
		end_retry(self, sleep->task);
		return;
	}
	retry->has_slept = true;
	if (!by_timer && sleep->wake.source == WAKE_TASK)
		retry->episode.holder = sleep->wake.id;
}

static void take_interval(void *context, const struct interval *interval)
{
	struct retries *self = context;
	struct retry *retry = retry_of(self, interval->task);

	if (likely(!retry))
		return;
	if (interval->state == TASK_SLEEPING) {
		take_sleep(self, retry, interval);
		return;
	}
	retry->ran_ns +=
		interval->end_ns - MAX(interval->start_ns, retry->blocks ? retry->episode.start_ns
									 : retry->episode.end_ns);
	if (retry->ran_ns > LONGEST_RUN_NS && !retry->blocks)
		end_retry(self, interval->task);
}

static void retire(void *context, struct task *task)
{
	free(map_remove(&((struct retries *)context)->by_task, (uintptr_t)task, 0));
}

static void mark(void *context, struct string_table *strings)
{
	const struct map *by_task = &((struct retries *)context)->by_task;

	for (size_t i = 0; i < by_task->capacity; i++) {
		const struct retry *retry = by_task->slots[i].value;

		if (retry)
			string_mark(strings, retry->episode.resource);
	}
}

static void free_retries(void *context)
{
	map_clear(&((struct retries *)context)->by_task, NULL);
	free(context);
}

void retries_observe(struct model *model, struct tracks *tracks)
{
	struct syscalls *syscalls = model_syscalls(model);

	if (!syscalls_may_exist(syscalls))
		return;

	struct retries *self = xcalloc(1, sizeof(*self));

	self->model = model;
	self->syscalls = syscalls;
	self->track = track_new(tracks, &(struct track_spec){ TRACK_THREAD, .states = ~0U });
	file_locks_listen(model, take_lock_attempt, self);
	syscalls_listen(syscalls, take_call, self);
	if (model->trace->slow.call_ns || model->trace->has_windows)
		syscalls_listen_to_entries(syscalls, take_entry, self);
	model_observe(model,
		      &(struct observer){ .self = self,
					  .states = STATE(TASK_RUNNING) | STATE(TASK_SLEEPING),
					  .interval = take_interval,
					  .retire = retire,
					  .mark = mark,
					  .free = free_retries });
}
