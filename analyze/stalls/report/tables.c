#include "analyze/stalls/report/tables.h"

#include <inttypes.h>

#include "analyze/stalls/causes/causes.h"
#include "analyze/stalls/report/fingerprint.h"
#include "common/units.h"

static const struct column stall_columns[] = {
	{ "rank", COLUMN_ID, SHOW_ALWAYS },
	{ "tid", COLUMN_ID, SHOW_ALWAYS },
	{ "comm", COLUMN_TEXT, SHOW_ALWAYS },
	{ "start_ns", COLUMN_TIME, SHOW_IF_ROOM },
	{ "duration_ns", COLUMN_DURATION, SHOW_ALWAYS },
	{ "occurrences", COLUMN_COUNT, SHOW_IF_ROOM },
	{ "cause", COLUMN_TEXT, SHOW_ALWAYS },
	{ "culprit_tid", COLUMN_ID, SHOW_IF_ROOM },
	{ "culprit_comm", COLUMN_TEXT, SHOW_ALWAYS },
	{ "out_of", COLUMN_COUNT, SHOW_IF_WIDE },
	{ "total_ns", COLUMN_DURATION, SHOW_IF_WIDE },
	{ "first_ns", COLUMN_TIME, SHOW_IF_WIDE },
	{ "verdict", COLUMN_TEXT, SHOW_IF_WIDE },
	{ "evidence", COLUMN_TEXT, SHOW_IF_WIDE },
	{ "next_step", COLUMN_TEXT, SHOW_IF_WIDE },
	{ "is_target", COLUMN_BOOL, SHOW_IF_WIDE },
	{ "pid", COLUMN_ID, SHOW_IF_WIDE },
	{ "culprit_pid", COLUMN_ID, SHOW_IF_WIDE },
	{ "kind", COLUMN_TEXT, SHOW_IF_WIDE },
	{ "confidence", COLUMN_TEXT, SHOW_IF_WIDE },
	{ "resource", COLUMN_TEXT, SHOW_IF_WIDE },
	{ "cgroup", COLUMN_TEXT, SHOW_IF_WIDE },
	{ "culprit_cgroup", COLUMN_TEXT, SHOW_IF_WIDE },
	{ "who", COLUMN_TEXT, SHOW_IF_WIDE },
	{ "code", COLUMN_TEXT, SHOW_IF_WIDE },
	{ "spans", COLUMN_TEXT, SHOW_IF_WIDE },
	{ "fingerprint", COLUMN_TEXT, SHOW_IF_WIDE },
	{ "container", COLUMN_TEXT, SHOW_IF_WIDE },
	{ "pod", COLUMN_TEXT, SHOW_IF_WIDE },
	{ "inner_pid", COLUMN_ID, SHOW_IF_WIDE },
	{ "culprit_container", COLUMN_TEXT, SHOW_IF_WIDE },
	{ "culprit_pod", COLUMN_TEXT, SHOW_IF_WIDE },
	{ "culprit_inner_pid", COLUMN_ID, SHOW_IF_WIDE },
	{ 0 },
};

static const struct column segment_columns[] = {
	{ "rank", COLUMN_ID, SHOW_ALWAYS },       { "tid", COLUMN_ID, SHOW_ALWAYS },
	{ "comm", COLUMN_TEXT, SHOW_ALWAYS },     { "state", COLUMN_TEXT, SHOW_ALWAYS },
	{ "start_ns", COLUMN_TIME, SHOW_ALWAYS }, { "duration_ns", COLUMN_DURATION, SHOW_ALWAYS },
	{ "detail", COLUMN_TEXT, SHOW_ALWAYS },   { "cpu", COLUMN_ID, SHOW_IF_WIDE },
	{ "spans", COLUMN_TEXT, SHOW_IF_WIDE },   { 0 },
};

static const struct column stack_columns[] = {
	{ "rank", COLUMN_ID, SHOW_ALWAYS },        { "role", COLUMN_TEXT, SHOW_ALWAYS },
	{ "tid", COLUMN_ID, SHOW_ALWAYS },         { "depth", COLUMN_ID, SHOW_ALWAYS },
	{ "function", COLUMN_TEXT, SHOW_ALWAYS },  { "file", COLUMN_TEXT, SHOW_IF_ROOM },
	{ "line", COLUMN_ID, SHOW_IF_ROOM },       { "module", COLUMN_TEXT, SHOW_IF_ROOM },
	{ "offset", COLUMN_TEXT, SHOW_IF_WIDE },   { "is_own", COLUMN_BOOL, SHOW_IF_WIDE },
	{ "samples", COLUMN_COUNT, SHOW_IF_WIDE }, { 0 },
};

static const struct column code_columns[] = {
	{ "rank", COLUMN_ID, SHOW_ALWAYS },
	{ "label", COLUMN_TEXT, SHOW_ALWAYS },
	{ "text", COLUMN_TEXT, SHOW_ALWAYS },
	{ 0 },
};

static const struct column cause_columns[] = {
	{ "cause", COLUMN_TEXT, SHOW_ALWAYS },
	{ "count", COLUMN_COUNT, SHOW_ALWAYS },
	{ "total_ns", COLUMN_DURATION, SHOW_ALWAYS },
	{ 0 },
};

static const struct column tree_columns[] = {
	{ "rank", COLUMN_ID, SHOW_ALWAYS },
	{ "depth", COLUMN_ID, SHOW_ALWAYS },
	{ "duration_ns", COLUMN_DURATION, SHOW_ALWAYS },
	{ "text", COLUMN_TEXT, SHOW_ALWAYS },
	{ 0 },
};

static const struct column timeline_columns[] = {
	{ "rank", COLUMN_ID, SHOW_ALWAYS },       { "lane", COLUMN_TEXT, SHOW_ALWAYS },
	{ "tid", COLUMN_ID, SHOW_ALWAYS },        { "comm", COLUMN_TEXT, SHOW_ALWAYS },
	{ "cpu", COLUMN_ID, SHOW_ALWAYS },        { "state", COLUMN_TEXT, SHOW_ALWAYS },
	{ "start_ns", COLUMN_TIME, SHOW_ALWAYS }, { "duration_ns", COLUMN_DURATION, SHOW_ALWAYS },
	{ "waker_tid", COLUMN_ID, SHOW_ALWAYS },  { 0 },
};

static const struct column title_columns[] = {
	{ "rank", COLUMN_ID, SHOW_ALWAYS },
	{ "headline", COLUMN_TEXT, SHOW_ALWAYS },
	{ "noun", COLUMN_TEXT, SHOW_ALWAYS },
	{ "cause_title", COLUMN_TEXT, SHOW_ALWAYS },
	{ "cause_meaning", COLUMN_TEXT, SHOW_ALWAYS },
	{ "heatmap", COLUMN_TEXT, SHOW_ALWAYS },
	{ "involves_target", COLUMN_BOOL, SHOW_ALWAYS },
	{ 0 },
};

static const struct column occurrence_columns[] = {
	{ "rank", COLUMN_ID, SHOW_ALWAYS },
	{ "start_ns", COLUMN_TIME, SHOW_ALWAYS },
	{ "duration_ns", COLUMN_DURATION, SHOW_ALWAYS },
	{ 0 },
};

static struct table *declare_detail(struct report *report, struct table *stalls, const char *name,
				    const struct column *columns, unsigned flags)
{
	return report_table(report, &(struct table_spec){
					    .name = name,
					    .columns = columns,
					    .flags = TABLE_KEEP_ORDER | TABLE_NOT_IN_TEXT | flags,
					    .parent = stalls,
				    });
}

struct stall_tables stall_tables_declare(struct report *report)
{
	struct stall_tables tables = { .trace = report->trace };

	tables.stalls =
		report_table(report, &(struct table_spec){ "stalls", "Stalls", stall_columns,
							   .flags = TABLE_NOT_IN_TEXT });
	tables.segments = declare_detail(report, tables.stalls, "segments", segment_columns, 0);
	tables.causes = report_table(
		report, &(struct table_spec){ "causes", "Stalls by cause", cause_columns, "total",
					      .flags = TABLE_NOT_IN_TEXT | TABLE_UNLIMITED });
	tables.stacks =
		declare_detail(report, tables.stalls, "stacks", stack_columns, TABLE_HIDE_IF_EMPTY);
	if (report->options->output->draws) {
		tables.code = declare_detail(report, tables.stalls, "code", code_columns,
					     TABLE_ONLY_DRAWN);
		tables.tree = declare_detail(report, tables.stalls, "tree", tree_columns,
					     TABLE_ONLY_DRAWN);
		tables.timeline = declare_detail(report, tables.stalls, "timeline",
						 timeline_columns, TABLE_ONLY_DRAWN);
		tables.titles = declare_detail(report, tables.stalls, "titles", title_columns,
					       TABLE_ONLY_DRAWN);
		tables.occurrences = declare_detail(report, tables.stalls, "occurrences",
						    occurrence_columns, TABLE_ONLY_DRAWN);
	}
	return tables;
}

static void add_stall(struct table *table, const struct trace *trace,
		      const struct stall_group *group, int64_t rank, struct wording *wording,
		      struct code_lines *code)
{
	const struct stall *stall = &group->worst;
	struct container victim = trace_container(&trace->containers,
						  stall->victim_origin.container),
			 culprit = trace_container(&trace->containers,
						   stall->culprit_origin.container);
	struct bytes lines = { 0 }, fingerprint = { 0 };

	fingerprint_of(stall, code, &fingerprint);
	for (size_t i = 0; i < code->all.count; i++)
		if (code->all.at[i].text.size)
			bytes_printf(&lines, "%s%s %s", lines.size ? "; " : "",
				     code->all.at[i].label, bytes_text(&code->all.at[i].text));
	table_add_keyed(
		table, group,
		(struct cell[]){
			cell_integer(rank),
			cell_integer(stall->victim.tid),
			cell_text(stall->victim.comm.text),
			cell_integer(stall->work.start_ns),
			cell_integer(work_length(&stall->work)),
			cell_integer(group->occurrences),
			cell_text(stall->verdict.cause->name),
			cell_known(stall->verdict.culprit.tid),
			cell_text(stall->verdict.culprit.comm.text),
			cell_known(group->usual.count ? group->usual.count : -1),
			cell_integer(group->total_ns),
			cell_integer(group->first_ns),
			cell_text(bytes_text(&wording->verdict)),
			cell_text(bytes_text(&wording->evidence)),
			cell_text(bytes_text(&wording->next_step)),
			cell_integer(stall->work.is_target),
			cell_known(stall->victim.pid),
			cell_known(stall->verdict.culprit.pid),
			cell_text(wording->kind),
			cell_text(wording->confidence),
			cell_text(stall->verdict.resource ? stall->verdict.resource
							  : stall->verdict.client.text),
			cell_text(stall->victim_origin.cgroup),
			cell_text(stall->culprit_origin.cgroup),
			cell_text(bytes_text(&wording->who)),
			cell_text(bytes_text(&lines)),
			cell_text(stall->spans),
			cell_text(bytes_text(&fingerprint)),
			cell_text(victim.name),
			cell_text(victim.pod),
			cell_known(stall->victim_origin.inner_pid ? stall->victim_origin.inner_pid
								  : -1),
			cell_text(culprit.name),
			cell_text(culprit.pod),
			cell_known(stall->culprit_origin.inner_pid ? stall->culprit_origin.inner_pid
								   : -1),
		});
	bytes_free(&lines);
	bytes_free(&fingerprint);
}

static void add_code(const struct stall_tables *tables, const struct stall_group *group,
		     int64_t rank, struct code_line *line)
{
	if (tables->code && line->text.size)
		table_add_keyed(tables->code, group,
				(struct cell[]){ cell_integer(rank), cell_text(line->label),
						 cell_text(bytes_text(&line->text)) });
	for (size_t depth = 0; depth < line->places.count; depth++) {
		const struct place *place = &line->places.at[depth];
		char offset[24] = "";

		if (frame_has_offset(place->frame))
			snprintf(offset, sizeof(offset), "0x%" PRIx64, place->frame->offset);
		table_add_keyed(
			tables->stacks, group,
			(struct cell[]){
				cell_integer(rank),
				cell_text(line->role),
				cell_integer(line->tid),
				cell_integer((int64_t)depth),
				cell_text(place->function),
				cell_text(place->file),
				cell_known(place->line ? place->line : -1),
				cell_text(place_is_kernel(place) ? place_module(place)
								 : place->frame->module->path),
				cell_text(offset),
				cell_integer(place->is_own),
				cell_known(line->samples ? line->samples : -1),
			});
	}
}

/* Below the first link, a segment also says by which threads the path came to it. */
static void add_segment(struct table *table, const struct stall_group *group, int64_t rank,
			const struct segment *segment)
{
	const struct segment *path = group->path.at;
	struct bytes detail = { 0 };

	segment->type->describe(segment, &detail);
	if (segment->queue)
		bytes_puts(&detail, "; for other requests");
	if (segment->is_summed)
		bytes_printf(&detail, "; the sum of %s near this time",
			     format_counted(segment->steps, "step").text);
	if (segment->resource)
		bytes_printf(&detail, "; %s %s", segment->awaited ? "peer" : "file",
			     segment->resource);
	for (int32_t up = segment->parent; up >= 0; up = path[up].parent)
		bytes_printf(&detail, "%s%s", up == segment->parent ? "; awaited by " : " < ",
			     path[up].thread.comm.text);
	table_add_keyed(table, group,
			(struct cell[]){
				cell_integer(rank),
				cell_integer(segment->thread.tid),
				cell_text(segment->thread.comm.text),
				cell_text(task_state_name(segment->state)),
				cell_integer(segment->start_ns),
				cell_integer(segment_length(segment)),
				cell_text(bytes_text(&detail)),
				cell_known(segment->cpu),
				cell_text(segment->spans),
			});
	bytes_free(&detail);
}

static void add_mark(struct table *table, const struct stall_group *group, int64_t rank,
		     const struct timeline_mark *mark)
{
	table_add_keyed(table, group,
			(struct cell[]){
				cell_integer(rank),
				cell_text(mark->on_cpu_lane ? "cpu" : "thread"),
				cell_known(mark->thread.tid),
				cell_text(mark->thread.tid ? mark->thread.comm.text : "idle"),
				cell_known(mark->cpu),
				cell_text(mark->thread.tid ? task_state_name(mark->state) : "idle"),
				cell_integer(mark->start_ns),
				cell_integer(mark->end_ns - mark->start_ns),
				cell_known(mark->waker_tid),
			});
}

void stall_tables_add_group(const struct stall_tables *tables, const struct stall_group *group,
			    int64_t rank, struct wording *wording, struct code_lines *code,
			    const branch_list *tree)
{
	const struct cause *cause = group->worst.verdict.cause;

	add_stall(tables->stalls, tables->trace, group, rank, wording, code);
	if (tables->code && group->worst.spans)
		table_add_keyed(tables->code, group,
				(struct cell[]){ cell_integer(rank), cell_text("inside"),
						 cell_text(group->worst.spans) });
	for (size_t i = 0; i < code->all.count; i++)
		add_code(tables, group, rank, &code->all.at[i]);
	if (tables->titles)
		table_add_keyed(
			tables->titles, group,
			(struct cell[]){ cell_integer(rank),
					 cell_text(bytes_text(&wording->headline)),
					 cell_text(group->worst.work.kind->noun),
					 cell_text(cause->title), cell_text(cause->meaning),
					 cell_text(group->worst.work.kind->heat_map),
					 cell_integer(stall_involves_target(&group->worst)) });
	for (size_t i = 0; tables->occurrences && i < group->bursts.kept.count; i++)
		table_add_keyed(
			tables->occurrences, group,
			(struct cell[]){ cell_integer(rank),
					 cell_integer(group->bursts.kept.at[i].longest_start_ns),
					 cell_integer(group->bursts.kept.at[i].longest_ns) });
	for (size_t i = 0; table_is_used(tables->segments) && i < group->path.count; i++)
		if (!group->path.at[i].type->has_children)
			add_segment(tables->segments, group, rank, &group->path.at[i]);
	for (size_t i = 0; tables->tree && i < tree->count; i++)
		table_add_keyed(tables->tree, group,
				(struct cell[]){ cell_integer(rank),
						 cell_integer(tree->at[i].depth),
						 cell_integer(tree->at[i].duration_ns),
						 cell_text(tree->at[i].text) });
	for (size_t i = 0; i < group->timeline.count; i++)
		add_mark(tables->timeline, group, rank, &group->timeline.at[i]);
}

void stall_tables_add_totals(const struct stall_tables *tables, const struct stalls *stalls)
{
	for (size_t row = 0; row < cause_count; row++)
		if (stalls->groups.totals[row].count)
			table_add(tables->causes,
				  (struct cell[]){
					  cell_text(causes[row]->name),
					  cell_integer(stalls->groups.totals[row].count),
					  cell_integer(stalls->groups.totals[row].total_ns) });
}
