#include "analyze/report/fail_if.h"

#include "analyze/report/cell_text.h"
#include "common/log.h"
#include "common/suggest.h"
#include "common/units.h"

enum {
	ROWS_NAMED = 10,
	LONGEST_NAME = 100, /* anything longer is prose, and names no row */
};

enum subject {
	SUBJECT_ROWS,
	SUBJECT_LOST,
	SUBJECT_DISCARDED,
};

struct target {
	const struct table *table;
	int column;
};

struct check {
	const struct condition *condition;
	enum subject subject;
	VECTOR(struct target) targets;
	double threshold;
	int64_t seen, tested, met;
	VECTOR(char *) offenders;
};

struct fail_if {
	int64_t lost, discarded;
	bool loss_uncounted, allows_no_rows;
	char *doubt; /* may be NULL */
	size_t count;
	struct check checks[];
};

struct fail_if *fail_if_new(const struct condition *conditions, size_t count)
{
	struct fail_if *fail_if = xcalloc(1, sizeof(*fail_if) + count * sizeof(fail_if->checks[0]));

	fail_if->count = count;
	for (size_t i = 0; i < count; i++)
		fail_if->checks[i].condition = &conditions[i];
	return fail_if;
}

void fail_if_free(struct fail_if *fail_if)
{
	for (struct check *check = fail_if->checks; check < fail_if->checks + fail_if->count;
	     check++) {
		while (check->offenders.count)
			free(check->offenders.at[--check->offenders.count]);
		free(check->offenders.at);
		free(check->targets.at);
	}
	free(fail_if->doubt);
	free(fail_if);
}

/* These break the rows of another table down, or are there only because the format draws them. */
static bool is_detail(const struct table *table)
{
	return table != table->report->tables.at[0] &&
	       (table->spec.parent || (table->spec.flags & TABLE_KEEP_ORDER));
}

static void find_targets(struct check *check, const struct report *report, bool details)
{
	const char *wanted = report->options->table;

	for (size_t i = 0; i < report->tables.count; i++) {
		const struct table *table = report->tables.at[i];
		int column = condition_column(check->condition, table);

		if (column >= 0 && is_detail(table) == details &&
		    (!wanted || strcmp(wanted, table->spec.name) == 0))
			*vector_push(&check->targets) = (struct target){ table, column };
	}
}

static bool refuse_name(const struct condition *condition, const struct report *report)
{
	struct suggestion suggestion = { .typed = condition->name };
	VECTOR(char *) headings = { 0 };

	suggest_offer(&suggestion, "lost");
	suggest_offer(&suggestion, "discarded");
	for (size_t i = 0; i < report->tables.count; i++) {
		for (const struct column *column = report->tables.at[i]->columns; column->name;
		     column++) {
			char *heading = *vector_push(&headings) =
				xstrdup(column_heading(column).text);

			if (strcmp(heading, condition->name) != 0)
				suggest_offer(&suggestion, heading);
		}
	}
	log_error("--fail-if '%s': this view of '%s' has no column '%s'.%s --format json shows the "
		  "columns; 'lost' and 'discarded' always work.",
		  condition->text, report->name, condition->name, suggest_hint(&suggestion, ""));
	while (headings.count)
		free(headings.at[--headings.count]);
	free(headings.at);
	return false;
}

static bool read_threshold(struct check *check, const struct report *report)
{
	const struct condition *condition = check->condition;
	const struct target *target = check->targets.at;
	const struct column *column = target ? &target->table->columns[target->column] : NULL;
	enum column_type type = column ? column->type : COLUMN_COUNT;
	const char *advice = type == COLUMN_DURATION ? "give a time with its unit, as in 2ms"
			     : type == COLUMN_TEXT   ? "only numbers can be tested"
			     : type == COLUMN_SHARE  ? "give a percentage"
						     : "give a number";

	if (type == COLUMN_DURATION && condition->value[0] == '+' && !strstr(column->name, "delta"))
		return fail("--fail-if '%s' tests a change, which takes two traces: lrec analyze "
			    "diff BEFORE AFTER",
			    condition->text);
	if ((type == COLUMN_DURATION || type == COLUMN_TIME) && report->trace->time_unit) {
		type = COLUMN_COUNT;
		advice = "this trace's clock is not time, so give a bare count";
	}
	return condition_threshold(condition, type, &check->threshold) ||
	       fail("--fail-if '%s': '%s' does not suit '%s'; %s", condition->text,
		    condition->value, condition->name, advice);
}

static bool bind_check(struct check *check, const struct report *report)
{
	const char *name = check->condition->name;

	if (strcmp(name, "lost") == 0 || strcmp(name, "lost_events") == 0)
		check->subject = SUBJECT_LOST;
	else if (strcmp(name, "discarded") == 0 || strcmp(name, "discarded_intervals") == 0)
		check->subject = SUBJECT_DISCARDED;
	if (check->subject != SUBJECT_ROWS)
		return read_threshold(check, report);

	find_targets(check, report, false);
	if (!check->targets.count)
		find_targets(check, report, true);
	return check->targets.count ? read_threshold(check, report)
				    : refuse_name(check->condition, report);
}

bool fail_if_bind(struct fail_if *fail_if, const struct report *report)
{
	for (size_t i = 0; i < fail_if->count; i++)
		if (!bind_check(&fail_if->checks[i], report))
			return false;
	return true;
}

bool fail_if_is_armed(const struct fail_if *fail_if)
{
	return fail_if->count > 0;
}

/* What tells the row from others, and the tested number: in a comparison, with both sides. */
static char *name_row(const struct target *target, const struct cell *cells)
{
	const struct table *table = target->table;
	const struct report *report = table->report;
	const char *tested = table->columns[target->column].name;
	bool compares = strstr(tested, "_change") || strstr(tested, "_delta");
	struct bytes text = { 0 };

	bytes_printf(&text, "%s:", table->spec.name);
	if (report->options->periodic)
		bytes_printf(&text, " period_start=%s",
			     format_seconds(report->period_start_ns).text);
	for (int i = 0; i < (int)table->column_count; i++) {
		const struct column *column = &table->columns[i];
		bool identifies = (column->type == COLUMN_ID || column->type == COLUMN_TEXT ||
				   column->type == COLUMN_TIME) &&
				  column->showing != SHOW_IF_WIDE;
		bool is_side =
			compares &&
			(strstr(column->name, "_before") || strstr(column->name, "_after")) &&
			strncmp(column->name, tested, strcspn(tested, "_") + 1) == 0;

		if (cells[i].kind == CELL_NULL || !(i == target->column || identifies || is_side) ||
		    (cells[i].kind == CELL_TEXT && strlen(cells[i].text) > LONGEST_NAME))
			continue;
		bytes_printf(&text, " %s=", column_heading(column).text);
		cell_for_people(report->trace, column, &cells[i], &text);
	}
	return bytes_text(&text);
}

static void check_row(struct check *check, const struct target *target, const struct cell *cells)
{
	double value;

	check->seen++;
	if (!condition_operand(check->condition, target->table, cells, target->column, &value))
		return;
	check->tested++;
	if (condition_met(check->condition, value, check->threshold) && check->met++ < ROWS_NAMED)
		*vector_push(&check->offenders) = name_row(target, cells);
}

void fail_if_check_row(struct fail_if *fail_if, const struct table *table, const struct cell *cells)
{
	for (struct check *check = fail_if->checks; check < fail_if->checks + fail_if->count;
	     check++)
		for (size_t i = 0; i < check->targets.count; i++)
			if (check->targets.at[i].table == table)
				check_row(check, &check->targets.at[i], cells);
}

void fail_if_allow_no_rows(struct fail_if *fail_if)
{
	fail_if->allows_no_rows = true;
}

void fail_if_note_doubt(struct fail_if *fail_if, const char *reason)
{
	if (!fail_if->doubt)
		fail_if->doubt = xstrdup(reason);
}

void fail_if_check_period(struct fail_if *fail_if, const struct report *report)
{
	fail_if->lost = report->trace->lost_events;
	fail_if->loss_uncounted = !report->trace->complete || report->trace->has_uncounted_loss;
	fail_if->discarded += report->quality.at[0].value;
}

static bool total_failed(const struct fail_if *fail_if, const struct check *check)
{
	const struct condition *condition = check->condition;
	int64_t total = check->subject == SUBJECT_LOST ? fail_if->lost : fail_if->discarded;

	if (condition_met(condition, (double)total, check->threshold))
		log_info("--fail-if '%s' is met: it is %s", condition->text,
			 format_count(total).text);
	else if (check->subject == SUBJECT_LOST && fail_if->loss_uncounted &&
		 condition->relation.greater)
		log_info("--fail-if '%s' fails: an unknown number of events is missing",
			 condition->text);
	else
		return false;
	return true;
}

static bool rows_failed(const struct fail_if *fail_if, const struct check *check)
{
	const char *text = check->condition->text;

	if (fail_if->doubt && !check->met) {
		log_info("--fail-if '%s' fails: %s", text, fail_if->doubt);
		return true;
	}
	if (!check->seen && fail_if->allows_no_rows)
		return false;
	if (!check->seen)
		log_info("--fail-if '%s' fails: no row was selected. Check the filters.", text);
	else if (!check->tested)
		log_info("--fail-if '%s' fails: the value is unknown in every selected row", text);
	for (size_t i = 0; i < check->offenders.count; i++)
		log_info("--fail-if '%s' is met by %s", text, check->offenders.at[i]);
	if (check->met > ROWS_NAMED)
		log_info("--fail-if '%s' is met by %s", text,
			 format_counted(check->met - ROWS_NAMED, "more row").text);
	return !check->tested || check->met;
}

bool fail_if_failed(const struct fail_if *fail_if)
{
	bool failed = false;

	for (const struct check *check = fail_if->checks; check < fail_if->checks + fail_if->count;
	     check++)
		failed |= check->subject == SUBJECT_ROWS ? rows_failed(fail_if, check)
							 : total_failed(fail_if, check);
	return failed;
}
