#include "analyze/stalls/report/breakdown.h"

#include "analyze/stalls/report/row_code.h"
#include "common/units.h"

enum {
	MOST_TOLD = 4
};

static const struct column columns[] = {
	{ "work", COLUMN_TEXT, SHOW_ALWAYS },
	{ "rank", COLUMN_ID, SHOW_ALWAYS },
	{ "duration_ns", COLUMN_DURATION, SHOW_ALWAYS },
	{ "share", COLUMN_SHARE, SHOW_ALWAYS },
	{ "count", COLUMN_COUNT, SHOW_ALWAYS },
	{ "cause", COLUMN_TEXT, SHOW_ALWAYS },
	{ "comm", COLUMN_TEXT, SHOW_ALWAYS },
	{ "pid", COLUMN_ID, SHOW_IF_WIDE },
	{ "function", COLUMN_TEXT, SHOW_IF_ROOM },
	{ "file", COLUMN_TEXT, SHOW_IF_WIDE },
	{ "line", COLUMN_ID, SHOW_IF_WIDE },
	{ "resource", COLUMN_TEXT, SHOW_IF_ROOM },
	{ "function_share", COLUMN_SHARE, SHOW_IN_DATA_ONLY },
	{ "call", COLUMN_TEXT, SHOW_IF_WIDE },
	{ "behind", COLUMN_TEXT, SHOW_IF_WIDE },
	{ "lineage", COLUMN_TEXT, SHOW_IF_WIDE },
	{ "saving_ns", COLUMN_DURATION, SHOW_IF_WIDE },
	{ 0 },
};

struct table *breakdown_table_declare(struct report *report)
{
	return report_table(report, &(struct table_spec){
					    "breakdown",
					    "Where the time went",
					    columns,
					    .flags = TABLE_NOT_IN_TEXT | TABLE_KEEP_ORDER |
						     TABLE_UNLIMITED | TABLE_HIDE_IF_EMPTY,
				    });
}

void breakdown_table_add(struct table *table, struct debug_info *info, const char *work,
			 const struct breakdown *breakdown)
{
	for (size_t i = 0; i < breakdown->rows.count; i++) {
		const struct breakdown_row *row = &breakdown->rows.at[i];
		struct row_code code = row_code_of(info, row);
		struct place place = code.place;

		table_add(table, (struct cell[]){
					 cell_text(work),
					 cell_integer((int64_t)i + 1),
					 cell_integer(row->duration_ns),
					 cell_real((double)row->duration_ns /
						   (double)MAX(breakdown->total_ns, 1)),
					 cell_integer(row->count),
					 cell_text(row->cause->name),
					 cell_text(row->program.text),
					 cell_known(row->pid),
					 cell_text(place.function),
					 cell_text(place.file),
					 cell_known(place.line ? place.line : -1),
					 cell_text(breakdown_resource(row)),
					 code.share > 0 ? cell_real(code.share) : cell_null(),
					 cell_text(breakdown_detail(row, DETAIL_CALL)),
					 cell_text(breakdown_detail(row, DETAIL_BEHIND)),
					 cell_text(breakdown_detail(row, DETAIL_LINEAGE)),
					 cell_known(strcmp(work, "command") == 0
							    ? breakdown_saving_ns(breakdown, row)
							    : -1),
				 });
	}
}

void tell_share(struct report *report, int64_t part_ns, int64_t total_ns, int64_t pieces,
		const char *text)
{
	report_line(report, "%10s %3.0f%%  %s", format_duration(part_ns / pieces).text,
		    100 * (double)part_ns / (double)MAX(total_ns, 1), text);
}

void breakdown_tell(struct report *report, struct debug_info *info,
		    const struct breakdown *breakdown, int64_t pieces)
{
	for (size_t i = 0; i < MIN(breakdown->rows.count, MOST_TOLD); i++) {
		const struct breakdown_row *row = &breakdown->rows.at[i];
		struct bytes text = { 0 };

		if (row->duration_ns < breakdown->total_ns / SMALLEST_TOLD_DIVISOR)
			return;

		struct place place = row_code_of(info, row).place;

		bytes_printf(&text, "%s: %s", *row->program.text ? row->program.text : "others",
			     row->inferred_ns > row->duration_ns / 2 ? "holding up another thread"
								     : row->cause->doing);
		if (breakdown_resource(row))
			bytes_printf(&text, ", %s", breakdown_resource(row));
		if (place.frame) {
			bytes_puts(&text, ", in ");
			place_describe(&place, &text);
		}
		tell_share(report, row->duration_ns, breakdown->total_ns, pieces,
			   bytes_text(&text));
		bytes_free(&text);
	}
}
