#include "analyze/stalls/stalls.h"

#include "analyze/stalls/account/attribution.h"
#include "analyze/stalls/causes/causes.h"
#include "analyze/stalls/path/critical_path.h"
#include "analyze/stalls/path/request_path.h"
#include "analyze/stalls/path/timer_path.h"
#include "analyze/stalls/relevance.h"
#include "analyze/stalls/slow_work.h"
#include "analyze/stalls/stall_code.h"
#include "analyze/stalls/timeline.h"
#include "analyze/stalls/voluntary.h"
#include "analyze/stalls/walk_budget.h"

enum {
	/* What a stall costs besides its path, and how many groups a step compares it with. */
	FIXED_STEPS = 4,
	GROUPS_PER_STEP = 16,
};

/* The target's own stall comes before one of the same length that it caused. */
#define BY_TARGET_WEIGHT 0.25

struct stall_search {
	struct stalls found;
	struct run *run;
	struct walker *walker;
	struct attribution *attribution;
	struct task_slot wait_stats;
	struct candidates *candidates;
	struct slow_work *slow_work;
	struct code_log *code_log; /* may be NULL */
	struct walk_budget budget;
	struct candidate_queue queue;
};

static void add_to_totals(struct stalls *stalls, const struct cause *cause, int64_t count,
			  int64_t total_ns)
{
	struct cause_total *total = &stalls->totals[cause_row(cause)];

	total->count += count;
	total->total_ns = saturating_add(total->total_ns, total_ns);
}

static struct origin origin_of(const struct model *model, const struct task *task)
{
	const struct process *parent = task ? task->process->parent : NULL;
	const struct task *leader = parent ? model_find(model, parent->pid) : NULL;
	const struct task *main_thread = task ? model_find(model, task->pid) : NULL;

	return (struct origin){
		snapshot_of(leader && leader->process == parent ? leader : NULL),
		task ? task->process->cgroup : NULL,
		task ? task->process->title : NULL,
		snapshot_of(main_thread && *main_thread->comm.text ? main_thread : task).comm,
	};
}

/* A client that waits for the target's answer only repeats the target's own stall. */
static void add_involvement(const struct walker *walker, const struct task *task,
			    struct stall *stall)
{
	const struct verdict *verdict = &stall->verdict;
	const struct task *culprit = model_find(walker->model, verdict->culprit.tid);

	stall->victim_origin = origin_of(walker->model, task);
	stall->culprit_origin = origin_of(walker->model, culprit);
	stall->process_serves = task->process->served;
	stall->by_target =
		!stall->wait.is_target && culprit && task_is_target(culprit) &&
		!candidate_is_doubtful(&stall->wait) &&
		candidate_length(&stall->wait) >= ALARMING_NS &&
		(walker->path.at[verdict->main_segment].parent < 0 ? verdict->cause->is_external
								   : verdict->cause == &cause_lock);
	if (stall->by_target)
		stall->score *= BY_TARGET_WEIGHT;
}

static void add_path(struct walker *walker, struct task *task, const struct candidate *candidate)
{
	int64_t start_ns = candidate->start_ns, end_ns = candidate->end_ns;
	struct task *renderer = model_find(walker->model, candidate->frame.render_tid);

	if (candidate_is_request(candidate)) {
		request_path_add(walker, task, start_ns, end_ns, candidate->other);
	} else if (candidate->kind == STALL_TIMER) {
		timer_path_add(walker, task, &candidate->timer);
		critical_path_add(walker, task, -1, candidate->timer.woken_ns, end_ns);
	} else if (renderer) {
		critical_path_add(walker, task, -1, start_ns, candidate->frame.handed_on_ns);
		critical_path_add(walker, renderer, -1, candidate->frame.handed_on_ns, end_ns);
	} else {
		critical_path_add(walker, task, -1, start_ns, end_ns);
	}
}

static const char *victims_spans(const struct walker *walker, const struct verdict *verdict)
{
	const struct segment *segment = &walker->path.at[verdict->main_segment];

	while (segment->parent >= 0)
		segment = &walker->path.at[segment->parent];
	return walker_spans_of(walker, segment);
}

static struct stall walk_and_attribute(struct stall_search *self, struct task *task,
				       const struct candidate *candidate)
{
	struct walker *walker = self->walker;
	struct stall stall = { .wait = *candidate };

	walker->steps =
		FIXED_STEPS + (int64_t)MIN(self->found.ranking.count, MAX_GROUPS) / GROUPS_PER_STEP;
	critical_path_begin(walker, candidate->start_ns, candidate->end_ns,
			    candidate_is_work(candidate));
	add_path(walker, task, candidate);
	if (!candidate_is_request(candidate))
		stall.wait.service = slow_work_service_of(self->slow_work, task);
	stall.victim = walker->path.at[0].thread;
	stall.verdict = attribute_path(self->attribution);
	stall.spans = victims_spans(walker, &stall.verdict);
	stall.score = ranking_score(candidate, stall.victim.prio, &stall.verdict);
	stall.rests_on_doubted_waker = walker->path.at[stall.verdict.main_segment].parent >= 0 &&
				       model_doubts_wakers(walker->model);
	add_involvement(walker, task, &stall);
	walk_budget_charge(&self->budget, candidate, walker->steps);
	return stall;
}

static struct relevance relevance_of(struct stall_search *self)
{
	const struct report *report = self->run->report;

	return (struct relevance){ self->found.services.main,
				   report->period_end_ns - report->period_start_ns,
				   self->queue.takes_noise, &self->found.counts.outlier };
}

static void examine(void *context, const struct candidate *candidate)
{
	struct stall_search *self = context;
	struct stalls *found = &self->found;
	struct task *task = model_find(self->run->model, candidate->tid);
	const struct relevance relevance = relevance_of(self);
	bool doubtful = candidate_is_doubtful(candidate);

	if (!task || (!self->queue.is_given && candidate_is_noise(candidate, task, &relevance)))
		return;
	if (!walk_budget_allows(&self->budget, candidate,
				ranking_score(candidate, candidate->prio, NULL),
				found->counts.cpu_waits, self->run->filter.by_identity)) {
		found->counts.skipped += !doubtful;
		return;
	}

	struct stall stall = walk_and_attribute(self, task, candidate);

	if (doubtful &&
	    !path_shows_stall(self->walker, task_slot(task, self->wait_stats), task, &stall))
		return;
	if (!candidate_is_doubtful(&stall.wait))
		add_to_totals(found, stall.verdict.cause, 1, candidate_length(candidate));

	found->ranking.keeps_times = self->run->options->report.output->draws;

	struct stall_group *group = ranking_add(&found->ranking, &stall, &self->walker->path);

	for (size_t i = 0; group && i < group->path.count; i++)
		group->path.at[i].spans = walker_spans_of(self->walker, &group->path.at[i]);
	if (group && found->ranking.keeps_times)
		timeline_capture(group, self->walker);
	if (group && self->code_log)
		stall_code_capture(group, self->run->model, self->code_log);
}

static void note_usual_waits(struct stall_group *group, const struct wait_stats *stats)
{
	const struct candidate *wait = &group->worst.wait;
	const struct wait_site *site = wait_stats_site(stats, wait->site);

	group->asleep_ns = stats->asleep_ns;
	if (candidate_awaits_cpu(wait)) {
		group->out_of = stats->cpu_waits;
	} else if (site && (wait->kind == STALL_LOCK || candidate_is_doubtful(wait))) {
		group->out_of = site->count;
		group->usual_ns = wait_site_usual_ns(site);
	}
}

/* A thread's statistics go with it, so its groups take what they need now. */
static void retire(void *context, struct task *task)
{
	struct stall_search *self = context;

	if (task->tid == self->found.target.tid)
		self->found.target = snapshot_of(task);
	for (size_t i = 0; i < self->found.ranking.count; i++) {
		struct stall_group *group = &self->found.ranking.groups[i];
		const struct candidate *wait = &group->worst.wait;

		if (wait->tid == task->tid && wait->start_ns >= task->born_ns &&
		    wait->end_ns <= task->since_ns)
			note_usual_waits(group, task_slot(task, self->wait_stats));
	}
}

/* A process that began during the recording has a title only from its end. */
static void learn_title(const struct model *model, const struct thread_snapshot *thread,
			struct origin *origin)
{
	const struct task *task = model_find(model, thread->tid);

	if (task && task->pid == thread->pid && !origin->title)
		origin->title = task->process->title;
}

static void complete_group(const struct stall_search *self, struct stall_group *group)
{
	const struct candidate *wait = &group->worst.wait;
	const struct task *task = model_find(self->run->model, wait->tid);

	if (task && task->born_ns <= wait->start_ns) {
		note_usual_waits(group, task_slot(task, self->wait_stats));
		group->worst.process_serves = task->process->served;
	}
	learn_title(self->run->model, &group->worst.victim, &group->worst.victim_origin);
	learn_title(self->run->model, &group->worst.verdict.culprit, &group->worst.culprit_origin);
	if (candidate_is_request(wait)) {
		group->out_of = wait->service->in_period.count;
		group->usual_ns = service_usual_ns(wait->service);
	}
	if (wait->kind == STALL_FRAME)
		group->out_of = slow_work_frames(self->slow_work, wait->tid);
	if (wait->span)
		group->out_of = self->found.counts.spans;
	if (group->out_of < group->occurrences)
		group->out_of = 0;
}

static void drop_group(struct stalls *found, size_t index)
{
	const struct stall_group *group = &found->ranking.groups[index];

	add_to_totals(found, group->worst.verdict.cause, -group->occurrences, -group->total_ns);
	ranking_remove(&found->ranking, index);
}

static bool stands(struct stall_search *self, const struct stall_group *group)
{
	const struct relevance context = relevance_of(self);

	/* A phone has many threads that wait for each other at leisure, and frames show what
	 * matters. */
	if (self->run->trace->is_android && candidate_is_doubtful(&group->worst.wait) &&
	    !group->worst.verdict.cause->is_external && !self->queue.is_given &&
	    !self->queue.takes_noise)
		return false;
	return (!candidate_is_doubtful(&group->worst.wait) || group_is_stall(group)) &&
	       (self->queue.is_given || group_is_unusual(group, &context));
}

static void conclude(void *context)
{
	struct stall_search *self = context;
	struct stalls *found = &self->found;
	struct ranking *ranking = &found->ranking;
	const struct task *target = model_find(self->run->model, found->target.tid);

	if (self->run->is_last)
		slow_work_finish(self->slow_work);
	candidates_end_period(self->candidates);
	for (size_t i = ranking->count; i-- > 0;) {
		struct stall_group *group = &ranking->groups[i];

		complete_group(self, group);
		if (candidate_is_doubtful(&group->worst.wait))
			add_to_totals(found, group->worst.verdict.cause, group->occurrences,
				      group->total_ns);
		if (!stands(self, group))
			drop_group(found, i);
	}
	for (size_t i = ranking->count; i-- > 0;)
		if (group_is_repetition(&ranking->groups[i], ranking))
			drop_group(found, i);
	outlier_complete(&found->counts.outlier);
	demote_culprits(ranking);
	ranking_sort(ranking);
	if (target)
		found->target = snapshot_of(target);
}

static void reset(void *context)
{
	struct stall_search *self = context;
	struct stalls *found = &self->found;

	ranking_clear(&found->ranking);
	memset(found->totals, 0, cause_count * sizeof(*found->totals));
	found->counts = (struct candidate_counts){ .saw_selected = found->counts.saw_selected };
	slow_work_begin_period(self->slow_work);
	services_begin_period(&found->services);
	self->budget = (struct walk_budget){ 0 };
}

static void mark(void *context, struct string_table *strings)
{
	const struct stall_search *self = context;

	candidate_queue_mark(&self->queue, strings);
	ranking_mark(&self->found.ranking, strings);
}

static void free_search(void *context)
{
	struct stall_search *self = context;

	ranking_clear(&self->found.ranking);
	attribution_free(self->attribution);
	services_free(&self->found.services);
	free(self->found.totals);
	free(self);
}

const struct stalls *stalls_find(struct run *run, const struct stall_selection *selection)
{
	struct stall_search *self = xcalloc(1, sizeof(*self));

	self->run = run;
	self->walker = walker_new(run->model);
	self->attribution = attribution_new(self->walker);
	self->code_log = model_code_log(run->model);
	self->wait_stats = wait_stats_observe(run->model);
	candidate_queue_init(&self->queue, run, selection, examine, self);
	self->candidates =
		candidates_new(&self->queue, self->walker, self->wait_stats, &self->found.counts);
	self->slow_work = slow_work_new(&self->queue, self->walker, &self->found.services);
	self->found.target.tid =
		run->trace->target_pids.count ? run->trace->target_pids.at[0] : TID_UNKNOWN;
	self->found.totals = xcalloc(cause_count, sizeof(*self->found.totals));
	self->found.shortest_ns = self->queue.shortest_ns;
	model_observe(run->model,
		      &(struct observer){ .self = self, .retire = retire, .mark = mark });
	run_add_reporter(run, (struct reporter){ self, conclude, reset, free_search });
	return &self->found;
}
