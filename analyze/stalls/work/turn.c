/* One turn of an event loop, from a poll to the next, that is far longer than its others. */
#include "analyze/stalls/work/kinds.h"

enum {
	FEWEST_TURNS = 10,
	LONG_TURN_FACTOR = 20, /* times the mean of those before */
};

/* A loop that serves nobody may take its time. */
#define SHORTEST_UNAWAITED_NS (100 * NS_PER_MS)

const struct work_kind work_turn = {
	.name = "run",
	.verb = "took",
	.object = " over one turn of its event loop",
	.directness = UNNOTICED_WORK,
};

static void offer(struct finder *finder, const struct turn *turn, bool unfinished)
{
	int64_t duration_ns = turn->end_ns - turn->start_ns;
	const struct series *serves = *finder_served(finder, turn->task);

	/* Other workers went on answering, so any request that it held up speaks for itself. */
	if (serves && !serves->is_multiplexed && duration_ns < finder->asked_ns &&
	    serves->latest_end_ns > turn->end_ns - duration_ns / 2)
		return;
	if (turn->earlier >= FEWEST_TURNS &&
	    duration_ns / LONG_TURN_FACTOR >= turn->earlier_ns / turn->earlier &&
	    (serves || (!unfinished && (finder->is_given || duration_ns >= SHORTEST_UNAWAITED_NS))))
		finder_offer(finder, turn->task, turn->task->cpu,
			     &(struct work){ &work_turn, NULL, turn->start_ns, turn->end_ns,
					     .unfinished = unfinished });
}

static void take_turn(void *finder, const struct turn *turn)
{
	offer(finder, turn, false);
}

/* A sleep that has not ended may be the one in which the thread is idle. */
static void take_open(void *context, const struct interval *open)
{
	struct finder *finder = context;
	struct turn turn;

	if (open->state != TASK_SLEEPING &&
	    work_log_open_turn(finder->walker->work_log, open->task, open->end_ns, &turn))
		offer(finder, &turn, true);
}

static void end_period(void *finder, bool is_last)
{
	const struct run *run = ((struct finder *)finder)->run;

	if (is_last)
		model_visit_open(run->model, run->report->period_end_ns, take_open, finder);
}

void find_turns(struct finder *finder)
{
	work_log_listen_to_turns(finder->walker->work_log, take_turn, finder);
	listeners_add(&finder->period_listeners, end_period, finder);
}
