#include "analyze/commands/top/follow.h"

#include "analyze/commands/options.h"
#include "analyze/commands/top/recent_stalls.h"
#include "analyze/passes/passes.h"
#include "analyze/passes/sleep.h"
#include "analyze/replay/replay.h"

enum {
	MOST_ROWS = 200, /* of calls and of stalls, in one period */
};

/* The reports that top runs. The first is all that `only_sleep` needs. */
static const struct {
	const struct pass *pass;
	enum view view;
	int64_t limit;
} reports[] = {
	{ &sleep_pass, VIEW_STATS, 0 },
	{ &wakeup_pass, VIEW_STATS, 0 },
	{ &io_pass, VIEW_TOP, MOST_ROWS },
	{ &explain_pass, VIEW_STATS, MOST_ROWS },
};

static const struct {
	const char *report, *table;
} origins[TOP_TABLES] = {
	[TOP_WAKEUP] = { "wakeup", "threads" }, [TOP_SLEEP] = { "sleep", "threads" },
	[TOP_REASONS] = { "sleep", "reasons" }, [TOP_CALLS] = { "io", "calls" },
	[TOP_STALLS] = { "explain", "stalls" },
};

struct follower {
	const struct follow_request *request;
	const struct run *run;
	struct period *period; /* being filled */
	struct table recent_stalls;
};

/* The output of each report, which copies its tables into the period. */
struct copier {
	struct follower *follower;
	const struct report *report;
	struct table *copy; /* being filled; NULL for a table that is not shown */
};

static void *open_copier(const struct report *report, FILE *file)
{
	struct copier *self = xmalloc(sizeof(*self));

	(void)file;
	*self = (struct copier){ .follower = report->options->output_context, .report = report };
	return self;
}

static void begin_table(void *context, const struct table *table)
{
	struct copier *self = context;

	self->copy = NULL;
	for (size_t i = 0; i < TOP_TABLES; i++)
		if (strcmp(origins[i].report, self->report->name) == 0 &&
		    strcmp(origins[i].table, table->spec.name) == 0)
			self->copy = &self->follower->period->tables[i];
	if (self->copy)
		table_copy_init(self->copy, table->columns);
}

static void copy_row(void *context, const struct cell *cells)
{
	struct copier *self = context;

	if (!self->copy)
		return;

	const struct task *task = model_find(self->follower->run->model,
					     tid_from(row_number(self->copy, cells, "tid")));

	if (!task || !task_is_lrec(task))
		table_copy_add(self->copy, cells);
}

static void end_report(void *context)
{
	struct copier *self = context;
	struct follower *follower = self->follower;

	follower->period->discarded += self->report->quality.at[0].value;
	if (strcmp(self->report->name, origins[TOP_STALLS].report) == 0)
		remember_stalls(&follower->recent_stalls, &follower->period->tables[TOP_STALLS],
				self->report);
}

static const struct output copier_output = {
	.name = "top",
	.open = open_copier,
	.table_begin = begin_table,
	.row = copy_row,
	.period_end = end_report,
	.close = free,
};

static void deliver(void *context)
{
	struct follower *self = context;
	const struct report *report = self->run->report;
	struct period *period = self->period;

	period->length_ns = report->period_end_ns - report->period_start_ns;
	period->wall_end_ns = report->period_end_ns + report->trace->wall_clock_offset_ns;
	period->lost_events = report->trace->lost_events;
	self->period = xcalloc(1, sizeof(*self->period));
	self->request->deliver(self->request->context, period);
}

static enum exit_status start_delivering(void *context, struct run *run)
{
	((struct follower *)context)->run = run;
	run_add_reporter(run, (struct reporter){ .self = context, .report = deliver });
	return STATUS_OK;
}

/* It comes after the reports, so they have filled the period when it reports. */
static const struct pass delivering_pass = {
	.name = "top",
	.needs = { NEED_SWITCHES },
	.start = start_delivering,
};

enum exit_status follow_recording(const struct follow_request *request)
{
	struct run_options shared = {
		.filter = request->filter,
		.interval_ns = request->interval_ns,
		.follow = true,
	};

	if (!run_options_check(&shared))
		return STATUS_USAGE;

	struct follower self = { .request = request, .period = xcalloc(1, sizeof(*self.period)) };
	size_t count = request->only_sleep ? 1 : ARRAY_SIZE(reports);
	struct run_options options[ARRAY_SIZE(reports)];
	struct replay_pass chosen[ARRAY_SIZE(reports) + 1];

	for (size_t i = 0; i < count; i++) {
		options[i] = shared;
		options[i].view = reports[i].view;
		options[i].report.limit = reports[i].limit;
		options[i].report.output = &copier_output;
		options[i].report.output_context = &self;
		chosen[i] = (struct replay_pass){ reports[i].pass, pass_state_new(reports[i].pass),
						  &options[i], .optional = true };
	}
	sleep_set_max_interruptible(chosen[0].state, request->max_interruptible_ns);
	chosen[count] = (struct replay_pass){ .pass = &delivering_pass,
					      .state = &self,
					      .options = &shared };

	enum exit_status status = replay(&(struct replay_request){ request->path, chosen, count + 1,
								   .stop = request->stop });

	for (size_t i = 0; i < count; i++)
		pass_state_free(chosen[i].pass, chosen[i].state);
	period_free(self.period);
	table_copy_free(&self.recent_stalls);
	return status;
}
