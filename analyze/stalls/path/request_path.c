#include "analyze/stalls/path/request_path.h"

#include "analyze/stalls/path/critical_path.h"

enum {
	/* Another thread's work is a request's if the answer follows within this part. */
	PROMPT_DIVISOR = 5,
	/* After so many polls and reads of other connections, a thread's time is for others. */
	TURNS_OF_BUSY_LOOP = 16,
	/* It waited behind one delay, not in a queue, if that was so many times its own time. */
	HALT_FACTOR = 3,
	/* Many calls are one step, if they take this part of the time that they span. */
	CALLS_DIVISOR = 8,
	FEWEST_IN_POOL = 3,
	LEAD_DIVISOR = 256,
};

#define CROWDING_FACTOR 1.5
#define SHORTEST_TIMEOUT_NS (200 * NS_PER_MS)

struct stretch {
	struct task *task;
	int32_t parent;
	int64_t start_ns, end_ns;
	const struct request_facts *facts; /* all 0 below the top */
};

static bool served_others(const struct stretch *stretch)
{
	return MIN(stretch->facts->other.polls, stretch->facts->other.reads) >=
		       TURNS_OF_BUSY_LOOP &&
	       stretch->facts->progress.others_ns > stretch->start_ns;
}

static bool ends_just_before(const struct work_query *query, const struct piece *work)
{
	return work->end_ns <= query->end_ns &&
	       query->end_ns - work->end_ns < (query->end_ns - query->start_ns) / PROMPT_DIVISOR;
}

/* A proxy connects as soon as it has accepted, which may be just before the request arrives. */
static bool is_call_within(const struct work_query *query, const struct piece *call)
{
	int64_t lead_ns = (query->end_ns - query->start_ns) / LEAD_DIVISOR;

	if (call->tid == query->asker)
		return call->start_ns >= query->start_ns - lead_ns && call->end_ns <= query->end_ns;
	return call->start_ns >= query->start_ns && ends_just_before(query, call);
}

/* It may have begun earlier: a request also waits for a worker to finish another's job. */
static bool is_job_for(const struct work_query *query, const struct piece *job)
{
	return job->tid != query->asker && ends_just_before(query, job);
}

static bool is_of_another(const struct work_query *query, const struct piece *job)
{
	return job->tid != query->asker;
}

static struct work_query query_of(const struct stretch *stretch, struct work_query query)
{
	query.pid = stretch->task->process->pid;
	query.asker = stretch->task->tid;
	query.start_ns = stretch->start_ns;
	query.end_ns = stretch->end_ns;
	return query;
}

static bool covers_half(const struct stretch *stretch, const struct piece *piece)
{
	return 2 * overlap_ns(piece->start_ns, piece->end_ns, stretch->start_ns, stretch->end_ns) >=
	       stretch->end_ns - stretch->start_ns;
}

/* NULL unless it covers half of the stretch. */
static const struct piece *find_work(struct walker *walker, const struct stretch *stretch,
				     struct work_query query)
{
	query = query_of(stretch, query);

	const struct piece *work = work_log_find(walker->work_log, &query, &walker->steps);

	return work && covers_half(stretch, work) ? work : NULL;
}

static bool has_long_turn(struct walker *walker, const struct stretch *stretch)
{
	struct turn turn;

	return find_work(walker, stretch,
			 (struct work_query){ PIECE_TURN, .tid = stretch->task->tid }) ||
	       (work_log_open_turn(walker->work_log, stretch->task, stretch->end_ns, &turn) &&
		2 * (stretch->end_ns - turn.start_ns) >= stretch->end_ns - stretch->start_ns);
}

static void add_stretch(struct walker *walker, const struct stretch *stretch);

/* Before its timeout, Linux also resends what a slow peer has only not acknowledged yet. */
static bool was_lost(const struct piece *call, int64_t start_ns, int64_t end_ns)
{
	int64_t resent_ns = call->retransmits.last_ns;

	return call->retransmits.count && resent_ns > start_ns && resent_ns < end_ns &&
	       (resent_ns - call->start_ns >= SHORTEST_TIMEOUT_NS ||
		end_ns - resent_ns < (resent_ns - start_ns) / PROMPT_DIVISOR);
}

static void add_work(struct walker *walker, const struct stretch *stretch, const struct piece *work)
{
	struct segment wait = critical_path_template(walker, stretch->task, stretch->parent,
						     MAX(work->start_ns, stretch->start_ns),
						     MIN(work->end_ns, stretch->end_ns));
	bool is_call = work->kind == PIECE_CALL;
	struct task *worker =
		model_find(walker->model, !is_call                             ? work->tid
					  : work->answerer.source == WAKE_TASK ? work->answerer.id
									       : 0);

	critical_path_add(walker, stretch->task, stretch->parent, stretch->start_ns, wait.start_ns);
	wait.state = TASK_SLEEPING;
	wait.asleep_since_ns = wait.start_ns;
	wait.awaited = is_call ? AWAITED_PEER : AWAITED_UNKNOWN;
	wait.label = is_call ? "waiting for the answer to a call" : "waiting for a job";
	wait.resource = work->endpoint;
	wait.wake = work->answerer;
	wait.is_unanswered = is_call && !work->is_answered;
	/* The peer may not have had the question before it was last sent. */
	if (was_lost(work, wait.start_ns, wait.end_ns)) {
		struct segment *lost = walker_add(walker, &wait, &segment_lost);

		lost->steps = work->retransmits.count;
		lost->end_ns = wait.start_ns = work->retransmits.last_ns;
	}
	if (worker && critical_path_can_follow(walker, &wait, worker)) {
		walker_add(walker, &wait, &segment_handed_on)->other = snapshot_of(worker);
		add_stretch(walker, &(struct stretch){ worker, (int32_t)walker->path.count - 1,
						       wait.start_ns, wait.end_ns,
						       &(struct request_facts){ .ahead = 0 } });
	} else {
		walker_add(walker, &wait, &segment_sleep);
	}
	critical_path_add(walker, stretch->task, stretch->parent, wait.end_ns, stretch->end_ns);
}

/*
 * Where the answer's arrival is unknown, a call only looks long if the caller was late to read it.
 */
static bool is_trusted(const struct stretch *stretch, const struct piece *call)
{
	return call->answerer.source != WAKE_UNSEEN || !call->is_answered || served_others(stretch);
}

/* What TASK did from the stretch's start up to TURN_NS was for other requests. */
static void add_queue(struct walker *walker, const struct stretch *stretch, struct task *task,
		      int64_t turn_ns, const char *queue)
{
	walker->queue = queue;
	critical_path_add(walker, task, stretch->parent, stretch->start_ns, turn_ns);
	walker->queue = NULL;
}

/* Until TURN_NS its thread got on with other requests, and no one of them took most of that. */
static bool was_behind_others(const struct stretch *stretch, int64_t turn_ns)
{
	const struct progress_seen *progress = &stretch->facts->progress;
	int64_t halt_ns = overlap_ns(progress->halt_start_ns, progress->halt_end_ns,
				     stretch->start_ns, turn_ns);

	return progress->others_ns > stretch->start_ns && turn_ns > stretch->start_ns &&
	       (halt_ns <= (turn_ns - stretch->start_ns) / 2 ||
		halt_ns / HALT_FACTOR <= stretch->end_ns - turn_ns);
}

static bool is_most_of(const struct stretch *stretch, int64_t part_ns)
{
	return part_ns >= (stretch->end_ns - stretch->start_ns) / 4 * 3;
}

/* A thread that was not born yet had no work either. */
static int64_t asleep_ns(struct walker *walker, const struct stretch *stretch)
{
	struct past_interval sums[MOST_SUMS];
	size_t count = history_sum(walker->history, stretch->task, stretch->start_ns,
				   stretch->end_ns, sums);
	int64_t total_ns = MAX(MIN(stretch->task->born_ns, stretch->end_ns) - stretch->start_ns, 0);

	for (size_t i = 0; i < count; i++) {
		total_ns += sums[i].state == TASK_SLEEPING ? sums[i].end_ns - sums[i].start_ns : 0;
		walker->steps += sums[i].summed / MOST_SUMS;
	}
	return total_ns;
}

static bool was_never_idle(struct walker *walker, const struct stretch *stretch)
{
	return is_most_of(stretch,
			  stretch->end_ns - stretch->start_ns - asleep_ns(walker, stretch));
}

/* As in Go, where any thread may answer: what this one did says nothing of the request. */
static bool came_by_chance(struct walker *walker, const struct stretch *stretch)
{
	const struct request_facts *facts = stretch->facts;

	return facts->progress.reads && !facts->is_read_by_same && facts->read_ns &&
	       facts->progress.others_ns > facts->read_ns &&
	       was_behind_others(stretch, stretch->end_ns) &&
	       is_most_of(stretch, asleep_ns(walker, stretch));
}

static double at_once(const struct piece_sum *calls)
{
	return MAX((double)calls->own_ns / (double)MAX(calls->covered_ns, 1), 1);
}

/* Outside a QUEUE, calls that overlap are shared among as many requests. */
static void add_calls(struct walker *walker, const struct stretch *stretch,
		      const struct piece_sum *calls, const char *queue, bool may_be_others)
{
	double sharers = queue ? 1 : at_once(calls);
	const struct wake *answerer = &calls->largest.answerer;
	struct segment wait = critical_path_template(walker, stretch->task, stretch->parent,
						     calls->start_ns, calls->end_ns);

	wait.state = TASK_SLEEPING;
	wait.awaited = AWAITED_PEER;
	wait.resource = calls->largest.endpoint;
	wait.steps = (uint32_t)MIN((double)calls->count / sharers + 0.5, UINT32_MAX);
	wait.other = snapshot_of(
		answerer->source == WAKE_TASK ? model_find(walker->model, answerer->id) : NULL);
	wait.queue = queue;
	wait.is_summed = sharers > 1;
	wait.one_of_many = may_be_others && stretch->facts->progress.others_ns >
						    MAX(stretch->start_ns, stretch->facts->read_ns);
	wait.calls_ns = (int64_t)((double)calls->own_ns / sharers);
	critical_path_add(walker, stretch->task, stretch->parent, stretch->start_ns, wait.start_ns);
	/* The last of them is its own. */
	if (queue && calls->count > 1) {
		struct segment *others = walker_add(walker, &wait, &segment_calls);

		wait.calls_ns = MIN(calls->own_ns / calls->count, segment_length(&wait));
		others->end_ns = wait.start_ns = wait.end_ns - wait.calls_ns;
		others->calls_ns -= wait.calls_ns;
		others->steps--;
		wait.steps = 1;
		wait.queue = NULL;
	}
	walker_add(walker, &wait, &segment_calls);
	critical_path_add(walker, stretch->task, stretch->parent, wait.end_ns, stretch->end_ns);
}

/* An interpreter can take as long between two calls as they do. */
static bool are_many_throughout(const struct stretch *stretch, const struct piece_sum *calls)
{
	return calls->count >= MANY_CALLS && is_most_of(stretch, calls->end_ns - calls->start_ns) &&
	       2 * calls->covered_ns >= stretch->end_ns - stretch->start_ns &&
	       calls->own_ns >= calls->covered_ns / CALLS_DIVISOR;
}

/* Nobody waits for a connection unless there are clearly more requests than calls at a time. */
static void add_shared_calls(struct walker *walker, const struct stretch *stretch,
			     const struct piece_sum *calls)
{
	/* If one delay of the peer kept the pool, that says more. */
	if (covers_half(stretch, &calls->largest))
		add_work(walker, stretch, &calls->largest);
	else if (stretch->facts->crowd >= CROWDING_FACTOR * at_once(calls) &&
		 is_most_of(stretch, calls->covered_ns))
		add_calls(walker, stretch, calls, "for a pooled connection", true);
	else
		add_calls(walker, stretch, calls, NULL, false);
}

/* In an event loop that has read it, a request may wait for the loop, a worker or a connection. */
static bool add_queue_within(struct walker *walker, const struct stretch *stretch)
{
	struct work_query query = query_of(stretch, (struct work_query){ .kind = PIECE_CALL });
	int64_t turn_ns = MIN(stretch->facts->progress.others_ns, stretch->end_ns);
	struct task *worker = stretch->task;
	const char *queue = "in its event loop";

	if (!was_behind_others(stretch, turn_ns) || !was_never_idle(walker, stretch)) {
		struct piece_sum sum = work_log_sum(walker->work_log, &query, &walker->steps);

		if ((sum.count >= FEWEST_IN_POOL && is_most_of(stretch, sum.covered_ns)) ||
		    are_many_throughout(stretch, &sum)) {
			add_shared_calls(walker, stretch, &sum);
			return true;
		}
		query.kind = PIECE_JOB;
		query.accepts = is_of_another;
		sum = work_log_sum(walker->work_log, &query, &walker->steps);
		worker = model_find(walker->model, sum.largest.tid);
		if (!worker || sum.count < FEWEST_IN_POOL || !is_most_of(stretch, sum.covered_ns))
			return false;
		turn_ns = sum.end_ns;
		queue = "for a free worker";
	}
	add_queue(walker, stretch, worker, turn_ns, queue);
	critical_path_add(walker, stretch->task, stretch->parent, turn_ns, stretch->end_ns);
	return true;
}

/* A thread's own path follows longer calls to the peer, but has no time for short ones. */
static bool add_many_calls(struct walker *walker, const struct stretch *stretch, bool is_set_aside)
{
	struct work_query query =
		query_of(stretch, (struct work_query){ PIECE_CALL, .tid = stretch->task->tid });
	struct piece_sum calls = work_log_sum(walker->work_log, &query, &walker->steps);

	if (!are_many_throughout(stretch, &calls) ||
	    !(is_set_aside || calls.own_ns / calls.count < NS_PER_MS))
		return false;
	add_calls(walker, stretch, &calls, NULL, true);
	return true;
}

struct worker_search {
	const struct walker *walker;
	const struct stretch *stretch;
	struct task *found;
};

static void note_if_stuck_first(void *context, struct task *task)
{
	struct worker_search *search = context;
	const struct stretch *stretch = search->stretch;
	int64_t read_ns = stretch->facts->read_ns;

	if (task->process == stretch->task->process && task != stretch->task &&
	    task->state == TASK_SLEEPING && task->stack && task->since_ns >= read_ns &&
	    task->since_ns - read_ns < (stretch->end_ns - read_ns) / PROMPT_DIVISOR &&
	    (!search->found || task->since_ns < search->found->since_ns) &&
	    reasons_of_stack(search->walker->reasons, task->stack)->class == WAIT_FUTEX)
		search->found = task;
}

/* Its reader polls again, so it is with the thread that ran next, and has not moved since. */
static bool add_stuck_worker(struct walker *walker, const struct stretch *stretch)
{
	struct worker_search search = { walker, .stretch = stretch };

	if (!stretch->facts->is_stuck || !stretch->facts->read_ns)
		return false;
	model_visit_tasks(walker->model, note_if_stuck_first, &search);
	if (!search.found)
		return false;

	int64_t stuck_ns = MAX(search.found->since_ns, stretch->start_ns);

	critical_path_add(walker, stretch->task, stretch->parent, stretch->start_ns, stuck_ns);
	critical_path_add(walker, search.found, stretch->parent, stuck_ns, stretch->end_ns);
	return true;
}

static void add_stretch(struct walker *walker, const struct stretch *stretch)
{
	const struct request_facts *facts = stretch->facts;
	const struct piece *work = find_work(
		walker, stretch, (struct work_query){ PIECE_CALL, .accepts = is_call_within });
	bool went_on = facts->other.polls && !has_long_turn(walker, stretch);
	bool is_set_aside = (went_on && served_others(stretch)) || came_by_chance(walker, stretch);

	if (!work || !is_trusted(stretch, work))
		work = went_on ? find_work(walker, stretch,
					   (struct work_query){ PIECE_JOB, .accepts = is_job_for })
			       : NULL;
	if (work) {
		add_work(walker, stretch, work);
		return;
	}
	if ((facts->others_waited && facts->progress.reads &&
	     (!facts->is_read_by_same || facts->progress.others_ns > stretch->start_ns) &&
	     add_queue_within(walker, stretch)) ||
	    add_many_calls(walker, stretch, is_set_aside) ||
	    (went_on && add_stuck_worker(walker, stretch)))
		return;
	if (is_set_aside) {
		struct segment aside = critical_path_template(
			walker, stretch->task, stretch->parent, stretch->start_ns, stretch->end_ns);

		aside.state = TASK_SLEEPING;
		walker_add(walker, &aside, &segment_set_aside);
	} else {
		critical_path_add(walker, stretch->task, stretch->parent, stretch->start_ns,
				  stretch->end_ns);
	}
}

/* A proxy may leave a request unread until it has connected to a backend. */
static bool was_idle_during_call(struct walker *walker, const struct stretch *stretch)
{
	return find_work(walker, stretch,
			 (struct work_query){ PIECE_CALL, .accepts = is_call_within }) &&
	       is_most_of(stretch, asleep_ns(walker, stretch));
}

/* It got the request from another, and until its turn had one request after the other itself. */
static bool was_occupied(struct walker *walker, const struct stretch *stretch)
{
	struct work_query query =
		query_of(stretch, (struct work_query){ PIECE_SERVING, .tid = stretch->task->tid });

	if (work_log_uses_epoll(walker->work_log, stretch->task))
		return false;

	struct piece_sum sum = work_log_sum(walker->work_log, &query, &walker->steps);

	return sum.count >= FEWEST_IN_POOL &&
	       2 * sum.covered_ns >= stretch->end_ns - stretch->start_ns;
}

static const char *queue_until(const struct stretch *stretch, int64_t turn_ns, bool is_handed)
{
	int64_t accepted_ns = stretch->facts->accepted_ns;

	return accepted_ns - stretch->start_ns > turn_ns - accepted_ns ? "in the accept queue"
	       : is_handed                                             ? "for a free worker"
								       : "for a worker to read it";
}

/* If its thread slept for a client while the request lay unread, that was another client. */
static void mark_other_clients(struct walker *walker, const struct stretch *stretch)
{
	const struct request_facts *facts = stretch->facts;

	for (struct segment *at = walker->path.at;
	     facts->is_read_by_same && at < vector_end(&walker->path); at++)
		if (at->parent < 0 && at->awaited == AWAITED_CLIENT && !at->queue &&
		    at->end_ns <= facts->read_ns)
			at->queue = queue_until(stretch, facts->read_ns, false);
}

/* Adds the time before its thread took it up, if others came first, and cuts that off STRETCH. */
static void add_queue_before(struct walker *walker, struct stretch *stretch)
{
	const struct request_facts *facts = stretch->facts;
	bool is_handed = facts->read_ns && !facts->is_read_by_same &&
			 (!facts->progress.reads || was_occupied(walker, stretch));
	int64_t turn_ns = MIN(is_handed        ? facts->progress.others_ns
			      : facts->read_ns ? facts->read_ns
					       : INT64_MAX,
			      stretch->end_ns);

	if (!was_behind_others(stretch, turn_ns) || was_idle_during_call(walker, stretch))
		return;
	add_queue(walker, stretch, stretch->task, turn_ns,
		  queue_until(stretch, turn_ns, is_handed));
	stretch->start_ns = turn_ns;
}

void request_path_add_network(struct walker *walker, const struct task *task, int64_t start_ns,
			      int64_t end_ns, const struct segment_type *type, const char *address,
			      uint32_t steps)
{
	struct segment wait = critical_path_template(walker, task, -1, start_ns, end_ns);

	wait.state = TASK_SLEEPING;
	wait.resource = address;
	wait.steps = steps;
	walker_add(walker, &wait, type);
}

void request_path_add(struct walker *walker, struct task *task, int64_t start_ns, int64_t end_ns,
		      const struct request_facts *facts)
{
	bool was_resent = facts->retransmits.count && facts->written_ns >= start_ns &&
			  facts->retransmits.last_ns > facts->written_ns &&
			  facts->written_ns < end_ns;
	struct stretch stretch = { task, -1, start_ns, was_resent ? facts->written_ns : end_ns,
				   facts };

	walker->is_served = facts->is_served;
	walker->ahead = facts->read_ns ? facts->ahead : 0;
	walker->progress_seen = facts->progress;
	if (facts->is_served)
		add_queue_before(walker, &stretch);
	if (stretch.start_ns < stretch.end_ns)
		add_stretch(walker, &stretch);
	mark_other_clients(walker, &stretch);
	if (was_resent)
		request_path_add_network(walker, task, stretch.end_ns, end_ns, &segment_lost,
					 trace_transient(walker->model->trace, facts->peer.text,
							 strlen(facts->peer.text)),
					 facts->retransmits.count);
}

void request_facts_of(const struct walker *walker, const struct request *request,
		      struct request_facts *facts)
{
	facts->peer = request->connection->peer;
	facts->is_abandoned = request->outcome == REQUEST_ABANDONED;
	if (!request_is_served(request))
		return;
	facts->is_served = true;
	facts->other = request->other;
	facts->retransmits = request->retransmits;
	facts->progress = progress_before(walker->progress, request);
	facts->accepted_ns = request->accepted_ns;
	facts->read_ns = request->read_ns;
	facts->written_ns = request->connection->exchange.last_write_ns;
	facts->ahead = request->ahead;
	facts->crowd = MAX(request->ahead, request->behind);
	facts->is_read_by_same = request->reader_tid == request->task->tid;
}
