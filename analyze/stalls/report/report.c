#include "analyze/stalls/report/report.h"

#define DISTRACTION_RATIO 10

#include "analyze/model/code/code_log.h"
#include "analyze/report/fail_if.h"
#include "analyze/stalls/causes/causes.h"
#include "analyze/stalls/report/code_remarks.h"
#include "analyze/stalls/report/tables.h"
#include "analyze/stalls/report/target_line.h"
#include "analyze/trace/advice.h"
#include "common/log.h"
#include "common/units.h"

struct stall_report {
	struct run *run;
	const struct stall_report_options *options;
	const struct stalls *stalls;
	struct stall_tables tables;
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
		if (line->text.size)
			report_line(report, "   %-15s %s", line->label, bytes_text(&line->text));
	for (const struct branch *branch = tree->at; branch < vector_end(tree); branch++)
		report_line(report, "%*s  %s", 10 + 2 * MIN(branch->depth, DEEPEST_INDENT),
			    format_duration(branch->duration_ns).text, branch->text);
	report_line(report, "   %s", bytes_text(&wording->evidence));
	if (wording->who.size)
		report_line(report, "   who: %s", bytes_text(&wording->who));
	report_line(report, "   next: %s", bytes_text(&wording->next_step));
}

static void report_group(struct stall_report *self, const struct stall_group *group, int64_t rank,
			 bool in_text)
{
	struct report *report = self->run->report;
	struct trace *trace = self->run->trace;
	/* Reading debug information takes time, and text has no row for the rest. */
	bool with_code = self->code_log &&
			 (in_text || !report->options->output->is_text || report->options->table);
	struct debug_info *info = with_code ? code_log_debug_info(self->code_log) : NULL;
	struct code_lines code = info ? code_lines_of(info, group) : (struct code_lines){ 0 };
	struct wording wording = wording_of(trace, group, &code,
					    report->options->relative_times ? trace->start_ns : 0);
	branch_list tree = path_tree_of(group, self->options->branches);

	stall_tables_add_group(&self->tables, group, rank, &wording, &code, &tree);
	if (in_text) {
		tell_group(report, rank, group->worst.spans, &wording, &code, &tree);
		code_remarks_add(&self->remarks, info, group, &code);
	}
	code_lines_free(&code);
	path_tree_free(&tree);
	wording_free(&wording);
}

static void tell_of_none(const struct stall_report *self)
{
	const struct stall_selection *selection = &self->options->selection;
	struct run *run = self->run;

	if (selection->span && !self->stalls->counts.spans && !run->options->interval_ns) {
		log_error(
			"%s has no finished span named '%s'. 'lrec analyze pairs' lists its spans.",
			run->trace->path, selection->span);
		run->failed = true;
	} else if (!self->stalls->counts.saw_selected) {
		report_line(run->report, "No thread that the filters select ever waited here.");
	} else if (selection->at.given) {
		report_line(run->report,
			    "No stall covers that time. With --tid or --comm, any wait is "
			    "followed.");
	} else {
		report_line(run->report,
			    "No stalls: nothing was held up for %s or more. --min 500us "
			    "looks closer.",
			    format_duration(self->stalls->shortest_ns).text);
	}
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
static size_t count_worth_telling(const struct ranking *ranking, size_t most)
{
	const struct stall *worst = &ranking->groups[0].worst;
	size_t count = 0;

	for (; count < MIN(ranking->count, most); count++) {
		const struct stall *stall = &ranking->groups[count].worst;

		if (worst->wait.is_target && !stall_involves_target(stall) &&
		    candidate_length(&stall->wait) <
			    candidate_length(&worst->wait) / DISTRACTION_RATIO)
			break;
	}
	return count;
}

static void report(void *context)
{
	struct stall_report *self = context;
	const struct stalls *stalls = self->stalls;
	struct run *run = self->run;
	int64_t limit = run->options->report.limit;
	size_t count = stalls->ranking.count;
	size_t told = limit < 0 ? count_worth_telling(&stalls->ranking, self->options->told)
		      : limit   ? (size_t)limit
				: count;
	bool of_target = trace_has_targets(run->trace) && !run->filter.by_thread_or_cpu &&
			 !self->options->selection.span && !self->options->selection.at.given;

	if (of_target)
		tell_of_target(run, stalls);
	for (size_t i = 0; i < count; i++) {
		const struct stall_group *group = &stalls->ranking.groups[i];

		if (of_target && i < told)
			tell_heading(run->report, group, i ? group - 1 : NULL);
		report_group(self, group, (int64_t)i + 1, i < told);
	}
	if (count > told)
		report_line(run->report, "... and %s of stall; --limit 0 shows all",
			    format_counted((int64_t)(count - told), "more kind").text);
	if (stalls->counts.saw_selected)
		fail_if_allow_no_rows(run->report->fail_if);
	if (!count && !(of_target && (stalls->counts.outlier.end_ns || stalls->services.main)))
		tell_of_none(self);
	stall_tables_add_totals(&self->tables, stalls);
	if (run->trace->slow.absence)
		report_remark(run->report,
			      "Without BPF, this light recording has no requests, no system calls, "
			      "and no reasons for ordinary sleeps: %s.",
			      run->trace->slow.absence);
	else
		remark_on_needs(run);
	code_remarks_report(&self->remarks, run->report);
	if (syscalls_lack_architecture(model_syscalls(run->model)))
		report_remark(run->report,
			      "This trace numbers its system calls, so locks and requests may go "
			      "unseen. Name its architecture, as in --arch x86_64");
	if (stalls->counts.skipped)
		report_remark(run->report,
			      "There were too many to follow, so the counts lack %s. "
			      "A filter narrows the search.",
			      format_counted(stalls->counts.skipped, "lesser stall").text);
}

void stall_report_start(struct run *run, const struct stall_report_options *options)
{
	struct stall_report *self = xcalloc(1, sizeof(*self));

	self->run = run;
	self->options = options;
	if (options->architecture)
		run->trace->architecture = trace_string(run->trace, options->architecture);
	self->stalls = stalls_find(run, &options->selection);
	self->code_log = model_code_log(run->model);
	self->tables = stall_tables_declare(run->report);
	run_add_reporter(run, (struct reporter){ .self = self, .report = report, .free = free });
}
