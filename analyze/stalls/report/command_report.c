#include "analyze/stalls/report/command_report.h"

#include "analyze/stalls/causes/causes.h"
#include "analyze/stalls/report/breakdown.h"
#include "analyze/stalls/report/command_advice.h"
#include "analyze/trace/advice.h"
#include "common/units.h"

enum {
	MOST_TOLD = 6,
	MOST_WAITS_TOLD = 10,
	LONGEST_COMMAND_LINE = 60,
	LINE_WIDTH = 80,
	LINEAGE_COLUMN = 47,
	ROW_INDENT = 17,
	/* It hung if nothing moved for this part of its time. */
	HANG_DIVISOR = 5,
};

struct command_report {
	struct run *run;
	struct command *command;   /* may be NULL */
	struct code_log *code_log; /* likewise */
	const struct command_result *told;
};

static void describe_command(const struct trace *trace, const struct command_result *command,
			     struct bytes *out)
{
	const char *line = trace->command_line;

	if (line && strchr(line, ' '))
		bytes_printf(out, "%.*s%s", LONGEST_COMMAND_LINE, line,
			     strlen(line) > LONGEST_COMMAND_LINE ? "..." : "");
	else if (line)
		bytes_puts(out, line);
	else
		describe_run(&command->first_program, command->first_run, out);
}

/* For how long all that the command waited for had stood still; or 0. */
static int64_t standstill_ns(const struct command_result *command)
{
	int64_t still_ns = command->waits.count ? INT64_MAX : 0;

	for (size_t i = 0; i < command->waits.count; i++)
		if (command->circle >= 0 || i + 1 == command->waits.count)
			still_ns = MIN(still_ns, command->end_ns - command->waits.at[i].since_ns);
	return still_ns > command->path.breakdown.total_ns / HANG_DIVISOR || command->circle >= 0
		       ? still_ns
		       : 0;
}

static void tell_headline(struct report *report, const struct command_result *command)
{
	static const char *const endings[] = {
		[COMMAND_EXITED] = "took",
		[COMMAND_INTERRUPTED] = "was interrupted after",
		[COMMAND_KILLED] = "was killed after",
		[COMMAND_OUTLIVED] = "had not ended after",
	};
	int64_t waited_ns = standstill_ns(command);
	int64_t still_ns = MIN(waited_ns, command->end_ns - command->worked_until_ns);
	struct bytes text = { 0 };

	describe_command(report->trace, command, &text);
	bytes_printf(&text, " %s %s", endings[command->end],
		     format_duration(command->path.breakdown.total_ns).text);
	if (waited_ns > 0 && still_ns > waited_ns / 2)
		bytes_printf(&text, ". Nothing had moved for %s.", format_duration(still_ns).text);
	else
		bytes_printf(&text, ", and used %.1f of %s.", command_cores(command),
			     format_counted(report->trace->cpu_count, "core").text);
	if (command->status)
		bytes_printf(&text, " Its exit status was %d.", command->status);
	report_line(report, "%s", bytes_text(&text));
	bytes_free(&text);
}

static void describe_waiter(const struct open_wait *wait, struct bytes *out)
{
	if (wait->thread.tid == wait->run->pid)
		describe_run(&wait->program, wait->run, out);
	else
		bytes_printf(out, "%s's thread %d", wait->program.text, wait->thread.tid);
}

/* NEXT is what it waits for; NULL at the end of a chain. */
static void describe_wait(const struct open_wait *wait, const struct open_wait *next,
			  struct bytes *out)
{
	static const char *const streams[] = { " (its stdin)", " (its stdout)", " (its stderr)" };
	const char *stream = wait->fd >= 0 && wait->fd < 3 ? streams[wait->fd] : "";

	if (!next) {
		bytes_printf(out, "is %s", wait->label ? wait->label : "asleep");
		if (wait->resource && !(wait->label && strstr(wait->label, "terminal")))
			bytes_printf(out, ", for %s", wait->resource);
		return;
	}
	if (wait->awaiting == AWAITS_CHILD)
		bytes_puts(out, "waits for its child ");
	else if (wait->awaiting == AWAITS_PIPE_READER)
		bytes_printf(out, "waits to write to a full pipe%s, for ", stream);
	else if (wait->awaiting == AWAITS_PIPE_WRITER)
		bytes_printf(out, "waits to read from an empty pipe%s, for ", stream);
	else if (wait->awaiting == AWAITS_LOCK_HOLDER)
		bytes_printf(out, "waits for a lock%s of ",
			     wait->holder_is_known ? "" : ", probably");
	else
		bytes_puts(out, "waits for ");
	if (next == wait)
		bytes_puts(out, "itself");
	else
		describe_waiter(next, out);
}

static void add_own_place(struct debug_info *info, const struct code_stack *stack,
			  struct bytes *out)
{
	struct row_code code =
		row_code_of(info, &(struct breakdown_row){ .wait = (struct code_stack *)stack });

	if (place_is_users(&code.place)) {
		bytes_puts(out, ", in ");
		place_describe(&code.place, out);
	}
}

static void tell_waits(struct report *report, struct debug_info *info,
		       const struct command_result *command)
{
	const struct open_wait *waits = command->waits.at;
	size_t count = command->waits.count;

	for (size_t i = count - MIN(count, MOST_WAITS_TOLD), depth = 1; i < count; i++, depth++) {
		struct bytes text = { 0 };

		describe_waiter(&waits[i], &text);
		bytes_puts(&text, " ");
		describe_wait(&waits[i],
			      i + 1 < count          ? &waits[i + 1]
			      : command->circle >= 0 ? &waits[command->circle]
						     : NULL,
			      &text);
		add_own_place(info, waits[i].stack, &text);
		report_line(report, "%*s%s", 2 * (int)depth, "", bytes_text(&text));
		bytes_free(&text);
	}
	report_line(report, "%s", "");
}

static void tell_row(struct report *report, const struct command_row *row)
{
	const char *lineage = breakdown_detail(row->sums, DETAIL_LINEAGE);
	struct bytes text = { 0 };

	command_row_describe(row, &text);

	size_t column = MAX(ROW_INDENT + text.size + 2, LINEAGE_COLUMN);
	bool has_lineage = lineage && row->caller.size;
	bool is_beside = has_lineage && column + strlen(lineage) <= LINE_WIDTH;

	if (is_beside)
		bytes_printf(&text, "%*s%s", (int)(column - ROW_INDENT - text.size), "", lineage);
	tell_share(report, row->sums->duration_ns, row->command->path.breakdown.total_ns, 1,
		   bytes_text(&text));
	if (has_lineage && !is_beside)
		report_line(report, "%*srun as %s", ROW_INDENT, "", lineage);
	text.size = 0;
	command_row_add_details(row, &text);
	for (const char *line = bytes_text(&text), *end; (end = strchr(line, '\n')); line = end + 1)
		report_line(report, "%*s%.*s", ROW_INDENT, "", (int)(end - line), line);
	bytes_free(&text);
}

static void tell_rows(struct report *report, struct debug_info *info,
		      const struct command_result *command)
{
	const struct breakdown *breakdown = &command->path.breakdown;
	int64_t rest_ns = breakdown->total_ns;

	for (size_t i = 0; i < MIN(breakdown->rows.count, MOST_TOLD); i++) {
		const struct breakdown_row *sums = &breakdown->rows.at[i];

		if (i && sums->duration_ns < breakdown->total_ns / SMALLEST_TOLD_DIVISOR)
			break;

		struct command_row row = command_row_of(report->trace, info, command, sums);

		tell_row(report, &row);
		command_row_free(&row);
		rest_ns -= sums->duration_ns;
	}
	if (rest_ns >= breakdown->total_ns / 100)
		tell_share(report, rest_ns, breakdown->total_ns, 1, "the rest");
	report_line(report, "%s", "");
}

static void tell_advice(struct report *report, struct debug_info *info,
			const struct command_result *command)
{
	if (command->circle >= 0) {
		report_line(report, "This is a deadlock.");
		report_line(report, "next: %s", advice_on_deadlock(command));
		return;
	}

	struct command_row row =
		command_row_of(report->trace, info, command, command->path.breakdown.rows.at);
	struct bytes text = { 0 };
	const char *hint;

	advise_on_row(&row, &text);
	advice_name_trace(report->trace, &text);
	report_line(report, "next: %s", bytes_text(&text));
	if (command->end == COMMAND_EXITED && row.sums->cause != &cause_unknown) {
		text.size = 0;
		describe_saving(&row, &text);
		report_line(report, "      %s", bytes_text(&text));
	}
	if (row.sums->cause == &cause_busy && (hint = row_code_hint(info, row.sums)))
		report_remark(report, "%s", hint);
	if (report->trace->code.absence)
		report_remark(report,
			      "No code is named, since the recorder took no user stacks: %s.",
			      report->trace->code.absence);
	bytes_free(&text);
	command_row_free(&row);
}

struct command *whole_command_follow(const struct run *run, struct attribution *attribution)
{
	bool is_of_part = run->options->interval_ns || run->options->filter.begin.given ||
			  run->filter.by_thread_or_cpu;

	return is_of_part ? NULL : command_follow(attribution);
}

const struct command_result *whole_command_finish(const struct run *run, struct command *command)
{
	const struct command_result *result =
		command && run->is_last ? command_finish(command, run->report->period_end_ns)
					: NULL;

	return result && result->path.breakdown.rows.count ? result : NULL;
}

static bool lead(void *context, struct table *breakdown)
{
	struct command_report *self = context;
	struct report *report = self->run->report;
	const struct command_result *command = whole_command_finish(self->run, self->command);
	struct debug_info *info = self->code_log ? code_log_debug_info(self->code_log) : NULL;

	if (!command)
		return false;
	/* Reading debug information takes time, and text has no line for most rows. */
	if (table_is_used(breakdown))
		breakdown_table_add(breakdown, info, "command", &command->path.breakdown);
	if (command->is_server)
		return false;
	tell_headline(report, command);
	report_line(report, "%s", "");
	if (standstill_ns(command) > 0)
		tell_waits(report, info, command);
	tell_rows(report, info, command);
	tell_advice(report, info, command);
	self->told = command;
	return true;
}

bool command_report_follows(const struct command_report *self)
{
	return self->command;
}

const struct command_result *command_report_told(const struct command_report *self)
{
	return self->told;
}

const struct command_report *command_report_start(struct run *run,
						  struct stall_report_options *options)
{
	struct command_report *self = xcalloc(1, sizeof(*self));

	options->with_breakdown = true;
	options->lead = lead;
	options->lead_context = self;

	struct attribution *attribution = stall_report_start(run, options);

	self->run = run;
	self->code_log = model_code_log(run->model);
	self->command = whole_command_follow(run, attribution);
	run_add_reporter(run, (struct reporter){ self, .free = free });
	return self;
}
