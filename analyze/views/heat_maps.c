#include "analyze/views/heat_maps.h"

enum {
	TIME_COLUMNS = 160,
	NARROWEST_COLUMN_SHIFT = 10,
	LATENCY_ROWS = 64, /* row N counts what took less than 2^N ns */
};

struct gap {
	int64_t start_ns, end_ns;
	int64_t lost; /* -1 if unknown */
};

struct heat_maps {
	struct run *run;
	struct table *heat_table, *gap_table;
	const char *const *names;
	size_t count;
	VECTOR(struct gap) gaps;
	/* The trace's length may be unknown, so columns merge in pairs as it outgrows them. */
	int column_shift;
	struct {
		int64_t columns[TIME_COLUMNS][LATENCY_ROWS];
		bool has_batches;
	} maps[];
};

static const struct column heat_columns[] = {
	{ "state", COLUMN_TEXT, SHOW_ALWAYS },
	{ "start_ns", COLUMN_TIME, SHOW_ALWAYS },
	{ "width_ns", COLUMN_DURATION, SHOW_ALWAYS },
	{ "below_ns", COLUMN_DURATION, SHOW_ALWAYS },
	{ "has_batches", COLUMN_BOOL, SHOW_ALWAYS },
	{ "count", COLUMN_COUNT, SHOW_ALWAYS },
	{ 0 },
};

static const struct column gap_columns[] = {
	{ "start_ns", COLUMN_TIME, SHOW_ALWAYS },
	{ "end_ns", COLUMN_TIME, SHOW_ALWAYS },
	{ "lost_events", COLUMN_COUNT, SHOW_ALWAYS },
	{ 0 },
};

static void widen_columns(struct heat_maps *self)
{
	for (size_t map = 0; map < self->count; map++) {
		int64_t(*columns)[LATENCY_ROWS] = self->maps[map].columns;

		for (size_t column = 0; column < TIME_COLUMNS / 2; column++)
			for (size_t row = 0; row < LATENCY_ROWS; row++)
				columns[column][row] =
					columns[2 * column][row] + columns[2 * column + 1][row];
		memset(columns + TIME_COLUMNS / 2, 0, sizeof(self->maps[map].columns) / 2);
	}
	self->column_shift++;
}

static size_t column_at(struct heat_maps *self, int64_t time_ns)
{
	int64_t offset_ns = MAX(time_ns - self->run->report->period_start_ns, 0);

	while (unlikely(offset_ns >> self->column_shift >= TIME_COLUMNS))
		widen_columns(self);
	return (size_t)(offset_ns >> self->column_shift);
}

/* Gaps less than a column apart would be drawn as one, and that bounds their number. */
static void merge_close_gaps(struct heat_maps *self)
{
	size_t count = 0;

	for (size_t i = 0; i < self->gaps.count; i++) {
		struct gap gap = self->gaps.at[i], *last = &self->gaps.at[count ? count - 1 : 0];

		if (!count || gap.start_ns - last->end_ns >= INT64_C(1) << self->column_shift) {
			self->gaps.at[count++] = gap;
			continue;
		}
		last->end_ns = MAX(last->end_ns, gap.end_ns);
		last->lost =
			MIN(last->lost, gap.lost) < 0 ? -1 : saturating_add(last->lost, gap.lost);
	}
	self->gaps.count = count;
}

static void take_gap(void *context, int64_t time_ns, const struct event *event)
{
	struct heat_maps *self = context;

	if (event->gap.scope != GAP_ALL_EVENTS || event->gap.end_ns < self->run->filter.begin_ns)
		return;
	column_at(self, time_ns);
	*vector_push(&self->gaps) = (struct gap){ time_ns, event->gap.end_ns, event->gap.lost };
	if (self->gaps.count > 2 * TIME_COLUMNS)
		merge_close_gaps(self);
}

void heat_maps_add(struct heat_maps *self, size_t map, int64_t start_ns, int64_t end_ns,
		   int64_t batch)
{
	size_t column = column_at(self, start_ns);

	self->maps[map]
		.columns[column][64 - __builtin_clzll((uint64_t)MAX(end_ns - start_ns, 1))] +=
		MAX(batch, 1);
	self->maps[map].has_batches |= batch > 0;
}

static void report_heat(struct heat_maps *self, int64_t column, size_t map)
{
	const int64_t *counts = self->maps[map].columns[column];
	int64_t width_ns = INT64_C(1) << self->column_shift;

	for (int row = 0; row < LATENCY_ROWS; row++)
		if (counts[row])
			table_add(self->heat_table,
				  (struct cell[]){
					  cell_text(self->names[map]),
					  cell_integer(self->run->report->period_start_ns +
						       column * width_ns),
					  cell_integer(width_ns),
					  cell_integer(row < 63 ? INT64_C(1) << row : INT64_MAX),
					  cell_integer(self->maps[map].has_batches),
					  cell_integer(counts[row]),
				  });
}

static void report(void *context)
{
	struct heat_maps *self = context;

	column_at(self, self->run->report->period_end_ns);
	for (int64_t column = 0; column < TIME_COLUMNS; column++)
		for (size_t map = 0; map < self->count; map++)
			report_heat(self, column, map);
	merge_close_gaps(self);
	for (const struct gap *gap = self->gaps.at; gap < vector_end(&self->gaps); gap++)
		table_add(self->gap_table,
			  (struct cell[]){ cell_integer(gap->start_ns), cell_integer(gap->end_ns),
					   cell_known(gap->lost) });
}

static void reset(void *context)
{
	struct heat_maps *self = context;
	size_t open_gaps = 0;

	self->column_shift = NARROWEST_COLUMN_SHIFT;
	memset(self->maps, 0, self->count * sizeof(*self->maps));
	for (size_t i = 0; i < self->gaps.count; i++)
		if (self->gaps.at[i].end_ns > self->run->report->period_end_ns)
			self->gaps.at[open_gaps++] = self->gaps.at[i];
	self->gaps.count = open_gaps;
}

static void free_maps(void *context)
{
	struct heat_maps *self = context;

	free(self->gaps.at);
	free(self);
}

struct table *drawn_table_declare(struct run *run, const char *name, const struct column *columns)
{
	return report_table(run->report,
			    &(struct table_spec){
				    .name = name,
				    .columns = columns,
				    .flags = TABLE_ONLY_DRAWN | TABLE_UNLIMITED | TABLE_KEEP_ORDER,
			    });
}

struct heat_maps *heat_maps_new(struct run *run, const char *const *names, size_t count)
{
	struct heat_maps *self = xcalloc(1, sizeof(*self) + count * sizeof(*self->maps));

	self->run = run;
	self->names = names;
	self->count = count;
	self->column_shift = NARROWEST_COLUMN_SHIFT;
	self->heat_table = drawn_table_declare(run, "heatmap", heat_columns);
	self->gap_table = drawn_table_declare(run, "heatmap_gaps", gap_columns);
	run_add_reporter(run, (struct reporter){ self, report, reset, free_maps });
	model_observe(run->model, &(struct observer){ self, KIND(EVENT_GAP), .event = take_gap });
	return self;
}
