#include "analyze/stalls/select/incidents.h"

#include "analyze/stalls/causes/causes.h"
#include "analyze/stalls/select/bursts.h"
#include "analyze/stalls/work/kinds.h"

static bool is_on_path(const struct stall_group *group, int32_t tid)
{
	for (size_t i = 0; tid > 0 && i < group->path.count; i++)
		if (group->path.at[i].thread.tid == tid)
			return true;
	return tid > 0 && tid == group->worst.verdict.culprit.tid;
}

static bool is_during(const struct stall_group *group, const struct stall_group *other)
{
	const struct work *work = &group->worst.work;

	return 2 * bursts_cover_ns(&other->bursts, work->start_ns, work->end_ns) >=
	       work_length(work);
}

/* The threads of a server's other processes serve the same series. */
static bool are_of_one_server(const struct stall *a, const struct stall *b)
{
	return pid_or_tid(a->victim.pid, a->victim.tid) ==
		       pid_or_tid(b->victim.pid, b->victim.tid) ||
	       (a->work.served && a->work.served == b->work.served);
}

/* A request among multiplexed ones may have the start of one and the end of another. */
static bool times_better(const struct stall_group *a, const struct stall_group *b)
{
	return a->code.goroutines && b->worst.work.series->is_multiplexed &&
	       are_of_one_server(&a->worst, &b->worst);
}

static bool is_part_of(const struct stall_group *part, const struct stall_group *whole)
{
	const struct stall *a = &part->worst, *b = &whole->worst;

	if (!b->work.kind->directness || a->work.is_target != b->work.is_target ||
	    (a->work.kind == b->work.kind && !a->work.kind->has_baseline) ||
	    (group_length(part) / 2 > group_length(whole) && !b->work.kind->has_deadline))
		return false;
	/* Of something that recurs, the worst turn need not have met the worst request. */
	if (bursts_count(&whole->bursts) > 1 && group_length(part) / 3 <= group_length(whole) / 2 &&
	    are_of_one_server(a, b) && a->work.kind->directness < b->work.kind->directness &&
	    verdicts_are_alike(&a->verdict, &b->verdict))
		return true;
	/* The recording ended amid its next round, before a wakeup could show the cause. */
	if (bursts_count(&whole->bursts) > 1 && a->work.series == b->work.series &&
	    a->work.unfinished && a->verdict.may_be_chosen &&
	    group_length(part) <= group_length(whole))
		return true;
	return is_during(part, whole) &&
	       (a->work.series == b->work.series || times_better(whole, part) ||
		is_on_path(whole, a->victim.tid) || is_on_path(whole, a->verdict.culprit.tid) ||
		is_on_path(part, b->verdict.culprit.tid) ||
		(are_of_one_server(a, b) &&
		 (a->verdict.cause == b->verdict.cause ||
		  (a->work.kind == &work_lock && b->verdict.cause == &cause_lock) ||
		  b->work.kind->directness == REFUSED_WORK)));
}

/* The request that held a lock was slow too, but those that waited for it say more. */
static bool held_up(const struct stall_group *culprit, const struct stall_group *victim)
{
	return victim->worst.verdict.cause->is_imposed &&
	       !culprit->worst.verdict.cause->is_imposed &&
	       is_on_path(victim, culprit->worst.victim.tid) &&
	       victim->worst.victim.tid != culprit->worst.victim.tid;
}

static bool tells_better(const struct stall_group *a, const struct stall_group *b)
{
	const struct stall *x = &a->worst, *y = &b->worst;
	bool is_known = x->verdict.cause != &cause_unknown && !x->verdict.may_be_chosen;

	if (x->work.kind->directness != y->work.kind->directness)
		return x->work.kind->directness > y->work.kind->directness;
	if (times_better(a, b) != times_better(b, a))
		return times_better(a, b);
	if (a->is_shift != b->is_shift)
		return a->is_shift;
	if (is_known != (y->verdict.cause != &cause_unknown && !y->verdict.may_be_chosen) &&
	    MIN(a->total_ns, b->total_ns) >= MAX(a->total_ns, b->total_ns) / 4)
		return is_known;
	if (held_up(a, b) != held_up(b, a))
		return held_up(b, a);
	return a->total_ns >= b->total_ns;
}

/* Pieces of one series that were slow together count together, whatever each path shows. */
static void count_in(struct stall_group *whole, const struct stall_group *part)
{
	if (whole->worst.work.series != part->worst.work.series ||
	    !whole->worst.work.kind->has_baseline)
		return;
	for (const struct burst *at = part->bursts.kept.at; at < vector_end(&part->bursts.kept);
	     at++) {
		if (2 * bursts_cover_ns(&whole->bursts, at->start_ns, at->end_ns) <
		    at->end_ns - at->start_ns)
			continue;
		whole->occurrences += at->count;
		whole->total_ns = saturating_add(whole->total_ns,
						 part->total_ns / part->occurrences * at->count);
		bursts_add(&whole->bursts, *at);
	}
}

void keep_one_for_each_incident(struct groups *groups, int64_t asked_ns)
{
	for (size_t i = groups->all.count; i-- > 0;) {
		const struct stall_group *part = groups->all.at[i];

		for (size_t other = 0; other < groups->all.count; other++) {
			struct stall_group *whole = groups->all.at[other];

			if (other != i && is_part_of(part, whole) && tells_better(whole, part) &&
			    !hides_from_gate(whole, part, asked_ns)) {
				count_in(whole, part);
				groups_remove(groups, i);
				break;
			}
		}
	}
}
