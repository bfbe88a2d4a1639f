#include "analyze/input/listed_threads.h"

#include <stdio.h>

#include "common/format/notes.h"

enum {
	KTHREADD = 2,
	MAX_ANCESTORS = 64,
};

struct listed_thread {
	int32_t tid, pid, parent;
	struct comm name;
	struct note *process; /* once it was announced with a parent */
};

static struct listed_thread *thread_of(struct listed_threads *self, int32_t tid)
{
	struct listed_thread *thread = map_get(&self->by_tid, (uint64_t)tid, 0);

	if (thread)
		return thread;
	thread = xmalloc(sizeof(*thread));
	*thread = (struct listed_thread){ .tid = tid, .pid = TID_UNKNOWN };
	map_put(&self->by_tid, (uint64_t)tid, 0, thread);
	if (!self->unannounced)
		self->unannounced = sparse_new(MAX_TID);
	self->unannounced[tid] = true;
	return thread;
}

void listed_threads_add(struct listed_threads *self, int32_t tid, int32_t pid, struct comm name)
{
	if (tid <= 0)
		return;

	struct listed_thread *thread = thread_of(self, tid);

	if (thread->pid == TID_UNKNOWN && pid > 0)
		thread->pid = pid;
	if (!*thread->name.text)
		thread->name = name;
}

void listed_threads_rename(struct listed_threads *self, int32_t tid, struct comm name)
{
	if (tid > 0)
		thread_of(self, tid)->name = name;
}

void listed_threads_set_parent(struct listed_threads *self, int32_t pid, int32_t parent)
{
	listed_threads_add(self, pid, pid, (struct comm){ { 0 } });
	if (pid > 0 && parent > 0 && parent != pid && !thread_of(self, pid)->parent)
		thread_of(self, pid)->parent = parent;
}

struct comm listed_threads_name(const struct listed_threads *self, int32_t tid)
{
	const struct listed_thread *thread = map_get(&self->by_tid, (uint64_t)tid, 0);

	return thread ? thread->name : (struct comm){ { 0 } };
}

static struct note *note_of_process(const struct listed_thread *leader)
{
	char line[48], *cursor = line;
	struct note note;

	snprintf(line, sizeof(line), "process\t%d\t%d\n", leader->tid, leader->parent);
	note_next(&cursor, &note);
	return note_copy(&note);
}

// NOLINTNEXTLINE(misc-no-recursion): the depth is limited
static void announce(struct listed_threads *self, int32_t tid, int depth)
{
	if (tid <= 0 || !self->unannounced[tid] || depth > MAX_ANCESTORS)
		return;

	struct listed_thread *thread = thread_of(self, tid);

	self->unannounced[tid] = false;
	announce(self, thread->pid == tid ? thread->parent : thread->pid, depth + 1);
	*vector_push(&self->news) = (struct event){
		.kind = EVENT_TASK_INFO,
		.tid = TID_UNKNOWN,
		.task = { tid, thread->pid, TID_UNKNOWN, .comm = thread->name,
			  .kernel_thread = thread->parent == KTHREADD,
			  .user_thread = thread->parent && thread->parent != KTHREADD },
	};
	if (!thread->parent)
		return;
	if (!thread->process)
		thread->process = note_of_process(thread);
	*vector_push(&self->news) =
		(struct event){ .kind = EVENT_SCAN, .tid = TID_UNKNOWN, .note = thread->process };
}

void listed_threads_announce(struct listed_threads *self, int32_t tid)
{
	announce(self, tid, 0);
}

void listed_threads_rewind(struct listed_threads *self)
{
	self->news.count = 0;
	for (size_t i = 0; i < self->by_tid.capacity; i++)
		if (self->by_tid.slots[i].value)
			self->unannounced[self->by_tid.slots[i].a] = true;
}

static void free_thread(void *thread)
{
	free(((struct listed_thread *)thread)->process);
	free(thread);
}

void listed_threads_free(struct listed_threads *self)
{
	map_clear(&self->by_tid, free_thread);
	if (self->unannounced)
		sparse_free(self->unannounced, MAX_TID);
	free(self->news.at);
	*self = (struct listed_threads){ 0 };
}
