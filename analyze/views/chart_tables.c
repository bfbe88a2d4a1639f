#include "analyze/views/chart_tables.h"

#include "analyze/model/code/code_log.h"
#include "analyze/model/reasons/reasons.h"
#include "analyze/model/requests/requests.h"
#include "analyze/model/timers.h"

enum {
	TIME_COLUMNS = 160,
	NARROWEST_COLUMN_SHIFT = 10,
	LATENCY_ROWS = 64, /* row N counts what took less than 2^N ns */
	MAX_STACKS = 1 << 16,
	STACKS_SHOWN = 150, /* of each kind */
	FRAMES_SHOWN = 24,
};

/* The first four say why a thread is off its CPU. All but idling have a heat map. */
enum wait_kind {
	WAITS_IDLE,
	WAITS_RUNNABLE,
	WAITS_BLOCKED,
	WAITS_FOR_LOCK,
	WAIT_KINDS,
	REQUESTS_SERVED = WAIT_KINDS,
	REQUESTS_MADE,
	TIMER_WAKES,
	HEAT_MAPS,
};

static const char *const kind_names[HEAT_MAPS] = { "idle",    "runnable", "blocked", "lock",
						   "request", "call",     "timer" };

struct gap {
	int64_t start_ns, end_ns;
	int64_t lost; /* -1 if unknown */
};

/* The waits of all threads of one name for one reason. */
struct off_cpu {
	struct comm comm;
	enum wait_kind kind;
	bool is_target;
	const struct reason *reason; /* NULL while runnable */
	const struct stack *code;    /* may be NULL */
	int64_t count, total_ns;
};

struct charts {
	struct run *run;
	struct reasons *reasons;
	struct code_log *code_log; /* may be NULL */
	struct table *heat_table, *gap_table, *off_cpu_table;

	/* The trace's length may be unknown, so columns merge in pairs as it outgrows them. */
	int column_shift;
	int64_t heat[TIME_COLUMNS][HEAT_MAPS][LATENCY_ROWS];
	VECTOR(struct gap) gaps;

	struct map names;     /* by a name's bytes: its first stack, which stands for the name */
	struct map by_reason; /* by that, the reason and the user stack */
	VECTOR(struct off_cpu *) stacks;
	struct off_cpu others[WAIT_KINDS];
};

static const struct column heat_columns[] = {
	{ "state", COLUMN_TEXT, SHOW_ALWAYS },        { "start_ns", COLUMN_TIME, SHOW_ALWAYS },
	{ "width_ns", COLUMN_DURATION, SHOW_ALWAYS }, { "below_ns", COLUMN_DURATION, SHOW_ALWAYS },
	{ "count", COLUMN_COUNT, SHOW_ALWAYS },       { 0 },
};

static const struct column gap_columns[] = {
	{ "start_ns", COLUMN_TIME, SHOW_ALWAYS },
	{ "end_ns", COLUMN_TIME, SHOW_ALWAYS },
	{ "lost_events", COLUMN_COUNT, SHOW_ALWAYS },
	{ 0 },
};

static const struct column off_cpu_columns[] = {
	{ "kind", COLUMN_TEXT, SHOW_ALWAYS },         { "comm", COLUMN_TEXT, SHOW_ALWAYS },
	{ "reason", COLUMN_TEXT, SHOW_ALWAYS },       { "stack", COLUMN_TEXT, SHOW_ALWAYS },
	{ "is_target", COLUMN_BOOL, SHOW_ALWAYS },    { "count", COLUMN_COUNT, SHOW_ALWAYS },
	{ "total_ns", COLUMN_DURATION, SHOW_ALWAYS }, { 0 },
};

static void widen_columns(struct charts *self)
{
	for (size_t column = 0; column < TIME_COLUMNS / 2; column++)
		for (size_t map = 0; map < HEAT_MAPS; map++)
			for (size_t row = 0; row < LATENCY_ROWS; row++)
				self->heat[column][map][row] = self->heat[2 * column][map][row] +
							       self->heat[2 * column + 1][map][row];
	memset(self->heat + TIME_COLUMNS / 2, 0, sizeof(self->heat) / 2);
	self->column_shift++;
}

static size_t column_at(struct charts *self, int64_t time_ns)
{
	int64_t offset_ns = MAX(time_ns - self->run->report->period_start_ns, 0);

	while (unlikely(offset_ns >> self->column_shift >= TIME_COLUMNS))
		widen_columns(self);
	return (size_t)(offset_ns >> self->column_shift);
}

/* Gaps less than a column apart would be drawn as one, and that bounds their number. */
static void merge_close_gaps(struct charts *self)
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
	struct charts *self = context;

	if (event->gap.scope != GAP_ALL_EVENTS || event->gap.end_ns < self->run->filter.begin_ns)
		return;
	column_at(self, time_ns);
	*vector_push(&self->gaps) = (struct gap){ time_ns, event->gap.end_ns, event->gap.lost };
	if (self->gaps.count > 2 * TIME_COLUMNS)
		merge_close_gaps(self);
}

static enum wait_kind kind_of(const struct interval *wait, const struct reason *reason)
{
	if (!reason)
		return WAITS_RUNNABLE;
	if (reason->class == WAIT_FUTEX || reason->class == WAIT_PI_FUTEX ||
	    reason->class == WAIT_FILE_LOCK ||
	    (reason->class == WAIT_LOCK && wait->state != TASK_BLOCKED))
		return WAITS_FOR_LOCK;
	if (wait->state == TASK_BLOCKED && reason->class != WAIT_IDLE_KERNEL_THREAD)
		return WAITS_BLOCKED;
	return WAITS_IDLE;
}

static struct off_cpu *stack_of(struct charts *self, const struct task *task, enum wait_kind kind,
				const struct reason *reason, const struct stack *code)
{
	const struct comm *comm = &task->comm;
	bool is_target = task_is_target(task);
	uint64_t head = load_le64(comm->text), tail = load_le64(comm->text + sizeof(head));
	uint64_t wait = (uint64_t)(uintptr_t)reason + kind + (is_target ? WAIT_KINDS : 0) +
			(code ? (code->id + UINT64_C(1)) << 47 : 0);
	struct off_cpu *first = map_get(&self->names, head, tail);
	struct off_cpu *stack = map_get(&self->by_reason, (uintptr_t)first, wait);

	if (likely(stack))
		return stack;
	if (self->stacks.count == MAX_STACKS)
		return &self->others[kind];
	stack = *vector_push(&self->stacks) = xmalloc(sizeof(*stack));
	*stack = (struct off_cpu){ *comm, kind, is_target, reason, .code = code };
	if (!first)
		map_put(&self->names, head, tail, first = stack);
	map_put(&self->by_reason, (uintptr_t)first, wait, stack);
	return stack;
}

static void add_waits(struct off_cpu *stack, int64_t count, int64_t total_ns)
{
	stack->count += count;
	stack->total_ns = saturating_add(stack->total_ns, total_ns);
}

static void add_heat(struct charts *self, enum wait_kind map, int64_t start_ns, int64_t end_ns,
		     int64_t count)
{
	size_t column = column_at(self, start_ns);

	self->heat[column][map][64 - __builtin_clzll((uint64_t)MAX(end_ns - start_ns, 1))] += count;
}

static void take_request(void *context, const struct request *request)
{
	struct charts *self = context;

	if (request->outcome == REQUEST_ANSWERED &&
	    filter_selects(&self->run->filter, request->task, request->task->cpu, request->start_ns,
			   request->end_ns))
		add_heat(self, request_is_served(request) ? REQUESTS_SERVED : REQUESTS_MADE,
			 request->start_ns, request->end_ns, MAX(request->counted, 1));
}

static void take_timer(void *context, const struct timer_wake *wake)
{
	struct charts *self = context;

	if (!wake->damaged && filter_selects(&self->run->filter, wake->task, wake->cpu,
					     wake->expiry.due_ns, wake->running_ns))
		add_heat(self, TIMER_WAKES, wake->expiry.due_ns, wake->running_ns, 1);
}

static void take_wait(void *context, const struct interval *wait)
{
	struct charts *self = context;

	/* Not run_accepts(): the pass counts what is discarded. */
	if (wait->damaged || !filter_selects(&self->run->filter, wait->task, wait->cpu,
					     wait->start_ns, wait->end_ns))
		return;

	int64_t duration_ns = wait->end_ns - wait->start_ns;
	const struct reason *reason =
		wait->state == TASK_RUNNABLE ? NULL : reasons_of_sleep(self->reasons, wait);
	enum wait_kind kind = kind_of(wait, reason);
	const struct stack *code = reason ? code_log_sleep(self->code_log, wait) : NULL;

	if (!task_is_lrec(wait->task))
		add_waits(stack_of(self, wait->task, kind, reason, code), 1, duration_ns);
	if (kind != WAITS_IDLE)
		add_heat(self, kind, wait->start_ns, wait->end_ns, 1);
}

static void report_heat(struct charts *self, int64_t column, enum wait_kind kind)
{
	const int64_t *counts = self->heat[column][kind];
	int64_t width_ns = INT64_C(1) << self->column_shift;

	for (int row = 0; row < LATENCY_ROWS; row++)
		if (counts[row])
			table_add(self->heat_table,
				  (struct cell[]){
					  cell_text(kind_names[kind]),
					  cell_integer(self->run->report->period_start_ns +
						       column * width_ns),
					  cell_integer(width_ns),
					  cell_integer(row < 63 ? INT64_C(1) << row : INT64_MAX),
					  cell_integer(counts[row]),
				  });
}

/* The stack is written outermost first, with semicolons between its frames. */
static void report_stack(struct charts *self, const struct off_cpu *stack, const char *comm)
{
	const struct reason *reason = stack->reason;
	struct bytes frames = { 0 };

	if (stack->code)
		fold_stack(code_log_debug_info(self->code_log), stack->code, true, &frames);
	for (uint32_t i = reason ? MIN(reason->depth, FRAMES_SHOWN) : 0; i-- > 0;)
		fold_frame(reason->frames[i], &frames);
	table_add(self->off_cpu_table,
		  (struct cell[]){
			  cell_text(kind_names[stack->kind]),
			  cell_text(comm),
			  cell_text(reason && (reason->matched || reason->depth) ? reason->label
										 : NULL),
			  cell_text(bytes_text(&frames)),
			  cell_integer(stack->is_target),
			  cell_integer(stack->count),
			  cell_integer(stack->total_ns),
		  });
	bytes_free(&frames);
}

static int targets_then_longest(const void *left, const void *right)
{
	const struct off_cpu *a = *(struct off_cpu *const *)left;
	const struct off_cpu *b = *(struct off_cpu *const *)right;

	if (a->is_target != b->is_target)
		return a->is_target ? -1 : 1;
	return (a->total_ns < b->total_ns) - (a->total_ns > b->total_ns);
}

static void report_stacks(struct charts *self)
{
	size_t shown[WAIT_KINDS] = { 0 };

	if (self->stacks.count)
		qsort(self->stacks.at, self->stacks.count, sizeof(*self->stacks.at),
		      targets_then_longest);
	for (size_t i = 0; i < self->stacks.count; i++) {
		const struct off_cpu *stack = self->stacks.at[i];

		if (shown[stack->kind]++ < STACKS_SHOWN)
			report_stack(self, stack, stack->comm.text);
		else
			add_waits(&self->others[stack->kind], stack->count, stack->total_ns);
	}
	for (enum wait_kind kind = 0; kind < WAIT_KINDS; kind++) {
		self->others[kind].kind = kind;
		if (self->others[kind].count)
			report_stack(self, &self->others[kind], "(all the others)");
	}
}

static void report(void *context)
{
	struct charts *self = context;

	column_at(self, self->run->report->period_end_ns);
	for (int64_t column = 0; column < TIME_COLUMNS; column++)
		for (enum wait_kind kind = 0; kind < HEAT_MAPS; kind++)
			report_heat(self, column, kind);
	merge_close_gaps(self);
	for (const struct gap *gap = self->gaps.at; gap < vector_end(&self->gaps); gap++)
		table_add(self->gap_table,
			  (struct cell[]){ cell_integer(gap->start_ns), cell_integer(gap->end_ns),
					   cell_known(gap->lost) });
	report_stacks(self);
}

static void reset(void *context)
{
	struct charts *self = context;
	size_t open_gaps = 0;

	self->column_shift = NARROWEST_COLUMN_SHIFT;
	memset(self->heat, 0, sizeof(self->heat));
	memset(self->others, 0, sizeof(self->others));
	for (size_t i = 0; i < self->gaps.count; i++)
		if (self->gaps.at[i].end_ns > self->run->report->period_end_ns)
			self->gaps.at[open_gaps++] = self->gaps.at[i];
	self->gaps.count = open_gaps;
	self->stacks.count = 0;
	map_clear(&self->names, NULL);
	map_clear(&self->by_reason, free);
}

static void free_charts(void *context)
{
	struct charts *self = context;

	reset(self);
	free(self->stacks.at);
	free(self->gaps.at);
	free(self);
}

static struct table *declare(struct run *run, const char *name, const struct column *columns)
{
	return report_table(run->report,
			    &(struct table_spec){
				    .name = name,
				    .columns = columns,
				    .flags = TABLE_ONLY_DRAWN | TABLE_UNLIMITED | TABLE_KEEP_ORDER,
			    });
}

void charts_start(struct run *run)
{
	struct charts *self = xcalloc(1, sizeof(*self));

	self->run = run;
	self->reasons = model_reasons(run->model);
	self->code_log = model_code_log(run->model);
	self->column_shift = NARROWEST_COLUMN_SHIFT;
	self->heat_table = declare(run, "heatmap", heat_columns);
	self->gap_table = declare(run, "heatmap_gaps", gap_columns);
	self->off_cpu_table = declare(run, "off_cpu", off_cpu_columns);
	if (model_requests(run->model))
		requests_listen(model_requests(run->model), take_request, self);
	if (model_timers(run->model))
		timers_listen(model_timers(run->model), take_timer, self);
	run_add_reporter(run, (struct reporter){ self, report, reset, free_charts });
	model_observe(run->model, &(struct observer){
					  .self = self,
					  .kinds = KIND(EVENT_GAP),
					  .event = take_gap,
					  .states = STATE(TASK_RUNNABLE) | STATE(TASK_SLEEPING) |
						    STATE(TASK_BLOCKED),
					  .interval = take_wait,
				  });
}
