/* The hypervisor ran something else in place of a virtual CPU. No event says so: it is inferred. */
#include "analyze/stalls/causes/causes.h"
#include "analyze/stalls/path/runqueue.h"
#include "analyze/stalls/path/timer_path.h"

/* A woken thread should have had the CPU at once: that was idle, or ran a lesser one's own code. */
static const struct segment_type *find_stolen(void *self, const struct walker *walker,
					      const struct runqueue_wait *wait,
					      const struct cpu_slice *slice)
{
	const struct past_interval *woken = wait->interval;
	int cpu = wait->usage.cpu;

	(void)self;
	if (woken->preempted || slice->start_ns > woken->start_ns || slice->end_ns == INT64_MAX ||
	    !steal_is_counted(walker->model->trace, cpu, woken->start_ns, slice->end_ns))
		return NULL;
	return !slice->tid || (prio_is_real_time(woken->prio) && slice->prio > woken->prio &&
			       was_in_user_mode(
				       cpu_log_interrupted(walker->cpu_log, cpu, woken->start_ns)))
		       ? &segment_stolen
		       : NULL;
}

static void *start(struct walker *walker)
{
	listeners_add(&walker->runqueue_rules, find_stolen, NULL);
	return NULL;
}

static bool claim(void *self, const segment_list *path, const struct segment *segment,
		  struct blame *blame)
{
	(void)self, (void)path, (void)blame;
	return segment->type == &segment_stolen;
}

static void refine(void *self, struct walker *walker, struct verdict *verdict)
{
	const struct segment *main = &walker->path.at[verdict->main_segment];

	(void)self;
	note_interrupted(walker, verdict);
	verdict->detail[0] = (uint64_t)cpu_facts_stolen(&walker->model->trace->cpu_facts, main->cpu,
							main->end_ns);
}

static void describe(const struct finding *finding, struct explanation *out)
{
	const struct segment *main = finding->main;
	bool was_idle = main->other.tid <= 0;

	bytes_printf(&out->verdict,
		     was_idle ? "steal: the hypervisor was slow to wake CPU %d from idle"
			      : "steal: the hypervisor took CPU %d away",
		     main->cpu);
	describe_interrupted_code(finding, out);
	if (finding->verdict->detail[0])
		bytes_printf(&out->observed,
			     "; the kernel counted %s of steal there in that second",
			     format_duration((int64_t)finding->verdict->detail[0]).text);
	out->inferred = "that the virtual CPU was not running";
	bytes_printf(&out->next_step, "on the host, give the virtual CPU a core of its own%s",
		     was_idle ? "; in the guest, idle=poll keeps it awake" : "");
}

const struct cause cause_steal = {
	.name = "steal",
	.doing = "waiting for the hypervisor",
	.is_imposed = true,
	.is_noise = true,
	.title = "Steal",
	.meaning = "The hypervisor did not run its virtual CPU.",
	.is_external = true,
	.start = start,
	.claim = claim,
	.refine = refine,
	.describe = describe,
};
