#include "analyze/stalls/history/history.h"

#include "analyze/model/pairing.h"
#include "analyze/model/prefetch.h"

/* Shorter sleeps do not repay a look at the system call. */
#define NOTABLE_SLEEP_NS (100 * NS_PER_US)

struct thread_history {
	struct lane intervals;
	int64_t exit_ns;
	int32_t creator; /* 0 if unknown */
	struct wake first_wake;
	char listed_state; /* what /proc said, before any event did */
	bool exited;
};

struct history {
	struct model *model;
	const struct syscalls *syscalls;
	const struct futex_waits *futex_waits;
	struct lane_pool pool;
	struct task_slot threads;
	struct lane *slices; /* by CPU */
};

static inline struct thread_history *thread_of(const struct history *history,
					       const struct task *task)
{
	return task_slot(task, history->threads);
}

/* Member by member: a whole struct is put together on the stack first, which doubles the cost. */
static inline void fill_interval(struct past_interval *past, const struct interval *interval)
{
	past->start_ns = interval->start_ns;
	past->end_ns = interval->end_ns;
	past->stack = interval->stack;
	past->resource = NULL;
	past->wake = interval->wake;
	past->cpu = interval->cpu;
	past->prio = interval->task->prio;
	past->state = interval->damaged ? TASK_UNKNOWN : interval->state;
	past->futex_use = FUTEX_USE_UNKNOWN;
	past->awaited = AWAITED_UNKNOWN;
	past->preempted = interval->preempted;
	past->stopped = interval->stopped;
	past->is_mixed = false;
	past->tid = 0;
	past->summed = 0;
}

static void note_call(const struct history *history, const struct task *task,
		      struct past_interval *sleep)
{
	const struct call *call = syscalls_current(history->syscalls, task);

	if (!call || call->start_ns > sleep->start_ns)
		return;
	sleep->futex_use = (uint8_t)futex_waits_use(history->futex_waits, task, NULL);
	if (sleep->state == TASK_BLOCKED || (call->class != CALL_READ && !call->type->wait))
		sleep->resource = file_interned_path(history->model->trace, call->file);
}

/* For a sleep that began before the trace. */
static void fill_first_sleep(const struct thread_history *thread, struct past_interval *sleep)
{
	sleep->state = thread->listed_state == 'D' ? TASK_BLOCKED : TASK_SLEEPING;
	sleep->stopped = thread->listed_state == 'T' || thread->listed_state == 't';
}

static COLD void take_unknown(struct history *history, const struct interval *interval,
			      struct past_interval *past)
{
	struct thread_history *thread = thread_of(history, interval->task);

	if (!model_slept_from_start(history->model, interval))
		return;
	fill_first_sleep(thread, past);
	thread->first_wake = interval->wake;
}

/* TASK is NULL for the idle thread, whose state keeps it out of the others' sums. */
static inline void add_slice(struct history *history, int cpu, const struct task *task,
			     int64_t start_ns, int64_t end_ns)
{
	*lane_push(&history->pool, &history->slices[cpu], false) = (struct past_interval){
		end_ns,
		start_ns,
		.tid = task ? task->tid : 0,
		.prio = (int16_t)(task ? task->prio : PRIO_UNKNOWN),
		.state = task ? TASK_RUNNING : TASK_UNKNOWN,
	};
}

static inline int32_t latest_on(const struct history *history, int cpu)
{
	const struct lane *slices = &history->slices[MAX(cpu, 0)];

	return cpu >= 0 && slices->count ? slices->at[slices->count - 1].tid : TID_UNKNOWN;
}

static void take_interval(void *context, const struct interval *interval)
{
	struct history *history = context;
	struct task *task = interval->task;
	int64_t duration_ns = interval->end_ns - interval->start_ns;

	if (unlikely(duration_ns <= 0)) {
		take_unknown(history, interval, &(struct past_interval){ 0 });
		return;
	}

	struct past_interval *past =
		lane_push(&history->pool, &thread_of(history, task)->intervals, true);

	fill_interval(past, interval);
	if (past->state == TASK_RUNNING)
		add_slice(history, interval->cpu, task, interval->start_ns, interval->end_ns);
	else if (past->state == TASK_RUNNABLE)
		past->tid = latest_on(history, interval->cpu);
	else if (past->state >= TASK_SLEEPING && duration_ns >= NOTABLE_SLEEP_NS)
		note_call(history, task, past);
	else if (unlikely(interval->state == TASK_UNKNOWN))
		take_unknown(history, interval, past);
}

static void take_idle(void *context, int cpu, int64_t start_ns, int64_t end_ns)
{
	add_slice(context, cpu, NULL, start_ns, end_ns);
}

static void take_listed_state(void *context, int64_t time_ns, const struct event *event)
{
	struct history *history = context;
	const struct task *task = model_find(history->model, event->task.tid);

	(void)time_ns;
	if (task && event->task.state && !thread_of(history, task)->listed_state)
		thread_of(history, task)->listed_state = event->task.state;
}

static void take_birth_or_exit(void *context, int64_t time_ns, const struct event *event)
{
	struct history *history = context;
	const struct task *task = model_task_of(history->model, event);
	const struct task *child = model_find(history->model, event->task.tid);

	if (task && event->kind == EVENT_EXIT) {
		thread_of(history, task)->exited = true;
		thread_of(history, task)->exit_ns = time_ns;
	} else if (task && child) {
		thread_of(history, child)->creator = task->tid;
	}
}

/* Its sleep, its wait for the CPU and its turn are about to be written. */
static void prefetch_thread(void *context, const struct task *task)
{
	const struct lane *lane = &thread_of(context, task)->intervals;

	if (lane->capacity)
		prefetch_lines(lane->at + lane->count, 3 * sizeof(*lane->at));
}

static void retire(void *context, struct task *task)
{
	struct history *history = context;

	lane_free(&history->pool, &thread_of(history, task)->intervals);
}

static void mark_thread(void *context, struct task *task)
{
	const struct history *history = context;
	const struct lane *lane = &thread_of(history, task)->intervals;

	for (uint32_t i = 0; i < lane->count; i++)
		string_mark(&history->model->trace->strings, lane->at[i].resource);
}

static void mark(void *context, struct string_table *strings)
{
	(void)strings;
	model_visit_tasks(((struct history *)context)->model, mark_thread, context);
}

static void free_history(void *context)
{
	struct history *history = context;

	for (int cpu = 0; cpu < history->model->cpu_limit; cpu++)
		lane_free(&history->pool, &history->slices[cpu]);
	sparse_free(history->slices, MAX_CPUS * sizeof(*history->slices));
	free(history);
}

struct history *history_new(struct model *model, const struct futex_waits *futex_waits)
{
	struct history *history = xcalloc(1, sizeof(*history));

	history->model = model;
	history->syscalls = model_syscalls(model);
	history->futex_waits = futex_waits;
	history->threads = model_reserve(model, sizeof(struct thread_history));
	history->slices = sparse_new(MAX_CPUS * sizeof(*history->slices));
	model_observe(model, &(struct observer){
				     .self = history,
				     .kinds = KIND(EVENT_NEW_TASK) | KIND(EVENT_EXIT),
				     .event = take_birth_or_exit,
				     .interval = take_interval,
				     .idle = take_idle,
				     .retire = retire,
				     .mark = mark,
				     .free = free_history,
			     });
	model_observe(model, &(struct observer){ history, KIND(EVENT_TASK_INFO),
						 .event = take_listed_state });
	model_add_prefetcher(model, prefetch_thread, history);
	return history;
}

void history_mark_sleep(struct history *history, struct task *task, int64_t end_ns,
			enum awaited awaited, const char *peer)
{
	enum {
		FURTHEST_BACK = 8
	};
	const struct lane *lane = &thread_of(history, task)->intervals;

	for (uint32_t back = 1; back <= MIN(lane->count, FURTHEST_BACK); back++) {
		struct past_interval *past = &lane->at[lane->count - back];

		if (past->end_ns == end_ns && past->state == TASK_SLEEPING) {
			past->awaited = (uint8_t)awaited;
			past->resource = peer;
			return;
		}
	}
}

/* No event has mentioned it, and nothing is missing that could have. */
static bool still_sleeps_as_listed(const struct history *history, const struct task *task)
{
	char listed = thread_of(history, task)->listed_state;

	return task->state == TASK_UNKNOWN && task->cpu < 0 && listed && listed != 'R' &&
	       model_gap_end(history->model, task, GAP_ALL_EVENTS) <= task->since_ns;
}

struct past_interval history_of_task(const struct history *history, struct task *task,
				     int64_t time_ns)
{
	const struct thread_history *thread = thread_of(history, task);
	uint32_t next = lane_search(&thread->intervals, time_ns);
	struct past_interval found = { .start_ns = time_ns, .end_ns = INT64_MAX, .cpu = -1 };
	struct interval open;

	if (next < thread->intervals.count) {
		found = thread->intervals.at[next];
	} else if (model_open_interval(history->model, task, INT64_MAX, &open)) {
		fill_interval(&found, &open);
		if (found.state >= TASK_SLEEPING)
			note_call(history, task, &found);
		else if (still_sleeps_as_listed(history, task))
			fill_first_sleep(thread, &found);
	}
	if (found.start_ns <= time_ns)
		return found;
	return (struct past_interval){ .start_ns = time_ns, .end_ns = found.start_ns, .cpu = -1 };
}

size_t history_sum(const struct history *history, const struct task *task, int64_t start_ns,
		   int64_t end_ns, struct past_interval sums[MOST_SUMS])
{
	return lane_sum(&thread_of(history, task)->intervals, start_ns, end_ns, sums);
}

struct cpu_slice history_of_cpu(const struct history *history, int cpu, int64_t time_ns,
				uint32_t *cursor)
{
	const struct lane *lane = &history->slices[cpu];
	const struct cpu *now = &history->model->cpus[cpu];
	uint32_t index = *cursor ? *cursor : lane_search(lane, time_ns);
	struct cpu_slice found = { INT64_MAX, now->since_ns, now->idle ? 0 : TID_UNKNOWN,
				   .prio = PRIO_UNKNOWN };

	while (index < lane->count && lane->at[index].end_ns <= time_ns)
		index++;
	*cursor = index;
	if (index < lane->count) {
		const struct past_interval *past = &lane->at[index];

		found = (struct cpu_slice){ past->end_ns, past->start_ns, past->tid, past->prio,
					    past->summed };
	} else if (now->current) {
		found.tid = now->current->tid;
		found.prio = now->current->prio;
	}
	if (found.start_ns <= time_ns)
		return found;
	return (struct cpu_slice){ found.start_ns, time_ns, TID_UNKNOWN, .prio = PRIO_UNKNOWN };
}

int64_t history_awake_since(const struct history *history, struct task *task, int64_t time_ns)
{
	enum {
		FURTHEST_BACK = 16
	};

	for (int i = 0; i < FURTHEST_BACK; i++) {
		struct past_interval past = history_of_task(history, task, time_ns - 1);

		if (past.state != TASK_RUNNING && past.state != TASK_RUNNABLE)
			break;
		time_ns = past.start_ns;
	}
	return time_ns;
}

struct wake history_first_wake(const struct history *history, const struct task *task)
{
	return thread_of(history, task)->first_wake;
}

int32_t history_creator(const struct history *history, const struct task *task)
{
	int32_t creator = thread_of(history, task)->creator;

	return creator ? creator : TID_UNKNOWN;
}

int64_t history_exit(const struct history *history, const struct task *task)
{
	const struct thread_history *thread = thread_of(history, task);

	return thread->exited ? thread->exit_ns : -1;
}
