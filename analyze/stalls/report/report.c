#include "analyze/stalls/report/report.h"

#include "analyze/model/code/code_log.h"
#include "analyze/stalls/causes/causes.h"
#include "analyze/stalls/report/breakdown.h"
#include "analyze/stalls/report/code_remarks.h"
#include "analyze/stalls/report/outcome.h"
#include "analyze/stalls/report/requests.h"
#include "analyze/stalls/report/tables.h"
#include "analyze/trace/advice.h"
#include "common/log.h"
#include "common/units.h"

#define DISTRACTION_RATIO 10

enum {
	/* A brief report has a screen of 24 lines, less those of its remarks and the prompt. */
	BRIEF_LINES = 19,
	BRIEF_WIDTH = 80,
	ABRIDGED_LINES = 4,
	SUMS_LINES = 5,
};

struct stall_report {
	struct run *run;
	const struct stall_report_options *options;
	const struct stalls *stalls;
	struct stall_tables tables;
	struct table *breakdown;
	struct code_log *code_log; /* may be NULL */
	struct code_remarks remarks;
};

/* What every path is made from. */
static const struct need path_needs[] = {
	{ KIND(EVENT_WAKEUP), "wakeups (who waited for whom)", "sched", 0 },
	{ KIND(EVENT_STACK), "stacks (why threads slept)", "stacks", 0 },
};

static void tell_group(struct report *report, int64_t rank, const char *spans,
		       struct wording *wording, struct code_lines *code, const branch_list *tree)
{
	enum {
		DEEPEST_INDENT = 12
	};

	if (report->lines.count)
		report_line(report, "%s", "");
	report_line(report, "#%d %s", (int)rank, bytes_text(&wording->headline));
	report_line(report, "   %s", bytes_text(&wording->verdict));
	if (spans)
		report_line(report, "   %-15s %s", "inside", spans);
	for (struct code_line *line = code->all.at; line < vector_end(&code->all); line++)
		if (line->text.size && !(report->is_brief && code->culprit_place.size &&
					 strcmp(line->role, "waker") == 0))
			report_line(report, "   %-15s %s", line->label, bytes_text(&line->text));
	for (const struct branch *branch = tree->at; branch < vector_end(tree); branch++)
		report_line(report, "%*s  %s", 10 + 2 * MIN(branch->depth, DEEPEST_INDENT),
			    format_duration(branch->duration_ns).text, branch->text);
	report_line(report, "   %s", bytes_text(&wording->evidence));
	if (wording->who.size)
		report_line(report, "   who: %s", bytes_text(&wording->who));
	report_line(report, "   next: %s", bytes_text(&wording->next_step));
}

static size_t lines_on_screen(const struct report *report)
{
	size_t count = 0;

	for (size_t i = 0; i < report->lines.count; i++)
		count += 1 + strlen(report->lines.at[i]) / BRIEF_WIDTH;
	return count;
}

/* Keeps the blank line, the headline and the verdict of the group that begins at line FIRST. */
static void abridge(struct report *report, size_t first)
{
	while (report->lines.count > first + 3)
		free(report->lines.at[--report->lines.count]);
}

static void report_group(struct stall_report *self, const struct stall_group *group, int64_t rank,
			 bool in_text)
{
	struct report *report = self->run->report;
	/* Reading debug information takes time, and text has no row for the rest. */
	bool with_code = self->code_log &&
			 (in_text || !report->options->output->is_text || report->options->table);
	struct debug_info *info = with_code ? code_log_debug_info(self->code_log) : NULL;
	struct code_lines code = info ? code_lines_of(info, group) : (struct code_lines){ 0 };
	struct wording wording = wording_of(self->run, group, &code);
	branch_list tree = path_tree_of(group, self->options->branches, report->is_brief ? 5 : 1);

	stall_tables_add_group(&self->tables, group, rank, &wording, &code, &tree);
	if (in_text) {
		size_t first = report->lines.count;

		tell_group(report, rank, group->worst.spans, &wording, &code, &tree);
		if (report->is_brief && rank > 1 && lines_on_screen(report) > BRIEF_LINES)
			abridge(report, first);
		else
			code_remarks_add(&self->remarks, info, group, &code);
	}
	code_lines_free(&code);
	path_tree_free(&tree);
	wording_free(&wording);
}

static void list_if_missing(const struct trace *trace, const struct need *need, struct bytes *list)
{
	/* A phone has no stacks to give. */
	if (need->kinds && !(need->kinds & trace->kinds) &&
	    !(trace->is_android && need->kinds == KIND(EVENT_STACK)))
		bytes_printf(list, "%s%s", list->size ? ", " : "", need->events);
}

static void remark_on_needs(const struct run *run)
{
	struct bytes missing = { 0 }, profiles = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(path_needs); i++) {
		list_if_missing(run->trace, &path_needs[i], &missing);
		bytes_printf(&profiles, "%s%s", i ? "," : "", path_needs[i].profile);
	}
	for (size_t row = 0; row < cause_count; row++)
		list_if_missing(run->trace, &causes[row]->need, &missing);
	for (size_t row = cause_count; row-- > 0;)
		if (causes[row]->need.profile)
			bytes_printf(&profiles, ",%s", causes[row]->need.profile);

	char *advice = advice_on_recording(run->trace, bytes_text(&profiles));

	if (missing.size)
		report_remark(run->report, "This trace has no %s. To learn more: %s",
			      bytes_text(&missing), advice);
	free(advice);
	bytes_free(&missing);
	bytes_free(&profiles);
}

static void tell_heading(struct report *report, const struct stall_group *group,
			 const struct stall_group *before)
{
	bool is_elsewhere = !stall_involves_target(&group->worst);

	if (is_elsewhere ? before && !stall_involves_target(&before->worst)
			 : before || !group->worst.by_target)
		return;
	report_line(report, "%s", "");
	report_line(report, "%s",
		    is_elsewhere ? "Elsewhere on the machine:" : "It held up another program:");
}

/* Beside a target's stall, the far shorter ones of other programs only distract. */
static size_t count_worth_telling(const struct stall_report *self)
{
	const struct groups *groups = &self->stalls->groups;
	size_t count = 0;

	for (; count < MIN(groups->all.count, self->options->told); count++) {
		const struct stall_group *worst = groups->all.at[0], *group = groups->all.at[count];

		if (worst->worst.work.is_target && !stall_involves_target(&group->worst) &&
		    group_length(group) < group_length(worst) / DISTRACTION_RATIO)
			break;
	}
	return count;
}

/* A brief report leaves out the rest of the machine. Its rows come last. */
static size_t count_of_interest(const struct stall_report *self)
{
	const struct groups *groups = &self->stalls->groups;
	size_t count = groups->all.count;

	while (self->run->report->is_brief && count &&
	       !stall_involves_target(&groups->all.at[count - 1]->worst))
		count--;
	return count;
}

/* The sums speak for a server where no one cause and culprit does. A page has room. */
static bool wants_sums(const struct stall_report *self)
{
	const struct groups *groups = &self->stalls->groups;
	const struct stall_group *first = groups->all.count ? groups->all.at[0] : NULL;

	return self->options->only_breakdown || self->run->report->options->output->draws ||
	       (is_about_targets(&self->stalls->finder) &&
		(!first || !first->worst.work.is_target || first->is_shift ||
		 first->worst.verdict.cause == &cause_unknown || first->worst.verdict.one_of_many ||
		 first->worst.work.kind->directness == REFUSED_WORK));
}

static void report_stalls(struct stall_report *self, bool in_text)
{
	const struct groups *groups = &self->stalls->groups;
	struct report *report = self->run->report;
	int64_t limit = report->options->limit;
	size_t count = count_of_interest(self);
	size_t told = !in_text    ? 0
		      : limit < 0 ? MIN(count_worth_telling(self), count)
		      : limit     ? (size_t)limit
				  : count;

	for (size_t i = 0; i < groups->all.count; i++) {
		size_t needed = ABRIDGED_LINES + (wants_sums(self) ? SUMS_LINES : 0);

		if (report->is_brief && i && i < told &&
		    lines_on_screen(report) + needed > BRIEF_LINES)
			told = i;
		if (is_about_targets(&self->stalls->finder) && i < told)
			tell_heading(report, groups->all.at[i], i ? groups->all.at[i - 1] : NULL);
		report_group(self, groups->all.at[i], (int64_t)i + 1, i < told);
	}
	if (in_text && count > told && !report->options->output->draws)
		report_line(report, "... and %s of stall; --limit 0 shows all",
			    format_counted((int64_t)(count - told), "more kind").text);
	stall_tables_add_totals(&self->tables, self->stalls);
}

static void report_sums(struct stall_report *self, bool in_text)
{
	bool in_table = self->breakdown && table_is_used(self->breakdown);

	if (in_text || in_table)
		report_request_sums(self->run->report, in_table ? self->breakdown : NULL,
				    self->code_log ? code_log_debug_info(self->code_log) : NULL,
				    &self->stalls->finder.series, in_text);
}

static void report(void *context)
{
	struct stall_report *self = context;
	const struct stall_report_options *options = self->options;
	const struct stalls *stalls = self->stalls;
	struct run *run = self->run;
	bool in_text = !options->lead || !options->lead(options->lead_context, self->breakdown);
	bool has_own_stall =
		stalls->groups.all.count && stalls->groups.all.at[0]->worst.work.is_target;

	if (options->selection.span && !stalls->finder.spans && !run->options->interval_ns) {
		log_error(
			"%s has no finished span named '%s'. 'lrec analyze pairs' lists its spans.",
			run->trace->path, options->selection.span);
		run->failed = true;
		return;
	}
	report_outcome(run, stalls, in_text);
	if (has_own_stall && !options->only_breakdown)
		report_stalls(self, in_text);
	report_sums(self, in_text && wants_sums(self));
	if (!has_own_stall && !options->only_breakdown)
		report_stalls(self, in_text);
	if (run->trace->has_command && !options->lead && !has_own_stall &&
	    !stalls->finder.series.main)
		report_remark(run->report, "A command can be slow without stalling. "
					   "'lrec analyze breakdown' says where its time went.");
	if (run->trace->slow.absence)
		report_remark(run->report,
			      "Without BPF, this light recording has no requests, no system calls, "
			      "and no reasons for ordinary sleeps: %s.",
			      run->trace->slow.absence);
	else if (!run->report->is_brief || !in_text || strcmp(run->report->outcome, "stalled") != 0)
		remark_on_needs(run);
	code_remarks_report(&self->remarks, run->report);
	if (syscalls_lack_architecture(model_syscalls(run->model)))
		report_remark(run->report,
			      "This trace numbers its system calls, so locks and requests may go "
			      "unseen. Name its architecture, as in --arch x86_64");
	if (stalls->estimated && in_text && !run->report->is_brief)
		report_remark(
			run->report,
			"There were too many waits to follow, so %s were counted with others of "
			"their length. A filter narrows the search.",
			format_count(stalls->estimated).text);
}

struct attribution *stall_report_start(struct run *run, const struct stall_report_options *options)
{
	struct stall_report *self = xcalloc(1, sizeof(*self));

	self->run = run;
	self->options = options;
	if (options->architecture)
		run->trace->architecture = trace_string(run->trace, options->architecture);
	self->stalls = stalls_find(run, &options->selection);
	self->code_log = model_code_log(run->model);
	if (!options->only_breakdown)
		self->tables = stall_tables_declare(run->report);
	if (options->with_breakdown || options->only_breakdown)
		self->breakdown = breakdown_table_declare(run->report);
	run_add_reporter(run, (struct reporter){ .self = self, .report = report, .free = free });
	return self->stalls->attribution;
}
