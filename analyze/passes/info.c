/* What a trace holds, what it lost, and how the recorder fared. */
#include "analyze/replay/pass.h"
#include "common/hash.h"
#include "common/units.h"

struct cpu_totals {
	int64_t events, lost_events;
	bool has_uncounted_loss;
};

struct info {
	struct run *run;
	struct table *events, *streams, *gaps, *writers, *properties;
	VECTOR(int64_t) counts; /* by the type's index */
	struct cpu_totals cpus[MAX_CPUS];
};

static const struct column event_columns[] = {
	{ "name", COLUMN_TEXT, SHOW_ALWAYS },
	{ "count", COLUMN_COUNT, SHOW_ALWAYS },
	{ "system", COLUMN_TEXT, SHOW_IF_ROOM },
	{ 0 },
};

static const struct column stream_columns[] = {
	{ "cpu", COLUMN_ID, SHOW_ALWAYS },
	{ "ring", COLUMN_TEXT, SHOW_ALWAYS },
	{ "events", COLUMN_COUNT, SHOW_ALWAYS },
	{ "lost_events", COLUMN_COUNT, SHOW_ALWAYS },
	{ "scope", COLUMN_TEXT, SHOW_IF_ROOM },
	{ "ring_bytes", COLUMN_BYTES, SHOW_IF_ROOM },
	{ "least_free_bytes", COLUMN_BYTES, SHOW_IF_ROOM },
	{ 0 },
};

static const struct column gap_columns[] = {
	{ "cpu", COLUMN_ID, SHOW_ALWAYS },
	{ "start_ns", COLUMN_TIME, SHOW_ALWAYS },
	{ "end_ns", COLUMN_TIME, SHOW_ALWAYS },
	{ "lost_events", COLUMN_COUNT, SHOW_ALWAYS },
	{ 0 },
};

static const struct column writer_columns[] = {
	{ "writer", COLUMN_ID, SHOW_ALWAYS },
	{ "tid", COLUMN_ID, SHOW_ALWAYS },
	{ "cpus", COLUMN_TEXT, SHOW_ALWAYS },
	{ "events", COLUMN_COUNT, SHOW_ALWAYS },
	{ "lost_events", COLUMN_COUNT, SHOW_ALWAYS },
	{ "bytes", COLUMN_BYTES, SHOW_ALWAYS },
	{ "polls", COLUMN_COUNT, SHOW_ALWAYS },
	{ "skips", COLUMN_COUNT, SHOW_ALWAYS },
	{ 0 },
};

static const struct column property_columns[] = {
	{ "property", COLUMN_TEXT, SHOW_ALWAYS },
	{ "value", COLUMN_TEXT, SHOW_ALWAYS },
	{ 0 },
};

static void take_gap(struct info *self, int64_t time_ns, const struct event *event)
{
	struct cpu_totals *cpu = &self->cpus[event->cpu];

	if (event->gap.end_ns < self->run->filter.begin_ns ||
	    !filter_cpu(&self->run->filter, event->cpu))
		return;
	cpu->has_uncounted_loss |= event->gap.lost < 0;
	cpu->lost_events = saturating_add(cpu->lost_events, MAX(event->gap.lost, 0));
	table_add(self->gaps,
		  (struct cell[]){ cell_integer(event->cpu), cell_integer(time_ns),
				   cell_integer(event->gap.end_ns), cell_known(event->gap.lost) });
}

static void take_event(void *context, int64_t time_ns, const struct event *event)
{
	struct info *self = context;
	const struct filter *filter = &self->run->filter;

	if (event->kind == EVENT_GAP)
		take_gap(self, time_ns, event);
	if (!event->type || !filter_when(filter, time_ns, time_ns) ||
	    (filter->by_thread_or_cpu &&
	     !filter_where(filter, model_task_of(self->run->model, event), event->cpu)))
		return;
	if (event->type->index >= self->counts.capacity)
		self->counts.at = array_reserve(self->counts.at, &self->counts.capacity,
						event->type->index + 1, sizeof(*self->counts.at));
	self->counts.at[event->type->index]++;
	self->cpus[event->cpu].events++;
}

static void add_stream(struct info *self, const struct trace_stream *stream)
{
	table_add(self->streams,
		  (struct cell[]){
			  cell_integer(stream->cpu), cell_text(stream->ring),
			  cell_integer(stream->events),
			  cell_known(!stream->lost_events &&
						     self->cpus[stream->cpu].has_uncounted_loss
					     ? -1
					     : stream->lost_events),
			  cell_text(stream->scope), cell_known(stream->ring_size),
			  cell_known(stream->least_free) });
}

static void report_streams(struct info *self)
{
	const struct trace *trace = self->run->trace;

	for (size_t i = 0; i < trace->streams.count; i++)
		add_stream(self, &trace->streams.at[i]);
	for (int cpu = 0; !trace->streams.count && cpu < self->run->model->cpu_limit; cpu++)
		if (self->run->model->cpus[cpu].seen)
			add_stream(self, &(struct trace_stream){
						 .cpu = cpu,
						 .events = self->cpus[cpu].events,
						 .lost_events = self->cpus[cpu].lost_events,
						 .ring_size = -1,
						 .least_free = -1,
					 });
	for (size_t i = 0; i < trace->writers.count; i++) {
		const struct trace_writer *writer = &trace->writers.at[i];

		table_add(self->writers,
			  (struct cell[]){ cell_known(writer->number), cell_known(writer->tid),
					   cell_text(writer->cpus), cell_known(writer->events),
					   cell_known(writer->lost_events),
					   cell_known(writer->bytes), cell_known(writer->polls),
					   cell_known(writer->skips) });
	}
}

static void add_property(struct info *self, const char *name, const char *value)
{
	if (value && *value)
		table_add(self->properties, (struct cell[]){ cell_text(name), cell_text(value) });
}

/* Two sources may each have a type of one name. */
static void report_events(struct info *self)
{
	const struct trace *trace = self->run->trace;
	size_t types = MIN(trace->types.count, self->counts.capacity);
	struct map first_counts = { 0 };

	for (size_t i = 0; i < types; i++) {
		const struct event_type *type = trace->types.at[i];
		uint64_t name = XXH3_64bits(type->name, strlen(type->name));
		uint64_t system = XXH3_64bits(type->system, strlen(type->system));
		int64_t *first = map_get(&first_counts, name, system);

		if (first) {
			*first += self->counts.at[i];
			self->counts.at[i] = 0;
		} else {
			map_put(&first_counts, name, system, &self->counts.at[i]);
		}
	}
	map_clear(&first_counts, NULL);
	for (size_t i = 0; i < types; i++)
		if (self->counts.at[i])
			table_add(self->events,
				  (struct cell[]){ cell_text(trace->types.at[i]->name),
						   cell_integer(self->counts.at[i]),
						   cell_text(trace->types.at[i]->system) });
}

static void report(void *context)
{
	struct info *self = context;
	const struct trace *trace = self->run->trace;

	report_events(self);
	report_streams(self);
	add_property(self, "format", trace->format);
	add_property(self, "host", trace->host);
	add_property(self, "kernel", trace->kernel);
	add_property(self, "architecture", trace->architecture);
	if (!trace->time_unit && trace->start_ns >= 0) {
		add_property(self, "start", format_seconds(trace->start_ns).text);
		add_property(self, "end", format_seconds(trace->end_ns).text);
	}
	for (size_t i = 0; i < trace->properties.count; i++)
		add_property(self, trace->properties.at[i].name, trace->properties.at[i].value);

	for (size_t i = 0; i < self->counts.capacity; i++)
		self->counts.at[i] = 0;
	memset(self->cpus, 0, sizeof(self->cpus));
}

static struct table *declare(struct run *run, const char *name, const char *title,
			     const struct column *columns, unsigned flags)
{
	return report_table(run->report, &(struct table_spec){
						 .name = name,
						 .title = title,
						 .columns = columns,
						 .sort_by = "count",
						 .flags = flags,
					 });
}

static enum exit_status start(void *context, struct run *run)
{
	struct info *self = context;

	self->run = run;
	self->events = declare(run, "events", "Events", event_columns, 0);
	self->streams = declare(run, "streams", "Streams", stream_columns, 0);
	self->gaps = declare(run, "gaps", "Gaps", gap_columns, TABLE_HIDE_IF_EMPTY);
	self->writers =
		declare(run, "writers", "Writer threads", writer_columns, TABLE_HIDE_IF_EMPTY);
	self->properties = declare(run, "properties", "Trace", property_columns,
				   TABLE_UNLIMITED | TABLE_KEEP_ORDER);
	model_observe(run->model,
		      &(struct observer){ .self = self, .kinds = ALL_KINDS, .event = take_event });
	run_add_reporter(run, (struct reporter){ .self = self, .report = report });
	return STATUS_OK;
}

static void free_info(void *context)
{
	free(((struct info *)context)->counts.at);
}

const struct pass info_pass = {
	.name = "info",
	.summary = "what the trace holds, and what was lost",
	.examples = "  lrec analyze info --table gaps\n",
	.flags = PASS_SEEKS | PASS_ANY_CLOCK,
	.size = sizeof(struct info),
	.start = start,
	.free = free_info,
};
