/* A row for each process, with its parent and the time of all its threads. */
#include "analyze/commands/sql/schema.h"
#include "analyze/model/process_lives.h"

struct processes {
	struct run *run;
	struct table *table;
	struct process_lives *lives;
	struct map selected; /* the pids with a thread that the filters select */
};

static const struct column columns[] = {
	{ "pid", COLUMN_ID, SHOW_ALWAYS },
	{ "parent_pid", COLUMN_ID, SHOW_ALWAYS },
	{ "comm", COLUMN_TEXT, SHOW_ALWAYS },
	{ "title", COLUMN_TEXT, SHOW_ALWAYS },
	{ "start_ns", COLUMN_TIME, SHOW_ALWAYS },
	{ "end_ns", COLUMN_TIME, SHOW_ALWAYS },
	{ "duration_ns", COLUMN_DURATION, SHOW_ALWAYS },
	{ "ended", COLUMN_BOOL, SHOW_ALWAYS },
	{ "threads", COLUMN_COUNT, SHOW_ALWAYS },
	{ "running_ns", COLUMN_DURATION, SHOW_ALWAYS },
	{ "runnable_ns", COLUMN_DURATION, SHOW_ALWAYS },
	{ "blocked_ns", COLUMN_DURATION, SHOW_ALWAYS },
	{ "is_target", COLUMN_BOOL, SHOW_ALWAYS },
	{ "cgroup", COLUMN_TEXT, SHOW_ALWAYS },
	{ 0 },
};

static void select_process(void *context, const struct interval *interval)
{
	struct processes *self = context;
	const struct filter *filter = &self->run->filter;

	if (interval->end_ns >= filter->begin_ns &&
	    filter_where(filter, interval->task, interval->cpu))
		map_put(&self->selected, (uint32_t)interval->task->process->pid, 0, self);
}

static void take_life(void *context, const struct process_life *life)
{
	struct processes *self = context;
	const struct filter *filter = &self->run->filter;
	bool is_selected =
		!filter->by_thread_or_cpu || map_get(&self->selected, (uint32_t)life->pid, 0);

	map_remove(&self->selected, (uint32_t)life->pid, 0);
	if (!is_selected || life->end_ns < filter->begin_ns ||
	    !filter_duration(filter, life->end_ns - life->start_ns))
		return;
	table_add(self->table, (struct cell[]){
				       cell_integer(life->pid),
				       cell_known(life->parent_pid),
				       cell_text(life->comm.text),
				       cell_text(life->title),
				       cell_integer(life->start_ns),
				       cell_integer(life->end_ns),
				       cell_integer(life->end_ns - life->start_ns),
				       cell_integer(life->has_ended),
				       cell_integer(life->threads),
				       cell_integer(life->in_state_ns[TASK_RUNNING]),
				       cell_integer(life->in_state_ns[TASK_RUNNABLE]),
				       cell_integer(life->in_state_ns[TASK_BLOCKED]),
				       cell_integer(life->is_target),
				       cell_text(life->cgroup),
			       });
}

static void report(void *context)
{
	struct processes *self = context;
	const struct run *run = self->run;

	if (!run->is_last)
		return;
	model_visit_open(run->model, run->report->period_end_ns, select_process, self);
	process_lives_finish(self->lives, run->report->period_end_ns);
}

static enum exit_status start(void *context, struct run *run)
{
	struct processes *self = context;

	self->run = run;
	self->table =
		report_table(run->report, &(struct table_spec){ "processes", .columns = columns,
								.flags = TABLE_STREAMED });
	self->lives = process_lives_follow(run->model, take_life, self);
	if (run->filter.by_thread_or_cpu)
		model_observe(run->model, &(struct observer){ self, .interval = select_process });
	run_add_reporter(run, (struct reporter){ self, .report = report });
	return STATUS_OK;
}

static void free_pass(void *context)
{
	map_clear(&((struct processes *)context)->selected, NULL);
}

const struct pass processes_pass = {
	.name = "processes",
	.needs = { NEED_SWITCHES },
	.size = sizeof(struct processes),
	.start = start,
	.free = free_pass,
};
