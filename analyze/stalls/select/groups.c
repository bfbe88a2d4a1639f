#include "analyze/stalls/select/groups.h"

#include "analyze/stalls/causes/causes.h"
#include "analyze/stalls/select/bursts.h"
#include "analyze/stalls/select/stall_code.h"

/* Lateness matters more to a real-time thread, and less to one that was computing anyway. */
#define REAL_TIME_WEIGHT 4.0
#define COMPUTING_WEIGHT 0.25
#define UNNOTICED_WEIGHT 0.5
/* The target's own stall comes before one of the same length that it caused. */
#define BY_TARGET_WEIGHT 0.25

double stall_score(const struct stall *stall)
{
	const struct work *work = &stall->work;
	double score = (double)work_length(work) * (stall->by_target ? BY_TARGET_WEIGHT : 1);

	if (work->kind->directness != BARE_WAIT)
		return work->kind->directness == UNNOTICED_WORK ? score * UNNOTICED_WEIGHT : score;
	if (prio_is_real_time(stall->victim.prio))
		score *= REAL_TIME_WEIGHT;
	if (work->was_computing && !stall->verdict.cause->stops_computing)
		score *= COMPUTING_WEIGHT;
	return score * stall->verdict.weight;
}

static bool same_name(const struct thread_snapshot *a, const struct thread_snapshot *b)
{
	return memcmp(&a->comm, &b->comm, sizeof(a->comm)) == 0;
}

/* A worker and the parent that forked it often have one name, and nothing else in common. */
static bool are_like_victims(const struct stall *a, const struct stall *b)
{
	if (a->work.kind->has_baseline)
		return a->work.series == b->work.series && a->work.parked == b->work.parked;
	if (a->verdict.cause->is_process_wide)
		return a->victim.pid == b->victim.pid &&
		       (a->victim.pid != TID_UNKNOWN || same_name(&a->victim, &b->victim));
	return (a->victim.prio == b->victim.prio || a->victim.prio == PRIO_UNKNOWN ||
		b->victim.prio == PRIO_UNKNOWN) &&
	       same_name(&a->victim, &b->victim) &&
	       (a->victim.pid == b->victim.pid || (a->victim_origin.parent.tid != b->victim.pid &&
						   b->victim_origin.parent.tid != a->victim.pid));
}

bool verdicts_are_alike(const struct verdict *a, const struct verdict *b)
{
	return a->cause == b->cause && a->one_of_many == b->one_of_many &&
	       a->may_be_chosen == b->may_be_chosen &&
	       (a->one_of_many || a->cause->is_process_wide || same_name(&a->culprit, &b->culprit));
}

/* The numbers in a name mostly count frames. */
static bool are_like_spans(const char *a, const char *b)
{
	a = a ? innermost_span(a) : "";
	b = b ? innermost_span(b) : "";

	size_t length = strcspn(a, "0123456789");

	return length == strcspn(b, "0123456789") && strncmp(a, b, length) == 0;
}

static bool are_alike(const struct stall *a, const struct stall *b)
{
	const struct work *x = &a->work, *y = &b->work;

	if (x->kind != y->kind && (work_is_inferred(x) || work_is_inferred(y) ||
				   x->kind->directness || y->kind->directness))
		return false;
	/* Inferred waits are judged by how one thread waits at one site, so they stay apart. */
	if (work_is_inferred(x) && (x->tid != y->tid || x->site != y->site))
		return false;
	if (x->kind->has_deadline && !a->verdict.cause->is_external &&
	    !are_like_spans(a->spans, b->spans))
		return false;
	return verdicts_are_alike(&a->verdict, &b->verdict) && x->span == y->span &&
	       x->is_target == y->is_target && a->by_target == b->by_target &&
	       are_like_victims(a, b);
}

/* Below 0 if A ranks higher. */
static int compare(const struct stall *a, const struct stall *b)
{
	if (stall_involves_target(a) != stall_involves_target(b))
		return stall_involves_target(a) ? -1 : 1;
	if (a->work.kind->has_deadline != b->work.kind->has_deadline)
		return a->work.kind->has_deadline ? -1 : 1;
	if (a->score != b->score)
		return a->score > b->score ? -1 : 1;
	if (a->work.start_ns != b->work.start_ns)
		return a->work.start_ns < b->work.start_ns ? -1 : 1;
	return a->victim.tid - b->victim.tid;
}

void groups_remove(struct groups *groups, size_t index)
{
	struct stall_group *group = groups->all.at[index];

	free(group->path.at);
	free(group->timeline.at);
	free(group->bursts.kept.at);
	stall_code_free(&group->code);
	free(group);
	groups->all.at[index] = groups->all.at[--groups->all.count];
}

static void add_to_totals(struct groups *groups, const struct stall *stall, int64_t count,
			  int64_t total_ns)
{
	struct cause_total *total = &groups->totals[cause_row(stall->verdict.cause)];

	total->count += count;
	total->total_ns = saturating_add(total->total_ns, total_ns);
}

/* Of any other, only the rule could have said whether it was a stall. */
static void count_if_certain(struct groups *groups, const struct stall *stall, int64_t count,
			     int64_t total_ns)
{
	if (!stall->work.kind->has_baseline && !work_is_inferred(&stall->work) &&
	    !stall->work.is_target)
		add_to_totals(groups, stall, count, total_ns);
}

/* NULL if all groups of its pool are taken by worse ones. */
static struct stall_group *group_for(struct groups *groups, const struct stall *stall)
{
	int level = level_of(work_length(&stall->work));
	size_t least = 0, in_pool = 0;

	for (size_t i = 0; i < groups->all.count; i++)
		if (groups->all.at[i]->level == level &&
		    are_alike(&groups->all.at[i]->worst, stall))
			return groups->all.at[i];
	for (size_t i = 0; i < groups->all.count; i++) {
		const struct stall *worst = &groups->all.at[i]->worst;

		if (work_is_inferred(&worst->work) == work_is_inferred(&stall->work) &&
		    (!in_pool++ || compare(worst, &groups->all.at[least]->worst) > 0))
			least = i;
	}
	if (in_pool == MOST_IN_POOL) {
		const struct stall_group *dropped = groups->all.at[least];

		if (compare(stall, &dropped->worst) > 0)
			return NULL;
		count_if_certain(groups, &dropped->worst, dropped->occurrences, dropped->total_ns);
		groups_remove(groups, least);
	}

	struct stall_group *group = *vector_push(&groups->all) = xmalloc(sizeof(*group));

	*group = (struct stall_group){ .level = level, .first_ns = stall->work.start_ns };
	return group;
}

struct stall_group *groups_add(struct groups *groups, const struct stall *stall,
			       const segment_list *path, int64_t count, int64_t total_ns,
			       bool *is_worst)
{
	const struct work *work = &stall->work;
	struct stall_group *group = group_for(groups, stall);

	if (!group) {
		count_if_certain(groups, stall, count, total_ns);
		return NULL;
	}

	double score = MAX(group->worst.score, stall->score);

	*is_worst = work_length(work) > group_length(group);
	if (*is_worst) {
		group->worst = *stall;
		group->usual = (struct usual){ 0 };
		vector_renew(&group->path, path->count);
		memcpy(group->path.at, path->at, path->count * sizeof(*path->at));
	}
	group->worst.score = score;
	group->first_ns = MIN(group->first_ns, work->start_ns);
	group->occurrences += count;
	group->total_ns = saturating_add(group->total_ns, total_ns);
	bursts_add(&group->bursts, (struct burst){ work->start_ns, work->end_ns, count,
						   work->start_ns, work_length(work) });
	return group;
}

static void join(struct stall_group *into, const struct stall_group *from)
{
	into->worst.score = MAX(into->worst.score, from->worst.score);
	into->first_ns = MIN(into->first_ns, from->first_ns);
	into->occurrences += from->occurrences;
	into->total_ns = saturating_add(into->total_ns, from->total_ns);
	bursts_merge(&into->bursts, &from->bursts);
	stall_code_merge(into, from);
}

/* A shift is shown by a typical piece, and anything else by its longest. */
static int by_showing(const void *left, const void *right)
{
	const struct stall_group *a = *(struct stall_group *const *)left,
				 *b = *(struct stall_group *const *)right;

	if (a->is_shift != b->is_shift)
		return a->is_shift ? -1 : 1;
	if (group_length(a) != group_length(b))
		return group_length(a) > group_length(b) ? -1 : 1;
	return compare(&a->worst, &b->worst);
}

static void sort(struct groups *groups, int (*order)(const void *, const void *))
{
	if (groups->all.count)
		qsort(groups->all.at, groups->all.count, sizeof(struct stall_group *), order);
}

/* A shift must not hide a far longer stall. */
static bool can_join(const struct stall_group *into, const struct stall_group *from,
		     int64_t asked_ns)
{
	return are_alike(&into->worst, &from->worst) &&
	       group_length(from) / 3 <= group_length(into) &&
	       !hides_from_gate(into, from, asked_ns);
}

void groups_join_levels(struct groups *groups, int64_t asked_ns)
{
	sort(groups, by_showing);
	for (size_t i = groups->all.count; i-- > 0;) {
		size_t first = 0;

		while (first < i && !can_join(groups->all.at[first], groups->all.at[i], asked_ns))
			first++;
		if (first < i) {
			join(groups->all.at[first], groups->all.at[i]);
			groups_remove(groups, i);
		}
	}
}

static int by_rank(const void *a, const void *b)
{
	return compare(&(*(struct stall_group *const *)a)->worst,
		       &(*(struct stall_group *const *)b)->worst);
}

void groups_rank(struct groups *groups)
{
	sort(groups, by_rank);
	for (size_t i = groups->all.count; i-- > 0;) {
		const struct stall_group *group = groups->all.at[i];

		add_to_totals(groups, &group->worst, group->occurrences, group->total_ns);
		if (i >= MAX_GROUPS)
			groups_remove(groups, i);
	}
}

static void mark_origin(const struct origin *origin, struct string_table *strings)
{
	string_mark(strings, origin->cgroup);
	string_mark(strings, origin->container);
	string_mark(strings, origin->title);
}

void groups_mark(const struct groups *groups, struct string_table *strings)
{
	for (size_t i = 0; i < groups->all.count; i++) {
		const struct stall_group *group = groups->all.at[i];

		string_mark(strings, group->worst.work.span);
		string_mark(strings, group->worst.spans);
		string_mark(strings, group->worst.verdict.resource);
		mark_origin(&group->worst.victim_origin, strings);
		mark_origin(&group->worst.culprit_origin, strings);
		for (size_t segment = 0; segment < group->path.count; segment++) {
			string_mark(strings, group->path.at[segment].resource);
			string_mark(strings, group->path.at[segment].spans);
		}
	}
}

void groups_clear(struct groups *groups)
{
	while (groups->all.count)
		groups_remove(groups, 0);
	memset(groups->totals, 0, cause_count * sizeof(*groups->totals));
}
