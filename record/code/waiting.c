#include "record/code/waiting.h"

#include "common/format/notes.h"
#include "common/map.h"
#include "record/code/shared.h"
#include "record/unwind/stack_copy.h"

enum {
	MOST_THREADS = 4096
};

typedef VECTOR(struct thread_state) thread_state_list;

static thread_state_list list_waiting(const struct program *program)
{
	struct bytes all = { 0 };

	program_iterate(program, "lrec_waiting", &all);
	return (thread_state_list){ (void *)all.data,
				    .count = all.size / sizeof(struct thread_state) };
}

static int latest_first(const void *left, const void *right)
{
	const struct thread_state *a = left, *b = right;

	return (a->since_ns < b->since_ns) - (a->since_ns > b->since_ns);
}

/* A thread that ran while its stack was being read has left nonsense there. */
static void note_unmoved(const struct program *program, const struct map *stacks,
			 struct bytes *notes)
{
	thread_state_list threads = list_waiting(program);

	for (const struct thread_state *at = threads.at; at < vector_end(&threads); at++) {
		const char *stack = map_get(stacks, (uint64_t)at->tid, at->switches);

		if (stack)
			bytes_puts(notes, stack);
	}
	free(threads.at);
}

void note_waiting_threads(const struct program *program, struct channel *channel,
			  struct bytes *notes)
{
	int64_t deadline_ns = monotonic_ns() + UNWINDER_PATIENCE_NS;
	thread_state_list threads = list_waiting(program);
	struct bytes answer = { 0 };
	struct map stacks = { 0 };

	if (threads.count > MOST_THREADS)
		qsort(threads.at, threads.count, sizeof(*threads.at), latest_first);
	for (size_t i = 0; i < MIN(threads.count, MOST_THREADS); i++) {
		const struct thread_state *thread = &threads.at[i];
		struct job job = { .kind = JOB_UNWIND, .time_ns = (int64_t)thread->time_ns };
		struct bytes note = { 0 };

		if (thread->time_ns < thread->since_ns + SHORTEST_WAIT_NS)
			continue;
		if (!channel_ask(channel, job, thread, sizeof(*thread), deadline_ns, &answer))
			break;
		note_add(&note, "waiting", note_int(job.time_ns), note_text(bytes_text(&answer)));
		free(map_put(&stacks, (uint64_t)thread->tid, thread->switches, bytes_text(&note)));
	}
	if (stacks.count)
		note_unmoved(program, &stacks, notes);
	while (channel_ask(channel, (struct job){ .kind = JOB_NAME_JIT }, NULL, 0, deadline_ns,
			   &answer) &&
	       answer.size)
		bytes_append(notes, answer.data, answer.size);
	map_clear(&stacks, free);
	bytes_free(&answer);
	free(threads.at);
}
