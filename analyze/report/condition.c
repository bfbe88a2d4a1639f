#include "analyze/report/condition.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>

#include "common/pattern.h"
#include "common/units.h"

bool condition_parse(const char *text, struct condition *condition)
{
	const char *name = text + strspn(text, " ");
	size_t length = strcspn(name, "<>=! ");

	*condition = (struct condition){ .text = text };

	const char *value = relation_parse(&condition->relation, name + length);
	size_t value_length = value ? strlen(value) : 0;

	while (value_length && value[value_length - 1] == ' ')
		value_length--;
	if (!length || length >= sizeof(condition->name) || !value_length ||
	    value_length >= sizeof(condition->value) || strchr("<>=!", *value))
		return false;
	memcpy(condition->name, name, length);
	memcpy(condition->value, value, value_length);
	return true;
}

static int column_with_suffix(const struct condition *condition, const struct table *table,
			      const char *suffix)
{
	size_t length = strlen(condition->name) - (text_ends_with(condition->name, "_ns") ? 3 : 0);
	char name[sizeof(condition->name) + 16];

	snprintf(name, sizeof(name), "%.*s%s", (int)length, condition->name, suffix);
	return columns_find(table->columns, table->column_count, name);
}

int condition_column(const struct condition *condition, const struct table *table)
{
	int column = columns_find(table->columns, table->column_count, condition->name);

	if (column >= 0)
		return table->columns[column].showing == SHOW_TO_PEOPLE_ONLY ? -1 : column;
	return column_with_suffix(condition, table,
				  text_ends_with(condition->value, "%") ? "_change"
				  : strchr("+-", condition->value[0])   ? "_delta"
									: "_after");
}

bool condition_threshold(const struct condition *condition, enum column_type type, double *value)
{
	const char *text = condition->value;
	double sign = *text == '-' ? -1 : 1;
	int64_t integer = 0;
	char *end;

	if (type == COLUMN_BOOL && (strcmp(text, "true") == 0 || strcmp(text, "false") == 0))
		text = *text == 't' ? "1" : "0";
	text += *text == '+' || *text == '-';
	*value = sign * strtod(text, &end);
	if (!isdigit((unsigned char)*text) && *text != '.')
		return false;

	switch (type) {
	case COLUMN_DURATION:
	case COLUMN_TIME:
	case COLUMN_BYTES:
		if (!*end && (*value == 0 || text_ends_with(condition->name, "_ns")))
			return true;
		/* A bare duration could mean anything from nanoseconds to seconds. */
		if ((!*end && type == COLUMN_DURATION) ||
		    !(type == COLUMN_BYTES ? parse_size : parse_duration)(text, &integer))
			return false;
		*value = sign * (double)integer;
		return true;
	case COLUMN_SHARE:
		*value /= *end == '%' ? 100 : 1;
		return !end[*end == '%'];
	case COLUMN_TEXT:
	case COLUMN_FIELDS:
		return false;
	default:
		return !*end;
	}
}

bool condition_operand(const struct condition *condition, const struct table *table,
		       const struct cell *cells, int column, double *value)
{
	if (cells[column].kind != CELL_NULL) {
		*value = cell_number(&cells[column]);
		return true;
	}
	if (!text_ends_with(table->columns[column].name, "_change"))
		return false;

	/* Growth from nothing has no percentage, but exceeds any. */
	int delta = column_with_suffix(condition, table, "_delta");

	*value = INFINITY;
	return delta >= 0 && cells[delta].kind != CELL_NULL;
}

bool condition_met(const struct condition *condition, double value, double threshold)
{
	return relation_holds(condition->relation, (value > threshold) - (value < threshold));
}
