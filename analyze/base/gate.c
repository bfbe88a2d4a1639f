#include "analyze/base/gate.h"

#include "analyze/base/cell_text.h"
#include "common/log.h"
#include "common/units.h"

enum {
	ROWS_NAMED = 10
};

enum subject {
	SUBJECT_ROWS,
	SUBJECT_LOST,
	SUBJECT_DISCARDED,
};

struct check {
	const struct condition *condition;
	enum subject subject;
	double threshold;
	int64_t tested, met;
	VECTOR(char *) offenders;
};

struct gate {
	const char *table; /* from --table */
	int64_t lost, discarded;
	bool loss_uncounted;
	size_t count;
	struct check checks[];
};

struct gate *gate_new(const struct condition *conditions, size_t count)
{
	struct gate *gate = xcalloc(1, sizeof(*gate) + count * sizeof(gate->checks[0]));

	gate->count = count;
	for (size_t i = 0; i < count; i++)
		gate->checks[i].condition = &conditions[i];
	return gate;
}

void gate_free(struct gate *gate)
{
	for (struct check *check = gate->checks; check < gate->checks + gate->count; check++) {
		while (check->offenders.count)
			free(check->offenders.at[--check->offenders.count]);
		free(check->offenders.at);
	}
	free(gate);
}

static int tested_column(const struct gate *gate, const struct check *check,
			 const struct table *table)
{
	if (gate->table && strcmp(gate->table, table->spec.name) != 0)
		return -1;
	return columns_find(table->columns, table->column_count, check->condition->column);
}

static bool bind_check(const struct gate *gate, struct check *check, const struct report *report)
{
	const struct condition *condition = check->condition;
	enum column_type type = COLUMN_COUNT;
	int column = -1;

	if (strcmp(condition->column, "lost") == 0 || strcmp(condition->column, "lost_events") == 0)
		check->subject = SUBJECT_LOST;
	else if (strcmp(condition->column, "discarded") == 0)
		check->subject = SUBJECT_DISCARDED;

	for (size_t i = 0; check->subject == SUBJECT_ROWS && column < 0; i++) {
		if (i == report->tables.count)
			return fail("--fail-if '%s': this view of '%s' has no column '%s'. "
				    "--format csv shows the columns; 'lost' and 'discarded' "
				    "always work",
				    condition->text, report->name, condition->column);
		column = tested_column(gate, check, report->tables.at[i]);
		if (column >= 0)
			type = report->tables.at[i]->columns[column].type;
	}
	if (type == COLUMN_DURATION && report->trace->time_unit)
		type = COLUMN_COUNT;
	return condition_threshold(condition, type, &check->threshold) ||
	       fail("--fail-if '%s': '%s' does not suit that column%s", condition->text,
		    condition->value, type == COLUMN_DURATION ? "; give a unit, as in 2ms" : "");
}

bool gate_bind(struct gate *gate, const struct report *report)
{
	gate->table = report->options->table;
	for (size_t i = 0; i < gate->count; i++)
		if (!bind_check(gate, &gate->checks[i], report))
			return false;
	return true;
}

bool gate_is_armed(const struct gate *gate)
{
	return gate->count > 0;
}

static char *name_row(const struct table *table, const struct cell *cells, size_t tested)
{
	struct bytes text = { 0 };

	bytes_printf(&text, "%s:", table->spec.name);
	for (size_t i = 0; i < table->column_count; i++) {
		const struct column *column = &table->columns[i];
		bool identifies = column->type == COLUMN_ID || column->type == COLUMN_TEXT ||
				  column->type == COLUMN_TIME;

		if (i != tested &&
		    (!identifies || column->showing >= SHOW_IF_WIDE || cells[i].kind == CELL_NULL))
			continue;
		bytes_printf(&text, " %s=", column_heading(column).text);
		cell_for_people(table->report->trace, column, &cells[i], &text);
	}
	return bytes_text(&text);
}

void gate_check_row(struct gate *gate, const struct table *table, const struct cell *cells)
{
	for (struct check *check = gate->checks; check < gate->checks + gate->count; check++) {
		int column =
			check->subject == SUBJECT_ROWS ? tested_column(gate, check, table) : -1;

		if (column < 0 || cells[column].kind == CELL_NULL)
			continue;
		check->tested++;
		if (condition_met(check->condition, cell_number(&cells[column]),
				  check->threshold) &&
		    check->met++ < ROWS_NAMED)
			*vector_push(&check->offenders) = name_row(table, cells, (size_t)column);
	}
}

void gate_check_period(struct gate *gate, const struct report *report)
{
	gate->lost = report->trace->lost_events;
	gate->loss_uncounted = !report->trace->complete || report->trace->has_uncounted_loss;
	gate->discarded += report->quality.at[0].value;
}

static bool total_failed(const struct gate *gate, const struct check *check)
{
	const struct condition *condition = check->condition;
	int64_t total = check->subject == SUBJECT_LOST ? gate->lost : gate->discarded;

	if (condition_met(condition, (double)total, check->threshold))
		log_info("--fail-if '%s' is met: it is %s", condition->text,
			 format_count(total).text);
	else if (check->subject == SUBJECT_LOST && gate->loss_uncounted && condition->greater)
		log_info("--fail-if '%s' fails: an unknown number of events is missing",
			 condition->text);
	else
		return false;
	return true;
}

static bool rows_failed(const struct check *check)
{
	const char *text = check->condition->text;

	if (!check->tested)
		log_info("--fail-if '%s' fails: no row was selected. Check the filters.", text);
	for (size_t i = 0; i < check->offenders.count; i++)
		log_info("--fail-if '%s' is met by %s", text, check->offenders.at[i]);
	if (check->met > ROWS_NAMED)
		log_info("--fail-if '%s' is met by %s more rows", text,
			 format_count(check->met - ROWS_NAMED).text);
	return !check->tested || check->met;
}

bool gate_failed(const struct gate *gate)
{
	bool failed = false;

	for (const struct check *check = gate->checks; check < gate->checks + gate->count; check++)
		failed |= check->subject == SUBJECT_ROWS ? rows_failed(check)
							 : total_failed(gate, check);
	return failed;
}
