/* The work's own thread ran. A verdict also says so if it slept by choice. */
#include "analyze/stalls/causes/causes.h"

enum detail {
	MEAN_KHZ,
	HIGHEST_KHZ,
};

/* A lower share of the fastest CPU's rate is worth a remark. */
#define SLOW_CLOCK_SHARE 0.75

static bool claim(void *self, const segment_list *path, const struct segment *segment,
		  struct blame *blame)
{
	(void)self, (void)path;
	blame->culprit = segment->thread;
	return segment->in_work && segment->parent < 0 && segment->type == &segment_running;
}

static void note_frequency(const struct walker *walker, struct verdict *verdict)
{
	double cycles = 0, ran_ns = 0;

	for (const struct segment *at = walker->path.at; at < vector_end(&walker->path); at++) {
		int64_t khz = at->type == &segment_running && at->parent < 0
				      ? frequency_at(walker->frequency_log, at->cpu,
						     at->start_ns + segment_length(at) / 2)
				      : 0;

		cycles += (double)khz * (double)segment_length(at);
		ran_ns += khz ? (double)segment_length(at) : 0;
	}
	verdict->detail[MEAN_KHZ] =
		ran_ns > (double)verdict->cause_ns / 2 ? (uint64_t)(cycles / ran_ns) : 0;
	verdict->detail[HIGHEST_KHZ] = (uint64_t)highest_frequency(walker->frequency_log);
}

/* The thread may have been working for another connection than the stalled request's. */
static void refine(void *self, struct walker *walker, struct verdict *verdict)
{
	const struct segment *main = &walker->path.at[verdict->main_segment];
	int64_t end_ns = walker->path.at[walker->path.count - 1].end_ns;
	struct work_query query = { PIECE_SERVING, pid_or_tid(main->thread.pid, main->thread.tid),
				    main->thread.tid, walker->start_ns, .end_ns = end_ns };
	const struct piece *work =
		segment_is_set_aside(main)
			? NULL
			: work_log_find(walker->work_log, &query, &walker->steps);

	(void)self;
	if (work && 2 * overlap_ns(work->start_ns, work->end_ns, walker->start_ns, end_ns) >=
			    end_ns - walker->start_ns)
		verdict->client = work->peer;
	note_frequency(walker, verdict);
	verdict->may_be_chosen = main->state == TASK_SLEEPING && main->class != WAIT_TIMER;
}

void advise_on_work(const struct finding *finding, const struct thread_snapshot *thread,
		    struct bytes *out)
{
	if (finding->culprit_place && thread->tid == finding->verdict->culprit.tid)
		bytes_printf(out, "look at %s in %s", finding->culprit_place, thread_name(thread));
	else if (finding->main->spans && thread->tid == finding->main->thread.tid)
		bytes_printf(out, "look at what %s does in '%s'", thread_name(thread),
			     innermost_span(finding->main->spans));
	else if (finding->trace->is_android)
		bytes_printf(out,
			     "to see what %s runs, add trace sections, or run: simpleperf record "
			     "-g -t %d",
			     thread_name(thread), thread->tid);
	else
		bytes_printf(out, "to see what %s runs, record its code: lrec why -p %d",
			     thread_name(thread),
			     trace_local_pid(&finding->trace->containers,
					     pid_or_tid(thread->pid, thread->tid)));
}

static void describe_frequency(const struct verdict *verdict, struct explanation *out)
{
	double mean_khz = (double)verdict->detail[MEAN_KHZ],
	       highest_khz = (double)verdict->detail[HIGHEST_KHZ];

	if (mean_khz > 0 && mean_khz < SLOW_CLOCK_SHARE * highest_khz)
		bytes_printf(&out->verdict, ", at %.0f MHz where CPUs reach %.0f", mean_khz / 1000,
			     highest_khz / 1000);
}

static void describe(const struct finding *finding, struct explanation *out)
{
	const struct segment *main = finding->main;
	const char *client = finding->verdict->client.text;

	bytes_puts(&out->verdict, "busy: ");
	if (segment_is_set_aside(main)) {
		bytes_puts(
			&out->verdict,
			"the request waited inside the program, while its thread went on serving");
		bytes_puts(&out->next_step, "look for a timer, a queue or a lock of the program's "
					    "own; a long poll looks the same");
		out->is_guess = true;
		return;
	}
	if (main->state == TASK_SLEEPING && main->wake.source == WAKE_UNSEEN &&
	    main->class != WAIT_TIMER) {
		bytes_puts(&out->verdict, "its thread went to sleep, and nothing woke it");
		bytes_printf(&out->next_step, "see what %s waits for, and who should end that",
			     finding->culprit_place ? finding->culprit_place
						    : thread_name(&main->thread));
		out->is_guess = main->class == WAIT_POLL;
		return;
	}
	bytes_printf(&out->verdict,
		     main->state == TASK_SLEEPING ? "%s slept on a timer" : "%s's own work",
		     main->thread.tid == finding->path->at[0].thread.tid
			     ? "its thread"
			     : thread_name(&main->thread));
	describe_frequency(finding->verdict, out);
	if (finding->activity && main->state != TASK_SLEEPING)
		bytes_printf(&out->verdict, ", %s", finding->activity);
	if (*client)
		bytes_printf(&out->verdict, ", after a request from %s", client);
	if (main->state == TASK_SLEEPING)
		bytes_printf(&out->next_step, "find the sleep or the timeout in %s",
			     finding->culprit_place ? finding->culprit_place
			     : main->spans          ? innermost_span(main->spans)
						    : thread_name(&main->thread));
	else
		advise_on_work(finding, &main->thread, &out->next_step);
}

const struct cause cause_busy = {
	.name = "busy",
	.doing = "computing",
	.title = "Busy",
	.meaning = "Its own thread was at work, or had chosen to sleep.",
	.claim = claim,
	.refine = refine,
	.describe = describe,
};
