/*
 * A goroutine that stays parked while it serves a request that has no times: a stream of HTTP/2 or
 * gRPC, or one that was read before the recording.
 */
#include "analyze/stalls/path/goroutine_path.h"
#include "analyze/stalls/work/kinds.h"

/* Only to save work: the rule asks for more. */
#define SHORTEST_NS (50 * NS_PER_MS)

static void walk(struct walker *walker, struct task *task, struct work *work)
{
	goroutine_path_add(walker, task, work->series->key);
}

static void add_evidence(const struct work *work, struct bytes *out)
{
	(void)work;
	bytes_puts(out, "; its length is from the first look that found it to the last");
}

/* The fast ones are never seen, so it has no noun to count them by. */
static const struct work_kind work_handler = {
	.name = "handler",
	.verb = "kept a handler waiting for",
	.directness = AWAITED_WORK,
	.has_baseline = true,
	.walk = walk,
	.add_evidence = add_evidence,
};

/* Each place has a series of its own, so that a long poll hides no other wait. */
static void take_wait(void *context, const struct goroutine_wait *wait)
{
	struct finder *finder = context;
	struct task *task = model_find(finder->run->model, wait->pid);
	enum parking_reason reason = wait->parking.reason;
	struct work work = { &work_handler,
			     NULL,
			     wait->start_ns,
			     MIN(wait->end_ns, finder->run->model->now_ns),
			     .unfinished = goroutine_wait_is_open(wait),
			     .began_earlier = !wait->earliest_ns };
	bool is_imposed = reason == PARKED_ON_LOCK || reason == PARKED_ON_POOL;
	bool is_untimed =
		wait->parking.role == PARKED_STREAM_HANDLER ||
		(wait->parking.role == PARKED_HANDLER && work.began_earlier && is_imposed);

	if (!task || !is_untimed || reason <= PARKED_IN_CALL ||
	    work_length(&work) < MIN(SHORTEST_NS, finder->asked_ns))
		return;
	if (!is_imposed)
		work.parked = (work.unfinished || work.began_earlier) && reason != PARKED_ON_NETWORK
				      ? PARKED_ALWAYS
				      : PARKED_IF_COMMON;
	work.series = series_get(&finder->series, &work_handler, wait->site);
	for (uint32_t i = 0; i < MIN(wait->count, FINDER_QUEUE_SIZE); i++)
		finder_offer(finder, task, task->cpu, &work);
}

static void end_period(void *goroutines, bool is_last)
{
	goroutines_flush(goroutines, is_last);
}

void find_handlers(struct finder *finder)
{
	struct code_log *log = finder->walker->code_log;

	if (!log)
		return;
	goroutines_listen(code_log_goroutines(log), take_wait, finder);
	listeners_add(&finder->period_listeners, end_period, code_log_goroutines(log));
}
