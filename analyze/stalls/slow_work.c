#include "analyze/stalls/slow_work.h"

enum {
	HABIT_DIVISOR = 4,
	FEWEST_TURNS = 10,
	LONG_TURN_FACTOR = 20, /* times the mean of those before */
};

struct slow_work {
	struct candidate_queue *queue;
	struct model *model;
	struct work_log *log;
	struct services *services;
	struct requests *requests; /* NULL without system calls */
	struct task_slot slot;     /* has the service of the thread's latest answer */
	struct map frames;         /* how many each thread began in this period */
};

const struct service *slow_work_service_of(const struct slow_work *self, const struct task *task)
{
	return self->requests ? *(const struct service **)task_slot(task, self->slot) : NULL;
}

/*
 * A message that needs no answer looks the same, unless the caller does nothing but wait for one.
 */
static bool is_still_awaited(const struct slow_work *self, const struct request *call)
{
	const struct call *current = syscalls_current(model_syscalls(self->model), call->task);

	/* A light recording does not say which socket a call reads. */
	if (current && self->model->trace->slow.call_ns && current->class == CALL_READ)
		return current->file && current->file->role;
	return current && (current->type->wait == WAITS_IN_POLL ||
			   connections_of(model_connections(self->model), call->task)->reads ==
				   call->connection);
}

/* What a server calls shows in its own requests. What it calls besides holds nobody up. */
static bool may_be_stall(const struct slow_work *self, const struct request *request)
{
	bool is_unfinished = request->outcome == REQUEST_UNFINISHED;

	if (request_is_served(request))
		return !is_unfinished || !request->connection->role_is_guessed;
	return !request->connection->role_is_guessed && !request->task->process->served &&
	       (is_unfinished ? is_still_awaited(self, request)
			      : request->outcome == REQUEST_ANSWERED);
}

static void take_request(void *context, const struct request *request)
{
	struct slow_work *self = context;
	struct service *service = services_get(self->services, request);

	if (request->outcome == REQUEST_ANSWERED) {
		services_add(self->services, service, request);
		if (service->is_served)
			*(const struct service **)task_slot(request->task, self->slot) = service;
	}
	if ((!self->queue->is_given &&
	     likely(request->end_ns - request->start_ns < service_suspect_ns(service))) ||
	    request->counted || !may_be_stall(self, request))
		return;
	candidate_queue_offer(
		self->queue, request->task, request->task->cpu,
		(struct candidate){
			.start_ns = request->start_ns,
			.end_ns = request->end_ns,
			.kind = service->is_served ? STALL_REQUEST : STALL_CALL,
			.unfinished = request->outcome == REQUEST_UNFINISHED,
			.is_habit = request->connection->long_answers * HABIT_DIVISOR >=
				    request->connection->answers,
			.wanted_more = request->connection->exchange.drained,
			.service = service,
			.other = service->is_served ? request->other : (struct other_work){ 0 },
			.peer = request->connection->peer,
		});
}

static void offer_turn(struct slow_work *self, const struct turn *turn, bool unfinished)
{
	int64_t duration_ns = turn->end_ns - turn->start_ns;
	bool serves = slow_work_service_of(self, turn->task);

	if (turn->earlier < FEWEST_TURNS ||
	    duration_ns / LONG_TURN_FACTOR < turn->earlier_ns / turn->earlier ||
	    (unfinished && !serves) ||
	    (!self->queue->is_given && duration_ns < (serves ? SHORTEST_SLOW_NS : PLAINLY_SLOW_NS)))
		return;
	candidate_queue_offer(self->queue, turn->task, turn->task->cpu,
			      (struct candidate){ .start_ns = turn->start_ns,
						  .end_ns = turn->end_ns,
						  .kind = STALL_TURN,
						  .unfinished = unfinished });
}

static void take_turn(void *self, const struct turn *turn)
{
	offer_turn(self, turn, false);
}

/* A sleep that has not ended may be the one in which the thread is idle. */
static void take_open_turn(void *context, const struct interval *open)
{
	struct slow_work *self = context;
	struct turn turn;

	if (open->state != TASK_SLEEPING &&
	    work_log_open_turn(self->log, open->task, open->end_ns, &turn))
		offer_turn(self, &turn, true);
}

static void take_frame(void *context, const struct app_frame *frame)
{
	struct slow_work *self = context;
	struct task *task = model_find(self->model, frame->ui_tid);
	int64_t *count = map_get(&self->frames, (uint64_t)frame->ui_tid, 0);

	if (!count)
		map_put(&self->frames, (uint64_t)frame->ui_tid, 0,
			count = xcalloc(1, sizeof(*count)));
	++*count;
	if (task && (self->queue->is_given || frame->end_ns - frame->start_ns > frame->budget_ns))
		candidate_queue_offer(self->queue, task, task->cpu,
				      (struct candidate){ .start_ns = frame->start_ns,
							  .end_ns = frame->end_ns,
							  .kind = STALL_FRAME,
							  .frame = *frame });
}

int64_t slow_work_frames(const struct slow_work *self, int32_t tid)
{
	const int64_t *count = map_get(&self->frames, (uint64_t)tid, 0);

	return count ? *count : 0;
}

void slow_work_begin_period(struct slow_work *self)
{
	map_clear(&self->frames, free);
}

static void free_slow_work(void *self)
{
	slow_work_begin_period(self);
	free(self);
}

void slow_work_finish(struct slow_work *self)
{
	int64_t end_ns = self->queue->run->report->period_end_ns;

	if (!self->requests)
		return;
	requests_finish(self->requests, end_ns);
	model_visit_open(self->model, end_ns, take_open_turn, self);
}

struct slow_work *slow_work_new(struct candidate_queue *queue, struct walker *walker,
				struct services *services)
{
	struct slow_work *self = xmalloc(sizeof(*self));

	*self = (struct slow_work){ queue, walker->model, walker->work_log, services,
				    .requests = model_requests(walker->model) };
	model_observe(walker->model, &(struct observer){ .self = self, .free = free_slow_work });
	frames_listen(walker->model, take_frame, self);
	if (!self->requests)
		return self;
	self->slot = model_reserve(walker->model, sizeof(const struct service *));
	requests_listen(self->requests, take_request, self);
	work_log_listen_to_turns(walker->work_log, take_turn, self);
	return self;
}
