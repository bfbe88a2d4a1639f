/* A thread waited for the answer of a peer that the trace does not show. */
#include "analyze/stalls/causes/causes.h"
#include "common/pattern.h"
#include "common/units.h"

static bool claim(void *self, const segment_list *path, const struct segment *segment,
		  struct blame *blame)
{
	(void)self;
	if (lock_in_work_above(path, segment))
		return false;
	if (segment->type == &segment_calls && segment->other.tid > 0)
		blame->culprit = segment->other;
	else if (segment->parent >= 0)
		blame->culprit = segment->thread;
	return segment->type == &segment_calls ||
	       (segment->type == &segment_sleep && segment->wake.source != WAKE_TASK &&
		(segment->awaited == AWAITED_PEER ||
		 (segment->in_work && segment->parent < 0 && segment->class == WAIT_SOCKET &&
		  !segment->awaited)));
}

static void refine(void *self, struct walker *walker, struct verdict *verdict)
{
	const struct segment *main = &walker->path.at[verdict->main_segment];

	(void)self;
	verdict->resource = main->resource;
	/* A busy loop's calls may have been for its other requests. */
	verdict->may_be_chosen = main->type == &segment_calls && main->one_of_many;
}

void advise_on_peer(const char *address, struct bytes *out)
{
	if (!address)
		bytes_puts(out, "find whom it calls: lrec analyze requests --direction out");
	else if (text_starts_with_any(address, "127. [::1] / @ unix"))
		bytes_printf(out, "record the process that serves %s too, with -p", address);
	else
		bytes_printf(out, "record on the machine of %s at the same time", address);
}

/* More calls may lie in a part of the stall that the trace does not show. */
static const char *count_bound(const segment_list *path)
{
	for (const struct segment *at = path->at; at < vector_end(path); at++)
		if (at->type == &segment_unknown && at->parent < 0)
			return "at least ";
	return "";
}

static void describe(const struct finding *finding, struct explanation *out)
{
	const char *peer = finding->verdict->resource ? finding->verdict->resource : "a peer";
	const struct segment *main = finding->main;

	bytes_printf(&out->verdict, "remote: %s waited for %s", finding_subject(finding), peer);
	if (main->other.tid > 0) {
		bytes_puts(&out->verdict, ", ");
		describe_thread(&main->other, &out->verdict);
	}
	if (main->type != &segment_calls) {
		if (finding->verdict->steps > 1)
			bytes_printf(&out->verdict, ", %s%s times", count_bound(finding->path),
				     format_count(finding->verdict->steps).text);
		advise_on_peer(finding->verdict->resource, &out->next_step);
		return;
	}
	bytes_printf(&out->verdict, ", in %s%s, which took %s", count_bound(finding->path),
		     format_counted(main->steps, "call").text,
		     format_duration(main->calls_ns).text);
	bytes_puts(&out->observed, "; that includes its own work between them");
	out->inferred = finding->verdict->may_be_chosen ? "that the calls were this request's"
			: main->is_summed ? "its share of the calls that its process made"
					  : NULL;
	bytes_puts(&out->next_step, FEWER_CALLS_ADVICE);
}

const struct cause cause_remote = {
	.name = "remote",
	.doing = "waiting for a peer",
	.title = "Remote",
	.meaning = "It waited for a peer that this trace does not show, or made very many calls.",
	.claim = claim,
	.refine = refine,
	.describe = describe,
};
