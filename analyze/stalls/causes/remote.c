/* A thread waited for the answer of a peer that the trace does not show. */
#include "analyze/stalls/causes/causes.h"
#include "common/units.h"

static bool claim(void *self, const segment_list *path, const struct segment *segment,
		  struct blame *blame)
{
	(void)self, (void)path;
	if (segment->parent >= 0)
		blame->culprit = segment->thread;
	return segment->type == &segment_sleep && segment->wake.source != WAKE_TASK &&
	       (segment->awaited == AWAITED_PEER ||
		(segment->in_work && segment->parent < 0 && segment->class == WAIT_SOCKET &&
		 !segment->awaited));
}

static void refine(void *self, struct walker *walker, struct verdict *verdict)
{
	const struct segment *main = &walker->path.at[verdict->main_segment];
	struct work_query query = { WORK_CALL, pid_or_tid(main->thread.pid, main->thread.tid),
				    .start_ns = main->start_ns, .end_ns = main->end_ns };
	const struct work *call = work_log_find(walker->work_log, &query, &walker->steps);

	(void)self;
	verdict->resource = main->resource;
	if (call && call->endpoint == main->resource)
		verdict->detail[0] = call->retransmits.count;
}

static void describe(const struct finding *finding, struct explanation *out)
{
	const char *peer = finding->verdict->resource ? finding->verdict->resource : "a peer";
	unsigned long long retransmits = finding->verdict->detail[0];

	bytes_printf(&out->verdict, "remote: %s waited for %s", finding_subject(finding), peer);
	if (!retransmits) {
		bytes_printf(&out->next_step, "record on the machine of %s at the same time", peer);
		return;
	}
	bytes_printf(&out->verdict, ", after %s",
		     format_counted((int64_t)retransmits, "retransmit").text);
	bytes_printf(&out->next_step,
		     "look for packet loss on the way to %s, or a full listen queue there", peer);
}

const struct cause cause_remote = {
	.name = "remote",
	.doing = "waiting for a peer",
	.title = "Remote",
	.meaning = "It waited for a peer that this trace does not show, or for the network.",
	.claim = claim,
	.refine = refine,
	.describe = describe,
};
