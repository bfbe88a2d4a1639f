#include "analyze/stalls/path/runqueue.h"

#include "analyze/stalls/path/sums_by_key.h"
#include "common/hash.h"

enum {
	/* Past this many slices, a wait is one segment that names the largest holder. */
	MAX_SLICES_SHOWN = 64,
	/* CPUs whose idle times differ by less than this part of the wait are equally busy. */
	EQUALLY_BUSY_DIVISOR = 10,
};

/* Less idling than this is the scheduler balancing its CPUs. */
#define PASSED_OVER_NS (500 * NS_PER_US)

struct holder {
	struct sum held_ns;
	int32_t tid;
	int16_t prio;
};

/* A slice that was under way at the wakeup was not chosen over the woken thread. */
static bool passes_over(const struct cpu_slice *slice, const struct past_interval *wait)
{
	return slice->start_ns >= wait->start_ns + !wait->preempted &&
	       (!slice->tid || (prio_is_real_time(wait->prio) && slice->prio > MAX_RT_PRIO));
}

/* The holders of one name. */
struct namesakes {
	struct sum held_ns;
	const struct holder *largest;
};

/* A pool's workers each hold a CPU for less than one outsider does, and far longer together. */
static void choose_holder(const struct walker *walker, const struct sums *holders,
			  struct cpu_usage *usage)
{
	struct sums names = { 0 };

	for (size_t i = 0; i < holders->by_key.capacity; i++) {
		const struct holder *holder = holders->by_key.slots[i].value;

		if (!holder)
			continue;

		struct comm name = snapshot_of(model_find(walker->model, holder->tid)).comm;
		struct namesakes *all =
			sums_find(&names, (int32_t)XXH3_64bits(&name, sizeof(name)),
				  &(struct namesakes){ .largest = holder }, sizeof(*all));

		sums_add(&names, &all->held_ns, holder->held_ns.total);
		if (holder->held_ns.total > all->largest->held_ns.total)
			all->largest = holder;
	}

	const struct namesakes *most = (const struct namesakes *)names.largest;

	if (most) {
		usage->holder_tid = most->largest->tid;
		usage->holder_prio = most->largest->prio;
		usage->holder_ns = most->held_ns.total;
	}
	sums_free(&names);
}

static struct cpu_usage usage_of(struct walker *walker, int cpu, const struct task *task,
				 const struct past_interval *wait, int64_t end_ns)
{
	struct cpu_usage usage = { .cpu = cpu };
	struct sums holders = { 0 };
	int64_t passed_over_ns = 0;
	uint32_t cursor = 0;

	for (int64_t time_ns = wait->start_ns; time_ns < end_ns; usage.slices++) {
		struct cpu_slice slice = history_of_cpu(walker->history, cpu, time_ns, &cursor);
		struct holder first = { .tid = slice.tid, .prio = slice.prio };
		int64_t held_ns = MIN(slice.end_ns, end_ns) - time_ns;

		time_ns += held_ns;
		if (slice.tid == TID_UNKNOWN || (slice.is_summed && slice.tid == task->tid))
			continue;
		if (slice.tid)
			sums_add(&holders, sums_find(&holders, slice.tid, &first, sizeof(first)),
				 held_ns);
		else
			usage.idle_ns += held_ns;
		if (!slice.is_summed && passes_over(&slice, wait))
			passed_over_ns += held_ns;
	}
	choose_holder(walker, &holders, &usage);
	usage.passed_over = passed_over_ns >= PASSED_OVER_NS;
	walker->steps += usage.slices;
	sums_free(&holders);
	return usage;
}

/* The kernel moves a running thread by preempting it with that CPU's stopper thread. */
static bool was_moved_off(const struct walker *walker, int cpu, const struct past_interval *wait)
{
	uint32_t cursor = 0;
	struct cpu_slice next = history_of_cpu(walker->history, cpu, wait->start_ns, &cursor);
	const struct task *successor = model_find(walker->model, next.tid);

	return successor && comm_migrates_threads(&successor->comm);
}

/*
 * The trace says where a thread ran before and after a wait, but not when it moved. It was queued
 * on the busier of the two: a CPU with a thread in its queue does not idle.
 */
static struct cpu_usage usage_of_queue(struct walker *walker, struct task *task,
				       const struct past_interval *wait, int64_t end_ns)
{
	/* Of short waits that were added up, only who had the CPU last is known. */
	if (wait->summed)
		return (struct cpu_usage){
			wait->cpu, .holder_tid = wait->tid,
			.holder_prio = snapshot_of(model_find(walker->model, wait->tid)).prio,
			.holder_ns = 1
		};

	int before = history_of_task(walker->history, task, wait->start_ns - 1).cpu;
	int after = wait->cpu >= 0 ? wait->cpu : wait->wake.cpu;

	if (after < 0)
		return (struct cpu_usage){ .cpu = -1 };
	if (before < 0 || before == after ||
	    (wait->preempted && was_moved_off(walker, before, wait)))
		return usage_of(walker, after, task, wait, end_ns);

	struct cpu_usage left = usage_of(walker, before, task, wait, end_ns);
	struct cpu_usage got = usage_of(walker, after, task, wait, end_ns);
	int64_t margin_ns = (end_ns - wait->start_ns) / EQUALLY_BUSY_DIVISOR;

	if (left.idle_ns > got.idle_ns + margin_ns)
		return wait->preempted && left.passed_over ? left : got;
	if (got.idle_ns > left.idle_ns + margin_ns || wait->preempted)
		return left;
	return left.holder_prio < got.holder_prio ? left : got;
}

/* The rest of a wait of very many slices, as one. */
static struct cpu_slice merged_slice(const struct cpu_usage *usage)
{
	return (struct cpu_slice){
		.end_ns = INT64_MAX,
		.tid = usage->holder_ns * 2 > usage->idle_ns ? usage->holder_tid : 0,
		.prio = usage->holder_prio,
	};
}

static const struct segment_type *type_of(const struct walker *walker,
					  const struct runqueue_wait *wait,
					  const struct cpu_slice *slice)
{
	for (size_t i = 0; i < walker->runqueue_rules.count; i++) {
		const struct segment_type *type = walker->runqueue_rules.at[i].call(
			walker->runqueue_rules.at[i].context, walker, wait, slice);

		if (type)
			return type;
	}
	return slice->tid ? &segment_queued : &segment_slow_wake;
}

void runqueue_walk(struct walker *walker, struct task *task, const struct past_interval *wait,
		   const struct segment *template)
{
	struct runqueue_wait queued = { task, wait,
					usage_of_queue(walker, task, wait, template->end_ns) };
	struct segment rest = *template;
	uint32_t cursor = 0;

	rest.cpu = (int16_t)queued.usage.cpu;
	for (; rest.start_ns < template->end_ns; rest.start_ns = rest.end_ns) {
		struct cpu_slice slice = { .end_ns = INT64_MAX, .tid = TID_UNKNOWN };

		if (rest.cpu >= 0 && !wait->summed)
			slice = history_of_cpu(walker->history, rest.cpu, rest.start_ns, &cursor);
		rest.one_of_many = wait->is_mixed ||
				   (slice.tid != TID_UNKNOWN &&
				    (queued.usage.slices > MAX_SLICES_SHOWN || slice.is_summed));
		if (rest.one_of_many || wait->summed)
			slice = merged_slice(&queued.usage);
		rest.end_ns = MIN(slice.end_ns, template->end_ns);
		rest.other = snapshot_of(model_find(walker->model, slice.tid));
		rest.other.tid = slice.tid ? slice.tid : TID_UNKNOWN;
		rest.other.prio = slice.prio;
		if (slice.tid == TID_UNKNOWN || slice.tid == task->tid)
			walker_add(walker, &rest, &segment_unknown);
		else
			walker_add_on_cpu(walker, &rest, type_of(walker, &queued, &slice));
	}
}
