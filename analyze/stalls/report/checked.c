#include "analyze/stalls/report/checked.h"

#include "analyze/stalls/select/rule.h"
#include "analyze/stalls/work/kinds.h"

bool is_about_targets(const struct finder *finder)
{
	return trace_has_targets(finder->run->trace) && !finder->run->filter.by_thread_or_cpu &&
	       !finder->selection->span && !finder->selection->at.given;
}

static bool is_selected(const struct finder *finder, const struct series *series)
{
	bool was_offered = false;

	for (int number = 0; number < LEVELS; number++)
		was_offered |= series->levels[number] != NULL;
	return is_about_targets(finder) ? series->is_targets && series_count(series) : was_offered;
}

static void add_series(const struct finder *finder, const struct series *series,
		       struct checked *checked)
{
	int64_t max_ns = series->in_period.count ? series->in_period.max_ns : 0;

	checked->floor_ns =
		checked->noun ? MAX(checked->floor_ns, series->slow_ns) : series->slow_ns;
	checked->noun = series->kind == &work_request ? "request" : "call";
	checked->slowest_ns = MAX(checked->slowest_ns, max_ns);
	checked->usual_ns = MAX(checked->usual_ns, series->usual_ns);
	checked->parked += series->parked;
	if (series->is_multiplexed && series->kind == &work_request)
		checked->blind_spot = "a single slow stream would not show";
	else if (max_ns > finder->run->filter.max_ns)
		checked->blind_spot = "--max left out the slowest";
	else if (max_ns >= series->once_ns && !series->levels[level_of(max_ns)] &&
		 is_about_targets(finder) && !finder->run->report->is_of_part)
		checked->blind_spot = "the slowest request was only counted";
}

/* Returns how many pieces they have. */
static int64_t add_all(const struct finder *finder, bool served, struct checked *checked)
{
	int64_t count = 0;

	for (size_t i = 0; i < finder->series.all.count; i++) {
		const struct series *series = finder->series.all.at[i];

		if (series->kind->has_baseline && series->kind->noun &&
		    (series->kind == &work_request) == served && is_selected(finder, series)) {
			add_series(finder, series, checked);
			count += series_count(series);
		}
	}
	return count;
}

struct open_search {
	const struct finder *finder;
	int64_t since_ns;
	bool is_found;
};

static void check_wait(void *context, const struct interval *open)
{
	struct open_search *search = context;
	const struct finder *finder = search->finder;
	bool is_imposed =
		open->state == TASK_RUNNABLE || open->state == TASK_BLOCKED ||
		(open->state == TASK_SLEEPING &&
		 (open->stopped ||
		  futex_is_lock(futex_waits_use(finder->walker->futex_waits, open->task, NULL))));

	if (is_imposed && !open->damaged && open->start_ns <= search->since_ns)
		search->is_found |=
			is_about_targets(finder)
				? task_is_target(open->task)
				: !is_kernel_worker(open->task) &&
					  filter_where(&finder->run->filter, open->task, open->cpu);
}

static void check_request(void *context, struct connection *connection)
{
	struct open_search *search = context;
	const struct exchange *exchange = &connection->exchange;

	search->is_found |= connection->role == ROLE_IN && exchange->is_open &&
			    !exchange->first_write_ns && exchange->start_ns <= search->since_ns &&
			    !connection->long_answers && !connection->has_one_way;
}

static bool has_open_work(const struct finder *finder)
{
	struct model *model = finder->run->model;
	int64_t end_ns = finder->run->report->period_end_ns;
	struct open_search search = { finder, .since_ns = end_ns - PLAINLY_SLOW_NS };

	model_visit_open(model, end_ns, check_wait, &search);
	if (model_requests(model))
		connections_visit(model_connections(model), check_request, &search);
	return search.is_found;
}

struct checked checked_by(const struct finder *finder)
{
	const struct run *run = finder->run;
	const struct report *report = run->report;
	const struct series *main = is_about_targets(finder) ? finder->series.main : NULL;
	struct checked checked = { .floor_ns = floor_without_requests(finder) };
	int64_t served = add_all(finder, true, &checked);
	int64_t count = served || main ? served : add_all(finder, false, &checked);

	if (main && !served)
		checked.floor_ns = MIN(MAX(main->once_ns, PLAINLY_SLOW_NS), finder->asked_ns);
	checked.has_pings =
		model_requests(run->model) &&
		requests_pinged_ns(model_requests(run->model)) > report->period_start_ns;
	checked.has_open_work = !run->is_last && has_open_work(finder);
	if (!finder->saw_selected && run->filter.by_thread_or_cpu)
		checked.blind_spot = "no thread that the filters select ever waited here";
	else if (MAX(run->model->gap_end_ns[GAP_ALL_EVENTS], run->model->gap_end_ns[GAP_SYSCALLS]) >
		 report->period_start_ns)
		checked.blind_spot = "events were lost, and a stall could lie among them";
	else if (run->trace->has_hidden_target)
		checked.blind_spot = "lrec was not allowed to see what it was already waiting for";
	else if (run->trace->slow.absence)
		checked.blind_spot = "without BPF, most stalls do not show";
	else if (!run_has_all_requests(run))
		checked.blind_spot = "within its budget, lrec saw only some of the requests";
	else if (run->model->windows.has_untraced_request)
		checked.blind_spot = "a request that came while detail was shed has no answer";
	else if (main && main->parked && main->has_unseen_polls)
		checked.blind_spot = "what may be long polls came while detail was shed";
	else if (main && main->shift.start_ns &&
		 trace_detail_share(run->trace, main->shift.start_ns, report->period_end_ns) < 1)
		checked.blind_spot = "its requests became slower, and detail was shed";
	/* Only requests are watched all the time. */
	else if (!main &&
		 trace_detail_share(run->trace, report->period_start_ns, report->period_end_ns) < 1)
		checked.blind_spot = "only a part of the time has detail";
	else if (checked.parked && (checked.parked >= count || !served))
		checked.blind_spot = served ? "all its requests were parked"
					    : "its long calls may or may not have been long polls";
	return checked;
}
