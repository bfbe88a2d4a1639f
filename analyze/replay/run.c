#include "analyze/replay/run.h"

#include "analyze/report/fail_if.h"
#include "common/log.h"
#include "common/units.h"

void run_report_pairing(struct run *run, struct pairing pairing)
{
	report_discard(run->report, pairing.across_gap);
	report_count(run->report, "without_begin", pairing.without_begin);
	report_count(run->report, "without_end", pairing.without_end);
}

struct cell *task_cells(const struct task *task, struct cell *cells)
{
	*cells++ = cell_known(task ? task->tid : TID_UNKNOWN);
	*cells++ = cell_known(task ? task->pid : TID_UNKNOWN);
	*cells++ = cell_text(task ? task->comm.text : NULL);
	return cells;
}

static void remark_on_partial_trace(const struct run *run)
{
	struct bytes list = { 0 };

	cpuset_format(&run->model->untraced_cpus, &list);
	if (list.size)
		report_remark(
			run->report,
			"CPU %s was not traced, though threads were woken there. The waits and "
			"sleeps of threads that may have run there are discarded. Trace all CPUs.",
			bytes_text(&list));
	else
		report_remark(run->report,
			      "Some threads were not traced: they leave their CPUs unseen. Their "
			      "waits and sleeps are discarded. Trace all threads, as perf record "
			      "-a does.");
	bytes_free(&list);
}

/* Most kernels leave out the odd event. That matters if it is much, or hits the chosen threads. */
static void remark_on_holes(const struct run *run, const struct holes *holes)
{
	const struct selector *selector = &run->options->filter.selector;
	int64_t period_ns = run->report->period_end_ns - run->report->period_start_ns;
	bool is_chosen = selector->tids.count || selector->pids.count || selector->comms.count;

	if (!holes->count || run->report->is_brief ||
	    (!is_chosen && holes->total_ns / MAX(run->trace->cpu_count, 1) < period_ns / 100))
		return;

	struct bytes list = { 0 };

	cpuset_format(&holes->cpus, &list);
	report_remark(run->report,
		      "Switches are missing in %s on CPU %s, which leaves %s of CPU time "
		      "unaccounted for. No loss was reported: a filter hid them, or the kernel did "
		      "not emit them.",
		      format_counted(holes->count, "place").text, bytes_text(&list),
		      format_duration(holes->total_ns).text);
	bytes_free(&list);
}

void log_discards(int64_t count, const char *noun)
{
	log_warning("discarded %s that missing events could have changed",
		    format_counted(count, noun).text);
}

/* False if the period has all detail. */
static bool remark_on_windows(const struct run *run)
{
	const struct windows *windows = &run->model->windows;
	struct report *report = run->report;
	double share =
		trace_detail_share(run->trace, report->period_start_ns, report->period_end_ns);

	if (!windows->parts && windows->edge_ns <= report->period_start_ns)
		return false;

	bool is_counted = run_has_all_requests(run);

	/* A report with an outcome knows its own blind spots. */
	if (!report->outcome && (!is_counted || (run->needed_kinds & windows->ever_shed_kinds)))
		fail_if_note_doubt(
			report->fail_if,
			"only a part of the time has detail. Record with --overhead none");
	if (report->has_told_share)
		return true;
	if (!is_counted)
		report_remark(report,
			      "To stay within its budget, this light recording has detail for "
			      "%.0f%% of the time, and lacks many fast requests, which raises "
			      "percentiles. For all of them: --overhead 5%%",
			      100 * share);
	else if (share < 1)
		report_remark(report,
			      "To stay within its budget, this light recording has detail for "
			      "%.0f%% of the time. Requests are counted throughout; other figures "
			      "are from that part. For all detail: --overhead none",
			      100 * share);
	else
		report_remark(report, "To stay within its budget, this light recording has system "
				      "calls, and perhaps interrupts and timers, for only a part "
				      "of the time. For all: --overhead none");
	return true;
}

static void warn_of_discards(const struct run *run)
{
	int64_t discarded = run->report->quality.at[0].value;
	bool has_shed = remark_on_windows(run);

	if (discarded && run->trace->has_unrecorded_cpus)
		report_remark(
			run->report,
			"Some CPUs were not recorded, so only threads that were pinned to the "
			"recorded ones can be measured. Pin them, or record without -C.");
	else if (run->model->elusive && (discarded || cpuset_count(&run->model->untraced_cpus)))
		remark_on_partial_trace(run);
	else if (discarded && !has_shed && run->trace->complete && !run->trace->lost_events &&
		 !run->trace->has_uncounted_loss)
		remark_on_holes(run, &run->model->holes);
	/* These formats have no room for it. */
	if (discarded && run->options->report.output->one_table)
		log_discards(discarded, "interval");
}

void run_end_period(struct run *run)
{
	for (size_t i = 0; i < run->reporters.count; i++)
		if (run->reporters.at[i].report)
			run->reporters.at[i].report(run->reporters.at[i].self);
	if (run->failed)
		return;
	if (run->report->tables.count) {
		if (run->trace->unparsed_lines)
			report_count(run->report, "unparsed_lines", run->trace->unparsed_lines);
		warn_of_discards(run);
		report_flush(run->report);
	}
	for (size_t i = 0; !run->is_last && i < run->reporters.count; i++)
		if (run->reporters.at[i].reset)
			run->reporters.at[i].reset(run->reporters.at[i].self);
}

void run_free(struct run *run)
{
	for (size_t i = run->reporters.count; i-- > 0;)
		if (run->reporters.at[i].free)
			run->reporters.at[i].free(run->reporters.at[i].self);
	free(run->reporters.at);
	report_free(run->report);
}

void run_report_slow_only(struct run *run, const char *what, int64_t least_ns, const char *profile)
{
	if (!least_ns)
		return;
	report_count(run->report, "only_from_ns", least_ns);
	report_remark(run->report,
		      "This light recording has %s only from %s, but for a few. For all of them: "
		      "lrec record -P light,%s",
		      what, format_duration(least_ns).text, profile);
}
