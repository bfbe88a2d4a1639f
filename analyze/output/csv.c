/* One table as RFC 4180 CSV. Null is an empty field. */
#include "analyze/report/cell_text.h"
#include "analyze/report/report.h"
#include "analyze/trace/payload_cache.h"
#include "common/printable.h"

struct csv {
	const struct report *report;
	FILE *file;
	const struct table *table;
	struct payload_cache events;
	struct bytes cell, safe, line;
};

static void *open_csv(const struct report *report, FILE *file)
{
	struct csv *csv = xcalloc(1, sizeof(*csv));

	csv->report = report;
	csv->file = file;
	return csv;
}

static void append_text(struct csv *csv, const char *raw)
{
	csv->safe.size = 0;
	/* A spreadsheet would run it as a formula. */
	if (strspn(raw + strspn(raw, " "), "=+-@"))
		bytes_puts(&csv->safe, "'");
	printable_append(&csv->safe, raw);

	const char *text = bytes_text(&csv->safe);
	const char *quote = strpbrk(text, ",;\"") ? "\"" : "";

	bytes_puts(&csv->line, quote);
	put_doubling(&csv->line, text, '"');
	bytes_puts(&csv->line, quote);
}

/* Further periods go on under the same header. */
static void table_begin(void *self, const struct table *table)
{
	struct csv *csv = self;

	for (size_t i = 0; !csv->table && i < table->column_count; i++) {
		csv->line.size = 0;
		append_text(csv, name_with_unit(csv->report->trace, table->columns[i].name).text);
		fprintf(csv->file, "%s%c", bytes_text(&csv->line),
			i + 1 < table->column_count ? ',' : '\n');
	}
	csv->table = table;
}

static void append_cell(struct csv *csv, const struct column *column, const struct cell *cell)
{
	bool is_text = cell->kind == CELL_TEXT || cell->kind == CELL_EVENT;

	csv->cell.size = 0;
	cell_for_programs(column, cell, is_text ? &csv->cell : &csv->line);
	if (is_text)
		append_text(csv, bytes_text(&csv->cell));
}

static void write_row(void *self, const struct cell *cells)
{
	struct csv *csv = self;

	csv->line.size = 0;
	for (size_t i = 0; i < csv->table->column_count; i++) {
		if (cells[i].kind != CELL_EVENT) {
			append_cell(csv, &csv->table->columns[i], &cells[i]);
		} else if (!payload_cache_append(&csv->events, csv->report->trace, cells[i].event,
						 &csv->line)) {
			append_cell(csv, &csv->table->columns[i], &cells[i]);
			payload_cache_keep(&csv->events, &csv->line);
		}
		bytes_puts(&csv->line, i + 1 < csv->table->column_count ? "," : "\n");
	}
	fwrite(csv->line.data, 1, csv->line.size, csv->file);
}

static void close_csv(void *self)
{
	struct csv *csv = self;

	payload_cache_free(&csv->events);
	bytes_free(&csv->cell);
	bytes_free(&csv->safe);
	bytes_free(&csv->line);
	free(csv);
}

const struct output csv_output = {
	.name = "csv",
	.one_table = true,
	.open = open_csv,
	.table_begin = table_begin,
	.row = write_row,
	.close = close_csv,
};
