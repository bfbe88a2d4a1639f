#include "analyze/stalls/select/goroutine_code.h"

#include "analyze/symbols/go_names.h"

/* What a process usually runs is taken from this long before and after. */
#define AROUND_NS (200 * NS_PER_MS)

enum {
	/* A function that ran for less than this part of the wait does not explain it. */
	RUN_DIVISOR = 4,
	FEWEST_SAMPLES = 3,
};

/* Go's mutexes and channels do not say who has them, so it goes by what coincides with the wait. */
struct search {
	const struct walker *walker;
	const struct goroutine_wait *victim;
	const char *function; /* the victim's own, innermost; may be NULL */
	int64_t alike;
	struct goroutine_wait other;
	struct samples during, around;
};

static const char *own_function(const struct code_stack *stack, uint32_t index)
{
	const char *name = stack->frames[index]->location.name;

	return index >= stack->kernel_depth && name && !go_is_library(name) ? name : NULL;
}

static bool calls(const void *function, const struct code_stack *stack)
{
	for (uint32_t i = stack->kernel_depth; i < stack->depth; i++)
		if (stack->frames[i]->location.name == function)
			return true;
	return false;
}

static bool is_in_package_of(const char *function, const struct code_stack *stack)
{
	for (uint32_t i = 0; function && i < stack->depth; i++)
		if (own_function(stack, i) && go_share_package(function, own_function(stack, i)))
			return true;
	return false;
}

static void count_alike(void *context, const struct goroutine_wait *wait)
{
	struct search *search = context;
	const struct goroutine_wait *to = search->other.stack ? &search->other : search->victim;

	if (wait->site == to->site && wait->start_ns <= search->victim->end_ns &&
	    wait->end_ns >= search->victim->end_ns)
		search->alike += wait->count;
}

static int64_t count_at_site(struct search *search)
{
	search->alike = 0;
	goroutines_visit(code_log_goroutines(search->walker->code_log), search->victim->pid,
			 search->victim->end_ns, count_alike, search);
	return search->alike;
}

/* A worker that waits for a channel may only be idle for want of the victim's work. */
static void consider_other(void *context, const struct goroutine_wait *wait)
{
	struct search *search = context;
	const struct goroutine_wait *victim = search->victim;
	int64_t length_ns = victim->end_ns - victim->start_ns;
	bool may_be_idle = wait->parking.role == PARKED_HELPER &&
			   (wait->parking.reason == PARKED_ON_CHANNEL ||
			    wait->parking.reason == PARKED_ON_CONDITION ||
			    wait->parking.reason == PARKED_ELSEWHERE);
	bool has_no_times = !wait->earliest_ns && goroutine_wait_is_open(wait);

	if ((has_no_times && wait->parking.reason != PARKED_ON_LOCK) ||
	    wait->site == victim->site || wait->count > 1 || may_be_idle ||
	    wait->earliest_ns > victim->start_ns ||
	    wait->start_ns < victim->earliest_ns - length_ns || wait->end_ns > victim->end_ns ||
	    wait->latest_ns < victim->end_ns || !is_in_package_of(search->function, wait->stack))
		return;

	/* Those that wait as the victim does are likely more victims. */
	int rank = wait->parking.reason != victim->parking.reason,
	    best = search->other.parking.reason != victim->parking.reason;

	if (!search->other.stack || rank > best ||
	    (rank == best && wait->start_ns > search->other.start_ns))
		search->other = *wait;
}

static void add_samples(void *context, struct task *task)
{
	struct search *search = context;
	const struct code_log *log = search->walker->code_log;
	const struct goroutine_wait *victim = search->victim;

	if (task->pid != victim->pid)
		return;
	samples_add(&search->during, log, task->tid, victim->start_ns, victim->end_ns);
	samples_add(&search->around, log, task->tid, victim->earliest_ns - AROUND_NS,
		    victim->earliest_ns);
	if (!goroutine_wait_is_open(victim))
		samples_add(&search->around, log, task->tid, victim->latest_ns,
			    victim->latest_ns + AROUND_NS);
}

/* By function, how many samples have it. */
static struct map count_functions(const struct samples *samples)
{
	struct map counts = { 0 }, latest = { 0 };

	for (size_t s = 0; s < samples->kept.count; s++) {
		const struct code_stack *stack = samples->kept.at[s];

		for (uint32_t i = 0; i < stack->depth; i++) {
			uintptr_t key = (uintptr_t)own_function(stack, i);

			if (key && map_put(&latest, key, 0, (void *)stack) != stack)
				map_put(&counts, key, 0,
					(void *)((uintptr_t)map_get(&counts, key, 0) +
						 ((uintptr_t)1 << samples->halvings)));
		}
	}
	map_clear(&latest, NULL);
	return counts;
}

static double count_of(const struct map *counts, const char *function)
{
	return (double)(uintptr_t)map_get(counts, (uintptr_t)function, 0);
}

/*
 * The function that ran most beyond what is usual for it. Where a lock is always wanted nothing is
 * unusual, and it is the one that takes the lock. NULL if none ran enough.
 */
static const char *find_runner(const struct search *search)
{
	const struct goroutine_wait *victim = search->victim;
	double length_ns = (double)(victim->end_ns - victim->start_ns);
	double around_ns = (goroutine_wait_is_open(victim) ? 1 : 2) * (double)AROUND_NS;
	double least = MAX(length_ns / RUN_DIVISOR /
				   (double)search->walker->model->trace->code.sample_period_ns,
			   FEWEST_SAMPLES);
	struct map during = count_functions(&search->during),
		   around = count_functions(&search->around);
	const char *found = NULL;
	double most = least;

	for (size_t s = 0; s < search->during.kept.count; s++) {
		for (uint32_t i = 0; i < search->during.kept.at[s]->depth; i++) {
			const char *function = own_function(search->during.kept.at[s], i);
			double excess = count_of(&during, function) -
					count_of(&around, function) * length_ns / around_ns;

			if (excess > most) {
				found = function;
				most = excess;
			}
		}
	}
	if (!found && victim->parking.reason == PARKED_ON_LOCK &&
	    count_of(&during, search->function) > least)
		found = search->function;
	map_clear(&during, NULL);
	map_clear(&around, NULL);
	return found;
}

static void find_culprit(struct search *search, struct stall_code *code)
{
	const struct goroutine_wait *victim = search->victim;

	for (uint32_t i = 0; i < victim->stack->depth && !search->function; i++)
		search->function = own_function(victim->stack, i);
	model_visit_tasks(search->walker->model, add_samples, search);

	const char *runner = find_runner(search);

	if (runner)
		samples_move(&code->samples, &search->during, calls, runner);
	else
		goroutines_visit(code_log_goroutines(search->walker->code_log), victim->pid,
				 victim->end_ns, consider_other, search);
	if (search->other.stack && count_at_site(search) <= 1)
		code->culprit_wait = code_stack_hold(search->other.stack);
	samples_clear(&search->during);
	samples_clear(&search->around);
}

void goroutine_code_capture(struct stall_code *code, bool decides, const struct walker *walker)
{
	struct search search = { walker, .victim = &walker->goroutine };
	enum parking_reason reason = walker->goroutine.parking.reason;

	code_stack_release(code->wait);
	code->wait = code_stack_hold(walker->goroutine.stack);
	code->lacks_wait = code->is_borrowed = false;
	if (!decides)
		return;
	code->goroutines = MAX(count_at_site(&search), 1);
	if (reason == PARKED_ON_LOCK || reason == PARKED_ON_CHANNEL ||
	    reason == PARKED_ON_CONDITION)
		find_culprit(&search, code);
}
