/*
 * Turns a thread's own time into steps of its trail. The causes decide as they do for any work, but
 * a row always names a program of the command, whoever outside it was in the way.
 */
#include "analyze/stalls/causes/causes.h"
#include "analyze/stalls/command/members.h"
#include "analyze/stalls/path/critical_path.h"

struct advance {
	struct command *command;
	struct member *member;
	const struct cause *as; /* may be NULL */
	struct breakdown *breakdown;
	int64_t running_ns, beside_ns; /* the second happened during the first */
};

static const char *transient(const struct command *command, const char *text)
{
	return *text ? trace_transient(command->model->trace, text, strlen(text)) : NULL;
}

static const struct member *member_with(const struct command *command, int32_t tid)
{
	return member_of(command, model_find(command->model, tid));
}

static struct breakdown_step step_of(const struct job *job, const struct segment *segment)
{
	return (struct breakdown_step){
		.program = job->program->name,
		.pid = job->run->pid,
		.duration_ns = segment_length(segment),
		.details = { [DETAIL_RESOURCE] = segment->resource,
			     [DETAIL_LINEAGE] = job->lineage },
		.run = job->run,
	};
}

static struct breakdown_step sync_step(const struct member *member)
{
	struct breakdown_step step =
		step_of(member->job, &(struct segment){ .resource = member->sync_file });

	step.cause = &cause_block_io;
	step.details[DETAIL_CALL] = member->sync_call;
	return step;
}

/* As if it were the thread's own, and led nowhere. */
static const struct cause *claim_alone(const struct command *command, struct segment segment)
{
	struct blame blame;

	/* A circle has no meaning without the waits above it. */
	if (segment.type == &segment_deadlock)
		return &cause_deadlock;
	segment.parent = -1;
	if (segment.type->has_children) {
		segment.type = &segment_sleep;
		segment.wake = (struct wake){ TID_UNKNOWN, -1, WAKE_UNSEEN };
	}
	return attribution_claim(command->attribution, &segment, &blame);
}

static const struct cause *cause_of_sleep(const struct advance *advance,
					  const struct segment *sleep, const struct own_sleep *own)
{
	const struct cause *cause = claim_alone(advance->command, *sleep);
	bool is_vague = cause == &cause_unknown || cause == &cause_sleep;

	if (sleep->class == WAIT_TIMER || (!is_vague && cause != &cause_parked))
		return cause;
	if (own->is_for == FOR_INPUT || sleep->class == WAIT_PIPE)
		return &cause_input;
	if (own->is_for == FOR_PEER || cause == &cause_parked || sleep->class == WAIT_ACCEPT ||
	    (sleep->class == WAIT_POLL && sleep->wake.source == WAKE_SOFTIRQ &&
	     (sleep->wake.id == NET_RX_SOFTIRQ || sleep->wake.id == IRQ_UNKNOWN)))
		return &cause_remote;
	if (sleep->class == WAIT_POLL && sleep->type->has_children && own->resource)
		return &cause_remote;
	if (sleep->class == WAIT_TERMINAL)
		return &cause_backpressure;
	if (cause == &cause_unknown && sleep->class == WAIT_SIGNAL &&
	    sleep->wake.source > WAKE_TASK)
		return &cause_sleep;
	return sleep->type->has_children ? &cause_waiting_on_task : cause;
}

static void describe_sleep(const struct advance *advance, const struct segment *sleep,
			   struct breakdown_step *step)
{
	const struct member *member = advance->member;
	bool is_latest = sleep->parent < 0 && sleep->end_ns <= member->sleep.end_ns;
	const struct own_sleep *own = is_latest ? &member->sleep : &(struct own_sleep){ 0 };

	step->cause = cause_of_sleep(advance, sleep, own);
	step->count =
		own->goes_on && (step->cause == &cause_remote || step->cause == &cause_block_io)
			? 0
			: sleep->steps;
	step->beside_ns = MIN(own->beside_ns, step->duration_ns);
	step->details[DETAIL_CALL] = own->call;
	if (step->cause == &cause_unknown || step->cause == &cause_waiting_on_task)
		step->details[DETAIL_RESOURCE] = sleep->label;
	else if (!sleep->resource && step->cause != &cause_sleep)
		step->details[DETAIL_RESOURCE] = own->resource;
}

/* The time that an idle CPU takes to wake is a part of what a lock or a disk costs. */
static void describe_wakeup(const struct member *member, const struct segment *wakeup,
			    struct breakdown_step *step)
{
	if (member->lock_woken_ns == wakeup->start_ns) {
		step->cause = &cause_lock;
	} else if (member->sleep.end_ns == wakeup->start_ns && member->sleep.call) {
		step->cause = &cause_block_io;
		step->details[DETAIL_CALL] = member->sleep.call;
		step->details[DETAIL_RESOURCE] = member->sleep.resource;
	} else {
		step->cause = &cause_wakeup;
		step->count = wakeup->steps;
	}
}

/* Looking for a stack takes time, and a short sleep has none. */
static void add_code(const struct command *command, struct breakdown_row *row,
		     const struct segment *segment, int32_t tid)
{
	if (segment->state < TASK_SLEEPING ||
	    segment_length(segment) >= command->model->trace->code.shortest_wait_ns)
		breakdown_add_code(row, command->walker->code_log, segment, tid);
}

static void add_step(struct advance *advance, const struct segment *segment,
		     struct breakdown_step *step, int32_t coder)
{
	const struct member *member = advance->member;
	const struct cause *cause = step->cause;
	const struct cause *as = member->sync_call ? &cause_block_io : advance->as;

	if (as && (cause == &cause_busy || cause == &cause_wakeup || cause == &cause_sleep ||
		   cause == &cause_waiting_on_task ||
		   (cause == &cause_unknown && segment->type != &segment_unknown)))
		step->cause = as;
	if (step->cause == &cause_lock && segment->state < TASK_SLEEPING)
		step->count = 0;
	if (member->sync_call && step->cause == &cause_block_io) {
		int64_t beside_ns = step->beside_ns;

		*step = sync_step(member);
		step->duration_ns = segment_length(segment);
		step->beside_ns = beside_ns;
	}

	add_code(advance->command, breakdown_add_step(advance->breakdown, step), segment, coder);
}

/* SEGMENT has no children, or else they are not the command's business. */
static void add_segment(struct advance *advance, const struct segment *segment)
{
	const struct command *command = advance->command;
	const struct member *owner = member_with(command, segment->thread.tid);
	const struct member *other = member_with(command, segment->other.tid);
	/* While the command's own work has the CPU, that is what it waits for. */
	bool is_displaced = segment->type == &segment_queued && other;
	const struct member *named = is_displaced ? other : owner ? owner : advance->member;
	struct breakdown_step step = step_of(named->job, segment);

	if (is_displaced) {
		step.cause = &cause_busy;
	} else if (segment->type == &segment_running) {
		step.cause = is_collector(&segment->thread) ? &cause_gc : &cause_busy;
		if (segment->parent < 0)
			step.beside_ns = (int64_t)((double)step.duration_ns *
						   MIN((double)advance->beside_ns /
							       (double)advance->running_ns,
						       1));
	} else if (segment->type == &segment_slow_wake) {
		describe_wakeup(named, segment, &step);
	} else if (segment->state >= TASK_SLEEPING) {
		describe_sleep(advance, segment, &step);
	} else {
		step.cause = claim_alone(command, *segment);
		step.count = segment->steps;
	}
	if (segment->other.tid > 0 && !other) {
		struct comm program = program_of(command->model, &segment->other);

		step.details[DETAIL_BEHIND] = transient(command, program.text);
	}
	add_step(advance, segment, &step, is_displaced ? segment->other.tid : segment->thread.tid);
}

/* A link is followed as far as it stays among the command's threads, and is no wait for a disk. */
static bool is_followed(const struct command *command, const struct segment *link)
{
	const struct cause *cause = cause_of_wait(link->class);

	return link->type->has_children && !link->is_summed &&
	       member_with(command, link->other.tid) && !(cause && cause->includes_servers);
}

static void add_path(struct advance *advance)
{
	const segment_list *path = &advance->command->walker->path;
	const struct cause *as = advance->as;
	struct command_result *result = &advance->command->result;

	for (const struct segment *at = path->at; at < vector_end(path); at++)
		if (at->parent < 0 && at->type == &segment_running)
			advance->running_ns += segment_length(at);
	for (int32_t i = 0; i < (int32_t)path->count;) {
		int32_t index = i++;
		const struct segment *segment = &path->at[index];

		if (segment->parent < 0)
			advance->as = is_surely_lock(segment) && !as ? &cause_lock : as;
		if (is_followed(advance->command, segment))
			continue;
		if (segment->is_sampled && segment->parent < 0)
			result->running_ns =
				saturating_add(result->running_ns, segment_length(segment));
		if (segment_length(segment) > 0)
			add_segment(advance, segment);
		while (i < (int32_t)path->count && path->at[i].parent >= index)
			i++;
	}
}

static struct advance begin_advance(struct command *command, struct task *task, int64_t end_ns)
{
	struct member *member = member_of(command, task);
	int64_t start_ns = member->accounted_ns;

	critical_path_begin(command->walker, start_ns, end_ns, true);
	critical_path_add(command->walker, task, -1, start_ns, end_ns);
	member->accounted_ns = end_ns;
	return (struct advance){
		command,
		member,
		.breakdown = trail_extend(
			&member->trail, (struct path_span){ start_ns, end_ns, task->process->pid }),
	};
}

static void take_offer(struct member *member, int64_t end_ns)
{
	if (!member->offer.trail || member->offer.until_ns > end_ns || member->offer.polls_left < 0)
		return;
	trail_hold(&member->trail, member->offer.trail);
	trail_hold(&member->offer.trail, NULL);
	member->accounted_ns = member->offer.until_ns;
	member->polling = (struct polling){ 0 };
}

static void advance_as(struct command *command, struct task *task, int64_t end_ns,
		       const struct cause *as)
{
	struct member *member = member_of(command, task);

	member_calls_are_current(command, task);
	take_offer(member, end_ns);
	if (end_ns <= member->accounted_ns)
		return;

	struct advance advance = begin_advance(command, task, end_ns);

	advance.as = as;
	advance.beside_ns = member->beside_while_running_ns;
	member->beside_while_running_ns = 0;
	if (task->state == TASK_RUNNING) {
		advance.beside_ns += member_beside(command, member) - member->beside_ns;
		member->beside_ns = member_beside(command, member);
	}
	add_path(&advance);
}

void steps_advance(struct command *command, struct task *task, int64_t end_ns)
{
	advance_as(command, task, end_ns, NULL);
}

/* Counts a step whose time is added apart. */
static struct breakdown_row *count_step(struct member *member, struct breakdown_step step)
{
	struct path_span span = { member->accounted_ns, member->accounted_ns,
				  member->job->run->pid };

	step.count = 1;
	return breakdown_add_step(trail_extend(&member->trail, span), &step);
}

void steps_add_lock_wait(struct command *command, struct task *task, const struct interval *wait)
{
	struct member *member = member_of(command, task);
	struct segment segment = { .start_ns = wait->start_ns,
				   .end_ns = wait->end_ns,
				   .state = wait->state,
				   .thread.tid = wait->task->tid };
	struct breakdown_step step = step_of(member->job, &(struct segment){ 0 });

	steps_advance(command, task, wait->start_ns);
	advance_as(command, task, wait->end_ns, &cause_lock);
	step.cause = &cause_lock;
	add_code(command, count_step(member, step), &segment, wait->task->tid);
}

void steps_end_sync(struct command *command, struct task *task, int64_t end_ns)
{
	struct member *member = member_of(command, task);

	steps_advance(command, task, end_ns);
	count_step(member, sync_step(member));
	member->sync_call = NULL;
}

void steps_add_open_wait(struct command *command, struct task *task, int64_t end_ns,
			 const struct cause *cause)
{
	struct member *member = member_of(command, task);

	if (end_ns <= member->accounted_ns)
		return;
	member->sleep.end_ns = end_ns;

	struct advance advance = begin_advance(command, task, end_ns);
	const segment_list *path = &command->walker->path;

	for (const struct segment *at = path->at; at < vector_end(path); at++) {
		struct segment wait = *at;
		struct breakdown_step step = step_of(member->job, &wait);

		if (wait.parent >= 0)
			continue;
		/* Whoever ended it only sent the signal. A timeout would have come some time. */
		if (wait.wake.source == WAKE_TASK)
			wait.other = snapshot_of(NULL);
		wait.type = wait.type->has_children ? &segment_sleep : wait.type;
		wait.wake = (struct wake){ TID_UNKNOWN, -1, WAKE_UNSEEN };
		step.cause = cause;
		step.count = 1;
		if (cause)
			add_step(&advance, &wait, &step, task->tid);
		else
			add_segment(&advance, &wait);
	}
}
