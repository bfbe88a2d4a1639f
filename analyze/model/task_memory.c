/* One block holds a task, then the observers' slots, then its arena. */
#include "analyze/model/internal.h"
#include "analyze/model/prefetch.h"

#include <assert.h>

static size_t in_words(size_t size)
{
	return (size + sizeof(uint64_t) - 1) / sizeof(uint64_t) * sizeof(uint64_t);
}

struct task_slot model_reserve(struct model *model, size_t size)
{
	struct task_slot slot = { model->task_size };

	assert(!model->tid_limit);
	model->task_size += in_words(size);
	return slot;
}

void model_extend_arena(struct model *model, size_t size)
{
	model->arena_size += in_words(size);
}

struct task *task_memory_new(const struct model *model)
{
	/* The arena is cut short where its offsets would overflow. The slots have no such limit. */
	size_t arena_end = MIN(model->task_size + model->arena_size, UINT16_MAX);
	/* Not aligned_alloc(): before 2.38, glibc's cannot reuse the hole that a task has left. */
	char *block = xmalloc(MAX(model->task_size, arena_end) + CACHE_LINE - 1);
	uint8_t padding = (uint8_t)(-(uintptr_t)block % CACHE_LINE);
	struct task *task = memset(block + padding, 0, model->task_size);

	task->padding = padding;
	task->arena_next = (uint16_t)MIN(model->task_size, arena_end);
	task->arena_end = (uint16_t)arena_end;
	return task;
}

void *task_alloc(struct task *task, size_t size)
{
	size_t offset = task->arena_next;

	if (in_words(size) > task->arena_end - offset)
		return xmalloc(size);
	task->arena_next = (uint16_t)(offset + in_words(size));
	return (char *)task + offset;
}

void task_free(const struct task *task, void *memory)
{
	if ((uintptr_t)memory - (uintptr_t)task >= task->arena_end)
		free(memory);
}
