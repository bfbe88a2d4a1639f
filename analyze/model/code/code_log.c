#include "analyze/model/code/code_log.h"

#include <sys/mman.h>

/* Those of a thread that was waiting at a snapshot come a little out of order. */
#define DISORDER_NS (2 * NS_PER_S)
/* At a low rate, a follower's memory would otherwise grow for hours. */
#define FOLLOWED_NS (120 * NS_PER_S)

enum {
	CAPACITY = 1 << 16,
	STRIDE = 8,
	RELEASED_AT_ONCE = 1 << 13, /* entries that fill whole pages of up to 64 KiB */
};

/* Entries are numbered from 1, and each takes the place of the one CAPACITY before it. */
struct entry {
	struct code_stack *stack;
	uint64_t earlier; /* the one before with the same role and thread, or 0 */
	uint64_t further; /* likewise, STRIDE before */
};

struct code_log {
	struct model *model;
	struct debug_info *debug_info;
	struct goroutines *goroutines;
	struct entry *entries;
	uint64_t count, told, forgotten;
	struct map latest; /* by role and thread: an entry's number */
	LISTENERS(code_listener) listeners;
};

static uint64_t thread_of(const struct code_stack *stack)
{
	return (uint64_t)(stack->role == CODE_WAKER ? stack->wakee : stack->tid);
}

/* Also tells of one that is about to lose its place. */
static void tell_until(struct code_log *log, int64_t time_ns)
{
	for (; log->listeners.count && log->told < log->count; log->told++) {
		struct code_stack *stack = log->entries[(log->told + 1) % CAPACITY].stack;

		if (stack->end_ns > time_ns && log->count - log->told < CAPACITY)
			return;
		listeners_call(&log->listeners, stack);
	}
}

/* A ring that is mostly empty would still take a new page now and then, until it had gone round. */
static void release_forgotten(const struct code_log *log)
{
	uint64_t first = log->forgotten + 1 - RELEASED_AT_ONCE;

	if (first % RELEASED_AT_ONCE == 0 && log->count - first < CAPACITY)
		madvise(&log->entries[first % CAPACITY], RELEASED_AT_ONCE * sizeof(*log->entries),
			MADV_DONTNEED);
}

static void make_room(struct code_log *log, int64_t time_ns)
{
	int64_t since_ns = log->model->trace->is_followed ? time_ns - FOLLOWED_NS : INT64_MIN;

	while (log->forgotten < log->count) {
		struct code_stack *old = log->entries[(log->forgotten + 1) % CAPACITY].stack;

		if (log->count - log->forgotten < CAPACITY && old->end_ns >= since_ns)
			return;
		if ((uintptr_t)map_get(&log->latest, old->role, thread_of(old)) == ++log->forgotten)
			map_remove(&log->latest, old->role, thread_of(old));
		code_stack_release(old);
		log->told = MAX(log->told, log->forgotten);
		release_forgotten(log);
	}
}

static void take_event(void *context, int64_t time_ns, const struct event *event)
{
	struct code_log *log = context;
	struct code_stack *stack = event->code.read(log->model->trace, event);

	tell_until(log, time_ns);
	if (!stack)
		return;
	if (stack->role == CODE_GOROUTINES) {
		goroutines_take(log->goroutines, stack);
		return;
	}
	make_room(log, time_ns);

	struct entry *entry = &log->entries[++log->count % CAPACITY];

	entry->stack = stack;
	entry->earlier = entry->further = (uintptr_t)map_put(
		&log->latest, stack->role, thread_of(stack), (void *)(uintptr_t)log->count);
	for (int i = 1; i < STRIDE && entry->further > log->forgotten; i++)
		entry->further = log->entries[entry->further % CAPACITY].earlier;
}

static void free_log(void *context)
{
	struct code_log *log = context;

	while (log->forgotten < log->count)
		code_stack_release(log->entries[++log->forgotten % CAPACITY].stack);
	sparse_free(log->entries, CAPACITY * sizeof(*log->entries));
	goroutines_free(log->goroutines);
	debug_info_free(log->debug_info);
	map_clear(&log->latest, NULL);
	free(log->listeners.at);
	free(log);
}

static void *create(struct model *model)
{
	struct code_log *log = xmalloc(sizeof(*log));

	*log = (struct code_log){ model, debug_info_new(model->trace), goroutines_new(model),
				  .entries = sparse_new(CAPACITY * sizeof(*log->entries)) };
	model->trace->code.is_wanted = true;
	model_observe(model,
		      &(struct observer){ log, KIND(EVENT_CODE), take_event, .free = free_log });
	return log;
}

struct code_log *model_code_log(struct model *model)
{
	return model->trace->code.is_recorded ? model_tracker(model, create) : NULL;
}

struct debug_info *code_log_debug_info(const struct code_log *log)
{
	return log->debug_info;
}

struct goroutines *code_log_goroutines(const struct code_log *log)
{
	return log->goroutines;
}

void code_log_visit(const struct code_log *log, enum code_role role, int32_t tid, int64_t start_ns,
		    int64_t end_ns, code_listener *visit, void *context)
{
	uint64_t number = (uintptr_t)map_get(&log->latest, role, (uint64_t)tid);

	/* Stacks are read ahead of the events, so the latest samples are mostly in the future. */
	while (role == CODE_SAMPLE && number > log->forgotten) {
		uint64_t further = log->entries[number % CAPACITY].further;

		if (further <= log->forgotten ||
		    log->entries[further % CAPACITY].stack->start_ns <= end_ns)
			break;
		number = further;
	}
	for (; number > log->forgotten; number = log->entries[number % CAPACITY].earlier) {
		struct code_stack *stack = log->entries[number % CAPACITY].stack;

		if (stack->end_ns < start_ns - (role == CODE_WAIT ? DISORDER_NS : 0))
			return;
		if (stack->start_ns <= end_ns && stack->end_ns >= start_ns)
			visit(context, stack);
	}
}

struct wait_search {
	int64_t start_ns, end_ns, covered_ns;
	struct code_stack *found;
};

static void consider_wait(void *context, struct code_stack *stack)
{
	struct wait_search *search = context;
	int64_t covered_ns =
		MIN(stack->end_ns, search->end_ns) - MAX(stack->start_ns, search->start_ns);

	if (covered_ns > search->covered_ns) {
		search->covered_ns = covered_ns;
		search->found = stack;
	}
}

/* A stack's times are taken a moment after the scheduler's, so it may just touch the next wait. */
struct code_stack *code_log_wait(const struct code_log *log, int32_t tid, int64_t start_ns,
				 int64_t end_ns)
{
	struct wait_search search = { start_ns, end_ns,
				      .covered_ns =
					      MIN((end_ns - start_ns) / 2,
						  log->model->trace->code.shortest_wait_ns / 2) };

	code_log_visit(log, CODE_WAIT, tid, start_ns, end_ns, consider_wait, &search);
	return search.found;
}

const struct code_stack *code_log_long_wait(const struct code_log *log, int32_t tid,
					    int64_t start_ns, int64_t end_ns)
{
	return log && end_ns - start_ns >= log->model->trace->code.shortest_wait_ns
		       ? code_log_wait(log, tid, start_ns, end_ns)
		       : NULL;
}

const struct stack *code_log_sleep(const struct code_log *log, const struct interval *sleep)
{
	const struct code_stack *found =
		code_log_long_wait(log, sleep->task->tid, sleep->start_ns, sleep->end_ns);

	return found && found->depth ? stack_intern(&log->model->trace->code.stacks, found->frames,
						    MIN(found->depth, MAX_STACK_DEPTH))
				     : NULL;
}

static void take_interval(void *context, const struct interval *interval)
{
	tell_until(context, interval->end_ns);
}

void code_log_listen(struct code_log *log, code_listener *listener, void *context)
{
	if (!log->listeners.count)
		model_observe(log->model, &(struct observer){ log, .states = STATE(TASK_RUNNING),
							      .interval = take_interval });
	listeners_add(&log->listeners, listener, context);
}

void code_log_flush(struct code_log *log)
{
	tell_until(log, INT64_MAX);
}
