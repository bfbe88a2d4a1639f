#include "analyze/stalls/report/wording.h"

#include "analyze/model/process_details.h"
#include "analyze/stalls/report/goroutine_words.h"
#include "analyze/stalls/select/bursts.h"
#include "analyze/trace/advice.h"
#include "analyze/trace/time_of_day.h"

#define MANY_OCCURRENCES 200

/* The time of day lines up with logs. A short stall needs its microseconds. */
static void write_time(const struct report *report, int64_t time_ns, int64_t length_ns,
		       struct bytes *out)
{
	const struct trace *trace = report->trace;
	bool is_relative = report->options->relative_times;
	struct short_text seconds = format_seconds(time_ns - (is_relative ? trace->start_ns : 0));

	if (trace->has_wall_clock && !is_relative)
		bytes_printf(out, " at %s",
			     format_time_of_day(trace, time_ns, length_ns < 10 * NS_PER_MS ? 6 : 3)
				     .text);
	else
		bytes_printf(out, " at %.*s", (int)strlen(seconds.text) - 3, seconds.text);
}

static void write_headline(const struct run *run, const struct stall_group *group,
			   struct bytes *out)
{
	const struct work *work = &group->worst.work;

	if (work->span)
		bytes_printf(out, "'%s' in ", work->span);
	describe_thread(&group->worst.victim, out);
	bytes_printf(out, " %s %s%s%s", work->kind->verb,
		     work->unfinished || work->began_earlier ? "at least " : "",
		     format_duration(work_length(work)).text,
		     work->kind->object ? work->kind->object : "");
	if (work->kind->describe)
		work->kind->describe(work, out);
	write_time(run->report, work->start_ns, work_length(work), out);
	if (group->usual.count > 1 && work->kind->directness != REFUSED_WORK)
		bytes_printf(out, ", %s%s%s %s %s%s", group->occurrences > 1 ? "the worst of " : "",
			     format_count(group->occurrences).text,
			     group->occurrences > 1 ? " like it in" : " of",
			     format_count(group->usual.count).text, work->kind->noun,
			     run_has_all_requests(run) ? "" : " seen");
	else if (group->occurrences > 1)
		bytes_printf(out, ", %s times", format_count(group->occurrences).text);
}

static void write_recurrence(const struct run *run, const struct stall_group *group,
			     struct bytes *out)
{
	const char *bound = run->trace->shed.count ? "at least " : "";
	const struct work *work = &group->worst.work;
	int64_t period_ns = bursts_period_ns(&group->bursts);

	for (const struct burst *at = group->bursts.kept.at; at < vector_end(&group->bursts.kept);
	     at++)
		if (at->start_ns <= work->start_ns && at->end_ns >= work->end_ns && at->count > 1)
			bytes_printf(out, "; %s%s waited too", bound,
				     format_counted(at->count - 1, "other request").text);
	if (bursts_count(&group->bursts) > 1)
		bytes_printf(out, "; it happened %s%s times", bound,
			     format_count(bursts_count(&group->bursts)).text);
	if (period_ns)
		bytes_printf(out, ", about every %s", format_duration(period_ns).text);
}

static void write_company(const struct run *run, const struct stall_group *group, struct bytes *out)
{
	const struct work *work = &group->worst.work;
	const struct shift *shift = &work->series->shift;
	bool is_nearly_all = group->occurrences >= MANY_OCCURRENCES && group->usual.count &&
			     group->occurrences >= group->usual.count - group->usual.count / 10;

	if (shift->start_ns && bursts_cover_ns(&group->bursts, shift->start_ns, INT64_MAX)) {
		bytes_printf(out, "; the usual time went from %s to %s",
			     format_duration(shift->before_ns).text,
			     format_duration(shift->after_ns).text);
		write_time(run->report, shift->start_ns, NS_PER_S, out);
		return;
	}
	/* Of nearly all requests only some are followed, so the gaps between those mean nothing. */
	if (!is_nearly_all)
		write_recurrence(run, group, out);
	if (group->usual.length_ns && !work->series->is_multiplexed)
		bytes_printf(out, "; %s %s",
			     work->series->is_held_up ? "without waiting it would take"
						      : "the usual time is",
			     format_duration(group->usual.length_ns).text);
}

static void write_evidence(const struct run *run, const struct stall_group *group,
			   struct explanation *explanation, struct bytes *out)
{
	const struct stall *stall = &group->worst;
	const struct work_kind *kind = stall->work.kind;

	bytes_printf(out, "%s: %.0f%% of the stall",
		     stall->rests_on_doubted_waker ? "seemingly" : "observed",
		     100.0 * (double)stall->verdict.cause_ns / (double)group_length(group));
	if (kind->add_evidence)
		kind->add_evidence(&stall->work, out);
	if (stall->work.began_earlier && kind->has_baseline)
		bytes_puts(out, "; it began before the recording did");
	if (kind->has_baseline)
		write_company(run, group, out);
	else if (group->usual.length_ns && group->occurrences * 2 < group->usual.count)
		bytes_printf(out, "; it usually waits about %s there",
			     format_duration(group->usual.length_ns).text);
	bytes_puts(out, bytes_text(&explanation->observed));
	if (explanation->inferred)
		bytes_printf(out, "; inferred: %s", explanation->inferred);
	if (explanation->is_guess)
		bytes_puts(out, "; the cause is a guess");
}

/* A title that is only the program's name or path adds nothing. */
static void write_origin(struct trace *trace, const struct thread_snapshot *thread,
			 const struct origin *origin, bool with_parent, struct bytes *out)
{
	struct bytes facts = { 0 }, cgroup = { 0 };

	if (origin->title && strchr(origin->title, ' '))
		bytes_printf(&facts, ", last running as \"%s\"", origin->title);
	if (with_parent && origin->inner_pid != 1 && origin->parent.tid > LAST_ROOT_PID &&
	    !origin->parent.is_lrec && strcmp(origin->parent.comm.text, thread->comm.text) != 0)
		bytes_printf(&facts, ", under %s (%d)", thread_name(&origin->parent),
			     origin->parent.tid);
	describe_cgroup(trace, origin->cgroup, &cgroup);
	if (origin->inner_pid)
		bytes_printf(&facts, ", pid %d in %s%s%s", origin->inner_pid,
			     origin->container ? "" : "its namespace",
			     !origin->container && cgroup.size ? ", in " : "", bytes_text(&cgroup));
	else if (cgroup.size)
		bytes_printf(&facts, ", in %s", bytes_text(&cgroup));
	if (facts.size)
		bytes_printf(out, "%s%s (%d) was%s", out->size ? "; " : "", thread_name(thread),
			     thread->tid, bytes_text(&facts) + 1);
	bytes_free(&facts);
	bytes_free(&cgroup);
}

static void write_who(struct trace *trace, const struct stall *stall, struct bytes *out)
{
	const struct thread_snapshot *culprit = &stall->verdict.culprit;
	struct origin other = stall->culprit_origin;

	if (other.title && stall->victim_origin.title &&
	    strcmp(other.title, stall->victim_origin.title) == 0)
		other.title = NULL;
	write_origin(trace, &stall->victim, &stall->victim_origin, !stall->work.is_target, out);
	if (pid_or_tid(culprit->pid, culprit->tid) !=
	    pid_or_tid(stall->victim.pid, stall->victim.tid))
		write_origin(trace, culprit, &other, true, out);
}

/* The culprit's container in words, which lie in OUT, unless it has none or the victim's. */
static const char *neighbour_of(struct trace *trace, const struct stall *stall, struct bytes *out)
{
	const struct origin *culprit = &stall->culprit_origin;

	return culprit->container && culprit->container != stall->victim_origin.container &&
			       describe_cgroup(trace, culprit->cgroup, out)
		       ? bytes_text(out)
		       : NULL;
}

static const char *kind_name(const struct stall_group *group)
{
	return group->is_shift                ? "shift"
	       : group->worst.work.unfinished ? "hang"
					      : group->worst.work.kind->name;
}

struct wording wording_of(const struct run *run, const struct stall_group *group,
			  struct code_lines *code)
{
	struct trace *trace = run->trace;
	const struct verdict *verdict = &group->worst.verdict;
	struct finding finding = { trace,
				   &group->path,
				   verdict,
				   &group->path.at[verdict->main_segment],
				   group->worst.work.series->in_period.count,
				   code->culprit_place.size ? bytes_text(&code->culprit_place)
							    : NULL,
				   code->activity,
				   NULL,
				   code->awaits_gil };
	struct explanation explanation = { 0 };
	struct bytes neighbour = { 0 };

	finding.neighbour = neighbour_of(trace, &group->worst, &neighbour);
	if (group->code.goroutines && code->all.count)
		describe_goroutines(group, code, &explanation);
	else
		verdict->cause->describe(&finding, &explanation);
	if (trace->is_android && verdict->cause->android_advice) {
		explanation.next_step.size = 0;
		bytes_puts(&explanation.next_step, verdict->cause->android_advice);
	}
	if (group->worst.rests_on_doubted_waker) {
		explanation.inferred =
			"the waker, which this trace cannot tell from an interrupt that hit it";
		explanation.is_guess = true;
	}
	for (size_t i = 0; i < group->path.count && !explanation.inferred; i++)
		if (group->path.at[i].is_unanswered && group->path.at[i].type->has_children)
			explanation.inferred =
				"who owes the answer, from who gave the earlier ones";
	if (!explanation.inferred)
		explanation.inferred = group->worst.work.kind->inferred;

	advice_name_trace(trace, &explanation.next_step);

	struct wording wording = {
		.verdict = explanation.verdict,
		.next_step = explanation.next_step,
		.kind = kind_name(group),
		.confidence = explanation.is_guess   ? "guess"
			      : explanation.inferred ? "inferred"
						     : "observed",
	};

	write_headline(run, group, &wording.headline);
	write_evidence(run, group, &explanation, &wording.evidence);
	write_who(trace, &group->worst, &wording.who);
	bytes_free(&explanation.observed);
	bytes_free(&neighbour);
	return wording;
}

void wording_free(struct wording *wording)
{
	bytes_free(&wording->headline);
	bytes_free(&wording->verdict);
	bytes_free(&wording->evidence);
	bytes_free(&wording->next_step);
	bytes_free(&wording->who);
}
