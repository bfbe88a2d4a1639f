/* The default report: the verdict, and the threads that waited most, on one screen. */
#include "analyze/passes/command_charts.h"
#include "analyze/replay/pass.h"
#include "analyze/report/stats.h"
#include "analyze/stalls/report/command_report.h"
#include "analyze/trace/advice.h"
#include "analyze/views/chart_tables.h"
#include "common/units.h"

enum {
	THREADS_IN_TEXT = 5
};

struct thread_times {
	int64_t in_state_ns[TASK_STATES];
	struct stats waits; /* for a CPU, after a wakeup or a preemption */
};

struct summary {
	struct stall_report_options stalls;
	const struct command_report *command;
	struct run *run;
	struct table *threads;
	struct task_slot times;
	double targets_ns, unknown_ns; /* of all their threads that ever stirred */
	bool finished;
};

static const struct column columns[] = {
	TASK_COLUMNS,
	{ "running_ns", COLUMN_DURATION, SHOW_ALWAYS },
	{ "runnable_ns", COLUMN_DURATION, SHOW_ALWAYS },
	{ "sleeping_ns", COLUMN_DURATION, SHOW_IF_ROOM },
	{ "blocked_ns", COLUMN_DURATION, SHOW_ALWAYS },
	{ "unknown_ns", COLUMN_DURATION, SHOW_IF_WIDE },
	{ "waits", COLUMN_COUNT, SHOW_IF_WIDE },
	{ "p50_ns", COLUMN_DURATION, SHOW_IF_ROOM },
	{ "p99_ns", COLUMN_DURATION, SHOW_ALWAYS },
	{ "max_ns", COLUMN_DURATION, SHOW_ALWAYS },
	{ "waited_ns", COLUMN_DURATION, SHOW_IN_DATA_ONLY },
	{ 0 },
};

static inline struct thread_times *add_time(struct summary *self, const struct interval *interval)
{
	struct task *task = interval->task;
	int64_t start_ns = MAX(interval->start_ns, self->run->report->period_start_ns);

	if (interval->end_ns <= start_ns || !filter_where(&self->run->filter, task, interval->cpu))
		return NULL;

	struct thread_times *times = task_slot(task, self->times);
	enum task_state state = interval->damaged ? TASK_UNKNOWN : interval->state;

	if (unlikely(state == TASK_UNKNOWN) && model_slept_from_start(self->run->model, interval))
		state = TASK_SLEEPING;
	times->in_state_ns[state] += interval->end_ns - start_ns;
	return times;
}

static void take_interval(void *context, const struct interval *interval)
{
	struct summary *self = context;
	struct thread_times *times = add_time(self, interval);

	if (times && interval->state == TASK_RUNNABLE && !interval->damaged &&
	    interval->start_ns >= self->run->filter.begin_ns)
		stats_add(&times->waits, interval->end_ns - interval->start_ns, interval->start_ns,
			  interval->end_ns);
}

static void add_row(struct summary *self, const struct task *task, const struct thread_times *times)
{
	const struct stats *waits = &times->waits;
	int64_t waited_ns = times->in_state_ns[TASK_RUNNABLE] + times->in_state_ns[TASK_BLOCKED];
	struct cell cells[ARRAY_SIZE(columns)], *cell = task_cells(task, cells);

	if (!waited_ns || !table_wants(self->threads, NULL, waited_ns))
		return;
	for (int state = TASK_RUNNING; state < TASK_STATES; state++)
		*cell++ = cell_integer(times->in_state_ns[state]);
	*cell++ = cell_integer(times->in_state_ns[TASK_UNKNOWN]);
	*cell++ = cell_integer(waits->count);
	*cell++ = cell_known(waits->count ? stats_percentile(waits, 500) : -1);
	*cell++ = cell_known(waits->count ? stats_percentile(waits, 990) : -1);
	*cell++ = cell_known(waits->count ? waits->max_ns : -1);
	*cell = cell_integer(waited_ns);
	table_add(self->threads, cells);
}

/* A thread's row is made when it is gone, so that memory does not grow with the dead. */
static void close_thread(void *context, struct task *task)
{
	struct summary *self = context;
	struct thread_times *times = task_slot(task, self->times);

	if (!self->finished)
		add_row(self, task, times);
	if (task->cpu >= 0 && task_is_target(task)) {
		self->unknown_ns += (double)times->in_state_ns[TASK_UNKNOWN];
		for (int state = 0; state < TASK_STATES; state++)
			self->targets_ns += (double)times->in_state_ns[state];
	}
	stats_clear(&times->waits);
	memset(times->in_state_ns, 0, sizeof(times->in_state_ns));
}

static void take_open(void *context, const struct interval *interval)
{
	add_time(context, interval);
}

static void report_totals_first(struct report *report)
{
	char *totals = report_totals(report);

	*vector_push(&report->lines) = NULL;
	*vector_push(&report->lines) = NULL;
	memmove(report->lines.at + 2, report->lines.at, (report->lines.count - 2) * sizeof(char *));
	report->lines.at[0] = totals;
	report->lines.at[1] = xstrdup("");
}

/* How far to trust it, in one line. */
static void report_coverage(const struct summary *self)
{
	const struct trace *trace = self->run->trace;
	struct report *report = self->run->report;
	char *totals = report_totals(report);
	struct short_text length = format_duration(report->period_end_ns - report->period_start_ns);
	double share = trace_detail_share(trace, report->period_start_ns, report->period_end_ns);
	bool has_loss = trace->lost_events || trace->has_uncounted_loss || !trace->complete;

	report->has_told_share = report->is_brief && !has_loss &&
				 model_shed_ns(self->run->model, report->period_end_ns);
	if (has_loss)
		report_remark(report, "%s", totals);
	else if (report->has_told_share && share == 1)
		report_remark(
			report,
			"%s recorded, no event lost. For a part of it, system calls were shed.",
			length.text);
	else if (report->has_told_share)
		report_remark(
			report,
			"%s recorded, no event lost. To save cost, only %.0f%% of it has detail.",
			length.text, 100 * share);
	else
		report_remark(
			report,
			"%s recorded, no event lost. %d%% of the targets' time is accounted for.",
			length.text,
			(int)(100 - 100 * self->unknown_ns / MAX(self->targets_ns, 1)));
	free(totals);
}

static void report(void *context)
{
	struct summary *self = context;
	struct run *run = self->run;
	struct bytes more = { 0 };

	model_visit_open(run->model, run->report->period_end_ns, take_open, self);
	model_visit_tasks(run->model, close_thread, self);
	self->finished = run->is_last;
	for (size_t i = 0; i < run->trace->properties.count; i++)
		if (strcmp(run->trace->properties.at[i].name, "trigger") == 0)
			report_remark(run->report, "Saved because of: %s",
				      run->trace->properties.at[i].value);
	if (run->report->is_brief || (run->options->report.output->draws && self->targets_ns > 0))
		report_coverage(self);
	if (!run->report->is_brief && command_report_told(self->command))
		run->report->states_totals = false;
	else if (!run->report->is_brief)
		report_totals_first(run->report);
	self->targets_ns = self->unknown_ns = 0;
	if (command_report_told(self->command))
		return;
	bytes_puts(&more, "More: lrec analyze explain");
	advice_name_trace(run->trace, &more);
	report_remark(run->report, "%s", bytes_text(&more));
	bytes_free(&more);
}

static enum exit_status start(void *context, struct run *run)
{
	struct summary *self = context;
	const struct report_options *options = &run->options->report;

	self->run = run;
	self->times = model_reserve(run->model, sizeof(struct thread_times));
	self->stalls.told = 3;
	self->stalls.branches = 5;
	self->command = command_report_start(run, &self->stalls);
	self->threads = report_table(
		run->report,
		&(struct table_spec){
			"threads", "Threads that waited most; percentiles are of waits for a CPU",
			columns, "waited", .flags = TABLE_HIDE_IF_EMPTY });
	if (options->output->is_text && options->limit < 0 && !options->table)
		self->threads->limit = THREADS_IN_TEXT;
	run->report->states_totals = !options->table;
	/* An answer about the targets has the screen to itself. */
	run->report->is_brief = options->output->is_text && options->limit < 0 && !options->table &&
				trace_has_targets(run->trace) && !run->filter.by_thread_or_cpu;
	if (run->report->is_brief)
		self->threads->spec.flags |= TABLE_NOT_IN_TEXT;
	if (options->output->draws)
		charts_start(run);
	command_charts_start(run, self->command);
	model_observe(run->model, &(struct observer){ .self = self,
						      .interval = take_interval,
						      .retire = close_thread });
	run_add_reporter(run, (struct reporter){ .self = self, .report = report });
	return STATUS_OK;
}

static const struct opt opts[] = {
	ARCH_OPTION(offsetof(struct summary, stalls.architecture)),
	{ 0 },
};

const struct pass summary_pass = {
	.name = "summary",
	.summary = "the verdict on one screen (the default report)",
	.examples = "  lrec analyze\n"
		    "  lrec analyze --format html -o report.html\n",
	.needs = { NEED_SWITCHES },
	.size = sizeof(struct summary),
	.opts = opts,
	.start = start,
};
