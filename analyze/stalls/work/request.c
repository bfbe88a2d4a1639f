/* A request that a program served, or a call that it made of another. */
#include "analyze/stalls/path/goroutine_path.h"
#include "analyze/stalls/work/kinds.h"

enum {
	FEWEST_FOR_MAIN = 3,
	FEWEST_FOR_HABIT = 5,
	/* A connection is often left waiting if this part of its answers were long. */
	HABIT_DIVISOR = 4,
	/* It is prompt if fewer than this part were. A queue's worker gets some jobs at once. */
	PROMPT_DIVISOR = 16,
	/* Another request waited too if it took this part as long. */
	ALIKE_DIVISOR = 4,
};

static void walk(struct walker *walker, struct task *task, struct work *work)
{
	request_path_add(walker, task, work->start_ns, work->end_ns, &work->request);
	if (work->request.is_served && !work->series->is_multiplexed)
		goroutine_path_refine(walker, task, work->unfinished);
}

static void describe(const struct work *work, struct bytes *out)
{
	if (work->kind == &work_request && *work->request.peer.text)
		bytes_printf(out, " from %s", work->request.peer.text);
	else if (work->series->address)
		bytes_printf(out, " to %s", work->series->address);
}

static void add_evidence(const struct work *work, struct bytes *out)
{
	if (work->request.is_abandoned)
		bytes_puts(out, "; the connection was closed without an answer");
	else if (work->unfinished && work->kind == &work_request && !work->request.read_ns)
		bytes_puts(out, "; the request was never read");
}

const struct work_kind work_request = {
	.name = "request",
	.verb = "took",
	.object = " over a request",
	.noun = "requests",
	.heat_map = "request",
	.directness = AWAITED_WORK,
	.has_baseline = true,
	.walk = walk,
	.describe = describe,
	.add_evidence = add_evidence,
};

static const struct work_kind work_call = {
	.name = "request",
	.verb = "waited",
	.object = " for a call",
	.noun = "requests",
	.heat_map = "call",
	.directness = UNNOTICED_WORK,
	.has_baseline = true,
	.walk = walk,
	.describe = describe,
	.add_evidence = add_evidence,
};

/* A message that needs no answer looks the same, unless the caller only waits for one. */
static bool is_still_awaited(struct model *model, const struct request *call)
{
	const struct call *current = syscalls_current(model_syscalls(model), call->task);

	/* A light recording does not say which socket a call reads. */
	if (current && model->trace->slow.call_ns && current->class == CALL_READ)
		return current->file && current->file->role;
	return current &&
	       (current->type->wait == WAITS_IN_POLL ||
		connections_of(model_connections(model), call->task)->reads == call->connection);
}

/*
 * A server's calls matter where its requests cannot be timed. A lone one may be a long poll of its
 * own, unless it blocks a thread that serves.
 */
static bool is_call_work(const struct finder *finder, const struct series *series,
			 const struct request *call)
{
	bool blocks_worker = *finder_served(finder, call->task) &&
			     !work_log_uses_epoll(finder->walker->work_log, call->task);

	return !call->connection->role_is_guessed &&
	       (!call->task->process->served || blocks_worker ||
		series->all.count >= FEWEST_FOR_HABIT ||
		(finder->series.main && finder->series.main->is_multiplexed)) &&
	       (call->outcome != REQUEST_UNFINISHED || is_still_awaited(finder->run->model, call));
}

static bool others_waited(const struct series *series, int64_t length_ns)
{
	size_t alike = 0;

	for (size_t i = 0; i < ARRAY_SIZE(series->latest_ns); i++)
		alike += series->latest_ns[i] >= length_ns / ALIKE_DIVISOR;
	return alike * 2 >= ARRAY_SIZE(series->latest_ns);
}

/*
 * An unanswered request may be a long poll. It is stuck if it is unread, if its thread has turned
 * to nothing else, or if its connection or its whole server used to answer at once and has stopped.
 */
static bool is_stuck(const struct series *series, const struct request *request)
{
	const struct connection *connection = request->connection;
	int64_t length_ns = request->end_ns - request->start_ns;
	bool server_stopped = series->all.count >= FEWEST_FOR_HABIT && request->ahead &&
			      series->all.max_ns < length_ns / ALIKE_DIVISOR &&
			      series->latest_end_ns < request->end_ns - length_ns / 2;

	return !request->read_ns || (!connection->exchange.drained && request->other.polls == 1) ||
	       (request->is_awaited &&
		(server_stopped ||
		 (connection->answers >= FEWEST_FOR_HABIT && connection->long_answers <= 1)));
}

static void note_parking(struct work *work, const struct request *request)
{
	const struct connection *connection = request->connection;

	/* It looks just like a long poll that is older than the trace (control: node-healthy). */
	bool was_read_earlier = !work->unfinished && request->began_earlier &&
				request->read_ns <= request->start_ns;

	if (request->is_multiplexed || was_read_earlier ||
	    (work->kind == &work_request && work->unfinished && !is_stuck(work->series, request)))
		work->parked = PARKED_ALWAYS;
	else if (!work->unfinished &&
		 connection->long_answers * HABIT_DIVISOR >= connection->answers)
		work->parked = PARKED_IF_COMMON;
	else if (!work->unfinished &&
		 connection->long_answers * PROMPT_DIVISOR >= connection->answers)
		work->parked = PARKED_WITH_OTHERS;
}

static void count_request(struct finder *finder, struct series *series,
			  const struct request *request)
{
	struct series **main = &finder->series.main;

	series->address = request->connection->endpoint;
	series->is_targets = series->is_targets || task_is_target(request->task);
	series->is_multiplexed |= request->is_multiplexed;
	if (request->outcome != REQUEST_ANSWERED || request->former_end_ns)
		return;

	int64_t count = MAX(request->counted, 1);

	if (series->kind == &work_request) {
		*finder_served(finder, request->task) = series;
		if (!series->trend)
			series->trend = xcalloc(1, sizeof(*series->trend));
		if (request->counted)
			trend_add_counted(series->trend, count, request->start_ns, request->end_ns);
		else
			trend_add(series->trend, count, request->start_ns, request->end_ns,
				  request->start_ns <=
					  MAX(finder->run->trace->start_ns,
					      finder->run->model->windows.counted_since_ns));
	}
	series_add(series, count, request->start_ns, request->end_ns);
	if (series->kind == &work_request && series->is_targets &&
	    series->all.count >= (*main ? (*main)->all.count : FEWEST_FOR_MAIN))
		*main = series;
}

static void take_request(void *context, const struct request *request)
{
	struct finder *finder = context;
	bool is_served = request_is_served(request);
	const struct work_kind *kind = is_served ? &work_request : &work_call;
	struct series *series =
		series_get(&finder->series, kind, (uintptr_t)request->connection->endpoint);
	struct work work = {
		kind,
		series,
		request->start_ns,
		request->end_ns,
		.unfinished = request->outcome == REQUEST_UNFINISHED,
		.began_earlier = request->began_earlier,
	};

	if (!request->counted &&
	    (is_served ? !work.unfinished || !request->connection->role_is_guessed
		       : is_call_work(finder, series, request)) &&
	    finder_admits(finder, request->task, request->task->cpu, &work)) {
		request_facts_of(finder->walker, request, &work.request);
		work.request.others_waited = others_waited(series, work_length(&work));
		note_parking(&work, request);
		work.request.is_stuck = is_served && work.unfinished && !work.parked;
		if (work_length(&work) >= LONG_ANSWER_NS)
			series->habit_lead += (work.parked >= PARKED_IF_COMMON) -
					      (work.parked == PARKED_WITH_OTHERS);
		series->open += work.unfinished;
		series->abandoned += request->outcome == REQUEST_ABANDONED;
		finder_push(finder, &work);
	}
	count_request(finder, series, request);
	if (is_served)
		progress_note_answer(finder->walker->progress, request);
}

static void end_period(void *context, bool is_last)
{
	const struct run *run = ((struct finder *)context)->run;

	if (is_last)
		requests_finish(model_requests(run->model), run->report->period_end_ns);
}

void find_requests(struct finder *finder)
{
	struct requests *requests = model_requests(finder->run->model);

	if (!requests)
		return;
	requests_listen(requests, take_request, finder);
	listeners_add(&finder->period_listeners, end_period, finder);
}
