/*
 * Aligned tables that fit the terminal. The first rows set the widths and the rest are streamed,
 * which a table library that needs every row first cannot do.
 */
#include <inttypes.h>

#include "analyze/output/text_width.h"
#include "analyze/report/cell_text.h"
#include "analyze/report/report.h"
#include "analyze/trace/payload_cache.h"
#include "common/pattern.h"
#include "common/printable.h"

enum {
	ROWS_MEASURED = 1000,
	GUTTER = 2,
	NARROWEST_TEXT = 15,
	NARROWEST_SENTENCE = 40,
	WIDEST_LABEL = 19,
	/* Without a terminal, minor columns are still left out past this. */
	DEFAULT_WIDTH = 160,
};

struct text {
	const struct report *report;
	FILE *file;
	size_t width; /* 0 if nothing need be cut */
	bool in_period, wants_blank_line;

	const struct table *table;
	bool measured;
	size_t rows;
	size_t widths[MAX_COLUMNS]; /* 0 for a column that is left out */
	bool cut[MAX_COLUMNS];
	struct bytes waiting; /* the cells not yet printed, each terminated */
	struct bytes cell, line;
	struct payload_cache events;
};

static void *open_text(const struct report *report, FILE *file)
{
	struct text *text = xcalloc(1, sizeof(*text));

	text->report = report;
	text->file = file;
	text->width = terminal_width(file);
	return text;
}

static void put_line(struct text *text, const char *line)
{
	text->line.size = 0;
	printable_append(&text->line, line);
	fprintf(text->file, "%s\n", bytes_text(&text->line));
}

/* The rest of a line goes under its text, past any label or figures that two spaces set apart. */
static size_t hanging_indent(const char *line)
{
	size_t indent = strspn(line, " "), hang = indent + 2;

	if (text_starts_with(line, "next: "))
		return strlen("next: ");
	for (size_t i = indent + 2; i <= WIDEST_LABEL && line[i - 2] && line[i - 1]; i++)
		if (line[i - 2] == ' ' && line[i - 1] == ' ')
			hang = i;
	return hang;
}

/* The space at which a long LINE breaks, or NULL. A command stays whole, for pasting. */
static char *break_of(char *line, size_t indent, size_t width)
{
	char *space = memrchr(line, ' ', width), *quoted = strstr(line, " 'lrec "),
	     *last = strstr(line, ": lrec ");

	if (strncmp(line + strspn(line, " "), "lrec ", strlen("lrec ")) == 0)
		return NULL;
	if (quoted && quoted < line + indent)
		return strchr(strchrnul(quoted + 2, '\''), ' ');
	if (last && last < space)
		space = last + 1;
	else if (quoted && quoted < space && strchrnul(quoted + 2, '\'') > space)
		space = quoted;
	return space && space > line + indent ? space : strchr(line + width, ' ');
}

static void put_wrapped(struct text *text, const char *line)
{
	size_t indent = hanging_indent(line);
	char *rest = xstrdup(line), *space;

	while (text->width >= NARROWEST_SENTENCE + indent && strlen(rest) > text->width &&
	       (space = break_of(rest, indent, text->width))) {
		char *done = rest;

		*space = '\0';
		put_line(text, done);
		rest = xasprintf("%*s%s", (int)indent, "", space + 1);
		free(done);
	}
	put_line(text, rest);
	free(rest);
}

static void begin_block(struct text *text)
{
	if (text->wants_blank_line)
		fputc('\n', text->file);
	text->wants_blank_line = true;
}

static void begin_period(struct text *text)
{
	const struct report *report = text->report;
	int64_t origin = report->options->relative_times ? report->trace->start_ns : 0;

	if (text->in_period)
		return;
	text->in_period = true;
	if (report->options->periodic) {
		begin_block(text);
		fprintf(text->file, "=== from %s\n",
			format_seconds(report->period_start_ns - origin).text);
		text->wants_blank_line = false;
	}
	if (report->lines.count && !report->options->table)
		begin_block(text);
	for (size_t i = 0; i < report->lines.count && !report->options->table; i++)
		put_wrapped(text, report->lines.at[i]);
}

static bool is_left_aligned(const struct column *column)
{
	return column->type == COLUMN_TEXT || column->type == COLUMN_FIELDS ||
	       column->type == COLUMN_BAR;
}

static size_t total_width(const struct text *text)
{
	size_t total = 0;

	for (size_t i = 0; i < text->table->column_count; i++)
		if (text->widths[i] && text->table->columns[i].type != COLUMN_FIELDS)
			total += text->widths[i] + (total ? GUTTER : 0);
	return total;
}

/* Narrows the widest text columns, but not below LEAST. */
static void cut_text_columns(struct text *text, size_t least)
{
	while (text->width && total_width(text) > text->width) {
		size_t widest = MAX_COLUMNS, width = least;

		for (size_t i = 0; i < text->table->column_count; i++)
			if (text->table->columns[i].type == COLUMN_TEXT && text->widths[i] > width)
				width = text->widths[widest = i];
		if (widest == MAX_COLUMNS)
			return;
		text->widths[widest]--;
		text->cut[widest] = true;
	}
}

static bool is_too_wide(const struct text *text)
{
	return total_width(text) > (text->width ? text->width : DEFAULT_WIDTH);
}

static void leave_out_columns(struct text *text, enum column_showing showing, bool spares_times)
{
	const struct table *table = text->table;
	const char *sort = text->report->options->sort;
	int sorted = sort ? columns_find(table->columns, table->column_count, sort) : -1;

	for (size_t i = table->column_count; i-- > 0;)
		if (is_too_wide(text) && table->columns[i].showing == showing && (int)i != sorted &&
		    !(spares_times && table->columns[i].type == COLUMN_TIME))
			text->widths[i] = 0;
}

/* The time of the worst is what the next command needs, so it stays if others can make room. */
static void fit_columns(struct text *text)
{
	size_t widths[MAX_COLUMNS];

	leave_out_columns(text, SHOW_IF_WIDE, false);
	memcpy(widths, text->widths, sizeof(widths));
	leave_out_columns(text, SHOW_IF_ROOM, true);
	if (is_too_wide(text)) {
		memcpy(text->widths, widths, sizeof(widths));
		leave_out_columns(text, SHOW_IF_ROOM, false);
	}
	cut_text_columns(text, NARROWEST_TEXT);
	text->measured = true;
}

static void put_blanks(struct bytes *line, size_t count)
{
	memset(bytes_extend(line, count), ' ', count);
}

static const char *print_row(struct text *text, const char *cell)
{
	struct bytes *line = &text->line;

	line->size = 0;
	for (size_t i = 0; i < text->table->column_count; i++, cell += strlen(cell) + 1) {
		size_t width = text->widths[i];

		if (!width)
			continue;
		if (!is_left_aligned(&text->table->columns[i])) {
			put_blanks(line, width - MIN(strlen(cell), width));
			bytes_puts(line, cell);
		} else if (i + 1 == text->table->column_count && !text->cut[i]) {
			bytes_puts(line, cell);
		} else {
			size_t taken = text_append_cut(line, cell, text->cut[i] ? width : SIZE_MAX);

			put_blanks(line, width - MIN(taken, width));
		}
		put_blanks(line, GUTTER);
	}
	while (line->size && line->data[line->size - 1] == ' ')
		line->size--;
	bytes_append(line, "\n", 1);
	fwrite(line->data, 1, line->size, text->file);
	return cell;
}

static void print_waiting(struct text *text)
{
	const char *cell = bytes_text(&text->waiting), *end = cell + text->waiting.size;

	if (!text->measured)
		fit_columns(text);
	while (cell < end)
		cell = print_row(text, cell);
	text->waiting.size = 0;
}

static void add_cell(struct text *text, size_t column, const char *raw)
{
	size_t start = text->waiting.size;

	printable_append(&text->waiting, raw);
	if (!text->measured) {
		size_t width = text_width(bytes_text(&text->waiting) + start);

		text->widths[column] = MAX(text->widths[column], width);
	}
	bytes_append(&text->waiting, "", 1);
}

static void table_begin(void *self, const struct table *table)
{
	struct text *text = self;

	begin_period(text);
	begin_block(text);
	if (table->spec.title)
		put_line(text, table->spec.title);
	text->table = table;
	text->measured = false;
	text->rows = 0;
	memset(text->widths, 0, sizeof(text->widths));
	memset(text->cut, 0, sizeof(text->cut));
	for (size_t i = 0; i < table->column_count; i++)
		add_cell(text, i, column_heading(&table->columns[i]).text);
}

static void add_value(struct text *text, size_t column, const struct cell *cell)
{
	text->cell.size = 0;
	cell_for_people(text->report->trace, &text->table->columns[column], cell, &text->cell);
	add_cell(text, column, bytes_text(&text->cell));
}

static void add_row(void *self, const struct cell *cells)
{
	struct text *text = self;
	const struct trace *trace = text->report->trace;

	for (size_t i = 0; i < text->table->column_count; i++) {
		if (!text->measured || cells[i].kind == CELL_TEXT) {
			add_value(text, i, &cells[i]);
		} else if (cells[i].kind != CELL_EVENT) {
			/* A number is printable as it is. */
			cell_for_people(trace, &text->table->columns[i], &cells[i], &text->waiting);
			bytes_append(&text->waiting, "", 1);
		} else if (!payload_cache_append(&text->events, trace, cells[i].event,
						 &text->waiting)) {
			add_value(text, i, &cells[i]);
			payload_cache_keep(&text->events, &text->waiting);
		}
	}
	if (++text->rows >= ROWS_MEASURED ||
	    (text->report->options->live && text->table->streaming))
		print_waiting(text);
}

static void table_end(void *self, const struct table *table)
{
	struct text *text = self;

	if (text->rows)
		print_waiting(text);
	else
		put_line(text,
			 "(no rows: there was no such activity, or the filters selected none)");
	text->waiting.size = 0;
	if (table->omitted)
		fprintf(text->file, "... and %s more; --limit 0 shows all\n",
			format_count(table->omitted).text);
}

static void period_end(void *self)
{
	struct text *text = self;
	const struct report *report = text->report;
	char *totals = report_totals(report);

	begin_period(text);
	begin_block(text);
	for (size_t i = 0; i < report->remarks.count; i++)
		put_wrapped(text, report->remarks.at[i]);
	if (!report->states_totals)
		put_wrapped(text, totals);
	free(totals);
	text->in_period = false;
}

static void close_text(void *self)
{
	struct text *text = self;

	bytes_free(&text->waiting);
	bytes_free(&text->cell);
	bytes_free(&text->line);
	payload_cache_free(&text->events);
	free(text);
}

const struct output text_output = {
	.name = "text",
	.for_people = true,
	.is_text = true,
	.open = open_text,
	.table_begin = table_begin,
	.row = add_row,
	.table_end = table_end,
	.period_end = period_end,
	.close = close_text,
};
