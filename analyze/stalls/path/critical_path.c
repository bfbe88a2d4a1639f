#include "analyze/stalls/path/critical_path.h"

#include "analyze/stalls/path/links.h"
#include "analyze/stalls/path/runqueue.h"

enum {
	MAX_LINKS = 256,
	/* A full path adds up the steps within each such part of its time. */
	RESOLUTION_DIVISOR = 32,
};

/* A wait that is shorter than this part of the sleep before it is no further try. */
#define BRIEF_DIVISOR 16
/* A thread that is awake for longer between two sleeps did more than check. */
#define LONGEST_CHECK_NS (10 * NS_PER_MS)

/* Clocks that disagree between CPUs can make two threads seem to wake each other. */
bool critical_path_can_follow(const struct walker *walker, const struct segment *from,
			      const struct task *next)
{
	int links = 0;

	if (!next)
		return false;
	for (; from; from = segment_parent(&walker->path, from))
		if (from->thread.tid == next->tid || links++ == MAX_LINKS)
			return false;
	return true;
}

static void follow(struct walker *walker, const struct segment *template,
		   const struct segment_type *type, struct task *next)
{
	int32_t link = (int32_t)walker->path.count;

	walker_add(walker, template, type)->other = snapshot_of(next);
	if (!template->is_summed) {
		critical_path_add(walker, next, link, template->start_ns, template->end_ns);
		return;
	}

	struct segment rest =
		critical_path_template(walker, next, link, template->start_ns, template->end_ns);

	walker_add(walker, &rest, &segment_unfollowed);
}

/* Each thread from HOLDER down to WAIT is known to want a lock that the next one has. */
static bool closes_cycle(const struct walker *walker, const struct segment *wait,
			 const struct task *holder)
{
	while (wait && wait->holder_is_known && wait->thread.tid != holder->tid)
		wait = segment_parent(&walker->path, wait);
	return wait && wait->holder_is_known;
}

static void add_wait(struct walker *walker, const struct episode *episode, struct segment *template)
{
	struct task *holder = model_find(walker->model, episode->holder);

	template->state = TASK_SLEEPING;
	template->class = episode->class;
	template->futex_use = episode->futex_use;
	template->label = episode->label;
	template->resource = episode->resource;
	template->asleep_since_ns = episode->start_ns;
	template->is_likely_lock = episode->class == WAIT_FUTEX;
	template->holder_is_known = holder && (episode->futex_use == FUTEX_USE_MUTEX ||
					       episode->class == WAIT_FILE_LOCK);
	if (critical_path_can_follow(walker, template, holder))
		follow(walker, template, &segment_link, holder);
	else if (holder && closes_cycle(walker, template, holder))
		walker_add(walker, template, &segment_deadlock)->other = snapshot_of(holder);
	else
		walker_add(walker, template, &segment_sleep);
}

/* A thread that has slept on a condition then waits briefly for its interpreter in the same way. */
static bool is_same_timed_wait(const struct past_interval *sleep, const struct past_interval *next,
			       bool is_first)
{
	return next->futex_use == FUTEX_USE_TIMED &&
	       (!is_first ||
		next->end_ns - next->start_ns >= (sleep->end_ns - sleep->start_ns) / BRIEF_DIVISOR);
}

/* The sleep at the same place that follows SLEEP at once, if a timer ended that. */
static bool sleeps_again(struct walker *walker, struct task *task,
			 const struct past_interval *sleep, bool is_first,
			 struct past_interval *next)
{
	int64_t latest_ns = saturating_add(
		sleep->end_ns, MIN((sleep->end_ns - sleep->start_ns) / 2, LONGEST_CHECK_NS));

	if (sleep->state != TASK_SLEEPING || !sleep->stack || sleep->wake.source == WAKE_TASK ||
	    sleep->awaited || sleep->summed)
		return false;
	*next = *sleep;
	do {
		if (next->end_ns >= latest_ns)
			return false;
		*next = history_of_task(walker->history, task, next->end_ns);
		walker->steps++;
	} while (next->state == TASK_RUNNABLE || next->state == TASK_RUNNING);
	return next->state == TASK_SLEEPING && next->stack == sleep->stack && !next->summed &&
	       (sleep->futex_use != FUTEX_USE_TIMED || is_same_timed_wait(sleep, next, is_first));
}

/* In a unit of work, a wait that is checked on a timer is one wait, for whatever ends it. */
static void add_sleep(struct walker *walker, struct task *task, struct past_interval sleep,
		      struct segment *template)
{
	template->asleep_since_ns = sleep.start_ns;
	for (struct past_interval next;
	     walker->in_work && sleep.end_ns < template->end_ns &&
	     sleeps_again(walker, task, &sleep, sleep.start_ns == template->asleep_since_ns,
			  &next) &&
	     next.start_ns < template->end_ns;)
		sleep = next;

	const struct reason *reason =
		reasons_of_sleep(walker->reasons, &(struct interval){ .task = task,
								      .state = sleep.state,
								      .stopped = sleep.stopped,
								      .stack = sleep.stack });

	template->end_ns = MIN(template->end_ns, sleep.end_ns);
	template->class = (uint8_t)reason->class;
	template->label = sleep.stack || reason->matched ? reason->label : NULL;
	template->resource = sleep.resource;
	template->futex_use = sleep.futex_use;
	template->wake = sleep.wake;
	if (sleep.awaited == AWAITED_ROOM && walker->is_served) {
		template->class = WAIT_FULL_SOCKET;
		template->label = "waiting for room to write";
	}
	template->awaited = sleep.awaited == AWAITED_ROOM ? AWAITED_UNKNOWN : sleep.awaited;

	struct task *next = link_of(walker, task, template, sleep.end_ns);

	if (critical_path_can_follow(walker, template, next))
		follow(walker, template, &segment_link, next);
	else
		walker_add(walker, template, &segment_sleep);
}

static void count_sample(void *context, struct code_stack *sample)
{
	struct segment *running = context;

	running->steps++;
	running->cpu = sample->cpu;
}

/* Where switches are missing, a thread's samples still show for how long it ran. */
static void add_unknown(struct walker *walker, struct segment unknown)
{
	int64_t period_ns = walker->model->trace->code.sample_period_ns;
	struct segment running = unknown;

	running.steps = 0;
	if (walker->code_log && period_ns > 0)
		code_log_visit(walker->code_log, CODE_SAMPLE, unknown.thread.tid, unknown.start_ns,
			       unknown.end_ns - 1, count_sample, &running);
	if (running.steps) {
		if (running.steps < segment_length(&unknown) / period_ns)
			running.end_ns = unknown.start_ns + running.steps * period_ns;
		unknown.start_ns = running.end_ns;
		running.state = TASK_RUNNING;
		running.steps = 1;
		running.is_sampled = true;
		walker_add(walker, &running, &segment_running);
	}
	if (!running.steps || segment_length(&unknown) > 0)
		walker_add(walker, &unknown, &segment_unknown);
}

/* Adds the first stretch of TEMPLATE's time, which PAST covers, and cuts the template to it. */
static void add_first_stretch(struct walker *walker, struct task *task,
			      const struct past_interval *past, struct segment *template)
{
	const struct episode *episode = tracks_find(walker->tracks, task, -1, past->state,
						    template->start_ns, &template->end_ns);

	template->state = past->state;
	template->cpu = past->cpu;
	if (past->state != TASK_UNKNOWN)
		template->thread.prio = past->prio;
	if (episode && !episode->type) {
		if (episode->is_only_sleeps)
			template->end_ns = MIN(template->end_ns, past->end_ns);
		add_wait(walker, episode, template);
		return;
	}
	template->is_summed = past->summed;
	template->steps = steps_in(past, template->end_ns - template->start_ns);
	if (!episode && past->state >= TASK_SLEEPING) {
		add_sleep(walker, task, *past, template);
		return;
	}
	template->end_ns = MIN(template->end_ns, past->end_ns);
	if (past->state == TASK_UNKNOWN)
		add_unknown(walker, *template);
	else if (episode)
		walker_add_episode(walker, template, episode);
	else if (past->state == TASK_RUNNABLE)
		runqueue_walk(walker, task, past, template);
	else
		walker_add_on_cpu(walker, template, &segment_running);
}

/* The sums that stand for a thread's next intervals. */
struct sums_ahead {
	struct past_interval sums[MOST_SUMS];
	size_t next, count;
};

static struct past_interval interval_at(const struct walker *walker, struct task *task,
					struct sums_ahead *ahead, int64_t time_ns, int64_t end_ns)
{
	int64_t part_ns = (walker->end_ns - walker->start_ns) / RESOLUTION_DIVISOR;

	while (ahead->next < ahead->count && ahead->sums[ahead->next].end_ns <= time_ns)
		ahead->next++;
	if (ahead->next == ahead->count && walker->path.count >= MAX_SEGMENTS) {
		ahead->next = 0;
		ahead->count = history_sum(walker->history, task, time_ns,
					   MIN(end_ns, time_ns + part_ns), ahead->sums);
	}
	return ahead->next < ahead->count ? ahead->sums[ahead->next]
					  : history_of_task(walker->history, task, time_ns);
}

struct segment critical_path_template(const struct walker *walker, const struct task *task,
				      int32_t parent, int64_t start_ns, int64_t end_ns)
{
	return (struct segment){
		.start_ns = start_ns,
		.end_ns = end_ns,
		.parent = parent,
		.cpu = -1,
		.steps = 1,
		.thread = snapshot_of(task),
		.other = snapshot_of(NULL),
		.in_work = walker->in_work,
		.queue = walker->queue,
	};
}

void critical_path_add(struct walker *walker, struct task *task, int32_t parent, int64_t start_ns,
		       int64_t end_ns)
{
	struct task *creator = model_find(walker->model, history_creator(walker->history, task));
	const struct segment blank = critical_path_template(walker, task, parent, start_ns, end_ns);
	struct sums_ahead ahead;

	ahead.next = ahead.count = 0;
	while (start_ns < end_ns) {
		struct segment template = blank;

		template.start_ns = start_ns;
		if (start_ns < task->born_ns &&
		    critical_path_can_follow(walker, &template, creator)) {
			template.end_ns = MIN(end_ns, task->born_ns);
			follow(walker, &template, &segment_unborn, creator);
		} else {
			struct past_interval past =
				interval_at(walker, task, &ahead, start_ns, end_ns);

			add_first_stretch(walker, task, &past, &template);
		}
		start_ns = template.end_ns;
	}
}

void critical_path_begin(struct walker *walker, int64_t start_ns, int64_t end_ns, bool in_work)
{
	walker->path.count = 0;
	walker->start_ns = start_ns;
	walker->end_ns = end_ns;
	walker->in_work = in_work;
	walker->is_served = false;
	walker->ahead = 0;
	walker->goroutine.stack = NULL;
	walker->progress_seen = (struct progress_seen){ 0 };
}
