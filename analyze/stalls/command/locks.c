/*
 * Threads that take turns at a lock. The path stays with the waiter, whose earlier work still
 * counts. The holder's time is the lock's too, so it does not matter which of them ends last.
 */
#include "analyze/stalls/causes/causes.h"
#include "analyze/stalls/command/members.h"
#include "common/hash.h"
#include "common/pattern.h"

enum {
	LONGEST_LEAD = 32,
	FEWEST_BY_CODE = 3,
	FEWEST_SAMPLES = 10,
	/* With less than this part of its code's time, a lock is only contended now and then. */
	CONTENDED_DIVISOR = 3,
};

/* An interpreter's lock is asked for again within this time. */
#define LONGEST_TRY_NS (20 * NS_PER_MS)

/* Rust's mutex, among others, looks like a condition that is at 2. But a condition counts on. */
static bool call_is_for_mutex(const struct command *command, const struct task *task)
{
	enum futex_use use = futex_waits_use(command->walker->futex_waits, task, NULL);
	const struct call *call = syscalls_current(command->syscalls, task);
	struct futex_call futex = call ? futex_call_of(call) : (struct futex_call){ 0 };
	struct job *job = member_of(command, task)->job;
	uint64_t former = job->futex;

	if (use == FUTEX_USE_LOCK_BY_CODE)
		job->program->locks_by_code = MIN(job->program->locks_by_code + 1, LONGEST_LEAD);
	if (futex.does != FUTEX_DOES_WAIT || futex.use != FUTEX_USE_UNKNOWN)
		return futex_is_lock(use);
	job->futex = futex.address;
	return futex_is_lock(use) || (use == FUTEX_USE_UNKNOWN && former == futex.address);
}

static const struct code_stack *stack_of(const struct command *command,
					 const struct interval *sleep)
{
	return code_log_long_wait(command->walker->code_log, sleep->task->tid, sleep->start_ns,
				  sleep->end_ns);
}

static bool waits_in(const struct command *command, const struct interval *sleep,
		     const char *pattern)
{
	const struct code_stack *stack = stack_of(command, sleep);

	for (uint32_t i = 0; stack && i < stack->depth; i++)
		if (pattern_matches(pattern, stack->frames[i]->location.name))
			return true;
	return false;
}

/* A semaphore that the same threads take and post is a lock, as Python's is. */
static bool is_shared_semaphore(struct command *command, const struct interval *sleep,
				const struct task *waker)
{
	struct member *member = member_of(command, sleep->task);
	uint64_t address = member->tried_futex;

	if (!member->trying_since_ns)
		return false;
	member->taken_futex = address;
	if (member->job->semaphore != address &&
	    member_of(command, waker)->taken_futex == address &&
	    (waits_in(command, sleep, "*sem_wait*") ||
	     waits_in(command, sleep, "PyThread_acquire_lock*")))
		member->job->semaphore = address;
	return member->job->semaphore == address;
}

/* Only a stack shows a JVM's monitor. A wait without one is taken to be like the latest. */
static bool was_lock_by_code(struct command *command, const struct interval *sleep)
{
	struct program *program = member_of(command, sleep->task)->job->program;

	if (stack_of(command, sleep))
		program->locks_by_code /= 2;
	else if (program->locks_by_code >= FEWEST_BY_CODE)
		return history_exit(command->walker->history,
				    model_find(command->model, sleep->wake.id)) < 0;
	return false;
}

/* Where calls are missing, a wait is taken for what the program's latest known ones were. */
static bool waits_for_mutex(struct command *command, const struct interval *sleep,
			    enum wait_class class, const struct task *waker)
{
	struct program *program = member_of(command, sleep->task)->job->program;
	bool may_be_futex = sleep->state == TASK_SLEEPING &&
			    (class == WAIT_FUTEX || !sleep->stack) &&
			    waker->process == sleep->task->process;

	if (!member_calls_are_current(command, sleep->task))
		return may_be_futex && program->lock_lead > LONGEST_LEAD / 2 &&
		       history_exit(command->walker->history, waker) < 0;

	bool is_lock = call_is_for_mutex(command, sleep->task) ||
		       (may_be_futex && (is_shared_semaphore(command, sleep, waker) ||
					 was_lock_by_code(command, sleep)));

	if (may_be_futex)
		program->lock_lead =
			MAX(MIN(program->lock_lead + (is_lock ? 1 : -1), LONGEST_LEAD), 0);
	return is_lock;
}

/* A worker's short wait timed out while one other thread ran: that has an interpreter's lock. */
static struct task *holder_of_turn(const struct command *command, const struct interval *sleep)
{
	const struct model *model = command->model;
	const struct member *member = member_of(command, sleep->task);
	int64_t length_ns = sleep->end_ns - sleep->start_ns;
	struct task *holder = NULL;

	if (sleep->wake.source <= WAKE_TASK)
		return NULL;
	/* Ruby's turns are longer, and a thread gives up its own in this function. */
	if ((length_ns > LONGEST_TRY_NS || member->ran_ns < length_ns / 2 ||
	     !member_is_worker(command, sleep->task, sleep->end_ns)) &&
	    !waits_in(command, sleep, "rb_threadptr_execute_interrupts"))
		return NULL;
	for (int cpu = 0; cpu < model->cpu_limit; cpu++) {
		struct task *running = model->cpus[cpu].current;

		if (!living_member(command, running) || running->process != sleep->task->process)
			continue;
		if (holder)
			return NULL;
		holder = running;
	}
	return holder;
}

bool locks_take_sleep(struct command *command, const struct interval *sleep, enum wait_class class,
		      struct task *waker)
{
	struct member *member = member_of(command, sleep->task);
	struct program *program = member->job->program;
	struct task *holder = waker ? (waits_for_mutex(command, sleep, class, waker) ? waker : NULL)
			      : class == WAIT_FUTEX ? holder_of_turn(command, sleep)
						    : NULL;
	struct interval wait = *sleep;

	if (!holder)
		return false;
	/* It may have been woken before, only to find the lock taken again. */
	if (member->trying_since_ns)
		wait.start_ns =
			MIN(wait.start_ns, MAX(member->trying_since_ns, member->lock_woken_ns));
	member->lock_woken_ns = wait.end_ns;
	program->lock_waits++;
	program->lock_wait_ns = saturating_add(program->lock_wait_ns, wait.end_ns - wait.start_ns);
	steps_add_lock_wait(command, holder, &wait);
	steps_add_lock_wait(command, sleep->task, &wait);
	return true;
}

/* The innermost function, with the place of each call that led there. 0 if it has no name. */
static uint64_t site_of(const struct code_stack *stack)
{
	const struct frame *const *frames = stack->frames + stack->kernel_depth;
	size_t depth = stack->depth - stack->kernel_depth;

	if (!depth || !frames[0]->location.name)
		return 0;
	return XXH3_64bits_withSeed(frames + 1, (depth - 1) * sizeof(*frames),
				    (uintptr_t)frames[0]->location.name);
}

static bool is_at_site(const void *site, const struct code_stack *stack)
{
	return site_of(stack) == *(const uint64_t *)site;
}

/* The site of most of the row's samples. 0 if none has half. */
static uint64_t main_site(const struct breakdown_row *row)
{
	const struct samples *samples = &row->samples;
	uint64_t site = 0;
	size_t lead = 0, count = 0;

	for (size_t i = 0; i < samples->kept.count; i++) {
		site = lead ? site : site_of(samples->kept.at[i]);
		lead = is_at_site(&site, samples->kept.at[i]) ? lead + 1 : lead - 1;
	}
	for (size_t i = 0; i < samples->kept.count; i++)
		count += is_at_site(&site, samples->kept.at[i]);
	return count >= FEWEST_SAMPLES && 2 * count > samples->kept.count ? site : 0;
}

void locks_claim_held_code(struct breakdown_row *lock, struct breakdown_row *busy)
{
	uint64_t site = main_site(lock);

	if (site && main_site(busy) == site &&
	    lock->duration_ns >= busy->duration_ns / CONTENDED_DIVISOR)
		breakdown_move(lock, busy, is_at_site, &site);
}
