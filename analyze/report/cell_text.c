#include "analyze/report/cell_text.h"

#include <math.h>

#include "analyze/trace/fields.h"
#include "common/digits.h"

static void format_bar(double share, struct bytes *out)
{
	enum {
		FULL_WIDTH = 36
	};

	for (int i = 0; i < FULL_WIDTH && i < share * FULL_WIDTH; i++)
		bytes_puts(out, "#");
}

static bool is_difference(const struct column *column)
{
	return (column->type == COLUMN_SHARE && strstr(column->name, "change")) ||
	       (column->type == COLUMN_DURATION && strstr(column->name, "delta_ns"));
}

static void format_number(const struct trace *trace, const struct column *column,
			  const struct cell *cell, struct bytes *out)
{
	enum column_type type = column->type;
	int64_t whole = cell->kind == CELL_REAL ? llround(cell->real) : cell->integer;

	if (trace->time_unit && (type == COLUMN_DURATION || type == COLUMN_TIME))
		type = COLUMN_COUNT;
	if (cell_number(cell) > 0 && is_difference(column))
		bytes_puts(out, "+");
	switch (type) {
	case COLUMN_DURATION:
		bytes_puts(out, whole ? format_duration(whole).text : "0");
		break;
	case COLUMN_TIME:
		/* Microseconds are enough to find the place again. */
		bytes_append(out, "-", whole < 0);
		put_integer(out, llabs(whole / NS_PER_S));
		bytes_puts(out, ".");
		put_digits(out, (uint64_t)llabs(whole % NS_PER_S / NS_PER_US), 10, 6);
		break;
	case COLUMN_BYTES:
		bytes_puts(out, format_size(whole).text);
		break;
	case COLUMN_COUNT:
		bytes_puts(out, format_count(whole).text);
		break;
	case COLUMN_SHARE:
		bytes_printf(out, "%.1f%%", 100 * cell_number(cell));
		break;
	case COLUMN_BAR:
		format_bar(cell_number(cell), out);
		break;
	case COLUMN_NUMBER:
		if (cell->kind == CELL_REAL)
			bytes_printf(out, "%.6g", cell->real);
		else
			put_integer(out, whole);
		break;
	case COLUMN_BOOL:
		bytes_puts(out, whole ? "yes" : "no");
		break;
	default:
		if (column_is_prio(column))
			bytes_puts(out, format_prio((int)whole, "").text);
		else
			put_integer(out, whole);
	}
}

void cell_for_people(const struct trace *trace, const struct column *column,
		     const struct cell *cell, struct bytes *out)
{
	if (cell->kind == CELL_NULL)
		bytes_puts(out, column->showing == SHOW_TO_PEOPLE_ONLY ? "" : "-");
	else if (cell->kind == CELL_TEXT)
		bytes_puts(out, cell->text);
	else if (cell->kind == CELL_EVENT)
		event_describe(cell->event, out);
	else
		format_number(trace, column, cell, out);
}

void cell_for_programs(const struct column *column, const struct cell *cell, struct bytes *out)
{
	switch (cell->kind) {
	case CELL_NULL:
		break;
	case CELL_INTEGER:
		if (column->type == COLUMN_BOOL)
			bytes_puts(out, cell->integer ? "true" : "false");
		else
			put_integer(out, cell->integer);
		break;
	case CELL_REAL:
		if (column->type == COLUMN_NUMBER) {
			bytes_printf(out, "%.15g", cell->real);
			break;
		}
		bytes_printf(out, "%.*f", column->type == COLUMN_DURATION ? 3 : 6, cell->real);
		while (out->data[out->size - 1] == '0' && out->data[out->size - 2] != '.')
			out->size--;
		break;
	case CELL_TEXT:
		bytes_puts(out, cell->text);
		break;
	case CELL_EVENT:
		event_format_fields(cell->event, out);
		break;
	}
}

static int length_without_unit(const char *name)
{
	size_t length = strlen(name);

	return (int)(length > 3 && strcmp(name + length - 3, "_ns") == 0 ? length - 3 : length);
}

struct column_name column_heading(const struct column *column)
{
	struct column_name heading;
	const char *name = column->type == COLUMN_BAR ? "" : column->name;

	snprintf(heading.text, sizeof(heading.text), "%.*s", length_without_unit(name), name);
	return heading;
}

struct column_name name_with_unit(const struct trace *trace, const char *name)
{
	struct column_name result;
	int length = length_without_unit(name);

	if (trace->time_unit && name[length])
		snprintf(result.text, sizeof(result.text), "%.*s_%s", length, name,
			 trace->time_unit);
	else
		snprintf(result.text, sizeof(result.text), "%s", name);
	return result;
}
