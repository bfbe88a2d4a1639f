/*
 * One page that needs nothing else. Its tables are plain HTML, so it can be read where scripts are
 * blocked. The script makes them sort and filter, and draws the charts from them.
 */
#include <inttypes.h>
#include <time.h>

#include "analyze/output/html/assets.h"
#include "analyze/report/cell_text.h"
#include "analyze/report/report.h"
#include "common/log.h"
#include "common/printable.h"

enum {
	/*
	 * For the tables and text of all periods. The script and style fit in what is left of 5 MB.
	 */
	BUDGET = 4500 * 1000,
	LEAST_FOR_A_PERIOD = 64 * 1000,
	MOST_FOR_PROSE = 48 * 1000,
	LONGEST_TEXT = 4000,
	GENEROUS_CELL = 100,
	STALLS_DRAWN = 50, /* as in stalls.js */
};

struct html {
	const struct report *report;
	FILE *file;
	bool begun;
	size_t spent;
	int64_t rows_dropped, periods_dropped;

	/* The period's tables wait here, since its heading states totals. */
	struct bytes body;

	const struct table *table;
	bool for_script;
	size_t table_limit; /* of the body's size */
	int64_t overflow;
	int64_t rank, ranks; /* the latest, and how many there were */
	struct bytes cell, printable;
};

static void *open_html(const struct report *report, FILE *file)
{
	struct html *html = xcalloc(1, sizeof(*html));

	html->report = report;
	html->file = file;
	return html;
}

/* Safe between tags and in a quoted attribute. */
static void put_text(struct html *html, struct bytes *out, const char *raw)
{
	static const char *const entities[] = {
		['"'] = "&quot;", ['&'] = "&amp;", ['\''] = "&#39;", ['<'] = "&lt;", ['>'] = "&gt;",
	};

	html->printable.size = 0;
	printable_append(&html->printable, raw);
	for (size_t i = 0; i < html->printable.size; i++) {
		uint8_t byte = html->printable.data[i];

		if (i >= LONGEST_TEXT && (byte & 0xc0) != 0x80) {
			bytes_puts(out, "&hellip;");
			break;
		}
		if (byte < ARRAY_SIZE(entities) && entities[byte])
			bytes_puts(out, entities[byte]);
		else
			bytes_append(out, &byte, 1);
	}
}

static void put_element(struct html *html, struct bytes *out, const char *tag, const char *text)
{
	bytes_printf(out, "<%s>", tag);
	put_text(html, out, text);
	bytes_printf(out, "</%s>\n", tag);
}

static bool is_full(const struct html *html)
{
	return html->spent + LEAST_FOR_A_PERIOD > BUDGET;
}

/* The script gets times from here, since its numbers cannot hold a long uptime exactly. */
static int64_t origin_ns(const struct html *html)
{
	return html->report->options->relative_times ? 0 : MAX(html->report->trace->start_ns, 0);
}

static bool is_text(const struct column *column)
{
	return column->type == COLUMN_TEXT || column->type == COLUMN_FIELDS;
}

static void put_heading(struct html *html, const struct column *column)
{
	struct column_name heading = column_heading(column);
	/* Text shows a child's rows under their parent. Here they need the columns that name it. */
	bool is_minor = column->showing == SHOW_IF_WIDE ||
			(column->showing == SHOW_IN_DATA_ONLY && !html->table->spec.parent);
	const char *kind = is_text(column)                                            ? "text"
			   : column->type == COLUMN_ID || column->type == COLUMN_TIME ? "id"
										      : "amount";

	for (char *letter = heading.text; (letter = strchr(letter, '_'));)
		*letter = ' ';
	bytes_puts(&html->body, "<th data-name=\"");
	put_text(html, &html->body, column->name);
	bytes_printf(&html->body, "\" class=\"%s%s\">", kind, is_minor ? " minor" : "");
	put_text(html, &html->body, heading.text);
}

/* The open table gets all that those to come cannot need. While it is streamed, their size is
 * unknown. */
static size_t room_for_table(const struct html *html)
{
	const struct report *report = html->report;
	size_t left = BUDGET - MIN(html->spent + html->body.size, BUDGET), room = left;
	bool is_streamed = report->open_table->streaming;

	for (size_t i = report->tables.count; !report->options->table && i-- > 0;) {
		const struct table *other = report->tables.at[i];
		size_t share = left / report->tables.count;

		if (other == report->open_table && !is_streamed)
			break;
		if (other != report->open_table)
			room -= is_streamed
					? share
					: MIN(share, (other->rows.count + 1) * other->column_count *
							     GENEROUS_CELL);
	}
	return room;
}

static void table_begin(void *self, const struct table *table)
{
	struct html *html = self;

	html->table = table;
	html->for_script = (table->spec.flags & TABLE_ONLY_DRAWN) && !html->report->options->table;
	html->table_limit = html->body.size + room_for_table(html);
	html->overflow = html->rank = html->ranks = 0;
	bytes_printf(&html->body, "<section data-table=\"%s\"%s%s>", table->spec.name,
		     table->spec.flags & TABLE_NOT_IN_TEXT ? " data-extra" : "",
		     html->for_script ? " hidden" : "");
	put_element(html, &html->body, "h2",
		    table->spec.title ? table->spec.title : table->spec.name);
	bytes_puts(&html->body, "<div class=\"scroll\"><table><thead><tr>");
	for (size_t i = 0; i < table->column_count; i++)
		put_heading(html, &table->columns[i]);
	bytes_puts(&html->body, "</thead><tbody>\n");
}

static void put_exact(struct html *html, const struct column *column, struct cell cell)
{
	if (column->type == COLUMN_TIME && cell.kind == CELL_INTEGER)
		cell.integer -= origin_ns(html);
	cell_for_programs(&(struct column){ .type = COLUMN_COUNT }, &cell, &html->body);
}

static void put_cell(struct html *html, const struct column *column, const struct cell *cell)
{
	bytes_puts(&html->body, "<td");
	if (!is_text(column) && cell->kind != CELL_TEXT) {
		bytes_puts(&html->body, " data-v=\"");
		put_exact(html, column, *cell);
		bytes_puts(&html->body, "\"");
	}
	bytes_puts(&html->body, ">");
	if (is_text(column) ? cell->kind == CELL_NULL : html->for_script)
		return;
	html->cell.size = 0;
	cell_for_people(html->report->trace, column, cell, &html->cell);
	put_text(html, &html->body, bytes_text(&html->cell));
}

/* The lesser stalls have no card, so what their cards would be drawn from only takes room. */
static bool is_never_drawn(struct html *html, const struct cell *cells)
{
	const struct table *table = html->table;
	int column =
		html->for_script ? columns_find(table->columns, table->column_count, "rank") : -1;

	if (column < 0)
		return false;
	html->ranks += cells[column].integer != html->rank;
	html->rank = cells[column].integer;
	return html->ranks > STALLS_DRAWN;
}

static void add_row(void *self, const struct cell *cells)
{
	struct html *html = self;

	if (is_never_drawn(html, cells))
		return;
	if (html->body.size >= html->table_limit) {
		html->overflow++;
		return;
	}
	bytes_puts(&html->body, "<tr>");
	for (size_t i = 0; i < html->table->column_count; i++)
		put_cell(html, &html->table->columns[i], &cells[i]);
	bytes_puts(&html->body, "\n");
}

static void table_end(void *self, const struct table *table)
{
	struct html *html = self;

	bytes_puts(&html->body, "</tbody></table></div>\n");
	if (html->overflow)
		bytes_printf(&html->body,
			     "<p class=\"note cut\">%s of %s did not fit in this page; "
			     "--format csv has no limit.</p>\n",
			     format_counted(html->overflow + table->omitted, "more row").text,
			     table->spec.name);
	else if (table->omitted && !html->for_script)
		bytes_printf(&html->body,
			     "<p class=\"note\">This page lacks %s; --limit 0 "
			     "includes all.</p>\n",
			     format_counted(table->omitted, "more row").text);
	bytes_puts(&html->body, "</section>\n");
	html->rows_dropped += html->overflow;
}

static void put_fact(struct html *html, struct bytes *out, const char *name, const char *value)
{
	if (!value)
		return;
	bytes_printf(out, "<div><dt>%s</dt>", name);
	put_element(html, out, "dd", value);
	bytes_puts(out, "</div>");
}

static int64_t wall_start_ns(const struct trace *trace)
{
	return MAX(saturating_add(MAX(trace->start_ns, 0), trace->wall_clock_offset_ns), 0);
}

/* In the local zone, as verdicts have it. */
static bool find_start_time(const struct trace *trace, struct tm *parts)
{
	return trace->has_wall_clock &&
	       localtime_r(&(time_t){ (time_t)(wall_start_ns(trace) / NS_PER_S) }, parts);
}

static void put_facts(struct html *html, struct bytes *out, const struct trace *trace)
{
	const struct bytes *selection = &html->report->options->selection;
	char date[48];
	struct tm parts;
	bool is_dated =
		find_start_time(trace, &parts) && strftime(date, sizeof(date), "%F %R %Z", &parts);

	bytes_puts(out, "<dl class=\"facts\">");
	put_fact(html, out, "Format", trace->format);
	put_fact(html, out, "Host", trace->host);
	put_fact(html, out, "Kernel", trace->kernel);
	put_fact(html, out, "Recorded", is_dated ? date : NULL);
	put_fact(html, out, "Only", selection->size ? (const char *)selection->data + 1 : NULL);
	bytes_puts(out, "</dl>\n");
}

static void put_page_start(struct html *html, struct bytes *out)
{
	const struct report *report = html->report;

	bytes_printf(out,
		     "<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n"
		     "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
		     "style-src 'unsafe-inline'; script-src 'unsafe-inline'; img-src data:\">\n"
		     "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
		     "<link rel=\"icon\" href=\"data:,\">\n<title>lrec %s: ",
		     report->name);
	put_text(html, out, report->trace->path);
	bytes_printf(out, "</title>\n<style>\n%s</style></head>\n<body><header>", html_style);
	bytes_printf(out, "<h1><span>lrec %s</span> ", report->name);
	put_text(html, out, report->trace->path);
	bytes_puts(out, "</h1>\n");
	put_facts(html, out, report->trace);
	bytes_puts(out, "</header>\n");
}

static void put_prose(struct html *html, struct bytes *out, const char *class, char *const *lines,
		      size_t count)
{
	size_t limit = out->size + MOST_FOR_PROSE;

	if (!count)
		return;
	bytes_printf(out, "<div class=\"%s\">\n", class);
	for (size_t i = 0; i < count && out->size < limit; i++)
		put_element(html, out, "p", lines[i]);
	bytes_puts(out, "</div>\n");
}

/* A comparison has no one span of time, and its lines give the totals of both traces. */
static void put_totals_and_lines(struct html *html, struct bytes *out)
{
	const struct report *report = html->report;
	const struct trace *trace = report->trace;
	bool has_loss = report->is_of_part
				? report->in_period.lost || report->in_period.has_uncounted_loss
				: trace->lost_events || trace->has_uncounted_loss;
	bool is_whole = trace->complete && !has_loss;
	char *totals = report_totals(report), *const *lines = report->lines.at;
	size_t count = report->options->table ? 0 : report->lines.count;

	if (trace->start_ns >= 0) {
		bytes_printf(out, "<p class=\"totals%s\">", is_whole ? "" : " warning");
		put_text(html, out, totals);
		bytes_puts(out, "</p>\n");
	}
	for (; count && (!**lines || strcmp(*lines, totals) == 0); count--)
		lines++;
	put_prose(html, out, "lines", lines, count);
	free(totals);
}

/* What the local clock showed at origin_ns(), counted from midnight. */
static void put_clock(const struct html *html, struct bytes *out)
{
	struct tm parts;

	if (!html->report->options->relative_times && find_start_time(html->report->trace, &parts))
		bytes_printf(out, " data-clock=\"%" PRId64 "\"",
			     ((parts.tm_hour * 60 + parts.tm_min) * 60 + parts.tm_sec) * NS_PER_S +
				     wall_start_ns(html->report->trace) % NS_PER_S);
}

static void put_period_start(struct html *html, struct bytes *out)
{
	const struct report *report = html->report;
	const struct trace *trace = report->trace;
	int64_t start_ns = report->period_start_ns - MAX(trace->start_ns, 0);

	bytes_printf(out,
		     "<article data-origin=\"%" PRId64 "\" data-start=\"%" PRId64
		     "\" data-end=\"%" PRId64 "\" data-unit=\"%s\"%s",
		     origin_ns(html), start_ns, report->period_end_ns - MAX(trace->start_ns, 0),
		     trace->time_unit ? trace->time_unit : "",
		     trace_has_targets(trace) && !report->options->selection.size ? " data-targets"
										  : "");
	put_clock(html, out);
	bytes_puts(out, ">\n");
	if (report->is_of_part)
		bytes_printf(out, "<h2 class=\"period\">From %s to %s</h2>\n",
			     format_seconds(origin_ns(html) + start_ns).text,
			     format_seconds(origin_ns(html) + start_ns + report->period_end_ns -
					    report->period_start_ns)
				     .text);
	put_totals_and_lines(html, out);
	put_prose(html, out, "remarks", report->remarks.at, report->remarks.count);
}

static void write_out(struct html *html, struct bytes *bytes)
{
	fwrite(bytes_text(bytes), 1, bytes->size, html->file);
	bytes->size = 0;
}

static void period_end(void *self)
{
	struct html *html = self;
	struct bytes head = { 0 };

	if (!html->begun) {
		put_page_start(html, &head);
		write_out(html, &head);
	}
	if (is_full(html)) {
		html->periods_dropped++;
	} else {
		put_period_start(html, &head);
		bytes_puts(&html->body, "</article>\n");
		html->spent += head.size + html->body.size;
		write_out(html, &head);
		write_out(html, &html->body);
	}
	html->begun = true;
	html->body.size = 0;
	bytes_free(&head);
}

static void close_html(void *self)
{
	struct html *html = self;

	if (html->periods_dropped)
		fprintf(html->file, "<p class=\"warning\">%s did not fit in this page.</p>\n",
			format_counted(html->periods_dropped, "more period").text);
	if (html->begun)
		fprintf(html->file,
			"<footer>Made by lrec " LREC_VERSION
			". This file is complete in itself and "
			"loads nothing.</footer>\n<script>\n%s</script></body></html>\n",
			html_script);
	if (html->begun && (html->rows_dropped || html->periods_dropped))
		log_warning("a page stays under 5 MB, so it leaves some rows out. --format csv and "
			    "json have no limit.");
	bytes_free(&html->body);
	bytes_free(&html->cell);
	bytes_free(&html->printable);
	free(html);
}

const struct output html_output = {
	.name = "html",
	.for_people = true,
	.draws = true,
	.open = open_html,
	.table_begin = table_begin,
	.row = add_row,
	.table_end = table_end,
	.period_end = period_end,
	.close = close_html,
};
