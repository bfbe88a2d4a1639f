/* How long threads waited for a CPU after they were woken. */
#include "analyze/model/timers.h"
#include "analyze/replay/pass.h"
#include "analyze/views/group_by.h"
#include "analyze/views/grouped_stats.h"
#include "analyze/views/listing.h"

/* A timer that is later than twice the longest wait, and by this much, deserves a remark. */
#define MUCH_WORSE_NS (200 * NS_PER_US)

struct wakeup {
	struct group_by by;
	bool preempted, has_doubtful_wakers;
	struct run *run;
	struct grouped_stats *stats;
	struct table *listing;
	int64_t longest_ns, latest_timer_ns;
	struct comm latest_sleeper;
};

/* After the columns of the key. */
static const struct column detail_columns[GROUPINGS][2] = {
	[BY_THREAD] = { { "prio", COLUMN_ID, SHOW_IF_ROOM } },
	[BY_PROCESS] = { { "comm", COLUMN_TEXT, SHOW_ALWAYS } },
};

static const struct column wait_columns[] = {
	{ "start_ns", COLUMN_TIME, SHOW_ALWAYS },
	{ "end_ns", COLUMN_TIME, SHOW_IF_WIDE },
	{ "duration_ns", COLUMN_DURATION, SHOW_ALWAYS },
	TASK_COLUMNS,
	{ "prio", COLUMN_ID, SHOW_IF_ROOM },
	{ "cpu", COLUMN_ID, SHOW_ALWAYS },
	{ "woken_by", COLUMN_TEXT, SHOW_IF_ROOM },
	{ "waker_tid", COLUMN_ID, SHOW_IF_ROOM },
	{ "waker_comm", COLUMN_TEXT, SHOW_ALWAYS },
	{ 0 },
};

/* The latest, unless the thread was a real-time one during its longest wait. */
static int prio_of(const struct group *group)
{
	int16_t while_waiting = *(const int16_t *)group_extra(group);

	return prio_is_real_time(while_waiting) ? while_waiting : group->key.task->prio;
}

static void describe(void *context, const struct group *group, struct cell *cells)
{
	const struct wakeup *self = context;

	cells = grouping_cells(self->by.key, &group->key, cells);
	if (self->by.key == BY_THREAD)
		*cells = cell_prio(prio_of(group));
	else if (self->by.key == BY_PROCESS)
		*cells = cell_text(group_extra(group));
}

static struct group *group_of(struct wakeup *self, const struct interval *wait)
{
	if (likely(self->by.key == BY_THREAD)) {
		struct group *group = grouped_stats_task_group(self->stats, wait->task);

		if (unlikely(wait->end_ns - wait->start_ns > group->stats.max_ns ||
			     !group->stats.count))
			*(int16_t *)group_extra(group) = wait->task->prio;
		return group;
	}

	struct group *group = grouped_stats_group(
		self->stats, grouping_key(self->by.key, wait->task, wait->cpu, NULL));

	if (self->by.key == BY_PROCESS) {
		const struct task *leader = model_find(self->run->model, wait->task->process->pid);

		*(struct comm *)group_extra(group) =
			leader && leader->comm.text[0] ? leader->comm : wait->task->comm;
	}
	return group;
}

static void list_wait(struct wakeup *self, const struct interval *wait)
{
	static const char *const sources[] = {
		[WAKE_TASK] = "thread",
		[WAKE_SOFTIRQ] = "softirq",
		[WAKE_HARDIRQ] = "irq",
	};
	bool by_thread = !wait->preempted && wait->wake.source == WAKE_TASK;
	const struct task *waker = by_thread ? model_find(self->run->model, wait->wake.id) : NULL;
	bool is_doubtful = by_thread && model_doubts_wakers(self->run->model);
	struct cell cells[ARRAY_SIZE(wait_columns)], *cell = cells;

	self->has_doubtful_wakers |= is_doubtful;
	*cell++ = cell_integer(wait->start_ns);
	*cell++ = cell_integer(wait->end_ns);
	*cell++ = cell_integer(wait->end_ns - wait->start_ns);
	cell = task_cells(wait->task, cell);
	*cell++ = cell_prio(wait->task->prio);
	*cell++ = cell_known(wait->cpu);
	*cell++ = cell_text(wait->preempted ? "preemption"
			    : is_doubtful   ? "thread?"
					    : sources[wait->wake.source]);
	*cell++ = cell_known(by_thread ? wait->wake.id : TID_UNKNOWN);
	*cell = cell_text(waker ? waker->comm.text : NULL);
	table_add(self->listing, cells);
}

static void take_wait(void *context, const struct interval *wait)
{
	struct wakeup *self = context;
	int64_t duration_ns = wait->end_ns - wait->start_ns;

	if ((wait->preempted && !self->preempted) || !run_accepts(self->run, wait))
		return;
	self->longest_ns = MAX(self->longest_ns, duration_ns);
	if (!self->listing)
		stats_add(&group_of(self, wait)->stats, duration_ns, wait->start_ns, wait->end_ns);
	else if (listing_wants(self->listing, duration_ns))
		list_wait(self, wait);
}

static void take_timer(void *context, const struct timer_wake *wake)
{
	struct wakeup *self = context;
	int64_t late_ns = wake->running_ns - wake->expiry.due_ns;

	if (late_ns <= self->latest_timer_ns || wake->damaged ||
	    !filter_selects(&self->run->filter, wake->task, wake->cpu, wake->expiry.due_ns,
			    wake->running_ns))
		return;
	self->latest_timer_ns = late_ns;
	self->latest_sleeper = wake->task->comm;
}

static void remark(void *context)
{
	struct wakeup *self = context;

	if ((self->latest_timer_ns - MUCH_WORSE_NS) / 2 > self->longest_ns)
		report_remark(
			self->run->report,
			"These waits count from the wakeup. From when its timer was due, %s ran up "
			"to %s late: see 'lrec analyze timer'.",
			self->latest_sleeper.text, format_duration(self->latest_timer_ns).text);
	self->longest_ns = self->latest_timer_ns = 0;
	if (self->has_doubtful_wakers)
		report_remark(
			self->run->report,
			"A waker marked 'thread?' is doubtful: it may only have been interrupted, "
			"which this trace cannot show. Record the irq and irq_vectors events too.");
	self->has_doubtful_wakers = false;
}

static enum exit_status start(void *context, struct run *run)
{
	struct wakeup *self = context;
	enum grouping by = self->by.key;
	struct column columns[MAX_COLUMNS];

	columns_append(columns, grouping_columns(by, columns, 0), detail_columns[by]);
	self->run = run;
	self->listing = listing_new(run, "waits", wait_columns);
	self->stats = grouped_stats_new(
		run, &(struct grouped_stats_spec){
			     .table = { .name = grouping_table(by),
					.title = "Wakeup latency",
					.columns = columns },
			     .describe = describe,
			     .context = self,
			     .by_thread = by == BY_THREAD,
			     .extra_size = by == BY_PROCESS  ? sizeof(struct comm)
					   : by == BY_THREAD ? sizeof(int16_t)
							     : 0,
			     .histogram = by == BY_THREAD || by == BY_TOTAL ? HISTOGRAM_MERGED
									    : HISTOGRAM_PER_GROUP,
		     });
	run_add_reporter(run, (struct reporter){ self, .report = remark });
	if (model_timers(run->model))
		timers_listen(model_timers(run->model), take_timer, self);
	model_observe(run->model, &(struct observer){
					  .self = self,
					  .states = STATE(TASK_RUNNABLE),
					  .interval = take_wait,
				  });
	return STATUS_OK;
}

static const struct opt opts[] = {
	{ "group-by", 0, "WHAT", opt_group_by, offsetof(struct wakeup, by),
	  "thread (default), process, prio, cpu or total" },
	{ "preempted", 0, NULL, opt_flag, offsetof(struct wakeup, preempted),
	  "also count waits after preemption" },
	{ 0 },
};

const struct pass wakeup_pass = {
	.name = "wakeup",
	.summary = "how long threads waited for a CPU after a wakeup",
	.examples = "  lrec analyze wakeup --rt --sort total\n"
		    "  lrec analyze wakeup --top --comm 'db*'\n",
	.flags = PASS_VIEWS | PASS_SEEKS,
	.needs = { NEED_SWITCHES,
		   { KIND(EVENT_WAKEUP), WAKEUP_EVENTS, "sched",
		     offsetof(struct wakeup, preempted) } },
	.size = sizeof(struct wakeup),
	.defaults = &(const struct wakeup){ .by = GROUP_BY(BY_THREAD, BY_PROCESS, BY_PRIO, BY_CPU,
							   BY_TOTAL) },
	.opts = opts,
	.start = start,
};
