#include "analyze/stalls/ranking.h"

#include "analyze/stalls/stall_code.h"

/* Lateness matters more to a real-time thread, and less to one that was computing anyway. */
#define REAL_TIME_WEIGHT 4.0
#define COMPUTING_WEIGHT 0.25
/* The server's own request says more than its caller's wait, or a turn that nobody may have
 * noticed. */
#define INDIRECT_WEIGHT 0.5
#define MOST_TIMES_KEPT 200

double ranking_score(const struct candidate *wait, int prio, const struct verdict *verdict)
{
	double score = (double)candidate_length(wait);

	if (candidate_is_work(wait))
		return wait->kind == STALL_CALL || wait->kind == STALL_TURN
			       ? score * INDIRECT_WEIGHT
			       : score;
	if (prio_is_real_time(prio))
		score *= REAL_TIME_WEIGHT;
	if (wait->was_computing && !(verdict && verdict->cause->stops_computing))
		score *= COMPUTING_WEIGHT;
	return verdict ? score * verdict->weight : score;
}

static bool same_name(const struct thread_snapshot *a, const struct thread_snapshot *b)
{
	return memcmp(&a->comm, &b->comm, sizeof(a->comm)) == 0;
}

/* A worker and the parent that forked it often have one name, and nothing else in common. */
static bool are_like_victims(const struct stall *a, const struct stall *b)
{
	if (candidate_is_request(&a->wait))
		return a->wait.service == b->wait.service;
	if (a->verdict.cause->is_process_wide)
		return a->victim.pid == b->victim.pid &&
		       (a->victim.pid != TID_UNKNOWN || same_name(&a->victim, &b->victim));
	return a->victim.prio == b->victim.prio && same_name(&a->victim, &b->victim) &&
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

/* Both are doubtful, or neither is. */
static bool are_alike(const struct stall *a, const struct stall *b)
{
	/* Doubtful ones are judged by how one thread waits at one site, so they stay apart. */
	if (candidate_is_doubtful(&a->wait) &&
	    (a->victim.tid != b->victim.tid || a->wait.site != b->wait.site))
		return false;
	if (a->wait.kind != b->wait.kind &&
	    (candidate_is_doubtful(&a->wait) || candidate_is_work(&a->wait) ||
	     candidate_is_work(&b->wait)))
		return false;
	if (a->wait.kind == STALL_FRAME && !a->verdict.cause->is_external &&
	    !are_like_spans(a->spans, b->spans))
		return false;
	return verdicts_are_alike(&a->verdict, &b->verdict) && a->wait.span == b->wait.span &&
	       a->wait.is_target == b->wait.is_target && a->by_target == b->by_target &&
	       are_like_victims(a, b);
}

/* Below 0 if A ranks higher. */
static int compare(const struct stall *a, const struct stall *b)
{
	if (stall_involves_target(a) != stall_involves_target(b))
		return stall_involves_target(a) ? -1 : 1;
	if ((a->wait.kind == STALL_FRAME) != (b->wait.kind == STALL_FRAME))
		return a->wait.kind == STALL_FRAME ? -1 : 1;
	if (a->score != b->score)
		return a->score > b->score ? -1 : 1;
	if (a->wait.start_ns != b->wait.start_ns)
		return a->wait.start_ns < b->wait.start_ns ? -1 : 1;
	return a->victim.tid - b->victim.tid;
}

void ranking_remove(struct ranking *ranking, size_t index)
{
	free(ranking->groups[index].path.at);
	free(ranking->groups[index].timeline.at);
	free(ranking->groups[index].longest.at);
	stall_code_free(&ranking->groups[index].code);
	ranking->groups[index] = ranking->groups[--ranking->count];
}

/* NULL if all groups of its pool are taken by worse ones. */
static struct stall_group *group_for(struct ranking *ranking, const struct stall *stall)
{
	struct stall_group *least = NULL;
	size_t in_pool = 0;

	for (size_t i = 0; i < ranking->count; i++) {
		struct stall_group *group = &ranking->groups[i];

		if (candidate_is_doubtful(&group->worst.wait) !=
		    candidate_is_doubtful(&stall->wait))
			continue;
		if (are_alike(&group->worst, stall))
			return group;
		if (!least || compare(&group->worst, &least->worst) > 0)
			least = group;
		in_pool++;
	}
	if (in_pool == MAX_GROUPS) {
		if (compare(stall, &least->worst) > 0)
			return NULL;
		ranking_remove(ranking, (size_t)(least - ranking->groups));
	}
	ranking->groups[ranking->count] = (struct stall_group){ .first_ns = stall->wait.start_ns };
	return &ranking->groups[ranking->count++];
}

/* They come in the order of their ends. */
static void count_burst(struct stall_group *group, const struct candidate *wait, bool is_worst)
{
	if (wait->start_ns >= group->burst_first_end_ns) {
		group->burst_start_ns = wait->start_ns;
		group->burst_first_end_ns = wait->end_ns;
		group->burst_size = 0;
		group->burst_has_worst = false;
		group->bursts++;
	}
	group->burst_size++;
	group->burst_has_worst |= is_worst;
	if (group->burst_has_worst)
		group->beside_worst = group->burst_size - 1;
	group->bursts_ns += MAX(wait->end_ns - MAX(wait->start_ns, group->last_end_ns), 0);
	group->last_end_ns = MAX(group->last_end_ns, wait->end_ns);
}

static void keep_time(struct stall_group *group, const struct candidate *wait)
{
	if (group->longest.count < MOST_TIMES_KEPT)
		*vector_push(&group->longest) = (struct occurrence){ 0, -1 };

	struct occurrence *shortest = group->longest.at;

	for (struct occurrence *at = shortest; at < vector_end(&group->longest); at++)
		shortest = at->length_ns < shortest->length_ns ? at : shortest;
	if (candidate_length(wait) > shortest->length_ns)
		*shortest = (struct occurrence){ wait->start_ns, candidate_length(wait) };
}

struct stall_group *ranking_add(struct ranking *ranking, const struct stall *stall,
				const segment_list *path)
{
	struct stall_group *group = group_for(ranking, stall);

	if (!group)
		return NULL;

	double score = MAX(group->worst.score, stall->score);
	bool is_worst = candidate_length(&stall->wait) > candidate_length(&group->worst.wait);

	if (is_worst) {
		group->worst = *stall;
		group->path.at = xrealloc(group->path.at, path->count, sizeof(*path->at));
		group->path.count = group->path.capacity = path->count;
		memcpy(group->path.at, path->at, path->count * sizeof(*path->at));
		group->out_of = group->usual_ns = group->asleep_ns = 0;
	}
	group->worst.score = score;
	count_burst(group, &stall->wait, is_worst);
	if (ranking->keeps_times)
		keep_time(group, &stall->wait);
	group->occurrences++;
	group->total_ns = saturating_add(group->total_ns, candidate_length(&stall->wait));
	return is_worst ? group : NULL;
}

static int by_rank(const void *a, const void *b)
{
	return compare(&((const struct stall_group *)a)->worst,
		       &((const struct stall_group *)b)->worst);
}

void ranking_sort(struct ranking *ranking)
{
	qsort(ranking->groups, ranking->count, sizeof(ranking->groups[0]), by_rank);
}

static void mark_origin(const struct origin *origin, struct string_table *strings)
{
	string_mark(strings, origin->cgroup);
	string_mark(strings, origin->title);
}

void ranking_mark(const struct ranking *ranking, struct string_table *strings)
{
	for (size_t i = 0; i < ranking->count; i++) {
		const struct stall_group *group = &ranking->groups[i];

		string_mark(strings, group->worst.wait.span);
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

void ranking_clear(struct ranking *ranking)
{
	while (ranking->count)
		ranking_remove(ranking, 0);
}
