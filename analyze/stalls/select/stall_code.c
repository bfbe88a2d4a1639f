#include "analyze/stalls/select/stall_code.h"

#include "analyze/stalls/causes/causes.h"
#include "analyze/stalls/select/goroutine_code.h"

/* A waker's stack is taken within this of the scheduler's event. */
#define WAKING_SLACK_NS NS_PER_MS

/* A shorter stall has too few samples of its own, so its group pools them. */
#define LONGEST_POOLED_NS (100 * NS_PER_MS)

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
		if (at->state > TASK_RUNNING && at->type != &segment_handed_on &&
		    at->type != &segment_dropped && at->type != &segment_unsent &&
		    (at->type != &segment_lost || at->awaited))
			found = segment_is_set_aside(at) ||
						(at->queue && !verdict->cause->is_external &&
						 verdict->cause != &cause_lock)
					? NULL
					: at;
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
	struct samples *samples;
};

static void add_samples_if_sibling(void *context, struct task *task)
{
	const struct process_search *search = context;
	const struct work *work = &search->stall->work;

	if (task->pid == search->stall->victim.pid)
		samples_add(search->samples, search->log, task->tid, work->start_ns, work->end_ns);
}

static void capture_waits(struct stall_group *group, const struct walker *walker)
{
	const struct stall *stall = &group->worst;
	const struct trace_code *facts = &walker->model->trace->code;
	const struct code_log *log = walker->code_log;
	const struct segment *wait = victims_wait(&group->path, &stall->verdict);
	const struct segment *main = &group->path.at[stall->verdict.main_segment];
	struct stall_code *code = &group->code;
	struct code_stack *own = stack_of(log, wait);
	int32_t culprit = stall->verdict.culprit.tid;

	code->lacks_wait = !own && wait && segment_length(wait) >= facts->shortest_wait_ns &&
			   (facts->is_of_all || stall->work.is_target);
	code->is_borrowed = code->lacks_wait && code->wait;
	if (!code->is_borrowed) {
		code_stack_release(code->wait);
		code->wait = own;
	}
	code_stack_release(code->waker);
	code->waker = waker_of(log, &group->path, wait);
	code_stack_release(code->culprit_wait);
	code->culprit_wait = NULL;
	if (culprit > 0 && !code->is_of_process && main->type != &segment_calls &&
	    (wait ? culprit != wait->thread.tid : culprit != stall->victim.tid || main->queue))
		code->culprit_wait =
			stack_of(log, culprits_wait(&group->path, culprit, group_length(group)));
}

/* The culprit ran for a good part of the walker's path, or none of its waits is known. */
static bool ran_much(const struct stall *stall, const struct stall_code *code,
		     const struct samples *samples, const struct walker *walker)
{
	int64_t ran_ns = samples->offered * walker->model->trace->code.sample_period_ns;

	return ran_ns >= work_length(&stall->work) / LEAST_SHARE ||
	       !(code->is_of_process || code->culprit_wait ||
		 (code->wait && code->wait->tid == stall->verdict.culprit.tid) ||
		 walker->path.at[stall->verdict.main_segment].state >= TASK_SLEEPING);
}

void stall_code_capture(struct stall_group *group, const struct stall *stall, bool is_worst,
			const struct walker *walker)
{
	const struct work *work = &stall->work;
	struct stall_code *code = &group->code;
	bool is_pooled = work->kind->has_baseline && work_length(work) < LONGEST_POOLED_NS;
	struct samples samples = { 0 };

	if (!is_worst && (!is_pooled || code->is_of_process || code->goroutines))
		return;
	if (is_worst && walker->path.at[stall->verdict.main_segment].is_goroutine &&
	    stall->verdict.cause != &cause_gc) {
		stall_code_free(code);
		*code = (struct stall_code){ 0 };
		goroutine_code_capture(code, true, walker);
		return;
	}
	if (is_worst) {
		code->goroutines = 0;
		/* A request that waits inside a program may wait for any of its threads. */
		code->is_of_process =
			stall->verdict.cause->is_process_wide
				? stall->verdict.cause == &cause_gc &&
					  !is_collector(&stall->verdict.culprit)
				: stall->verdict.cause == &cause_busy &&
					  segment_is_set_aside(
						  &group->path.at[stall->verdict.main_segment]);
		capture_waits(group, walker);
		if (walker->goroutine.stack)
			goroutine_code_capture(code, false, walker);
	}
	if (!is_pooled || code->is_of_process) {
		samples_clear(&code->samples);
		code->sampled_until_ns = 0;
	}
	if (code->is_of_process)
		model_visit_tasks(walker->model, add_samples_if_sibling,
				  &(struct process_search){ walker->code_log, stall, &samples });
	else if (stall->verdict.culprit.tid > 0)
		samples_add(&samples, walker->code_log, stall->verdict.culprit.tid,
			    MAX(work->start_ns, code->sampled_until_ns), work->end_ns);
	if (ran_much(stall, code, &samples, walker)) {
		samples_merge(&code->samples, &samples);
		code->sampled_until_ns = MAX(code->sampled_until_ns, work->end_ns);
	}
	samples_clear(&samples);
}

void stall_code_merge(struct stall_group *into, const struct stall_group *from)
{
	if (into->code.lacks_wait && !into->code.wait && from->code.wait) {
		into->code.wait = code_stack_hold(from->code.wait);
		into->code.is_borrowed = true;
	}
	if (into->worst.work.kind->has_baseline && group_length(into) < LONGEST_POOLED_NS &&
	    !into->code.goroutines) {
		samples_merge(&into->code.samples, &from->code.samples);
		samples_drop_repeats(&into->code.samples);
	}
}
