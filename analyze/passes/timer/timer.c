/* How late threads ran after a timer was due. */
#include "analyze/passes/timer/cycles.h"
#include "analyze/replay/pass.h"
#include "analyze/views/group_by.h"
#include "analyze/views/grouped_stats.h"
#include "analyze/views/heat_maps.h"
#include "analyze/views/listing.h"

struct timer_report {
	struct group_by by;
	struct run *run;
	struct grouped_stats *stats;
	struct table *listing, *slowest;
	struct heat_maps *heat; /* for a page */
};

/* Of a thread. */
struct details {
	int16_t prio;
	struct cycles cycles;
};

static const char *const heat_map_names[] = { "timer" };

static const struct column prio_column[] = { { "prio", COLUMN_ID, SHOW_IF_ROOM }, { 0 } };

static const struct column cycle_columns[] = {
	{ "period_ns", COLUMN_DURATION, SHOW_ALWAYS },
	{ "jitter_ns", COLUMN_DURATION, SHOW_IF_ROOM },
	{ "missed", COLUMN_COUNT, SHOW_ALWAYS },
	{ 0 },
};

static const struct column timer_columns[] = {
	{ "start_ns", COLUMN_TIME, SHOW_ALWAYS },
	{ "duration_ns", COLUMN_DURATION, SHOW_ALWAYS },
	{ "irq_delay_ns", COLUMN_DURATION, SHOW_ALWAYS },
	{ "handler_ns", COLUMN_DURATION, SHOW_ALWAYS },
	{ "thread_delay_ns", COLUMN_DURATION, SHOW_ALWAYS },
	TASK_COLUMNS,
	{ "cpu", COLUMN_ID, SHOW_ALWAYS },
	{ "prio", COLUMN_ID, SHOW_IF_ROOM },
	{ "slack_ns", COLUMN_DURATION, SHOW_IF_WIDE },
	{ "timer_cpu", COLUMN_ID, SHOW_IF_WIDE },
	{ "end_ns", COLUMN_TIME, SHOW_IN_DATA_ONLY },
	{ 0 },
};

static void describe(void *context, const struct group *group, struct cell *cells)
{
	const struct timer_report *self = context;
	const struct details *details = group_extra(group);

	cells = grouping_cells(self->by.key, &group->key, cells);
	if (self->by.key != BY_THREAD)
		return;

	const struct cycles *cycles = &details->cycles;

	*cells++ = cell_prio(details->prio);
	*cells++ = cell_known(cycles_are_periodic(cycles) ? cycles->period_ns : -1);
	*cells++ = cell_known(cycles_are_periodic(cycles) ? cycles->jitter_ns : -1);
	*cells = cell_known(cycles_are_periodic(cycles) ? cycles->missed : -1);
}

static void list_wake(struct table *table, const struct timer_wake *wake)
{
	const struct timer_expiry *expiry = &wake->expiry;
	struct cell cells[ARRAY_SIZE(timer_columns)], *cell = cells;

	*cell++ = cell_integer(expiry->due_ns);
	*cell++ = cell_integer(wake->running_ns - expiry->due_ns);
	*cell++ = cell_integer(expiry->fired_ns - expiry->due_ns);
	*cell++ = cell_integer(expiry->woken_ns - expiry->fired_ns);
	*cell++ = cell_integer(wake->running_ns - expiry->woken_ns);
	cell = task_cells(wake->task, cell);
	*cell++ = cell_known(wake->cpu);
	*cell++ = cell_prio(wake->task->prio);
	*cell++ = cell_integer(wake->slack_ns);
	*cell++ = cell_integer(expiry->cpu);
	*cell = cell_integer(wake->running_ns);
	table_add(table, cells);
}

/* The cycles are all of the thread's in the window, whatever their length or CPU. */
static void count_for_thread(struct timer_report *self, const struct timer_wake *wake)
{
	const struct filter *filter = &self->run->filter;

	if (!filter_task(filter, wake->task) ||
	    !filter_when(filter, wake->expiry.due_ns, wake->running_ns))
		return;

	struct details *details = group_extra(grouped_stats_task_group(self->stats, wake->task));

	details->prio = wake->task->prio;
	if (details->cycles.running_ns < self->run->model->gap_end_ns[GAP_ALL_EVENTS] ||
	    details->cycles.running_ns < self->run->model->windows.timers_since_ns || wake->damaged)
		cycles_interrupt(&details->cycles);
	if (!wake->damaged)
		cycles_add(&details->cycles, wake);
}

static void take_wake(void *context, const struct timer_wake *wake)
{
	struct timer_report *self = context;
	int64_t start_ns = wake->expiry.due_ns, end_ns = wake->running_ns;

	if (self->by.key == BY_THREAD && !self->listing)
		count_for_thread(self, wake);
	if (!run_accepts(self->run,
			 &(struct interval){ wake->task, start_ns, end_ns, .damaged = wake->damaged,
					     .cpu = wake->cpu }))
		return;
	if (self->heat)
		heat_maps_add(self->heat, 0, start_ns, end_ns, 0);
	if (listing_wants(self->slowest, end_ns - start_ns))
		list_wake(self->slowest, wake);
	if (self->listing) {
		if (listing_wants(self->listing, end_ns - start_ns))
			list_wake(self->listing, wake);
		return;
	}

	struct group *group =
		self->by.key == BY_THREAD
			? grouped_stats_task_group(self->stats, wake->task)
			: grouped_stats_group(self->stats, grouping_key(self->by.key, wake->task,
									wake->cpu, NULL));

	stats_add(&group->stats, end_ns - start_ns, start_ns, end_ns);
}

static enum exit_status start(void *context, struct run *run)
{
	struct timer_report *self = context;
	struct timers *timers = model_timers(run->model);
	bool by_thread = self->by.key == BY_THREAD;
	struct column columns[MAX_COLUMNS];

	columns_append(columns, grouping_columns(self->by.key, columns, 0),
		       by_thread ? prio_column : NULL);
	self->run = run;
	self->listing = listing_new(run, "timers", timer_columns);
	self->stats =
		grouped_stats_new(run, &(struct grouped_stats_spec){
					       .table = { grouping_table(self->by.key),
							  "Timer latency", .columns = columns },
					       .columns_after = by_thread ? cycle_columns : NULL,
					       .describe = describe,
					       .context = self,
					       .by_thread = by_thread,
					       .extra_size = by_thread ? sizeof(struct details) : 0,
					       .histogram = by_thread || self->by.key == BY_TOTAL
								    ? HISTOGRAM_MERGED
								    : HISTOGRAM_PER_GROUP,
				       });
	self->slowest = listing_of_slowest(run, timer_columns);
	if (run->options->report.output->draws)
		self->heat = heat_maps_new(run, heat_map_names, ARRAY_SIZE(heat_map_names));
	if (timers)
		timers_listen(timers, take_wake, self);
	return STATUS_OK;
}

static const struct opt opts[] = {
	{ "group-by", 0, "WHAT", opt_group_by, offsetof(struct timer_report, by),
	  "thread (default), prio, cpu or total" },
	{ 0 },
};

const struct pass timer_pass = {
	.name = "timer",
	.summary = "how late threads ran after a timer was due, as cyclictest measures",
	.examples = "  lrec analyze timer --rt --fail-if 'max>200us'\n"
		    "  lrec analyze timer --prio 80 --hist --step 10us\n",
	.flags = PASS_VIEWS,
	.needs = { NEED_SWITCHES, NEED_WAKEUPS, { KIND(EVENT_TIMER), "hrtimer", "timer" } },
	.size = sizeof(struct timer_report),
	.defaults = &(
		const struct timer_report){ .by = GROUP_BY(BY_THREAD, BY_PRIO, BY_CPU, BY_TOTAL) },
	.opts = opts,
	.start = start,
};
