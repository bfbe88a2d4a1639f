#include "analyze/views/chart_tables.h"

#include "analyze/model/code/code_log.h"
#include "analyze/model/reasons/reasons.h"
#include "analyze/model/requests/requests.h"
#include "analyze/model/spans/frames.h"
#include "analyze/model/timers.h"
#include "analyze/views/heat_maps.h"

#define OFF_CPU (STATE(TASK_RUNNABLE) | STATE(TASK_SLEEPING) | STATE(TASK_BLOCKED))

enum {
	MAX_STACKS = 1 << 16,
	STACKS_SHOWN = 150, /* of each kind */
	FRAMES_SHOWN = 24,
	LONG_WAITS = 8, /* of each stack */
	LONG_WAIT_NS = 5 * NS_PER_MS,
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
	FRAMES,
	HEAT_MAPS,
};

static const char *const kind_names[HEAT_MAPS] = { "idle",    "runnable", "blocked", "lock",
						   "request", "call",     "timer",   "frame" };

struct long_wait {
	int64_t start_ns, duration_ns;
	int32_t tid;
};

/* The waits of all threads of one name for one reason. */
struct off_cpu {
	struct comm comm;
	enum wait_kind kind;
	bool is_target;
	const struct reason *reason; /* NULL while runnable */
	const struct stack *code;    /* may be NULL */
	int64_t count, total_ns;
	/* Only a verdict can tell if one was chosen, so the page gets the longest to compare. */
	struct long_wait longest[LONG_WAITS];
};

struct charts {
	struct run *run;
	struct reasons *reasons;
	struct code_log *code_log; /* may be NULL */
	struct heat_maps *heat;
	struct table *off_cpu_table, *long_wait_table;

	struct map names;     /* by a name's bytes: its first stack, which stands for the name */
	struct map by_reason; /* by that, the reason and the user stack */
	VECTOR(struct off_cpu *) stacks;
	struct off_cpu others[WAIT_KINDS];
};

static const struct column off_cpu_columns[] = {
	{ "kind", COLUMN_TEXT, SHOW_ALWAYS },         { "comm", COLUMN_TEXT, SHOW_ALWAYS },
	{ "reason", COLUMN_TEXT, SHOW_ALWAYS },       { "stack", COLUMN_TEXT, SHOW_ALWAYS },
	{ "is_target", COLUMN_BOOL, SHOW_ALWAYS },    { "count", COLUMN_COUNT, SHOW_ALWAYS },
	{ "total_ns", COLUMN_DURATION, SHOW_ALWAYS }, { 0 },
};

/* `stack_row` counts the rows of off_cpu from 0. */
static const struct column long_wait_columns[] = {
	{ "stack_row", COLUMN_ID, SHOW_ALWAYS },
	{ "tid", COLUMN_ID, SHOW_ALWAYS },
	{ "start_ns", COLUMN_TIME, SHOW_ALWAYS },
	{ "duration_ns", COLUMN_DURATION, SHOW_ALWAYS },
	{ 0 },
};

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

static void keep_if_long(struct off_cpu *stack, struct long_wait wait)
{
	struct long_wait *shortest = stack->longest;

	for (size_t i = 1; i < LONG_WAITS; i++)
		if (stack->longest[i].duration_ns < shortest->duration_ns)
			shortest = &stack->longest[i];
	if (wait.duration_ns > shortest->duration_ns)
		*shortest = wait;
}

static void take_frame(void *context, const struct app_frame *frame)
{
	struct charts *self = context;
	struct task *task = model_find(self->run->model, frame->ui_tid);

	if (task &&
	    filter_selects(&self->run->filter, task, task->cpu, frame->start_ns, frame->end_ns))
		heat_maps_add(self->heat, FRAMES, frame->start_ns, frame->end_ns, 0);
}

static void take_request(void *context, const struct request *request)
{
	struct charts *self = context;

	if (request->outcome == REQUEST_ANSWERED && !request->is_multiplexed &&
	    !request->former_end_ns &&
	    filter_selects(&self->run->filter, request->task, request->task->cpu, request->start_ns,
			   request->end_ns))
		heat_maps_add(self->heat,
			      request_is_served(request) ? REQUESTS_SERVED : REQUESTS_MADE,
			      request->start_ns, request->end_ns, request->counted);
}

static void take_timer(void *context, const struct timer_wake *wake)
{
	struct charts *self = context;

	if (!wake->damaged && filter_selects(&self->run->filter, wake->task, wake->cpu,
					     wake->expiry.due_ns, wake->running_ns))
		heat_maps_add(self->heat, TIMER_WAKES, wake->expiry.due_ns, wake->running_ns, 0);
}

/* Returns its kind. One that is not selected counts as idle. */
static enum wait_kind add_wait(struct charts *self, const struct interval *wait)
{
	/* Not run_accepts(): the pass counts what is discarded. */
	if (wait->damaged || !filter_selects(&self->run->filter, wait->task, wait->cpu,
					     wait->start_ns, wait->end_ns))
		return WAITS_IDLE;

	int64_t duration_ns = wait->end_ns - wait->start_ns;
	const struct reason *reason =
		wait->state == TASK_RUNNABLE ? NULL : reasons_of_sleep(self->reasons, wait);
	enum wait_kind kind = kind_of(wait, reason);
	const struct stack *code = reason ? code_log_sleep(self->code_log, wait) : NULL;

	if (!task_is_lrec(wait->task)) {
		struct off_cpu *stack = stack_of(self, wait->task, kind, reason, code);

		add_waits(stack, 1, duration_ns);
		if (duration_ns >= LONG_WAIT_NS && (kind == WAITS_IDLE || kind == WAITS_FOR_LOCK))
			keep_if_long(stack, (struct long_wait){ wait->start_ns, duration_ns,
								wait->task->tid });
	}
	return kind;
}

static void take_wait(void *context, const struct interval *wait)
{
	struct charts *self = context;
	enum wait_kind kind = add_wait(self, wait);

	if (kind != WAITS_IDLE)
		heat_maps_add(self->heat, kind, wait->start_ns, wait->end_ns, 0);
}

/* A hang is a wait that never ends. It has no latency to put on a map. */
static void take_open(void *context, const struct interval *interval)
{
	if (STATE(interval->state) & OFF_CPU && interval->end_ns > interval->start_ns)
		add_wait(context, interval);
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
	for (const struct long_wait *wait = stack->longest;
	     wait < stack->longest + LONG_WAITS && wait->duration_ns; wait++)
		table_add(self->long_wait_table,
			  (struct cell[]){ cell_integer((int64_t)self->off_cpu_table->added),
					   cell_integer(wait->tid), cell_integer(wait->start_ns),
					   cell_integer(wait->duration_ns) });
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

static void report_stacks(void *context)
{
	struct charts *self = context;
	size_t shown[WAIT_KINDS] = { 0 };

	if (self->run->is_last)
		model_visit_open(self->run->model, self->run->report->period_end_ns, take_open,
				 self);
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

static void reset(void *context)
{
	struct charts *self = context;

	memset(self->others, 0, sizeof(self->others));
	self->stacks.count = 0;
	map_clear(&self->names, NULL);
	map_clear(&self->by_reason, free);
}

static void free_charts(void *context)
{
	struct charts *self = context;

	reset(self);
	free(self->stacks.at);
	free(self);
}

void charts_start(struct run *run)
{
	struct charts *self = xcalloc(1, sizeof(*self));

	self->run = run;
	self->reasons = model_reasons(run->model);
	self->code_log = model_code_log(run->model);
	self->heat = heat_maps_new(run, kind_names, HEAT_MAPS);
	self->off_cpu_table = drawn_table_declare(run, "off_cpu", off_cpu_columns);
	self->long_wait_table = drawn_table_declare(run, "long_waits", long_wait_columns);
	frames_listen(run->model, take_frame, self);
	if (model_requests(run->model))
		requests_listen(model_requests(run->model), take_request, self);
	if (model_timers(run->model))
		timers_listen(model_timers(run->model), take_timer, self);
	run_add_reporter(run, (struct reporter){ self, report_stacks, reset, free_charts });
	model_observe(run->model, &(struct observer){
					  .self = self,
					  .states = OFF_CPU,
					  .interval = take_wait,
				  });
}
