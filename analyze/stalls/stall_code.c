#include "analyze/stalls/stall_code.h"

#include "analyze/stalls/causes/causes.h"

/* A waker's stack is taken within this of the scheduler's event. */
#define WAKING_SLACK_NS NS_PER_MS

enum {
	/* A wait or a run that is less than this part of a stall does not explain it. */
	LEAST_SHARE = 10,
};

void stall_code_free(struct stall_code *code)
{
	code_stack_release(code->wait);
	code_stack_release(code->waker);
	code_stack_release(code->culprit_wait);
	samples_clear(&code->samples);
}

/*
 * The outermost wait on the way to the verdict's main segment. A request's is that of who had it.
 */
static const struct segment *victims_wait(const segment_list *path, const struct verdict *verdict)
{
	const struct segment *found = NULL;

	for (const struct segment *at = &path->at[verdict->main_segment]; at;
	     at = segment_parent(path, at))
		if (at->state > TASK_RUNNING && at->type != &segment_handed_on)
			found = segment_is_set_aside(at) ? NULL : at;
	return found;
}

/* Its longest sleep on the path, if its sleeps matter. */
static const struct segment *culprits_wait(const segment_list *path, int32_t tid, int64_t stall_ns)
{
	const struct segment *longest = NULL;
	int64_t total_ns = 0;

	for (const struct segment *at = path->at; at < vector_end(path); at++) {
		if (at->thread.tid != tid || at->state < TASK_SLEEPING)
			continue;
		total_ns += segment_length(at);
		if (!longest || segment_length(at) > segment_length(longest))
			longest = at;
	}
	return total_ns >= stall_ns / LEAST_SHARE ? longest : NULL;
}

static struct code_stack *stack_of(const struct code_log *log, const struct segment *wait)
{
	return wait ? code_stack_hold(
			      code_log_wait(log, wait->thread.tid, wait->start_ns, wait->end_ns))
		    : NULL;
}

struct waker_search {
	int32_t tid;
	struct code_stack *found;
};

static void consider_waker(void *context, struct code_stack *stack)
{
	struct waker_search *search = context;

	if (stack->tid == search->tid && !search->found)
		search->found = stack;
}

/* The waker may be held up before its stack is taken, but then so is the wakee. */
static int64_t resumption_after(const segment_list *path, const struct segment *wait)
{
	int64_t time_ns = wait->end_ns;

	for (const struct segment *at = wait + 1; at < vector_end(path); at++)
		if (at->thread.tid == wait->thread.tid && at->state == TASK_RUNNABLE &&
		    at->start_ns == time_ns)
			time_ns = at->end_ns;
	return time_ns;
}

static struct code_stack *waker_of(const struct code_log *log, const segment_list *path,
				   const struct segment *wait)
{
	if (!wait || wait->state < TASK_SLEEPING || wait->wake.source != WAKE_TASK)
		return NULL;

	struct waker_search search = { .tid = wait->wake.id };

	code_log_visit(log, CODE_WAKER, wait->thread.tid, wait->end_ns - WAKING_SLACK_NS,
		       resumption_after(path, wait) + WAKING_SLACK_NS, consider_waker, &search);
	return code_stack_hold(search.found);
}

struct process_search {
	const struct code_log *log;
	const struct stall *stall;
	struct stall_code *code;
};

static void add_samples_if_sibling(void *context, struct task *task)
{
	const struct process_search *search = context;
	const struct stall *stall = search->stall;

	if (task->pid == stall->victim.pid)
		samples_add(&search->code->samples, search->log, task->tid, stall->wait.start_ns,
			    stall->wait.end_ns);
}

/* A request that waits inside a program, as a goroutine does for a mutex, waits for any of its
 * threads. */
static void add_samples(const struct model *model, const struct code_log *log,
			const struct stall_group *group, struct stall_code *code)
{
	const struct stall *stall = &group->worst;

	code->is_of_process = stall->verdict.cause == &cause_busy &&
			      segment_is_set_aside(&group->path.at[stall->verdict.main_segment]);
	if (code->is_of_process)
		model_visit_tasks(model, add_samples_if_sibling,
				  &(struct process_search){ log, stall, code });
	else if (stall->verdict.culprit.tid > 0)
		samples_add(&code->samples, log, stall->verdict.culprit.tid, stall->wait.start_ns,
			    stall->wait.end_ns);
}

void stall_code_capture(struct stall_group *group, const struct model *model,
			const struct code_log *log)
{
	const struct stall *stall = &group->worst;
	const struct trace_code *facts = &model->trace->code;
	int64_t stall_ns = candidate_length(&stall->wait);
	int32_t culprit = stall->verdict.culprit.tid;
	const struct segment *wait = victims_wait(&group->path, &stall->verdict);
	struct stall_code code = { stack_of(log, wait),
				   .waker = waker_of(log, &group->path, wait) };

	code.lacks_wait = !code.wait && wait && segment_length(wait) >= facts->shortest_wait_ns &&
			  (facts->is_of_all || stall->wait.is_target);
	if (culprit > 0 && culprit != (wait ? wait->thread.tid : stall->victim.tid))
		code.culprit_wait = stack_of(log, culprits_wait(&group->path, culprit, stall_ns));
	add_samples(model, log, group, &code);
	if ((code.is_of_process || code.culprit_wait || (wait && wait->thread.tid == culprit)) &&
	    code.samples.offered * facts->sample_period_ns < stall_ns / LEAST_SHARE)
		samples_clear(&code.samples);
	if (code.lacks_wait && group->code.wait) {
		code.wait = code_stack_hold(group->code.wait);
		code.is_borrowed = true;
	}
	stall_code_free(&group->code);
	group->code = code;
}
