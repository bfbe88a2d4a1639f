/* A thread waited for another, for anything that no later cause claims. */
#include "analyze/stalls/causes/causes.h"
#include "analyze/stalls/history/android_waits.h"
#include "analyze/stalls/path/request_path.h"
#include "common/units.h"

enum detail {
	CALLS, /* of the stalled thread, to the verdict's resource */
};

static bool claim(void *self, const segment_list *path, const struct segment *segment,
		  struct blame *blame)
{
	const struct segment *link = segment_parent(path, segment);

	(void)self;
	blame->culprit = segment->thread;
	/* A peer whose past is unknown is still known to have been asked. */
	return link && (segment->type->is_own ||
			(segment->type == &segment_unknown && link->type == &segment_handed_on));
}

void note_awaited_client(struct walker *walker, struct verdict *verdict)
{
	const struct segment *main = &walker->path.at[verdict->main_segment];
	struct work_query query = { PIECE_CLIENT_WAIT,
				    pid_or_tid(main->thread.pid, main->thread.tid),
				    main->thread.tid, main->start_ns, .end_ns = main->end_ns };
	const struct piece *wait = main->awaited == AWAITED_CLIENT
					   ? work_log_find(walker->work_log, &query, &walker->steps)
					   : NULL;
	const struct task *sender =
		main->wake.source == WAKE_TASK ? model_find(walker->model, main->wake.id) : NULL;

	if (wait)
		verdict->client = wait->peer;
	if (wait && sender)
		verdict->client_thread = snapshot_of(sender);
}

void describe_awaited_client(const struct finding *finding, struct bytes *out)
{
	const char *client = finding->verdict->client.text;

	if (finding->main->awaited == AWAITED_CLIENT)
		bytes_printf(out, ", which was waiting for its own client%s%s", *client ? " " : "",
			     client);
	if (finding->verdict->client_thread.tid > 0) {
		bytes_puts(out, ", ");
		describe_thread(&finding->verdict->client_thread, out);
	}
}

/* Before a thread was born, its creator's short waits were only the program's other business. */
static bool shows_work(const segment_list *path, const struct segment *main)
{
	return main->state != TASK_SLEEPING && !(main->type == &segment_unfollowed &&
						 segment_top(path, main)->type == &segment_unborn);
}

static void refine(void *self, struct walker *walker, struct verdict *verdict)
{
	const struct segment *main = &walker->path.at[verdict->main_segment];

	(void)self;
	for (int32_t up = main->parent; up >= 0 && !verdict->resource;
	     up = walker->path.at[up].parent)
		if (walker->path.at[up].awaited == AWAITED_PEER)
			verdict->resource = walker->path.at[up].resource;
	for (const struct segment *at = walker->path.at; at < vector_end(&walker->path); at++)
		if (at->parent < 0 && at->awaited == AWAITED_PEER &&
		    at->resource == verdict->resource)
			verdict->detail[CALLS] += at->steps;
	verdict->may_be_chosen = main->in_work && !shows_work(&walker->path, main) &&
				 main->thread.pid == walker->path.at[0].thread.pid;
	note_awaited_client(walker, verdict);
}

static void describe_chain(const segment_list *path, const struct segment *last, struct bytes *out)
{
	if (last->parent >= 0) {
		describe_chain(path, &path->at[last->parent], out);
		bytes_puts(out, " > ");
	}
	bytes_puts(out, thread_name(&last->thread));
}

static void describe(const struct finding *finding, struct explanation *out)
{
	const struct thread_snapshot *culprit = &finding->verdict->culprit;
	const struct segment *wait = segment_parent(finding->path, finding->main);
	bool slept = finding->main->type == &segment_sleep;
	int64_t calls = (int64_t)finding->verdict->detail[CALLS];

	bytes_puts(&out->verdict, "waiting on ");
	describe_thread(culprit, &out->verdict);
	describe_awaited_client(finding, &out->verdict);
	if (calls >= MANY_CALLS)
		bytes_printf(&out->verdict, ", in %s calls", format_count(calls).text);
	else if (finding->main->awaited != AWAITED_CLIENT &&
		 finding->main->type != &segment_unknown &&
		 finding->main->type != &segment_unfollowed)
		bytes_printf(&out->verdict, ", which was %s", slept ? "asleep" : "at work");
	bytes_puts(&out->verdict, ": ");
	describe_chain(finding->path, finding->main, &out->verdict);
	if (wait->type == &segment_link && wait->wake.source == WAKE_UNSEEN &&
	    wait->class == WAIT_FUTEX && !wait->is_likely_lock)
		out->inferred =
			"whom it waits for, as only that thread of its process got stuck before it";
	if (finding->verdict->resource)
		bytes_printf(&out->observed, "; the call%s to %s",
			     calls >= MANY_CALLS ? "s were" : " was", finding->verdict->resource);
	for (const struct segment *link = finding->main;
	     (link = segment_parent(finding->path, link));) {
		if (link->label != binder_call_label || link->parent >= 0)
			continue;
		bytes_puts(&out->verdict, ", in a binder call");
		bytes_printf(&out->next_step,
			     "make that call from another thread than %s, or keep its result",
			     thread_name(&link->thread));
		return;
	}
	if (calls >= MANY_CALLS)
		bytes_puts(&out->next_step, FEWER_CALLS_ADVICE);
	else if (slept && !finding->culprit_place)
		bytes_printf(
			&out->next_step,
			"see why %s sleeps: lrec analyze sleep --tid %d --max-interruptible 1h",
			thread_name(culprit), culprit->tid);
	else
		advise_on_work(finding, culprit, &out->next_step);
}

const struct cause cause_waiting_on_task = {
	.name = "waiting_on_task",
	.doing = "being waited for",
	.title = "Waiting on a task",
	.meaning = "It waited for another thread to answer.",
	.claim = claim,
	.refine = refine,
	.describe = describe,
};
