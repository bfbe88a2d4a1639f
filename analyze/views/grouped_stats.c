#include "analyze/views/grouped_stats.h"

#include "analyze/report/cell_text.h"
#include "analyze/views/histogram_rows.h"

struct grouped_stats {
	struct run *run;
	struct grouped_stats_spec spec;
	struct table *table; /* in the statistics view */
	struct column key_columns[MAX_COLUMNS];
	size_t before, after; /* columns around the statistics */
	int64_t step_ns;
	struct groups groups;
};

static inline struct group *with_step(const struct grouped_stats *self, struct group *group)
{
	if (unlikely(self->step_ns) && !group->stats.count)
		histogram_set_step(&group->stats.histogram, self->step_ns);
	return group;
}

struct group *grouped_stats_group(struct grouped_stats *self, struct group_key key)
{
	return with_step(self, groups_get(&self->groups, key));
}

struct group *grouped_stats_task_group(struct grouped_stats *self, struct task *task)
{
	return with_step(self, groups_of_thread(&self->groups, task));
}

/* Percentiles are costly, and of many thousand rows most are never shown. */
static bool is_wanted(const struct grouped_stats *self, const struct group *group)
{
	const char *order = self->table->spec.sort_by;

	if (!order || (strcmp(order, "max") != 0 && strcmp(order, "total") != 0))
		return true;
	return table_wants(self->table, group->key.task,
			   *order == 'm' ? group->stats.max_ns : group->stats.total_ns);
}

static void report_group(struct grouped_stats *self, const struct group *group)
{
	if (!is_wanted(self, group))
		return;

	struct cell cells[MAX_COLUMNS] = { 0 };

	if (self->spec.describe)
		self->spec.describe(self->spec.context, group, cells);
	memmove(cells + self->before + STATS_COLUMN_COUNT, cells + self->before,
		self->after * sizeof(*cells));
	stats_cells(&group->stats, cells + self->before);
	for (size_t i = 1; group->hides_times && i < STATS_COLUMN_COUNT; i++)
		cells[self->before + i] = cell_null();
	table_add_keyed(self->table, group->key.task, cells);
}

static void label_group(const struct grouped_stats *self, const struct group *group,
			struct bytes *label)
{
	struct cell cells[MAX_COLUMNS] = { 0 };

	if (self->spec.describe)
		self->spec.describe(self->spec.context, group, cells);
	for (size_t i = 0; i < self->before; i++) {
		const struct column *column = &self->key_columns[i];

		if (cells[i].kind == CELL_NULL ||
		    (column->type != COLUMN_ID && column->type != COLUMN_TEXT))
			continue;
		bytes_puts(label, label->size ? " " : "");
		if (column->type == COLUMN_ID)
			bytes_printf(label, "%s ", column->name);
		cell_for_programs(column, &cells[i], label);
	}
}

static void report_histograms(struct grouped_stats *self)
{
	struct histogram_rows *rows = histogram_rows_new(self->step_ns);
	struct bytes label = { 0 };

	for (size_t i = 0; i < self->groups.all.count; i++) {
		const struct group *group = self->groups.all.at[i];

		if (group->hides_times)
			continue;
		histogram_rows_add(rows, &group->stats.histogram);
		if (self->spec.histogram == HISTOGRAM_MERGED)
			continue;
		label.size = 0;
		label_group(self, group, &label);
		histogram_rows_report(rows, self->run->histogram, bytes_text(&label));
	}
	histogram_rows_report(rows, self->run->histogram, self->spec.table.name);
	bytes_free(&label);
	histogram_rows_free(rows);
}

static void report(void *context)
{
	struct grouped_stats *self = context;

	if (self->run->histogram && self->spec.histogram != HISTOGRAM_NONE)
		report_histograms(self);
	for (size_t i = 0; self->table && i < self->groups.all.count; i++) {
		const struct group *group = self->groups.all.at[i];

		if (group->stats.count || group->is_shown || self->spec.show_empty_groups)
			report_group(self, group);
	}
}

static void reset(void *context)
{
	struct grouped_stats *self = context;

	for (size_t i = 0; i < self->groups.all.count; i++) {
		struct group *group = self->groups.all.at[i];

		stats_clear(&group->stats);
		group->is_shown = group->hides_times = false;
		memset(group_extra(group), 0, self->spec.extra_size);
	}
	if (self->spec.show_empty_groups)
		groups_drop_retired(&self->groups);
	else
		groups_drop_all(&self->groups);
}

static void free_stats(void *context)
{
	struct grouped_stats *self = context;

	reset(self);
	groups_free(&self->groups);
	free(self);
}

static void declare_statistics(struct grouped_stats *self)
{
	struct table_spec spec = self->spec.table;
	struct column columns[MAX_COLUMNS];
	size_t count = columns_append(columns, 0, self->key_columns);

	count = columns_append(columns, count, stats_columns);
	self->after = columns_append(columns, count, self->spec.columns_after) - count;
	spec.columns = columns;
	spec.sort_by = spec.sort_by || (spec.flags & TABLE_KEEP_ORDER) ? spec.sort_by : "max";
	spec.parent = self->spec.parent ? self->spec.parent->table : NULL;
	self->table = report_table(self->run->report, &spec);
}

static void declare_histogram(struct run *run)
{
	static const struct column columns[] = {
		{ "group", COLUMN_TEXT, SHOW_ALWAYS },
		{ "from_ns", COLUMN_DURATION, SHOW_ALWAYS },
		{ "below_ns", COLUMN_DURATION, SHOW_ALWAYS },
		{ "count", COLUMN_COUNT, SHOW_ALWAYS },
		{ "bar", COLUMN_BAR, SHOW_TO_PEOPLE_ONLY },
		{ 0 },
	};

	run->histogram =
		report_table(run->report, &(struct table_spec){
						  .name = "histogram",
						  .columns = columns,
						  .flags = TABLE_UNLIMITED | TABLE_KEEP_ORDER,
					  });
}

struct grouped_stats *grouped_stats_new(struct run *run, const struct grouped_stats_spec *spec)
{
	struct grouped_stats *self = xcalloc(1, sizeof(*self));
	enum view view = run->options->view;

	self->run = run;
	self->spec = *spec;
	self->step_ns = run->options->step_ns;
	self->before = columns_append(self->key_columns, 0, spec->table.columns);
	groups_init(&self->groups, run->model, sizeof(struct group) + spec->extra_size,
		    spec->by_thread);
	if (view == VIEW_STATS)
		declare_statistics(self);
	if (!run->histogram && spec->histogram != HISTOGRAM_NONE &&
	    (view == VIEW_HIST || (view == VIEW_STATS && run->options->report.output->draws)))
		declare_histogram(run);
	run_add_reporter(run, (struct reporter){ self, report, reset, free_stats });
	return self;
}
