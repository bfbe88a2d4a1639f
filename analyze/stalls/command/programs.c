#include "analyze/stalls/command/programs.h"

enum {
	MOST_PROGRAMS = 1 << 14,
	MOST_KINDS_OF_CALL = 64,
	MANY_CALLS = 100, /* in a run */
	MANY_FAILURES = 1000,
	/* The least parts of a program's time that are worth telling. */
	CALLS_DIVISOR = 5,
	FAILURES_DIVISOR = 25,
};

const struct program *programs_find(const struct programs *programs, const struct comm *name)
{
	return map_get(&programs->by_name, load_le64(name->text), load_le64(name->text + 8));
}

struct program *programs_get(struct programs *programs, const struct comm *name)
{
	struct program *program = (struct program *)programs_find(programs, name);

	if (program)
		return program;
	if (programs->by_name.count >= MOST_PROGRAMS && *name->text)
		return programs_get(programs, &(struct comm){ "" });
	program = xmalloc(sizeof(*program));
	*program = (struct program){ .name = *name };
	map_put(&programs->by_name, load_le64(name->text), load_le64(name->text + 8), program);
	return program;
}

const struct program *programs_busiest(const struct programs *programs,
				       const struct program *except)
{
	const struct program *found = NULL;

	for (size_t i = 0; i < programs->by_name.capacity; i++) {
		const struct program *program = programs->by_name.slots[i].value;

		if (program && program != except &&
		    (!found || program->running_ns > found->running_ns))
			found = program;
	}
	return found;
}

static void free_program(void *program)
{
	program_run_release(((struct program *)program)->longest);
	free(((struct program *)program)->calls.at);
	free(program);
}

void programs_free(struct programs *programs)
{
	map_clear(&programs->by_name, free_program);
}

void program_add_running(struct program *program, struct program_run *run, int64_t ran_ns)
{
	program->running_ns = saturating_add(program->running_ns, ran_ns);
	run->running_ns = saturating_add(run->running_ns, ran_ns);
	if (program->longest && program->longest->running_ns >= run->running_ns)
		return;
	program_run_release(program->longest);
	program->longest = program_run_hold(run);
}

void program_add_call(struct program *program, const struct call *call)
{
	struct call_sum *sum = program->calls.at;

	while (sum < vector_end(&program->calls) &&
	       (sum->name != call->type->name || sum->error != call->error))
		sum++;
	if (sum == vector_end(&program->calls)) {
		if (program->calls.count == MOST_KINDS_OF_CALL)
			return;
		*(sum = vector_push(&program->calls)) =
			(struct call_sum){ call->type->name, .error = call->error };
	}
	sum->count++;
	sum->total_ns = saturating_add(sum->total_ns, call->end_ns - call->start_ns);
}

/* A call costs more than the time between its two events, above all in an interpreter. */
static bool matters(const struct program *program, const struct call_sum *sum)
{
	if (sum->error && sum->count / MAX(program->runs, 1) >= MANY_FAILURES)
		return sum->total_ns >= program->watched_ns / FAILURES_DIVISOR;
	return sum->count / MAX(program->runs, 1) >= MANY_CALLS &&
	       sum->total_ns >= program->watched_ns / CALLS_DIVISOR;
}

const struct call_sum *program_main_call(const struct program *program)
{
	const struct call_sum *found = NULL;

	for (const struct call_sum *sum = program->calls.at; sum < vector_end(&program->calls);
	     sum++)
		if (matters(program, sum) && (!found || sum->total_ns > found->total_ns))
			found = sum;
	return found;
}
