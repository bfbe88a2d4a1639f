#include "analyze/stalls/report/outcome.h"

#include <signal.h>
#include <sys/wait.h>

#include "analyze/report/fail_if.h"
#include "analyze/stalls/causes/causes.h"
#include "analyze/stalls/work/kinds.h"
#include "common/units.h"

enum {
	SERIES_TOLD = 3
};

bool is_about_targets(const struct finder *finder)
{
	return trace_has_targets(finder->run->trace) && !finder->run->filter.by_thread_or_cpu &&
	       !finder->selection->span && !finder->selection->at.given;
}

static void name_target(const struct trace *trace, const struct stalls *stalls, struct bytes *out)
{
	if (!trace->target_pids.count)
		bytes_printf(out, "The cgroup %s", trace->target_cgroup);
	else
		bytes_printf(out, "%s (%d)", thread_name(&stalls->target), stalls->target.tid);
	if (trace->target_pids.count + (trace->target_cgroup != NULL) > 1)
		bytes_puts(out, " and the other targets");
}

static void tell_of_series(struct report *report, const struct series *series)
{
	const struct stats *stats = &series->in_period;
	const char *to = series->address ? " to " : "",
		   *address = series->address ? series->address : "";

	if (series->is_multiplexed) {
		report_line(report,
			    "Requests%s%s are multiplexed, as in HTTP/2, and cannot be timed.", to,
			    address);
		return;
	}
	report_line(report, "%s%s%s: p50 %s, p99 %s, max %s",
		    format_counted(stats->count, "request").text, to, address,
		    format_duration(stats_percentile(stats, 500)).text,
		    format_duration(stats_percentile(stats, 990)).text,
		    format_duration(stats->max_ns).text);
	if (series->parked)
		report_line(report,
			    "   %s parked in the program, as long polls are, and not judged",
			    format_count(series->parked).text);
}

static int by_count(const void *left, const void *right)
{
	const struct series *a = *(const struct series *const *)left,
			    *b = *(const struct series *const *)right;

	if (a->in_period.count != b->in_period.count)
		return a->in_period.count > b->in_period.count ? -1 : 1;
	return strcmp(a->address ? a->address : "", b->address ? b->address : "");
}

static void tell_of_requests(struct report *report, const struct series_set *set)
{
	VECTOR(const struct series *) served = { 0 };

	for (size_t i = 0; i < set->all.count; i++)
		if (set->all.at[i]->kind == &work_request && set->all.at[i]->is_targets &&
		    set->all.at[i]->in_period.count)
			*vector_push(&served) = set->all.at[i];
	if (served.count)
		qsort(served.at, served.count, sizeof(struct series *), by_count);
	for (size_t i = 0; i < MIN(served.count, SERIES_TOLD); i++)
		tell_of_series(report, served.at[i]);
	free(served.at);
}

/* A command is meant to end, unless a signal ends it or it leaves others running. */
static void describe_end(const struct run *run, const struct target_end *end, struct bytes *out)
{
	const struct trace *trace = run->trace;
	bool was_killed = end->status >= 0 && WIFSIGNALED(end->status);
	const char *name = was_killed ? sigabbrev_np(WTERMSIG(end->status)) : NULL;

	if (!run->is_last || (trace->interrupted_ns && end->time_ns) ||
	    (trace->has_command && !was_killed))
		return;
	if (trace->target_pids.count > 1 || trace->target_cgroup)
		bytes_printf(out, "%sprocess %d ", out->size ? "; " : "", end->pid);
	else
		bytes_puts(out, "it ");
	if (!end->time_ns)
		bytes_puts(out, "had ended already, and was a zombie");
	else if (name)
		bytes_printf(out, "was killed by SIG%s", name);
	else if (was_killed)
		bytes_printf(out, "was killed by signal %d", WTERMSIG(end->status));
	else if (end->status >= 0)
		bytes_printf(out, "exited with status %d", WEXITSTATUS(end->status));
	else
		bytes_puts(out, "ended");
	if (end->time_ns)
		bytes_printf(out, ", %s into the recording",
			     format_duration(end->time_ns - trace->start_ns).text);
}

/* False if one that could be a stall was only counted. */
static bool sees_slowest(const struct series *series)
{
	int64_t max_ns = series->in_period.count ? series->in_period.max_ns : 0;

	return max_ns < series->once_ns || series->levels[level_of(max_ns)];
}

/* Why a stall may have gone unseen; or NULL. */
static const char *blind_spot(const struct run *run, const struct finder *finder)
{
	const struct series *main = finder->series.main;
	const struct model *model = run->model;

	if (!finder->saw_selected && run->filter.by_thread_or_cpu)
		return "no thread that the filters select ever waited here";
	if (MAX(model->gap_end_ns[GAP_ALL_EVENTS], model->gap_end_ns[GAP_SYSCALLS]) >
	    run->report->period_start_ns)
		return "events were lost, and a stall could lie among them";
	if (run->trace->slow.absence)
		return "without BPF, most stalls do not show";
	/* Only requests are watched all the time. */
	if (!(main && is_about_targets(finder) && sees_slowest(main)) &&
	    trace_detail_share(run->trace, run->report->period_start_ns,
			       run->report->period_end_ns) < 1)
		return "only a part of the time has detail";
	if (main && main->is_multiplexed)
		return "a single slow stream would not show";
	if (main && main->parked >= main->in_period.count && main->parked)
		return "all its requests were parked";
	return NULL;
}

/* The longest that counts, among those with a cause or without. */
static const struct stall_group *longest(const struct stalls *stalls, bool is_explained)
{
	const struct stall_group *found = NULL;

	for (size_t i = 0; i < stalls->groups.all.count; i++) {
		const struct stall_group *group = stalls->groups.all.at[i];
		const struct stall *stall = &group->worst;

		if ((stall->work.is_target || !is_about_targets(&stalls->finder)) &&
		    (stall->verdict.cause != &cause_unknown) == is_explained &&
		    (!found || group_length(group) > group_length(found)))
			found = group;
	}
	return found;
}

/* A server's workers speak for it, but another program under it does not. */
static void name_subject(const struct trace *trace, const struct stalls *stalls, struct bytes *out)
{
	const struct stall_group *group = longest(stalls, true);
	const struct stall *stall = group ? &group->worst : NULL;
	int32_t pid = stall ? pid_or_tid(stall->victim.pid, stall->victim.tid) : 0;
	bool is_other = stall && pid != stalls->target.tid && trace->target_pids.count &&
			!(stall->work.kind->directness >= AWAITED_WORK &&
			  strcmp(stall->victim_origin.program.text, stalls->target.comm.text) == 0);

	if (!is_other) {
		name_target(trace, stalls, out);
		return;
	}
	bytes_printf(out, "%s (%d)", stall->victim_origin.program.text, pid);
	if (trace->target_pids.count == 1 && !trace->target_cgroup)
		bytes_printf(out, ", under %s (%d),", thread_name(&stalls->target),
			     stalls->target.tid);
}

static void describe_stall(const struct stall_group *group, struct bytes *out)
{
	const struct shift *shift = &group->worst.work.series->shift;

	if (group->is_shift)
		bytes_printf(out, " became slower: a usual request went from %s to %s.",
			     format_duration(shift->before_ns).text,
			     format_duration(shift->after_ns).text);
	else
		bytes_printf(out, " stalled, for %s %s.",
			     group->worst.work.unfinished ? "at least" : "up to",
			     format_duration(group_length(group)).text);
}

static void describe_checks(const struct run *run, const struct finder *finder, struct bytes *out)
{
	const struct series *main = finder->series.main;
	struct short_text period =
		format_duration(run->report->period_end_ns - run->report->period_start_ns);

	if (!main || !main->in_period.count)
		bytes_printf(out, "nothing was held up for %s or more, in %s",
			     format_duration(finder->shortest_ns).text, period.text);
	else if (main->in_period.max_ns < main->slow_ns)
		bytes_printf(out, "no request took %s, in %s", format_duration(main->slow_ns).text,
			     period.text);
	else
		bytes_printf(out, "in %s, delays of %s or more were too few or too short to count",
			     period.text, format_duration(main->slow_ns).text);
}

/* Returns the outcome, and appends what follows the subject's name. */
static const char *judge(const struct run *run, const struct stalls *stalls, const char *doubt,
			 struct bytes *out)
{
	const struct stall_group *worst = longest(stalls, true),
				 *unexplained = longest(stalls, false);
	const struct series *main =
		is_about_targets(&stalls->finder) ? stalls->finder.series.main : NULL;

	if (worst) {
		describe_stall(worst, out);
		return "stalled";
	}
	if (unexplained) {
		bytes_printf(out, " was held up for %s, but the trace does not say why.",
			     format_duration(group_length(unexplained)).text);
	} else if (doubt) {
		bytes_printf(out, " may have stalled: %s.", doubt);
	} else if (main && main->usual_ns >= PLAINLY_SLOW_NS) {
		bytes_printf(
			out,
			" usually took %s over a request. Nothing shows whether it can be faster.",
			format_duration(main->usual_ns).text);
	} else {
		bytes_puts(out, " did not stall: ");
		describe_checks(run, &stalls->finder, out);
		bytes_puts(out, ".");
		return "clear";
	}
	return "unknown";
}

void report_outcome(struct run *run, const struct stalls *stalls, bool in_text)
{
	const struct finder *finder = &stalls->finder;
	const struct series *main = finder->series.main;
	struct report *report = run->report;
	struct bytes ends = { 0 }, line = { 0 };
	bool of_target = is_about_targets(finder);

	for (size_t i = 0; i < run->trace->target_ends.count; i++)
		describe_end(run, &run->trace->target_ends.at[i], &ends);

	const char *blind = blind_spot(run, finder), *doubt = ends.size ? bytes_text(&ends) : blind;

	if (of_target)
		name_subject(run->trace, stalls, &line);
	report->outcome = judge(run, stalls, doubt, &line);
	report_count(report, "floor_ns", main && of_target ? main->slow_ns : finder->shortest_ns);
	if (doubt && (finder->saw_selected || !run->filter.by_thread_or_cpu))
		fail_if_note_doubt(report->fail_if, doubt);
	else if (!doubt)
		fail_if_allow_no_rows(report->fail_if);
	if (in_text && of_target) {
		if (ends.size && !longest(stalls, true) && !longest(stalls, false)) {
			line.size = 0;
			name_target(run->trace, stalls, &line);
			bytes_printf(&line, " ended: %s.", doubt);
		} else if (ends.size) {
			bytes_printf(&line, " Then %s.", doubt);
		}
		report_line(report, "%s", bytes_text(&line));
		tell_of_requests(report, &finder->series);
	} else if (in_text && !stalls->groups.all.count && doubt) {
		report_line(report, "No stall shows, but %s.", doubt);
	} else if (in_text && !stalls->groups.all.count && finder->selection->at.given) {
		report_line(report, "No stall covers that time.%s",
			    run->filter.by_identity
				    ? " The thread was not waiting then."
				    : " With --tid or --comm, any wait is followed.");
	} else if (in_text && !stalls->groups.all.count) {
		line.size = 0;
		describe_checks(run, finder, &line);
		report_line(report, "No stalls: %s.", bytes_text(&line));
	}
	bytes_free(&ends);
	bytes_free(&line);
}
