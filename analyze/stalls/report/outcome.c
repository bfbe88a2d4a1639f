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

static void name_process(const struct trace *trace, const char *name, int32_t pid,
			 struct bytes *out)
{
	int32_t local_pid = trace_local_pid(&trace->containers, pid);

	if (local_pid == pid)
		bytes_printf(out, "%s (%d)", name, pid);
	else
		bytes_printf(out, "%s (%d, or %d on the host)", name, local_pid, pid);
}

static void name_target(const struct trace *trace, const struct stalls *stalls, struct bytes *out)
{
	const struct container_choice *choice = &trace->containers.target;

	if (trace->target_pids.count)
		name_process(trace, thread_name(&stalls->target), stalls->target.tid, out);
	else if (trace->target_cgroup)
		bytes_printf(out, "The cgroup %s", trace->target_cgroup);
	else if (choice->container)
		bytes_printf(out, "Container %s%s%s", choice->container,
			     choice->pod ? " of pod " : "", choice->pod ? choice->pod : "");
	else
		bytes_printf(out, "Pod %s", choice->pod);
	if (trace->target_pids.count + !!trace->target_cgroup + container_choice_is_given(choice) >
	    1)
		bytes_puts(out, " and the other targets");
}

static void tell_of_series(struct report *report, const struct series *series, bool is_whole)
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

	struct bytes open = { 0 };

	if (series->open && !series->parked)
		bytes_printf(&open, "; %s more open", format_count(series->open).text);
	if (is_whole)
		report_line(report, "%s%s%s: p50 %s, p99 %s, max %s%s",
			    format_counted(stats->count, "request").text, to, address,
			    format_duration(stats_percentile(stats, 500)).text,
			    format_duration(stats_percentile(stats, 990)).text,
			    format_duration(stats->max_ns).text, bytes_text(&open));
	else
		report_line(report, "%s of the requests%s%s were seen: max %s%s",
			    format_count(stats->count).text, to, address,
			    format_duration(stats->max_ns).text, bytes_text(&open));
	bytes_free(&open);
	if (series->parked)
		report_line(report,
			    "   %s parked, as long polls are, or still open: timed, but not judged",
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

static void tell_of_requests(struct report *report, const struct series_set *set, bool is_whole)
{
	VECTOR(const struct series *) served = { 0 };

	for (size_t i = 0; i < set->all.count; i++)
		if (set->all.at[i]->kind == &work_request && set->all.at[i]->is_targets &&
		    set->all.at[i]->in_period.count)
			*vector_push(&served) = set->all.at[i];
	if (served.count)
		qsort(served.at, served.count, sizeof(struct series *), by_count);
	for (size_t i = 0; i < MIN(served.count, SERIES_TOLD); i++)
		tell_of_series(report, served.at[i], is_whole);
	free(served.at);
}

/* As when a test stops its server. */
static bool is_orderly(int status)
{
	int signal = status > 0 && WIFSIGNALED(status) ? WTERMSIG(status) : 0;

	return !status || signal == SIGTERM || signal == SIGINT || signal == SIGHUP;
}

/* Returns true if the end casts doubt on the recording. A command is meant to end. */
static bool describe_end(const struct run *run, const struct target_end *end, struct bytes *out)
{
	const struct trace *trace = run->trace;
	bool was_killed = end->status >= 0 && WIFSIGNALED(end->status);
	const char *name = was_killed ? sigabbrev_np(WTERMSIG(end->status)) : NULL;

	if (!run->is_last || (trace->interrupted_ns && end->time_ns) ||
	    (trace->has_command && !was_killed))
		return false;
	if (trace->target_pids.count > 1 || trace_has_target_group(trace))
		bytes_printf(out, "%sprocess %d ", out->size ? "; " : "",
			     trace_local_pid(&trace->containers, end->pid));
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
	return !end->time_ns || !is_orderly(end->status);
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

/* The one that the outcome tells of; NULL if there is none. */
static const struct stall_group *main_group(const struct stalls *stalls)
{
	const struct stall_group *group = longest(stalls, true),
				 *unexplained = longest(stalls, false);

	if (group && (!unexplained || group->is_shift))
		return group;
	return group && group_length(group) >= group_length(unexplained) ? group : unexplained;
}

/* A server's workers speak for it, but another program under it does not. */
static void name_subject(const struct trace *trace, const struct stalls *stalls, struct bytes *out)
{
	const struct stall_group *group = main_group(stalls);
	const struct stall *stall = group ? &group->worst : NULL;
	int32_t pid = stall ? pid_or_tid(stall->victim.pid, stall->victim.tid) : 0;
	bool is_other = stall && pid != stalls->target.tid && trace->target_pids.count &&
			!(stall->work.kind->directness >= AWAITED_WORK &&
			  strcmp(stall->victim_origin.program.text, stalls->target.comm.text) == 0);

	if (!is_other) {
		name_target(trace, stalls, out);
		return;
	}
	name_process(trace, stall->victim_origin.program.text, pid, out);
	if (trace->target_pids.count == 1 && !trace_has_target_group(trace)) {
		bytes_puts(out, ", under ");
		name_target(trace, stalls, out);
		bytes_puts(out, ",");
	}
}

static void describe_stall(const struct stalls *stalls, struct bytes *out)
{
	const struct stall_group *group = main_group(stalls);
	const struct series *series = group->worst.work.series;
	const struct shift *shift = &series->shift;
	/* A longer one may have come while detail was shed. */
	bool has_longer = stalls->finder.run->trace->shed.count && !series->parked &&
			  series->kind == &work_request &&
			  series->in_period.max_ns > group_length(group);
	bool is_least =
		group->worst.work.unfinished || group->worst.work.began_earlier || has_longer;

	if (group->is_shift)
		bytes_printf(out, " became slower%s: a usual request went from %s to %s.",
			     shift->has_ended ? " for a time" : "",
			     format_duration(shift->before_ns).text,
			     format_duration(shift->after_ns).text);
	else if (group->worst.verdict.is_overload)
		bytes_printf(out, " was overloaded: %s %s.",
			     is_least ? "one request took at least" : "requests took up to",
			     format_duration(group_length(group)).text);
	else
		bytes_printf(out, " stalled, for %s %s.", is_least ? "at least" : "up to",
			     format_duration(group_length(group)).text);
}

static void describe_checks(const struct report *report, const struct checked *checked,
			    struct bytes *out)
{
	struct short_text period = format_duration(report->period_end_ns - report->period_start_ns),
			  floor = format_duration(checked->floor_ns);

	if (!checked->noun)
		bytes_printf(out, "nothing was held up for %s or more, in %s.", floor.text,
			     period.text);
	else if (checked->slowest_ns < checked->floor_ns)
		bytes_printf(out, "no %s%s took %s, in %s%s.", checked->parked ? "answered " : "",
			     checked->noun, floor.text, period.text,
			     checked->has_pings
				     ? ", but for tiny ones that look like heartbeats or long polls"
				     : "");
	else
		bytes_printf(out,
			     "in %s, delays of %s or more were too few or too short to count%s.",
			     period.text, floor.text, checked->parked ? ", or were parked" : "");
}

/* Returns the outcome. Its words follow the subject's name, or else stand alone. */
static const char *judge(const struct stalls *stalls, const struct checked *checked,
			 bool has_subject, struct bytes *out)
{
	const struct stall_group *unexplained = longest(stalls, false);
	const char *doubt = checked->blind_spot ? checked->blind_spot
			    : checked->has_open_work
				    ? "something has been waiting for 100 ms or more, and still is"
				    : NULL;

	if (longest(stalls, true)) {
		describe_stall(stalls, out);
		return "stalled";
	}
	if (unexplained) {
		bytes_printf(out, " was held up for %s, but the trace does not say why.",
			     format_duration(group_length(unexplained)).text);
	} else if (doubt) {
		bytes_printf(out,
			     has_subject ? " may have stalled: %s." : "No stall shows, but %s.",
			     doubt);
	} else if (checked->usual_ns >= PLAINLY_SLOW_NS && !stalls->finder.is_given) {
		bytes_printf(
			out,
			"%s usually took %s over a %s. Nothing shows whether it can be faster.",
			has_subject ? "" : "No stall shows, but a program",
			format_duration(checked->usual_ns).text, checked->noun);
	} else {
		bytes_puts(out, has_subject ? " did not stall: " : "No stalls: ");
		describe_checks(stalls->finder.run->report, checked, out);
		return "clear";
	}
	return "unknown";
}

void report_outcome(struct run *run, const struct stalls *stalls, bool in_text)
{
	const struct finder *finder = &stalls->finder;
	struct checked checked = checked_by(finder);
	struct report *report = run->report;
	struct bytes ends = { 0 }, line = { 0 };
	bool of_target = is_about_targets(finder), has_died = false;

	for (size_t i = 0; i < run->trace->target_ends.count; i++)
		has_died |= describe_end(run, &run->trace->target_ends.at[i], &ends);
	if (has_died)
		checked.blind_spot = bytes_text(&ends);
	if (of_target)
		name_subject(run->trace, stalls, &line);

	size_t subject_size = line.size;

	report->outcome = judge(stalls, &checked, of_target, &line);
	report_count(report, "floor_ns", checked.floor_ns);
	if (!checked.blind_spot)
		fail_if_allow_no_rows(report->fail_if);
	else if (finder->saw_selected || !run->filter.by_thread_or_cpu)
		fail_if_note_doubt(report->fail_if, checked.blind_spot);
	if (has_died && of_target && !longest(stalls, true) && !longest(stalls, false)) {
		line.size = subject_size;
		bytes_printf(&line, " ended: %s.", bytes_text(&ends));
	} else if (ends.size && of_target) {
		bytes_printf(&line, " Then %s.", bytes_text(&ends));
	} else if (finder->selection->at.given && !checked.blind_spot) {
		line.size = 0;
		bytes_printf(&line, "No stall covers that time. %s",
			     run->filter.by_identity
				     ? "The thread was not waiting then."
				     : "With --tid or --comm, any wait is followed.");
	}
	if (in_text && (of_target || !stalls->groups.all.count))
		report_line(report, "%s", bytes_text(&line));
	if (in_text && of_target)
		tell_of_requests(report, &finder->series, run_has_all_requests(run));
	bytes_free(&ends);
	bytes_free(&line);
}
