/* A thread was runnable, but a quota held it back. No event says so: it is inferred. */
#include "analyze/model/process_details.h"
#include "analyze/model/subscriptions.h"
#include "analyze/stalls/causes/cause.h"
#include "analyze/stalls/path/runqueue.h"
#include "common/cgroup_path.h"

/* No idle CPU takes this long to notice a wakeup. */
#define SLOWEST_WAKE_NS (20 * NS_PER_MS)
/* A shorter wait behind other cgroups is the scheduler's ordinary turn. */
#define LONGEST_FAIR_WAIT_NS (20 * NS_PER_MS)

struct quotas {
	const struct trace *trace;
	bool saw_new_cgroup; /* whose quota a scan may have missed */
};

static void describe_segment(const struct segment *segment, struct bytes *out)
{
	bytes_puts(out, "passed over; ");
	segment_queued.describe(segment, out);
}

static const struct segment_type segment_passed_over = { .describe = describe_segment };

/*
 * The innermost cgroup around TASK that was throttled, or may have been if only one scan is known.
 */
static const char *limiting_cgroup(const struct trace *trace, const struct task *task)
{
	const char *found = NULL;

	for (size_t i = 0; task && i < trace->quotas.capacity; i++) {
		const struct trace_quota *quota = trace->quotas.slots[i].value;

		if (quota &&
		    (trace->quota_scans > 1 ? quota->last_throttled > quota->first_throttled
					    : quota->is_set) &&
		    cgroup_contains(quota->path, task->process->cgroup) &&
		    (!found || strlen(quota->path) > strlen(found)))
			found = quota->path;
	}
	return found;
}

static bool shows_quota(const struct quotas *self, const struct walker *walker,
			const struct runqueue_wait *wait)
{
	bool idled = wait->usage.passed_over || wait->usage.idle_ns >= SLOWEST_WAKE_NS;
	bool is_long = wait->interval->end_ns - wait->interval->start_ns >= LONGEST_FAIR_WAIT_NS;

	/* Only another deadline thread can keep one from its CPU. */
	if (wait->interval->prio == DEADLINE_PRIO && wait->interval->preempted)
		return wait->usage.holder_prio != DEADLINE_PRIO || idled;
	/* Real-time threads have a quota unless it was turned off. */
	if (prio_is_real_time(wait->interval->prio) || (!idled && !is_long))
		return idled;

	const char *cgroup = limiting_cgroup(self->trace, wait->task);
	const struct task *holder = model_find(walker->model, wait->usage.holder_tid);

	if (cgroup)
		return idled || (holder && !cgroup_contains(cgroup, holder->process->cgroup));
	/* Where the quotas are unknown, only an idle CPU is evidence of one. */
	return idled &&
	       (!self->trace->quota_scans || !wait->task->process->cgroup || self->saw_new_cgroup);
}

static const struct segment_type *find_passed_over(void *self, const struct walker *walker,
						   const struct runqueue_wait *wait,
						   const struct cpu_slice *slice)
{
	/* A higher real-time priority would have had the CPU anyway. */
	if (slice->tid && slice->prio <= MAX_RT_PRIO && slice->prio < wait->interval->prio)
		return NULL;
	return shows_quota(self, walker, wait) ? &segment_passed_over : NULL;
}

static void take_new_cgroup(void *self, int64_t time_ns, struct task *task,
			    const struct event *event)
{
	(void)time_ns, (void)task, (void)event;
	((struct quotas *)self)->saw_new_cgroup = true;
}

static void *start(struct walker *walker)
{
	struct quotas *self = xcalloc(1, sizeof(*self));

	self->trace = walker->model->trace;
	listeners_add(&walker->runqueue_rules, find_passed_over, self);
	model_subscribe(walker->model, "cgroup/cgroup_mkdir", take_new_cgroup, self);
	model_observe(walker->model, &(struct observer){ .self = self, .free = free });
	return self;
}

static bool claim(void *self, const segment_list *path, const struct segment *segment,
		  struct blame *blame)
{
	(void)self, (void)path, (void)blame;
	return segment->type == &segment_passed_over;
}

static void refine(void *self, struct walker *walker, struct verdict *verdict)
{
	const struct segment *main = &walker->path.at[verdict->main_segment];
	const struct thread_snapshot *waiter = &main->thread;
	struct task *task = model_find(walker->model, waiter->tid);

	(void)self;
	if (!prio_is_real_time(waiter->prio))
		verdict->resource = limiting_cgroup(walker->model->trace, task);
	else if (waiter->prio == DEADLINE_PRIO && task)
		verdict->detail[0] =
			history_of_task(walker->history, task, main->start_ns).stack != NULL;
}

/* A yield is no stall, but only a stack tells it from an overrun. */
static void describe_deadline(const struct finding *finding, struct explanation *out)
{
	out->is_guess = !finding->verdict->detail[0];
	out->inferred = "that, since a deadline thread outranks all others";
	bytes_printf(&out->verdict, "throttled: %s used up its runtime%s", finding_subject(finding),
		     out->is_guess ? ", or yielded" : "");
	bytes_puts(&out->next_step,
		   out->is_guess ? "record with the stacks profile, which tells the two apart"
				 : "give it a larger sched_runtime, or less work in each period");
}

/* Linux 6.12 replaced the limit on real-time threads by a reserve for the others. */
static bool has_fair_server(const struct trace *trace)
{
	return trace->kernel && strverscmp(trace->kernel, "6.12") >= 0;
}

static void describe_fair_server(const struct finding *finding, struct explanation *out)
{
	bytes_printf(&out->verdict,
		     "throttled: %s had to give CPU %d to ordinary threads, which had starved",
		     finding_subject(finding), finding->main->cpu);
	out->inferred = "the kernel's fair server, which keeps 5% for them";
	bytes_printf(&out->next_step,
		     "let real-time threads sleep, move the others off CPU %d, or lower "
		     "/sys/kernel/debug/sched/fair_server/cpu%d/runtime",
		     finding->main->cpu, finding->main->cpu);
}

/* A container's limit is its engine's to set. */
static void name_quota(struct trace *trace, const char *cgroup, struct explanation *out)
{
	struct bytes container = { 0 };

	if (container_id_in(cgroup) && describe_cgroup(trace, cgroup, &container)) {
		bytes_printf(&out->observed, "; %s has a CPU limit", bytes_text(&container));
		bytes_printf(&out->next_step, "raise the CPU limit of %s", bytes_text(&container));
	} else {
		bytes_printf(&out->observed, "; cgroup %s has a CPU quota", cgroup);
		bytes_printf(&out->next_step, "raise cpu.max of %s", cgroup);
	}
	bytes_free(&container);
}

static void describe_quota(const struct finding *finding, struct explanation *out)
{
	const char *cgroup = finding->verdict->resource;

	bytes_printf(&out->verdict,
		     "throttled: %s was runnable, but the scheduler would not run it",
		     finding_subject(finding));
	if (cgroup) {
		name_quota(finding->trace, cgroup, out);
		out->inferred = "that it had used that up just then";
		return;
	}
	out->inferred = finding->main->other.tid == TID_UNKNOWN
				? "a limit, since the CPU was idle meanwhile"
				: "a limit, since the scheduler passed it over";
	bytes_puts(&out->next_step,
		   finding->main->thread.prio <= MAX_RT_PRIO
			   ? "check kernel.sched_rt_runtime_us and the cgroup's real-time budget"
			   : "check cpu.max and nr_throttled in cpu.stat of its cgroup");
}

static void describe(const struct finding *finding, struct explanation *out)
{
	const struct segment *main = finding->main;

	if (main->thread.prio == DEADLINE_PRIO)
		describe_deadline(finding, out);
	else if (prio_is_real_time(main->thread.prio) && main->other.tid > 0 &&
		 has_fair_server(finding->trace))
		describe_fair_server(finding, out);
	else
		describe_quota(finding, out);
}

const struct cause cause_throttled = {
	.name = "throttled",
	.doing = "throttled",
	.is_imposed = true,
	.title = "Throttled",
	.meaning = "It was ready to run, but a CPU quota held it back.",
	.is_external = true,
	.stops_computing = true,
	.start = start,
	.android_advice = "see which cpuset the thread is in, and whether the phone was hot",
	.claim = claim,
	.refine = refine,
	.describe = describe,
};
