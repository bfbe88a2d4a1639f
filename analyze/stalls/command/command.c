/* Where the path goes from one thread of the command to another. */
#include "analyze/stalls/causes/causes.h"
#include "analyze/stalls/command/members.h"
#include "analyze/trace/fields.h"

#include <limits.h>

/* A sleep that a stranger ends after this long may have been ended by a signal. */
#define LONG_SLEEP_NS (100 * NS_PER_MS)
/* A thread that ends so soon after its process's first was ended by that. */
#define GROUP_EXIT_NS (50 * NS_PER_MS)

/* A thread that is awake for less between two sleeps has only polled, however short they are. */
#define SHORT_CHECK_NS (2 * NS_PER_MS)

/* The thread that ends such a sleep was in the way, but what came before the sleep still counts. */
#define OBSTACLES                                                                                  \
	(WAIT_CLASS(WAIT_LOCK) | WAIT_CLASS(WAIT_PI_FUTEX) | WAIT_CLASS(WAIT_FILE_LOCK) |          \
	 WAIT_CLASS(WAIT_BLOCK_IO) | WAIT_CLASS(WAIT_MEMORY) | WAIT_CLASS(WAIT_STOPPED) |          \
	 WAIT_CLASS(WAIT_FROZEN))

static void go_on_from(struct member *member, const struct member *from)
{
	trail_hold(&member->trail, from->trail);
	trail_hold(&member->offer.trail, NULL);
	member->accounted_ns = from->accounted_ns;
	member->beside_while_running_ns = 0;
	member->polling = (struct polling){ 0 };
}

static void hand_over(struct command *command, struct task *from, struct member *to,
		      int64_t time_ns)
{
	steps_advance(command, from, time_ns);
	go_on_from(to, member_of(command, from));
}

/* It takes effect unless the member sleeps on a timer more than POLLS times first. */
static void offer(struct command *command, struct task *from, struct member *to, int polls)
{
	const struct member *member = member_of(command, from);

	steps_advance(command, from, command->model->now_ns);
	trail_hold(&to->offer.trail, member->trail);
	to->offer.until_ns = member->accounted_ns;
	to->offer.polls_left = polls;
}

/*
 * It polls, and has looked only once since SINCE_NS. So it is not what held up a thread that began
 * to wait then: it may be a progress meter that is joined, or a run-time system's ticker.
 */
static bool has_just_noticed(const struct member *member, int64_t since_ns)
{
	return member->polling.count >= 2 && member->polling.previous_ns < since_ns;
}

static void note_poll(struct member *member, const struct interval *sleep)
{
	struct polling *polling = &member->polling;

	if (!polling->count || sleep->start_ns - polling->latest_ns >
				       MAX((sleep->end_ns - sleep->start_ns) / 2, SHORT_CHECK_NS))
		polling->count = 0;
	polling->count++;
	polling->previous_ns = polling->latest_ns;
	polling->latest_ns = sleep->end_ns;
}

/* Each walk has one such sleep, at its start. The calls that follow tell what it was for. */
static void take_own_sleep(struct command *command, const struct interval *sleep,
			   const struct reason *reason, int64_t beside_ns)
{
	enum wait_class class = reason->class;
	struct member *member = member_of(command, sleep->task);
	bool is_timed = sleep->state == TASK_SLEEPING &&
			(class == WAIT_TIMER || ((class == WAIT_POLL || class == WAIT_FUTEX) &&
						 sleep->wake.source > WAKE_TASK));

	if (is_timed && member->offer.trail && --member->offer.polls_left < 0)
		trail_hold(&member->offer.trail, NULL);
	if (!member->offer.trail)
		steps_advance(command, sleep->task, sleep->start_ns);
	member->sleep =
		(struct own_sleep){ sleep->end_ns, beside_ns, .was_poll = class == WAIT_POLL };
	calls_explain_sleep(command, sleep->task, reason);
	if (is_timed && member->sleep.is_for == FOR_UNKNOWN)
		note_poll(member, sleep);
}

/* False if the path stays with the sleeper, whose own step the sleep is. */
static bool take_wakeup(struct command *command, const struct interval *sleep,
			enum wait_class class, struct task *waker)
{
	struct member *member = member_of(command, sleep->task), *from = member_of(command, waker);

	if ((WAIT_CLASS(class) & OBSTACLES) || class == WAIT_TIMER)
		return false;
	member->polling.count = 0;
	if (has_just_noticed(from, sleep->start_ns))
		return false;
	if ((class == WAIT_PIPE || class == WAIT_FULL_PIPE) && from->job != member->job)
		from->job->program->pipe_wakeups++;
	hand_over(command, waker, member, sleep->end_ns);
	return true;
}

static void take_sleep(struct command *command, const struct interval *sleep, int64_t beside_ns)
{
	struct task *waker =
		sleep->wake.source == WAKE_TASK ? model_find(command->model, sleep->wake.id) : NULL;
	struct member *member = member_of(command, sleep->task);
	bool is_inside = waker != sleep->task && living_member(command, waker);
	const struct reason *reason = reasons_of_sleep(command->walker->reasons, sleep);
	enum wait_class class = reason->class;

	if (ending_by_signal(command, sleep->end_ns,
			     waker && !is_inside &&
				     sleep->end_ns - sleep->start_ns > LONG_SLEEP_NS))
		return;
	command->latest_ns = command->model->now_ns;
	member->slept_in_call = true;
	if (locks_take_sleep(command, sleep, class, is_inside ? waker : NULL) ||
	    (is_inside && take_wakeup(command, sleep, class, waker)))
		return;
	take_own_sleep(command, sleep, reason, beside_ns);
	/* A signal cut it short. Unless it goes back to sleep, that is what it waited for. */
	if (is_inside && class == WAIT_TIMER)
		offer(command, waker, member, 0);
}

/* A process's only thread is at work while it waits for a timer or a peer. One of many may idle. */
static bool works_asleep(const struct command *command, const struct task *task,
			 const struct stack *stack)
{
	const struct member *member = member_of(command, task);
	enum wait_class class = reasons_of_stack(command->walker->reasons, stack)->class;

	return task->process->living == 1 && ((class == WAIT_TIMER && !member->polling.count) ||
					      ((class == WAIT_SOCKET || class == WAIT_POLL) &&
					       calls_await_answer(command, task)));
}

static void take_interval(void *context, const struct interval *interval)
{
	struct command *command = context;
	struct member *member = living_member(command, interval->task);

	if (!member)
		return;
	/* A light recording has the stack of a sleep only later on. */
	if (interval->state == TASK_SLEEPING &&
	    works_asleep(command, interval->task, interval->stack))
		member_add_activity(
			command, member,
			(member->is_active ? member->active_since_ns : interval->end_ns) -
				interval->start_ns);

	int64_t beside_ns = member_beside(command, member) - member->beside_ns;

	member->beside_ns += beside_ns;
	member_set_active(command, member, false);
	if (interval->state >= TASK_SLEEPING) {
		take_sleep(command, interval, beside_ns);
	} else if (interval->state == TASK_RUNNING &&
		   !ending_by_signal(command, interval->end_ns, false)) {
		member_count_running(command, interval);
		member->beside_while_running_ns += beside_ns;
		/* Its samples are not kept for ever. */
		if (interval->end_ns - member->accounted_ns > NS_PER_S)
			steps_advance(command, interval->task, interval->end_ns);
	}
}

/* It polls, as Python's wait() with a timeout does, and has done so while CHILD lived. */
static bool polls_for(const struct member *member, const struct task *child)
{
	return member->polling.count >= 2 && member->polling.previous_ns > child->born_ns;
}

static void take_exit(struct command *command, struct task *task, int64_t time_ns)
{
	const struct history *history = command->walker->history;
	struct member *member = member_of(command, task);
	struct task *leader = model_find(command->model, task->process->pid);
	struct task *creator = model_find(command->model, history_creator(history, task));
	struct member *parent = living_member(command, creator);
	int64_t leader_exit_ns =
		leader != task && member_of(command, leader) ? history_exit(history, leader) : -1;

	if (task->process->pid == first_pid(command) && ending_by_signal(command, time_ns, true))
		return;
	if (leader_exit_ns >= 0 && time_ns - leader_exit_ns < GROUP_EXIT_NS &&
	    member_of(command, leader)->trail) {
		if (living_member(command, leader))
			steps_advance(command, leader, time_ns);
		go_on_from(member, member_of(command, leader));
	} else if (parent && creator->state == TASK_SLEEPING && polls_for(parent, task)) {
		offer(command, task, parent, 1);
	}
	member_describe_run(command, task);
	if (task->process->pid == first_pid(command)) {
		command->first_threads--;
		command->last_tid = task->tid;
	}
}

static void take_death(struct command *command, struct task *task, int64_t time_ns)
{
	struct member *member = member_of(command, task);

	if (task->process->pid == first_pid(command) &&
	    (!task->process->living ||
	     (!command->first_threads && task->tid == command->last_tid))) {
		ending_by_exit(command, task, time_ns);
	} else if (task->tid == task->process->pid && task->process->living) {
		steps_advance(command, task, time_ns);
	} else {
		trail_hold(&member->trail, NULL);
		trail_hold(&member->offer.trail, NULL);
	}
	member->is_gone = true;
}

static void take_switch(struct command *command, int64_t time_ns, const struct event *event)
{
	struct task *prev = model_find(command->model, event->sched_switch.prev_tid);
	struct member *member = living_member(command, prev);

	if (member && prev->state == TASK_DEAD)
		take_death(command, prev, time_ns);
	else if (member)
		member_set_active(command, member, prev->state == TASK_BLOCKED);
	if ((member = living_member(command,
				    model_find(command->model, event->sched_switch.next_tid))))
		member_set_active(command, member, true);
}

static void take_stack(struct command *command, struct task *task)
{
	struct member *member = living_member(command, task);

	if (member && task->state == TASK_SLEEPING && task->stack)
		member_set_active(command, member, works_asleep(command, task, task->stack));
}

static void begin(struct command *command, struct task *task, int64_t time_ns)
{
	command->stage = UNDER_WAY;
	command->result.start_ns = command->latest_ns = time_ns;
	member_join(command, task, NULL);

	struct member *member = member_of(command, task);

	command->result.first_run = program_run_hold(member->job->run);
	command->result.first_program = member->job->program->name;
	member_set_active(command, member, true);
}

/* Older recordings do not say that they are of a command, but their target began as lrec's fork. */
static void await_start(struct command *command, int64_t time_ns, const struct event *event)
{
	if (command->stage != NOT_BEGUN ||
	    (event->kind != EVENT_TASK_INFO && event->kind != EVENT_EXEC) ||
	    event->task.tid != first_pid(command))
		return;
	if (event->kind == EVENT_TASK_INFO)
		command->was_lrec |= strcmp(event->task.comm.text, "lrec") == 0;
	else if (command->model->trace->has_command || command->was_lrec)
		begin(command, model_find(command->model, event->task.tid), time_ns);
}

/* The last of the events that announce a thread is the one that makes it runnable. */
static void take_birth(struct command *command, int64_t time_ns, const struct event *event,
		       int32_t tid)
{
	struct task *creator = model_task_of(command->model, event);
	struct task *child = model_find(command->model, tid);

	if (!child || child == creator || !living_member(command, creator))
		return;
	if (!member_of(command, child))
		member_join(command, child, creator);
	hand_over(command, creator, member_of(command, child), time_ns);
	command->latest_ns = time_ns;
}

static struct comm name_in_exec(const struct event *event)
{
	char path[PATH_MAX] = "";

	event_bytes(event, "filename", path, sizeof(path) - 1);

	const char *slash = strrchr(path, '/');

	return comm_from(slash ? slash + 1 : path, sizeof(path));
}

/* Any thread may make an exec. It then goes on under the id of the first, which has exited. */
static void take_exec(struct command *command, const struct event *event)
{
	struct task *task = model_find(command->model, event->task.tid);
	struct task *former = model_find(command->model, event->task.old_tid);

	if (task && former != task && living_member(command, former)) {
		bool is_first = task->tid == first_pid(command);

		if (member_of(command, task))
			command->first_threads += is_first;
		else
			member_join(command, task, former);
		command->first_threads -= is_first;
		member_of(command, task)->is_gone = false;
		hand_over(command, former, member_of(command, task), command->model->now_ns);
		member_of(command, former)->is_gone = true;
	}
	if (living_member(command, task))
		member_exec(command, task, *task->comm.text ? task->comm : name_in_exec(event));
}

static void take_event(void *context, int64_t time_ns, const struct event *event)
{
	struct command *command = context;
	struct task *task;

	if (command->stage != UNDER_WAY || event->kind == EVENT_TASK_INFO) {
		await_start(command, time_ns, event);
	} else if (event->kind == EVENT_SWITCH) {
		take_switch(command, time_ns, event);
	} else if (event->kind == EVENT_WAKEUP) {
		if (event->wakeup.step == WAKEUP_NEW)
			take_birth(command, time_ns, event, event->wakeup.tid);
	} else if (event->kind == EVENT_STACK) {
		take_stack(command, model_find(command->model, event->tid));
	} else if (event->kind == EVENT_NEW_TASK) {
		take_birth(command, time_ns, event, event->task.tid);
	} else if (event->kind == EVENT_EXEC) {
		take_exec(command, event);
	} else if (living_member(command, task = model_find(command->model, event->task.tid))) {
		take_exit(command, task, time_ns);
	}
}

static void retire(void *context, struct task *task)
{
	struct command *command = context;
	struct member *member = member_of(command, task);

	if (!member)
		return;
	member_set_active(command, member, false);
	member_describe_run(command, task);
	member_free(member);
}

static void mark_member(void *context, struct task *task)
{
	const struct command *command = context;

	if (member_of(command, task))
		member_mark(member_of(command, task), &command->model->trace->strings);
}

static void mark(void *context, struct string_table *strings)
{
	const struct command *command = context;

	model_visit_tasks(command->model, mark_member, context);
	breakdown_mark(&command->result.path.breakdown, strings);
	for (size_t i = 0; i < command->result.waits.count; i++)
		string_mark(strings, command->result.waits.at[i].resource);
}

static void free_command(void *context)
{
	struct command *command = context;
	struct command_result *result = &command->result;

	for (size_t i = 0; i < result->waits.count; i++) {
		program_run_release(result->waits.at[i].run);
		code_stack_release(result->waits.at[i].stack);
	}
	free(result->waits.at);
	path_sum_clear(&result->path);
	programs_free(&result->programs);
	program_run_release(result->first_run);
	map_clear(&command->calls_by_endpoint, free);
	free(command);
}

struct command *command_follow(struct attribution *attribution)
{
	struct walker *walker = attribution_walker(attribution);
	struct model *model = walker->model;

	if (!model->trace->target_pids.count)
		return NULL;

	struct command *command = xmalloc(sizeof(*command));

	*command = (struct command){ { .circle = -1 },
				     model,
				     attribution,
				     walker,
				     .slot = model_reserve(model, sizeof(struct member)) };
	calls_observe(command);
	model_observe(model, &(struct observer){
				     command,
				     KIND(EVENT_SWITCH) | KIND(EVENT_WAKEUP) | KIND(EVENT_STACK) |
					     KIND(EVENT_NEW_TASK) | KIND(EVENT_EXEC) |
					     KIND(EVENT_EXIT) | KIND(EVENT_TASK_INFO),
				     take_event,
				     .interval = take_interval,
				     .retire = retire,
				     .mark = mark,
				     .free = free_command,
			     });
	return command;
}
