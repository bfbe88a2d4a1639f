/* A thread was runnable while another had the CPU. */
#include "analyze/stalls/causes/causes.h"

enum {
	/*
	 * A thread that is awaited, or at a unit of work, and shares its CPU with equals is to
	 * blame for having so much to do, unless it hardly ran. Its waits count this many times
	 * less.
	 */
	FAIR_SHARE_DISCOUNT = 5,
	MAX_ANCESTORS = 8,
};

/* There is not much to learn from taking turns with equals. */
#define FAIR_SHARE_WEIGHT 0.5

bool outranks(const struct thread_snapshot *a, const struct thread_snapshot *b)
{
	return a->prio != PRIO_UNKNOWN && a->prio < b->prio;
}

void blame_cpu_holder(const struct segment *segment, struct blame *blame)
{
	blame->culprit = segment->other;
	if ((segment->parent >= 0 || segment->in_work) &&
	    !outranks(&segment->other, &segment->thread))
		blame->weight /= FAIR_SHARE_DISCOUNT;
}

static bool claim(void *self, const segment_list *path, const struct segment *segment,
		  struct blame *blame)
{
	(void)self, (void)path;
	if (segment->type != &segment_queued)
		return false;
	blame_cpu_holder(segment, blame);
	return true;
}

/* The culprit's process and its ancestors, with the time that each had through the rest. */
struct family {
	size_t count;
	const struct process *members[MAX_ANCESTORS];
	int64_t held_ns[MAX_ANCESTORS], total_ns;
};

static void count_slices(struct walker *walker, const struct segment *wait, struct family *family)
{
	uint32_t cursor = 0;

	for (int64_t time_ns = wait->start_ns; time_ns < wait->end_ns; walker->steps++) {
		struct cpu_slice slice =
			history_of_cpu(walker->history, wait->cpu, time_ns, &cursor);
		const struct task *holder = model_find(walker->model, slice.tid);
		int64_t held_ns = MIN(slice.end_ns, wait->end_ns) - time_ns;
		size_t nearest = 0;

		time_ns += held_ns;
		if (!holder)
			continue;
		while (nearest < family->count &&
		       !process_is_within(holder->process, family->members[nearest]->pid))
			nearest++;
		family->total_ns += held_ns;
		if (nearest < family->count)
			family->held_ns[nearest] += held_ns;
	}
}

/*
 * A build or a server with many processes is one culprit. lrec and the waiter's ancestors are none.
 */
static void blame_family(struct walker *walker, const struct thread_snapshot *waiter,
			 struct verdict *verdict)
{
	const struct task *culprit = model_find(walker->model, verdict->culprit.tid),
			  *victim = model_find(walker->model, waiter->tid);
	struct family family = { 0 };

	if (!culprit || !victim)
		return;
	for (const struct process *up = culprit->process;
	     up && up->pid > LAST_ROOT_PID && family.count < MAX_ANCESTORS &&
	     !process_is_lrec(up) && !process_is_within(victim->process, up->pid);
	     up = up->parent)
		family.members[family.count++] = up;
	for (const struct segment *at = walker->path.at;
	     family.count > 1 && at < vector_end(&walker->path); at++)
		if (at->type == &segment_queued && at->thread.tid == waiter->tid)
			count_slices(walker, at, &family);

	size_t head = 0;

	for (int64_t held_ns = 0;
	     head < family.count && (held_ns += family.held_ns[head]) < family.total_ns / 3 * 2;)
		head++;

	const struct task *leader = head && head < family.count
					    ? model_find(walker->model, family.members[head]->pid)
					    : NULL;

	if (leader) {
		int16_t prio = verdict->culprit.prio;

		verdict->culprit = snapshot_of(leader);
		verdict->culprit.prio = prio;
		verdict->detail[0] = true;
	}
}

/* Only a real-time thread takes the CPU at once from any lesser one. */
static bool is_overdue(const struct thread_snapshot *waiter, const struct thread_snapshot *holder)
{
	return prio_is_real_time(waiter->prio) && holder->prio > waiter->prio;
}

static void refine(void *self, struct walker *walker, struct verdict *verdict)
{
	const struct thread_snapshot *waiter = &walker->path.at[verdict->main_segment].thread;

	(void)self;
	if (is_overdue(waiter, &verdict->culprit))
		note_interrupted(walker, verdict);
	else
		blame_family(walker, waiter, verdict);
	if (waiter->prio > MAX_RT_PRIO && !outranks(&verdict->culprit, waiter)) {
		verdict->one_of_many = true;
		verdict->weight = FAIR_SHARE_WEIGHT;
	}
}

static void describe_overdue(const struct finding *finding, struct explanation *out)
{
	const struct thread_snapshot *culprit = &finding->verdict->culprit;

	describe_interrupted_code(finding, out);
	if (was_in_user_mode(finding->verdict->interrupted)) {
		out->is_guess = true;
		bytes_puts(&out->next_step,
			   "nothing there keeps a thread from being preempted: look for "
			   "steal, or for a limit on real-time threads");
		return;
	}
	if (!finding->verdict->interrupted.stack)
		out->inferred = "where it was, since it has the lower priority";
	bytes_puts(&out->verdict, ", which was in kernel code that cannot be preempted");
	bytes_printf(&out->next_step, "keep %s off CPU %d, or boot with preempt=full or PREEMPT_RT",
		     thread_name(culprit), finding->main->cpu);
}

static void describe(const struct finding *finding, struct explanation *out)
{
	const struct thread_snapshot *culprit = &finding->verdict->culprit;
	const struct thread_snapshot *waiter = &finding->main->thread;
	int cpu = finding->main->cpu;

	bytes_printf(&out->verdict, "preempted: %s lost CPU %d to ", finding_subject(finding), cpu);
	bytes_puts(&out->verdict, finding->verdict->detail[0] ? "the processes under " : "");
	describe_thread(culprit, &out->verdict);
	if (finding->neighbour)
		bytes_printf(&out->verdict, " in %s", finding->neighbour);
	if (culprit->is_lrec)
		bytes_printf(&out->next_step, "keep lrec's writers off CPU %d with --threads", cpu);
	else if (is_overdue(waiter, culprit))
		describe_overdue(finding, out);
	else if (finding->neighbour && !prio_is_real_time(culprit->prio))
		bytes_printf(&out->next_step,
			     "limit the CPU of %s, lower its weight, or keep it off CPU %d",
			     finding->neighbour, cpu);
	else if (culprit->prio < waiter->prio)
		bytes_printf(&out->next_step,
			     "raise the priority of %s above that of %s, or keep them on "
			     "different CPUs",
			     thread_name(waiter), thread_name(culprit));
	else
		bytes_printf(&out->next_step,
			     "CPU %d has too much to do: renice or move %s ('lrec analyze cpu' "
			     "shows the load)",
			     cpu, thread_name(culprit));
}

const struct cause cause_preempted = {
	.name = "preempted",
	.doing = "keeping the CPU from it",
	.is_imposed = true,
	.title = "Preempted",
	.meaning = "It was ready to run, but another thread had the CPU.",
	.is_external = true,
	.android_advice = "an app cannot outrank the system's threads: do less in each frame, or "
			  "stop its own background work meanwhile",
	.claim = claim,
	.refine = refine,
	.describe = describe,
};
