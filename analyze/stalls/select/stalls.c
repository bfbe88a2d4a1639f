#include "analyze/stalls/select/stalls.h"

#include "analyze/stalls/causes/causes.h"
#include "analyze/stalls/path/critical_path.h"
#include "analyze/stalls/select/rule.h"
#include "analyze/stalls/select/stall_code.h"
#include "analyze/stalls/select/timeline.h"
#include "analyze/stalls/work/kinds.h"

/* What a piece of work costs besides its path. */
#define FIXED_STEPS 4
/* No floor is lower, unless it is asked for. */
#define SHORTEST_JUDGED_NS NS_PER_MS

struct stall_search {
	struct stalls found;
	struct run *run;
	struct walker *walker;
};

static struct origin origin_of(const struct model *model, const struct task *task)
{
	const struct process *parent = task ? task->process->parent : NULL;
	const struct task *leader = parent ? model_find(model, parent->pid) : NULL;
	const struct thread_snapshot thread = snapshot_of(task);

	return (struct origin){
		snapshot_of(leader && leader->process == parent ? leader : NULL),
		task ? task->process->cgroup : NULL,
		task ? task->process->container : NULL,
		task ? task->process->title : NULL,
		program_of(model, &thread),
		task ? task->process->inner_pid : 0,
	};
}

/* A client that waits for the target's answer only repeats the target's own stall. */
static bool is_by_target(const struct walker *walker, const struct stall *stall)
{
	const struct verdict *verdict = &stall->verdict;
	const struct task *culprit = model_find(walker->model, verdict->culprit.tid);

	return !stall->work.is_target && culprit && task_is_target(culprit) &&
	       !work_is_inferred(&stall->work) && work_length(&stall->work) >= ALARMING_NS &&
	       (walker->path.at[verdict->main_segment].parent < 0 ? verdict->cause->is_external
								  : verdict->cause == &cause_lock);
}

static const char *victims_spans(const struct walker *walker, const struct verdict *verdict)
{
	return walker_spans_of(walker,
			       segment_top(&walker->path, &walker->path.at[verdict->main_segment]));
}

/* On a connection that often waits, that takes evidence for three quarters of the time. */
static bool is_no_long_poll(const struct walker *walker, const struct stall *stall)
{
	const struct work *work = &stall->work;

	/* A caller cannot tell what its peer waits for. */
	if (stall->verdict.may_be_chosen || !work->request.is_served)
		return false;
	if (work->parked < PARKED_IF_COMMON || stall->verdict.cause->is_imposed ||
	    (work->unfinished && stall->verdict.cause != &cause_unknown))
		return true;
	if (trace_detail_ns(walker->model->trace, work->start_ns, work->end_ns) <
	    work_length(work) - ALARMING_NS) {
		work->series->has_unseen_polls = true;
		return false;
	}
	return work->unfinished ||
	       stall->verdict.cause_ns >= work_length(work) - work_length(work) / 4;
}

static void complete_stall(const struct walker *walker, const struct task *task,
			   struct stall *stall)
{
	const struct verdict *verdict = &stall->verdict;
	const struct work *work = &stall->work;

	stall->victim = walker->path.at[0].thread.tid == task->tid ? walker->path.at[0].thread
								   : snapshot_of(task);
	stall->spans = victims_spans(walker, verdict);
	stall->rests_on_doubted_waker = walker->path.at[verdict->main_segment].parent >= 0 &&
					model_doubts_wakers(walker->model);
	stall->victim_origin = origin_of(walker->model, task);
	stall->culprit_origin =
		origin_of(walker->model, model_find(walker->model, verdict->culprit.tid));
	stall->process_serves = task->process->served;
	stall->by_target = is_by_target(walker, stall);
	if (work->parked && is_no_long_poll(walker, stall))
		stall->work.parked = PARKED_NEVER;
	stall->score = stall_score(stall);
}

/* The walker has WORK's path. */
static void judge(struct stall_search *self, struct task *task, const struct work *work,
		  int64_t count, int64_t total_ns)
{
	struct walker *walker = self->walker;
	struct stall stall = { *work, .verdict = attribute_path(self->found.attribution) };
	bool is_worst;

	if (work_is_inferred(work)) {
		if (!work->kind->path_shows_stall(&self->found.finder, task, &stall.work,
						  &stall.verdict))
			return;
		count = 1;
		total_ns = work_length(work);
	}
	complete_stall(walker, task, &stall);
	self->found.estimated += work->kind->has_baseline ? 0 : count - 1;

	struct stall_group *group =
		groups_add(&self->found.groups, &stall, &walker->path, count, total_ns, &is_worst);

	if (!group)
		return;
	for (size_t i = 0; is_worst && i < group->path.count; i++)
		group->path.at[i].spans = walker_spans_of(walker, &group->path.at[i]);
	if (is_worst && self->run->options->report.output->draws)
		timeline_capture(group, walker);
	if (walker->code_log)
		stall_code_capture(group, &stall, is_worst, walker);
}

static void examine(void *context, struct work *work, int64_t count, int64_t total_ns)
{
	struct stall_search *self = context;
	struct walker *walker = self->walker;
	struct task *task = model_find(walker->model, work->tid);
	struct level *level = work->series->levels[level_of(work_length(work))];

	if (!task || task->born_ns > work->end_ns)
		return;
	walker->steps = FIXED_STEPS;
	critical_path_begin(walker, work->start_ns, work->end_ns,
			    work->kind->directness != BARE_WAIT);
	if (work->kind->walk)
		work->kind->walk(walker, task, work);
	else
		critical_path_add(walker, task, -1, work->start_ns, work->end_ns);
	if (work->kind->has_baseline) {
		breakdown_add_path(&level->sums, self->found.attribution, count, total_ns);
		level->summed += count;
		level->cut += work->unfinished || work->began_earlier ? count : 0;
	}
	if (work_length(work) >= MIN(SHORTEST_JUDGED_NS, self->found.finder.asked_ns))
		judge(self, task, work, count, total_ns);
	level->steps += MAX(walker->steps - level->usual_steps, 0);
	level->usual_steps += (walker->steps - level->usual_steps) / 2;
}

/* A thread's statistics and title are fullest at its end, or else at the period's. */
static void complete_group(const struct stall_search *self, struct stall_group *group,
			   const struct task *task)
{
	struct stall *stall = &group->worst;

	if (task->tid == stall->verdict.culprit.tid && task->pid == stall->verdict.culprit.pid &&
	    !stall->culprit_origin.title)
		stall->culprit_origin.title = task->process->title;
	if (task->tid != stall->work.tid || task->born_ns > stall->work.start_ns ||
	    (task->state == TASK_DEAD && task->since_ns < stall->work.end_ns))
		return;
	if (stall->work.kind->usual)
		group->usual = stall->work.kind->usual(&self->found.finder, task, &stall->work);
	if (!stall->victim_origin.title)
		stall->victim_origin.title = task->process->title;
	stall->process_serves = task->process->served;
}

static void retire(void *context, struct task *task)
{
	struct stall_search *self = context;

	if (task->tid == self->found.target.tid)
		self->found.target = snapshot_of(task);
	for (size_t i = 0; i < self->found.groups.all.count; i++)
		complete_group(self, self->found.groups.all.at[i], task);
}

static void conclude(void *context)
{
	struct stall_search *self = context;
	struct stalls *found = &self->found;
	const struct model *model = self->run->model;
	const struct task *task = model_find(model, found->target.tid);

	if (task)
		found->target = snapshot_of(task);
	finder_end_period(&found->finder);
	for (size_t i = 0; i < found->groups.all.count; i++) {
		struct stall_group *group = found->groups.all.at[i];

		if ((task = model_find(model, group->worst.work.tid)))
			complete_group(self, group, task);
		if ((task = model_find(model, group->worst.verdict.culprit.tid)))
			complete_group(self, group, task);
	}
	rule_apply(&found->finder, &found->groups);
	for (size_t i = 0; i < found->groups.all.count; i++) {
		struct stall_group *group = found->groups.all.at[i];
		const struct series *series = group->worst.work.series;

		if (series->kind->directness && series->kind->noun)
			group->usual = (struct usual){ series_count(series),
						       .length_ns = series->usual_ns };
		if (group->is_shift)
			group->first_ns = series->shift.start_ns;
		if (group->usual.count < group->occurrences || series->is_multiplexed)
			group->usual.count = 0;
	}
}

static void reset(void *context)
{
	struct stalls *found = &((struct stall_search *)context)->found;

	groups_clear(&found->groups);
	finder_begin_period(&found->finder);
	found->estimated = 0;
}

static void mark(void *context, struct string_table *strings)
{
	const struct stall_search *self = context;

	finder_mark(&self->found.finder, strings);
	groups_mark(&self->found.groups, strings);
}

static void free_search(void *context)
{
	struct stall_search *self = context;

	groups_clear(&self->found.groups);
	free(self->found.groups.all.at);
	free(self->found.groups.totals);
	finder_free(&self->found.finder);
	attribution_free(self->found.attribution);
	free(self);
}

const struct stalls *stalls_find(struct run *run, const struct stall_selection *selection)
{
	struct stall_search *self = xcalloc(1, sizeof(*self));

	self->run = run;
	self->walker = walker_new(run->model);
	self->found.attribution = attribution_new(self->walker);
	finder_start(&self->found.finder, run, self->walker, selection, examine, self);
	find_all_work(&self->found.finder);
	self->found.target.tid =
		run->trace->target_pids.count ? run->trace->target_pids.at[0] : TID_UNKNOWN;
	self->found.groups.totals = xcalloc(cause_count, sizeof(struct cause_total));
	model_observe(run->model,
		      &(struct observer){ .self = self, .retire = retire, .mark = mark });
	run_add_reporter(run, (struct reporter){ self, conclude, reset, free_search });
	return &self->found;
}
