#include "analyze/stalls/work/blocked_calls.h"

enum {
	MAX_HELD_PER_CALL = 1024
};

struct held_blocks {
	VECTOR(struct work) blocks;
};

/* The latest call in which a thread blocked. */
struct blocked_call {
	int64_t start_ns, blocked_ns;
	struct held_blocks *held; /* may be NULL */
	bool exiting;             /* its call will never return */
};

struct blocked_calls {
	struct model *model;
	struct syscalls *syscalls;
	struct finder *finder;
	struct task_slot slot;
	size_t holding; /* threads */
};

static inline struct blocked_call *call_of(const struct blocked_calls *calls,
					   const struct task *task)
{
	return task_slot(task, calls->slot);
}

static void drop_held(void *context, struct task *task)
{
	struct blocked_calls *calls = context;
	struct blocked_call *call = call_of(calls, task);

	if (!call->held)
		return;
	free(call->held->blocks.at);
	free(call->held);
	call->held = NULL;
	calls->holding--;
}

static void offer_held(void *context, struct task *task)
{
	struct blocked_calls *calls = context;
	const struct held_blocks *held = call_of(calls, task)->held;

	if (!held)
		return;
	for (size_t i = 0; i < held->blocks.count; i++)
		finder_push(calls->finder, &held->blocks.at[i]);
	drop_held(calls, task);
}

bool blocked_calls_add(struct blocked_calls *calls, const struct interval *sleep)
{
	const struct call *current = syscalls_current(calls->syscalls, sleep->task);
	struct blocked_call *call = call_of(calls, sleep->task);

	if (!current || call->exiting)
		return false;
	if (call->start_ns != current->start_ns)
		call->blocked_ns = 0;
	call->start_ns = current->start_ns;
	call->blocked_ns += sleep->end_ns - sleep->start_ns;
	return true;
}

void blocked_calls_hold(struct blocked_calls *calls, struct task *task, int cpu, struct work *block)
{
	struct blocked_call *call = call_of(calls, task);

	if (!finder_admits(calls->finder, task, cpu, block))
		return;
	if (call->held && call->held->blocks.count == MAX_HELD_PER_CALL)
		offer_held(calls, task);
	if (!call->held) {
		call->held = xcalloc(1, sizeof(*call->held));
		calls->holding++;
	}
	*vector_push(&call->held->blocks) = *block;
}

static void take_return(void *context, const struct call *returned)
{
	struct blocked_calls *calls = context;
	const struct blocked_call *call = call_of(calls, returned->task);

	if (call->start_ns == returned->start_ns &&
	    call->blocked_ns * 2 >= returned->end_ns - returned->start_ns &&
	    finder_offer(calls->finder, returned->task, returned->cpu,
			 &(struct work){ &work_block, NULL, returned->start_ns,
					 .end_ns = returned->end_ns }))
		drop_held(calls, returned->task);
	offer_held(calls, returned->task);
}

/* These show the end of a call whose exit is missing. */
static void take_event(void *context, int64_t time_ns, const struct event *event)
{
	struct blocked_calls *calls = context;

	(void)time_ns;
	if (likely(!calls->holding && event->kind != EVENT_EXIT))
		return;

	struct task *task = model_task_of(calls->model, event);

	if (!task)
		return;
	call_of(calls, task)->exiting |= event->kind == EVENT_EXIT;
	offer_held(calls, task);
}

void blocked_calls_finish(struct blocked_calls *calls)
{
	model_visit_tasks(calls->model, offer_held, calls);
}

struct blocked_calls *blocked_calls_new(struct finder *finder)
{
	struct blocked_calls *calls = xcalloc(1, sizeof(*calls));
	struct model *model = finder->run->model;

	calls->model = model;
	calls->syscalls = model_syscalls(model);
	calls->finder = finder;
	calls->slot = model_reserve(model, sizeof(struct blocked_call));
	syscalls_listen(calls->syscalls, take_return, calls);
	model_observe(model, &(struct observer){ .self = calls,
						 .kinds = SYSCALL_KINDS | KIND(EVENT_EXIT),
						 .event = take_event,
						 .retire = drop_held,
						 .free = free });
	return calls;
}
