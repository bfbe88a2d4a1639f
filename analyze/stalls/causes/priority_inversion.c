/* The thread that was waited for lost its CPU to one that also ranks below the stalled thread. */
#include "analyze/stalls/causes/causes.h"

static bool claim(void *self, const segment_list *path, const struct segment *segment,
		  struct blame *blame)
{
	const struct thread_snapshot *victim = &path->at[0].thread;
	const struct thread_snapshot *awaited = &segment->thread, *holder = &segment->other;

	(void)self;
	if (segment->type != &segment_queued || segment->parent < 0 || !outranks(victim, holder) ||
	    !outranks(victim, awaited))
		return false;
	/* Only a real-time thread was promised more than a share. */
	if (!outranks(holder, awaited) && victim->prio > MAX_RT_PRIO)
		return false;
	blame_cpu_holder(segment, blame);
	return true;
}

static void describe(const struct finding *finding, struct explanation *out)
{
	const struct thread_snapshot *culprit = &finding->verdict->culprit;
	const struct segment *main = finding->main, *link = &finding->path->at[main->parent];
	bool is_lock = looks_locked(link);

	bytes_puts(&out->verdict, "priority inversion: ");
	describe_thread(culprit, &out->verdict);
	bytes_printf(&out->verdict, " kept %s, ",
		     is_lock ? "the lock's holder" : "the thread that it waited for");
	describe_thread(&main->thread, &out->verdict);
	bytes_printf(&out->verdict, ", off CPU %d", main->cpu);
	out->inferred = lock_inference(link);
	bytes_printf(&out->next_step, "%sraise the priority of %s above that of %s",
		     is_lock ? "make the lock PTHREAD_PRIO_INHERIT, or " : "",
		     thread_name(&main->thread), thread_name(culprit));
}

const struct cause cause_priority_inversion = {
	.name = "priority_inversion",
	.doing = "keeping the CPU from an awaited thread",
	.is_imposed = true,
	.title = "Priority inversion",
	.meaning =
		"It waited for a thread of lower priority, which a third thread kept off the CPU.",
	.is_external = true,
	.android_advice = "do not make an urgent thread wait for a background one",
	.claim = claim,
	.describe = describe,
};
