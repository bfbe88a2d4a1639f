/* json: one object for each period, on one line. jsonl: one object for each row of one table. */
#include "analyze/output/json_stream.h"
#include "analyze/report/cell_text.h"
#include "analyze/report/report.h"
#include "analyze/trace/fields.h"
#include "analyze/trace/payload_cache.h"

enum {
	SCHEMA = 1
};

struct json {
	const struct report *report;
	struct json_stream stream;
	const struct table *table;
	struct column_name names[MAX_COLUMNS];
	bool in_period;
	struct bytes text;
	struct payload_cache fields;
};

static void *open_json(const struct report *report, FILE *file)
{
	struct json *json = xcalloc(1, sizeof(*json));

	json->report = report;
	json->stream.file = file;
	return json;
}

static void put_field_value(struct json *json, const struct field *field)
{
	if (field->kind == FIELD_TEXT) {
		json_stream_string(&json->stream, field->text);
	} else if (field->kind == FIELD_LIST) {
		json_stream_open(&json->stream, '[');
		for (size_t i = 0; i < field->item_count; i++)
			put_field_value(json, &field->items[i]);
		json_stream_close(&json->stream, ']');
	} else {
		json->text.size = 0;
		field_format(field, &json->text);
		json_stream_literal(&json->stream, bytes_text(&json->text));
	}
}

static void put_field(void *self, const struct field *field)
{
	json_stream_key(&((struct json *)self)->stream, field->name);
	put_field_value(self, field);
}

static void put_cell(struct json *json, const struct column *column, const struct cell *cell)
{
	if (cell->kind == CELL_NULL) {
		json_stream_literal(&json->stream, "null");
	} else if (cell->kind == CELL_TEXT) {
		json_stream_string(&json->stream, cell->text);
	} else if (cell->kind == CELL_EVENT) {
		json_stream_open(&json->stream, '{');
		if (!payload_cache_append(&json->fields, json->report->trace, cell->event,
					  &json->stream.pending)) {
			cell->event->type->visit_fields(cell->event, put_field, json);
			payload_cache_keep(&json->fields, &json->stream.pending);
		}
		json_stream_close(&json->stream, '}');
	} else {
		json->text.size = 0;
		cell_for_programs(column, cell, &json->text);
		json_stream_literal(&json->stream, bytes_text(&json->text));
	}
}

static void put_member(struct json *json, const char *name, enum column_type type, struct cell cell)
{
	json_stream_key(&json->stream, name_with_unit(json->report->trace, name).text);
	put_cell(json, &(struct column){ .type = type }, &cell);
}

static void open_member(struct json *json, const char *name)
{
	json_stream_key(&json->stream, name);
	json_stream_open(&json->stream, '{');
}

static void remember_table(void *self, const struct table *table)
{
	struct json *json = self;

	json->table = table;
	for (size_t i = 0; i < table->column_count; i++)
		json->names[i] = name_with_unit(json->report->trace, table->columns[i].name);
}

static void put_row(void *self, const struct cell *cells)
{
	struct json *json = self;

	json_stream_open(&json->stream, '{');
	for (size_t i = 0; i < json->table->column_count; i++) {
		json_stream_key(&json->stream, json->names[i].text);
		put_cell(json, &json->table->columns[i], &cells[i]);
	}
	json_stream_close(&json->stream, '}');
	json_stream_flush(&json->stream);
}

static void put_row_as_line(void *self, const struct cell *cells)
{
	put_row(self, cells);
	json_stream_end_line(&((struct json *)self)->stream);
}

/* The tables come first, since a streamed one starts before the totals are known. */
static void begin_period(struct json *json)
{
	if (json->in_period)
		return;
	json->in_period = true;
	json_stream_open(&json->stream, '{');
	put_member(json, "schema", COLUMN_ID, cell_integer(SCHEMA));
	put_member(json, "report", COLUMN_TEXT, cell_text(json->report->name));
	open_member(json, "tables");
}

static void table_begin(void *self, const struct table *table)
{
	struct json *json = self;

	begin_period(json);
	remember_table(json, table);
	json_stream_key(&json->stream, table->spec.name);
	json_stream_open(&json->stream, '[');
}

static void table_end(void *self, const struct table *table)
{
	(void)table;
	json_stream_close(&((struct json *)self)->stream, ']');
}

static void put_trace(struct json *json, const struct trace *trace)
{
	open_member(json, "trace");
	put_member(json, "format", COLUMN_TEXT, cell_text(trace->format));
	put_member(json, "cpus", COLUMN_COUNT, cell_integer(trace->cpu_count));
	put_member(json, "events", COLUMN_COUNT, cell_integer(trace->events));
	put_member(json, "lost_events", COLUMN_COUNT, cell_integer(trace->lost_events));
	put_member(json, "start_ns", COLUMN_TIME, cell_known(trace->start_ns));
	put_member(json, "end_ns", COLUMN_TIME, cell_known(trace->end_ns));
	put_member(json, "complete", COLUMN_BOOL, cell_integer(trace->complete));
	json_stream_close(&json->stream, '}');
}

static void period_end(void *self)
{
	struct json *json = self;
	const struct report *report = json->report;

	begin_period(json);
	json_stream_close(&json->stream, '}');
	if (report->outcome)
		put_member(json, "outcome", COLUMN_TEXT, cell_text(report->outcome));
	put_trace(json, report->trace);
	if (report->options->periodic) {
		open_member(json, "period");
		put_member(json, "start_ns", COLUMN_TIME, cell_integer(report->period_start_ns));
		put_member(json, "end_ns", COLUMN_TIME, cell_integer(report->period_end_ns));
		json_stream_close(&json->stream, '}');
	}
	open_member(json, "quality");
	for (size_t i = 0; i < report->quality.count; i++)
		put_member(json, report->quality.at[i].name, COLUMN_COUNT,
			   cell_integer(report->quality.at[i].value));
	if (report->trace->has_windows)
		put_member(json, "detail_share", COLUMN_SHARE,
			   cell_real(trace_detail_share(report->trace, report->period_start_ns,
							report->period_end_ns)));
	json_stream_close(&json->stream, '}');
	json_stream_key(&json->stream, "remarks");
	json_stream_open(&json->stream, '[');
	for (size_t i = 0; i < report->remarks.count; i++)
		json_stream_string(&json->stream, report->remarks.at[i]);
	json_stream_close(&json->stream, ']');
	json_stream_close(&json->stream, '}');
	json_stream_end_line(&json->stream);
	json->in_period = false;
}

static void close_json(void *self)
{
	struct json *json = self;

	json_stream_free(&json->stream);
	bytes_free(&json->text);
	payload_cache_free(&json->fields);
	free(json);
}

const struct output json_output = {
	.name = "json",
	.open = open_json,
	.table_begin = table_begin,
	.row = put_row,
	.table_end = table_end,
	.period_end = period_end,
	.close = close_json,
};

const struct output jsonl_output = {
	.name = "jsonl",
	.one_table = true,
	.open = open_json,
	.table_begin = remember_table,
	.row = put_row_as_line,
	.close = close_json,
};
