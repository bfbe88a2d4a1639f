#include "analyze/stalls/work/finder.h"

#include "analyze/model/subscriptions.h"
#include "analyze/stalls/work/wait_stats.h"

/* Shorter waits are the ordinary price of sharing a machine. --min replaces these. */
#define SHORTEST_WAIT_NS (5 * NS_PER_MS)
/* Of real-time threads, and of those that a filter names. */
#define SHORTEST_CHOSEN_WAIT_NS NS_PER_MS
/* Work waits this long, for what is only told afterwards: an interrupt's end, an exit. */
#define SETTLE_NS (2 * NS_PER_MS)

/* The least duration that a --fail-if asks about. */
static int64_t shortest_gated_ns(const struct report_options *options)
{
	int64_t shortest_ns = INT64_MAX;

	for (size_t i = 0; i < options->fail_if.count; i++) {
		const struct condition *condition = &options->fail_if.at[i];
		double value;

		if (condition->relation.greater &&
		    (strcmp(condition->name, "duration") == 0 ||
		     strcmp(condition->name, "duration_ns") == 0) &&
		    condition_threshold(condition, COLUMN_DURATION, &value) &&
		    value < (double)shortest_ns)
			shortest_ns = (int64_t)MAX(value, 1);
	}
	return shortest_ns;
}

static void set_floors(struct finder *finder)
{
	const struct run *run = finder->run;
	int64_t given_ns = run->filter.options->min_ns;

	finder->is_given = given_ns || finder->selection->span || finder->selection->at.given;
	if (finder->is_given) {
		finder->asked_ns = MAX(given_ns, 1);
		finder->shortest_ns = finder->shortest_real_time_ns = finder->asked_ns;
		return;
	}
	/* A gate must not pass for want of looking. */
	finder->asked_ns = shortest_gated_ns(&run->options->report);
	finder->shortest_real_time_ns = MIN(SHORTEST_CHOSEN_WAIT_NS, finder->asked_ns);
	finder->shortest_ns = run->filter.by_identity ? finder->shortest_real_time_ns
						      : MIN(SHORTEST_WAIT_NS, finder->asked_ns);
}

int64_t finder_at_ns(struct finder *finder)
{
	if (!finder->at_ns)
		finder->at_ns = time_option_resolve(&finder->selection->at, finder->run->trace, -1);
	return finder->at_ns;
}

static bool is_selected(struct finder *finder, struct task *task, int cpu, const struct work *work)
{
	const struct run *run = finder->run;
	int64_t shortest_ns = work->kind->has_baseline        ? 1
			      : prio_is_real_time(task->prio) ? finder->shortest_real_time_ns
							      : finder->shortest_ns;

	if (work_length(work) < shortest_ns || work_length(work) > run->filter.max_ns ||
	    !finder->selection->span != !work->span)
		return false;
	if (finder->selection->at.given &&
	    (finder_at_ns(finder) < work->start_ns || finder_at_ns(finder) >= work->end_ns))
		return false;
	/* Unless they are asked for, the kernel's and lrec's threads appear only as causes. */
	return filter_when(&run->filter, work->start_ns, work->end_ns) &&
	       filter_where(&run->filter, task, cpu) &&
	       (run->filter.by_identity || work->kind->has_baseline ||
		!(is_kernel_worker(task) || task_is_lrec(task)));
}

static enum work_detail detail_of(const struct model *model, const struct work *work)
{
	if (model->shed_end_ns[GAP_SYSCALLS] <= work->start_ns)
		return DETAIL_WHOLE;
	return trace_detail_ns(model->trace, work->start_ns, work->end_ns) < work_length(work) / 2
		       ? DETAIL_LITTLE
		       : DETAIL_SOME;
}

bool finder_admits(struct finder *finder, struct task *task, int cpu, struct work *work)
{
	if (!is_selected(finder, task, cpu, work))
		return false;
	work->tid = task->tid;
	work->prio = task->prio;
	work->is_target = task_is_target(task);
	work->served = *finder_served(finder, task);
	work->detail = detail_of(finder->run->model, work);
	return true;
}

static void examine_first(struct finder *finder)
{
	struct work *work = &finder->waiting[finder->first];

	series_follow(work, finder->examine, finder->context);
	finder->first = (finder->first + 1) % FINDER_QUEUE_SIZE;
	finder->due_ns =
		--finder->count ? finder->waiting[finder->first].end_ns + SETTLE_NS : INT64_MAX;
}

void finder_push(struct finder *finder, const struct work *work)
{
	struct series *series =
		work->series ? work->series
			     : series_get(&finder->series, work->kind,
					  work->is_target + 2U * prio_is_real_time(work->prio));

	if (!series_samples(series, work))
		return;
	if (finder->count == FINDER_QUEUE_SIZE)
		examine_first(finder);

	struct work *last = &finder->waiting[(finder->first + finder->count++) % FINDER_QUEUE_SIZE];

	*last = *work;
	last->series = series;
	finder->due_ns = MIN(finder->due_ns, work->end_ns + SETTLE_NS);
}

bool finder_offer(struct finder *finder, struct task *task, int cpu, struct work *work)
{
	if (!finder_admits(finder, task, cpu, work))
		return false;
	finder_push(finder, work);
	return true;
}

/* The model is between two states here, but the history already has the one that ended. */
static void take_running(void *context, const struct interval *running)
{
	struct finder *finder = context;

	while (unlikely(running->end_ns >= finder->due_ns))
		examine_first(finder);
}

/* Until the next window nothing runs, while what is kept of disks and calls is overwritten. */
static void take_detail(void *context, int64_t time_ns, struct task *task,
			const struct event *event)
{
	struct finder *finder = context;

	(void)time_ns, (void)task, (void)event;
	while (finder->count && (finder->run->model->shed_kinds & KIND(EVENT_SWITCH)))
		examine_first(finder);
}

void finder_start(struct finder *finder, struct run *run, struct walker *walker,
		  const struct stall_selection *selection, work_listener *examine, void *context)
{
	finder->run = run;
	finder->walker = walker;
	finder->selection = selection;
	finder->examine = examine;
	finder->context = context;
	finder->due_ns = INT64_MAX;
	finder->wait_stats = wait_stats_observe(run->model);
	finder->served = model_reserve(run->model, sizeof(const struct series *));
	set_floors(finder);
	model_subscribe(run->model, "light/detail", take_detail, finder);
	model_observe(run->model, &(struct observer){ finder, .states = STATE(TASK_RUNNING),
						      .interval = take_running });
}

void finder_end_period(struct finder *finder)
{
	listeners_call(&finder->period_listeners, finder->run->is_last);
	while (finder->count)
		examine_first(finder);
	series_follow_rest(&finder->series, finder->examine, finder->context);
}

void finder_begin_period(struct finder *finder)
{
	finder->spans = 0;
	series_begin_period(&finder->series);
}

void finder_mark(const struct finder *finder, struct string_table *strings)
{
	for (size_t i = 0; i < finder->count; i++)
		string_mark(strings, finder->waiting[(finder->first + i) % FINDER_QUEUE_SIZE].span);
	series_mark(&finder->series, strings);
}

void finder_free(struct finder *finder)
{
	series_free(&finder->series);
	free(finder->period_listeners.at);
}
