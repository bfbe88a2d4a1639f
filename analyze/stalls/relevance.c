#include "analyze/stalls/relevance.h"

#include "analyze/stalls/causes/causes.h"

#define CULPRIT_WEIGHT 0.5

/* An unanswered request is only shown to be stuck if its thread has turned to nothing else. */
static bool looks_like_long_poll(const struct stall_group *group, int64_t period_ns)
{
	const struct stall *stall = &group->worst;
	const struct segment *main = &group->path.at[stall->verdict.main_segment];

	if (stall->wait.unfinished && stall->wait.kind == STALL_REQUEST &&
	    stall->verdict.may_be_chosen)
		return stall->wait.wanted_more || stall->wait.other.polls != 1 || main->awaited;
	return (stall->verdict.may_be_chosen || stall->wait.kind == STALL_CALL) &&
	       stall->wait.is_habit && group->bursts > 1 && group->bursts_ns * 2 >= period_ns;
}

static void offer_outlier(const struct relevance *context, const struct candidate *request,
			  struct thread_snapshot thread, enum outlier_kind kind)
{
	struct outlier *largest = context->outlier;

	if (request->is_target && candidate_length(request) > largest->end_ns - largest->start_ns)
		*largest = (struct outlier){ thread, request->start_ns, request->end_ns,
					     .service = request->service, .kind = kind };
}

bool candidate_is_noise(const struct candidate *candidate, const struct task *task,
			const struct relevance *context)
{
	if (context->takes_noise || candidate_length(candidate) >= ALARMING_NS ||
	    prio_is_real_time(candidate->prio) || candidate->kind == STALL_FRAME)
		return false;
	if (candidate->kind != STALL_REQUEST)
		return candidate->is_target && context->main && candidate->kind != STALL_CALL;
	if (!candidate->unfinished)
		offer_outlier(context, candidate, snapshot_of(task), OUTLIER_REQUEST);
	return true;
}

void outlier_complete(struct outlier *outlier)
{
	if (!outlier->service)
		return;
	outlier->usual_ns = service_usual_ns(outlier->service);
	if (outlier->end_ns - outlier->start_ns < service_slow_ns(outlier->service))
		*outlier = (struct outlier){ 0 };
}

static bool is_slow_request(const struct stall_group *group, const struct relevance *context)
{
	const struct candidate *request = &group->worst.wait;
	bool is_long_poll = looks_like_long_poll(group, context->period_ns);
	bool took_turns = group->worst.verdict.one_of_many &&
			  candidate_length(request) < PLAINLY_SLOW_NS && !context->takes_noise;

	if (candidate_length(request) < service_slow_ns(request->service))
		return false;
	if (is_long_poll || took_turns)
		offer_outlier(context, request, group->worst.victim,
			      is_long_poll ? OUTLIER_LONG_POLL : OUTLIER_REQUEST);
	return !is_long_poll && !took_turns;
}

/*
 * A server is judged by its requests. Its other waits count from the length of a slow one, and only
 * when plainly long if they are what any busy machine has: for a CPU, or a background thread's I/O.
 */
static bool matters_to_server(const struct stall *stall, const struct service *main)
{
	const struct candidate *wait = &stall->wait;
	const struct cause *cause = stall->verdict.cause;
	bool is_ordinary =
		candidate_awaits_cpu(wait) || (cause->is_external && !cause->is_process_wide &&
					       (!wait->service || wait->kind == STALL_TURN));

	if (wait->kind == STALL_TURN && !wait->service)
		return stall->process_serves;
	if (candidate_is_doubtful(wait) && stall->process_serves)
		return false;
	return prio_is_real_time(wait->prio) ||
	       candidate_length(wait) >= MAX(service_slow_ns(wait->service ? wait->service : main),
					     is_ordinary ? PLAINLY_SLOW_NS : ALARMING_NS);
}

bool group_is_unusual(const struct stall_group *group, const struct relevance *context)
{
	const struct candidate *wait = &group->worst.wait;

	if (candidate_is_request(wait))
		return is_slow_request(group, context);
	return context->takes_noise || !wait->is_target || !context->main ||
	       matters_to_server(&group->worst, context->main);
}

static int directness(const struct stall *stall)
{
	return candidate_is_request(&stall->wait) || stall->wait.kind == STALL_FRAME
		       ? 2
		       : stall->wait.kind == STALL_TURN;
}

/* The threads of a server's other processes share its service. */
static bool repeats(const struct stall *stall, const struct stall *work)
{
	bool same_server = pid_or_tid(stall->victim.pid, stall->victim.tid) ==
				   pid_or_tid(work->victim.pid, work->victim.tid) ||
			   (stall->wait.service && stall->wait.service == work->wait.service);

	return directness(work) > directness(stall) && same_server &&
	       stall->verdict.cause == work->verdict.cause &&
	       candidate_length(&stall->wait) / 3 <= candidate_length(&work->wait) / 2 &&
	       (verdicts_are_alike(&stall->verdict, &work->verdict) ||
		overlap_ns(stall->wait.start_ns, stall->wait.end_ns, work->wait.start_ns,
			   work->wait.end_ns) > 0);
}

bool group_is_repetition(const struct stall_group *group, const struct ranking *ranking)
{
	for (size_t i = 0; i < ranking->count; i++)
		if (repeats(&group->worst, &ranking->groups[i].worst))
			return true;
	return false;
}

static bool held_up(const struct stall *culprit, const struct stall *victim)
{
	return victim->wait.kind == STALL_REQUEST &&
	       victim->verdict.culprit.tid == culprit->victim.tid &&
	       victim->victim.tid != culprit->victim.tid &&
	       victim->wait.service == culprit->wait.service &&
	       2 * overlap_ns(culprit->wait.start_ns, culprit->wait.end_ns, victim->wait.start_ns,
			      victim->wait.end_ns) >=
		       candidate_length(&culprit->wait);
}

void demote_culprits(struct ranking *ranking)
{
	for (size_t i = 0; i < ranking->count; i++) {
		struct stall *stall = &ranking->groups[i].worst;
		size_t other = 0;

		while (other < ranking->count && !held_up(stall, &ranking->groups[other].worst))
			other++;
		if (other < ranking->count)
			stall->score *= CULPRIT_WEIGHT;
	}
}
