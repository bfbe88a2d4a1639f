/* Whatever no other cause claims. */
#include "analyze/stalls/causes/causes.h"

static bool claim(void *self, const segment_list *path, const struct segment *segment,
		  struct blame *blame)
{
	(void)self, (void)path, (void)segment, (void)blame;
	return true;
}

static void refine(void *self, struct walker *walker, struct verdict *verdict)
{
	(void)self;
	verdict->may_be_chosen =
		walker->in_work && walker->path.at[verdict->main_segment].state == TASK_SLEEPING;
}

static void describe_sleep(const struct finding *finding, struct explanation *out)
{
	const struct segment *sleep = finding->main;

	if (sleep->awaited == AWAITED_CLIENT)
		bytes_puts(&out->verdict, "idle: it waited for a client's next request");
	else if (sleep->label)
		bytes_printf(&out->verdict, "no other thread is involved: %s", sleep->label);
	else
		bytes_puts(&out->verdict, "unknown: the trace does not say");
	if (finding->trace->kinds & KIND(EVENT_STACK))
		bytes_printf(&out->next_step, "lrec analyze sleep --stacks --tid %d",
			     sleep->thread.tid);
	else
		bytes_puts(&out->next_step, "record with the stacks profile to see where it slept");
}

static void describe_gap(const struct trace *trace, struct explanation *out)
{
	bytes_puts(&out->verdict, "unknown: the trace does not say");
	bytes_puts(&out->next_step,
		   trace->lost_events || trace->has_uncounted_loss
			   ? "'lrec analyze info' shows whether events were lost; a larger -b helps"
		   : trace->shed.count ? "detail was shed then; '--overhead none' keeps it all"
		   : trace->lacks_switches
			   ? "record again: a filter or the kernel left switches out of this trace"
			   : "start recording earlier: this began before the trace knew what was "
			     "going on");
}

static void describe(const struct finding *finding, struct explanation *out)
{
	const struct segment *main = finding->main;

	out->is_guess = main->in_work;
	if (main->type == &segment_slow_wake) {
		bytes_printf(&out->verdict, "unknown: CPU %d stayed idle after the wakeup",
			     main->cpu);
		bytes_puts(&out->next_step,
			   "look for a deep idle state, a busy hypervisor or a CPU quota");
	} else if (main->type == &segment_sleep) {
		describe_sleep(finding, out);
	} else if (main->type->is_own) {
		bytes_puts(&out->verdict, "no wait: the thread's own work");
		advise_on_work(finding, &main->thread, &out->next_step);
	} else {
		describe_gap(finding->trace, out);
	}
}

const struct cause cause_unknown = {
	.name = "unknown",
	.doing = "not known",
	.is_noise = true,
	.title = "Unknown cause",
	.android_advice = "open the trace at ui.perfetto.dev, at that time",
	.claim = claim,
	.refine = refine,
	.describe = describe,
};
