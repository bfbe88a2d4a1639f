#include "analyze/stalls/path/critical_path.h"

#include "analyze/stalls/path/links.h"
#include "analyze/stalls/path/runqueue.h"

enum {
	MAX_LINKS = 256,
	/* A full path still takes what is at least this part of it, until it is twice as long. */
	NOTABLE_DIVISOR = 50,
};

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
	walker_add(walker, template, type)->other = snapshot_of(next);
	critical_path_add(walker, next, (int32_t)walker->path.count - 1, template->start_ns,
			  template->end_ns);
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

/* The sleep at the same place that follows SLEEP at once, if a timer ended that. */
static bool sleeps_again(struct walker *walker, struct task *task,
			 const struct past_interval *sleep, struct past_interval *next)
{
	int64_t latest_ns = saturating_add(
		sleep->end_ns, MIN((sleep->end_ns - sleep->start_ns) / 2, LONGEST_CHECK_NS));

	if (sleep->state != TASK_SLEEPING || !sleep->stack || sleep->wake.source == WAKE_TASK ||
	    sleep->awaited)
		return false;
	*next = *sleep;
	do {
		if (next->end_ns >= latest_ns)
			return false;
		*next = history_of_task(walker->history, task, next->end_ns);
		walker->steps++;
	} while (next->state == TASK_RUNNABLE || next->state == TASK_RUNNING);
	return next->state == TASK_SLEEPING && next->stack == sleep->stack;
}

/* In a unit of work, a wait that is checked on a timer is one wait, for whatever ends it. */
static void add_sleep(struct walker *walker, struct task *task, struct past_interval sleep,
		      struct segment *template)
{
	template->asleep_since_ns = sleep.start_ns;
	for (struct past_interval next; walker->in_work && sleep.end_ns < template->end_ns &&
					sleeps_again(walker, task, &sleep, &next) &&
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
	template->awaited = sleep.awaited;
	template->wake = sleep.wake;

	struct task *next = link_of(walker, task, template, sleep.end_ns);

	if (critical_path_can_follow(walker, template, next))
		follow(walker, template, &segment_link, next);
	else
		walker_add(walker, template, &segment_sleep);
}

/* Adds the first stretch of TEMPLATE's time, and cuts the template down to it. */
static void add_first_stretch(struct walker *walker, struct task *task, struct segment *template)
{
	struct past_interval past = history_of_task(walker->history, task, template->start_ns);
	const struct episode *episode = tracks_find(walker->tracks, task, -1, past.state,
						    template->start_ns, &template->end_ns);

	template->state = past.state;
	template->cpu = past.cpu;
	if (past.state != TASK_UNKNOWN)
		template->thread.prio = past.prio;
	if (episode && !episode->type) {
		if (episode->is_only_sleeps)
			template->end_ns = MIN(template->end_ns, past.end_ns);
		add_wait(walker, episode, template);
		return;
	}
	if (!episode && past.state >= TASK_SLEEPING) {
		add_sleep(walker, task, past, template);
		return;
	}
	template->end_ns = MIN(template->end_ns, past.end_ns);
	template->is_forgotten = past.forgotten;
	if (past.all_short && template->in_work && template->parent < 0)
		walker_add(walker, template, &segment_truncated);
	else if (past.state == TASK_UNKNOWN)
		walker_add(walker, template, &segment_unknown);
	else if (episode)
		walker_add_episode(walker, template, episode);
	else if (past.state == TASK_RUNNABLE)
		runqueue_walk(walker, task, &past, template);
	else
		walker_add_on_cpu(walker, template, &segment_running);
}

/* The short steps of a thread that is only waited for make way first. */
static bool is_full(const struct walker *walker, int32_t parent)
{
	return walker->path.count >= walker->most_segments / (parent < 0 ? 1 : 2);
}

/* Adds one segment for the steps up to the next notable one. False if that comes first. */
static bool skip_short_steps(struct walker *walker, struct task *task, struct segment *template)
{
	int64_t notable_ns = MAX((walker->end_ns - walker->start_ns) / NOTABLE_DIVISOR, 1);
	int64_t time_ns = template->start_ns, ran_ns = 0;

	while (template->end_ns - time_ns >= notable_ns &&
	       walker->path.count < 2 * walker->most_segments) {
		struct past_interval past = history_of_task(walker->history, task, time_ns);

		if (past.end_ns - time_ns >= notable_ns) {
			if (time_ns == template->start_ns)
				return false;
			template->end_ns = time_ns;
			break;
		}
		ran_ns += past.state == TASK_RUNNING ? past.end_ns - time_ns : 0;
		time_ns = past.end_ns;
		walker->steps++;
	}
	template->mostly_ran = ran_ns * 2 > time_ns - template->start_ns;
	walker_add(walker, template, &segment_truncated);
	return true;
}

struct segment critical_path_template(const struct walker *walker, const struct task *task,
				      int32_t parent, int64_t start_ns, int64_t end_ns)
{
	return (struct segment){
		.start_ns = start_ns,
		.end_ns = end_ns,
		.parent = parent,
		.cpu = -1,
		.thread = snapshot_of(task),
		.other = snapshot_of(NULL),
		.in_work = walker->in_work,
	};
}

void critical_path_add(struct walker *walker, struct task *task, int32_t parent, int64_t start_ns,
		       int64_t end_ns)
{
	struct task *creator = model_find(walker->model, history_creator(walker->history, task));
	const struct segment blank = critical_path_template(walker, task, parent, start_ns, end_ns);

	while (start_ns < end_ns) {
		struct segment template = blank;

		template.start_ns = start_ns;
		if (is_full(walker, parent) && skip_short_steps(walker, task, &template)) {
			start_ns = template.end_ns;
			continue;
		}
		if (start_ns < task->born_ns &&
		    critical_path_can_follow(walker, &template, creator)) {
			template.end_ns = MIN(end_ns, task->born_ns);
			follow(walker, &template, &segment_unborn, creator);
		} else {
			add_first_stretch(walker, task, &template);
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
}
