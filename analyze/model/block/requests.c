/*
 * A request is allocated in its submitter's context, may grow by merges while it is queued, is
 * issued by any thread, and completes in one piece or several.
 *
 * Flushes go another way. A submitted flush is never issued: the kernel issues a command of its own
 * for all that are waiting, and then completes each as an empty write. A write with a flush before
 * or after it completes twice, the second time with no data.
 *
 * device-mapper and md have no requests. There a bio stands for one, from its queueing to its end.
 */
#include "analyze/model/block/open_requests.h"
#include "analyze/model/pairing.h"

struct block_requests {
	struct model *model;
	struct writeback *writeback;
	struct open_requests set;
	struct open_requests bios;
	struct map requesting;  /* the devices that have requests */
	struct map overlapping; /* those that were seen to hold two equal ones at once */
	bool sees_requeues;
	struct map allocating; /* the devices for which block_getrq was seen */
	struct pairing pairing;
	LISTENERS(block_request_listener) listeners;
};

/* One event, with its flags taken apart. */
struct step {
	const struct event *event;
	int64_t time_ns;
	struct block_position position;
	uint64_t sectors;
	bool flushes_first, forces_unit;
};

const char *const block_operation_names[BLOCK_OPERATIONS] = {
	[BLOCK_READ] = "read",   [BLOCK_WRITE] = "write", [BLOCK_DISCARD] = "discard",
	[BLOCK_FLUSH] = "flush", [BLOCK_OTHER] = "other",
};

/* The flags are an F for a flush beforehand, the operation, an F for FUA, and others. */
static struct step step_of(int64_t time_ns, const struct event *event)
{
	const char *flags = event->block.rwbs;
	struct step step = {
		.event = event,
		.time_ns = time_ns,
		.position = { event->block.device, BLOCK_OTHER, event->block.sector },
		.sectors = event->block.sectors,
		.flushes_first = flags[0] == 'F',
	};
	char letter = flags[step.flushes_first];

	step.forces_unit = letter && flags[step.flushes_first + 1] == 'F';
	if (step.flushes_first && !step.sectors)
		step.position.kind = event->block.step <= BLOCK_INSERT && letter != 'F'
					     ? BLOCK_FLUSH
					     : CACHE_FLUSH;
	else if (letter == 'R' || letter == 'W' || letter == 'D')
		step.position.kind = letter == 'R'   ? BLOCK_READ
				     : letter == 'W' ? BLOCK_WRITE
						     : BLOCK_DISCARD;
	/* What has no position is traced with 0 or with all ones. */
	if (step.position.kind == BLOCK_FLUSH || step.position.kind == CACHE_FLUSH ||
	    step.position.sector == UINT64_MAX ||
	    (step.position.sector == UINT32_MAX && !step.sectors))
		step.position.sector = 0;
	return step;
}

static struct block_position flushes_of(uint32_t device)
{
	return (struct block_position){ device, BLOCK_FLUSH, 0 };
}

static bool sees_allocations(const struct block_requests *self, uint32_t device)
{
	return map_get(&self->allocating, device, 0);
}

/* Any thread may dispatch, so a later step names the submitter only for want of a better one. */
static const struct task *submitter_of(struct block_requests *self, const struct step *step)
{
	const struct event *event = step->event;
	const struct task *task = model_task_of(self->model, event);

	if (!task || event->context == CONTEXT_SOFTIRQ || event->context == CONTEXT_HARDIRQ)
		return NULL;
	if (event->block.step == BLOCK_GET_REQUEST)
		return task;
	return sees_allocations(self, step->position.device) || is_kernel_worker(task) ? NULL
										       : task;
}

static struct open_request *add_to(struct block_requests *self, struct open_requests *set,
				   const struct step *step)
{
	const struct task *task = submitter_of(self, step);
	const struct thread_snapshot *dirtier = writeback_owner(self->writeback, task);
	struct open_request *pending = open_requests_add(set, step->position, step->sectors);
	uint8_t kind = step->position.kind;

	pending->request = (struct block_request){
		.device = step->position.device,
		.operation = kind == CACHE_FLUSH ? BLOCK_FLUSH : kind,
		.sector = step->position.sector,
		.bytes = (int64_t)step->sectors * SECTOR_SIZE,
		.start_ns = step->time_ns,
		.submitted_ns = step->event->block.step == BLOCK_ISSUE ? -1 : step->time_ns,
		.issued_ns = -1,
		.completed_ns = -1,
		.cpu = step->event->cpu,
		.submitter = snapshot_of(task),
		.owner = dirtier && kind == BLOCK_WRITE ? *dirtier : snapshot_of(task),
	};
	pending->stage = kind == BLOCK_FLUSH ? STAGE_FLUSHING : STAGE_QUEUED;
	pending->was_allocated = step->event->block.step == BLOCK_GET_REQUEST;
	pending->forces_unit = pending->was_allocated && step->forces_unit;
	pending->ends_with_flush = pending->was_allocated && step->flushes_first && step->sectors;
	return pending;
}

/* An orphan would claim the completion of the next request at its position. */
static void drop_orphans(struct block_requests *self, struct block_position position)
{
	for (struct open_request *pending = open_requests_first(&self->set, position), *next;
	     pending; pending = next) {
		next = pending->next_here;
		if (pending->is_orphan)
			open_requests_remove(&self->set, pending);
	}
}

static bool may_be_reissue(const struct block_requests *self, const struct step *step)
{
	const struct open_request *twin =
		open_requests_find(&self->set, step->position, STAGE_ON_DEVICE, step->sectors);

	return twin && step->sectors && twin->sectors == step->sectors && !self->sees_requeues &&
	       step->event->block.step != BLOCK_GET_REQUEST &&
	       !map_get(&self->overlapping, step->position.device, 0);
}

static struct open_request *add_request(struct block_requests *self, const struct step *step)
{
	drop_orphans(self, step->position);

	bool is_suspect = may_be_reissue(self, step);
	struct open_request *pending = add_to(self, &self->set, step);

	pending->may_be_reissue = is_suspect;
	self->pairing.without_end += self->set.dropped;
	self->set.dropped = 0;
	map_put(&self->requesting, step->position.device, 0, self);
	return pending;
}

static void resize(struct block_requests *self, struct open_request *pending, uint64_t sector,
		   uint64_t sectors)
{
	open_requests_move(&self->set, pending, sector, sectors);
	pending->request.sector = sector;
	pending->request.bytes = (int64_t)(MIN(sectors, UINT32_MAX) * SECTOR_SIZE);
}

/* The result is as old as the older of the two, and belongs to that one's submitter. */
static void join(struct block_requests *self, struct open_request *front, struct open_request *back)
{
	uint64_t sectors = front->sectors + back->sectors;
	int32_t merges = (int32_t)MIN((int64_t)front->request.merges + back->request.merges + 1,
				      INT32_MAX / 2);

	if (back->request.start_ns < front->request.start_ns)
		front->request = back->request;
	front->request.merges = merges;
	open_requests_remove(&self->set, back);
	resize(self, front, front->position.sector, sectors);
}

static struct open_request *queued_at(const struct block_requests *self,
				      struct block_position position, uint64_t offset,
				      uint64_t sectors)
{
	position.sector += offset;
	return open_requests_find(&self->set, position, STAGE_QUEUED, sectors);
}

static void take_merge(struct block_requests *self, const struct step *step)
{
	enum block_step kind = step->event->block.step;
	struct open_request *pending = kind == BLOCK_FRONT_MERGE
					       ? queued_at(self, step->position, step->sectors, 0)
					       : open_requests_before(&self->set, step->position);

	if (kind == BLOCK_REQUEST_MERGE) {
		struct open_request *back = queued_at(self, step->position, 0, step->sectors);

		/* Discards are merged even if they are far apart. */
		if (back && pending && back != pending)
			join(self, pending, back);
		else if (back)
			open_requests_remove(&self->set, back);
	} else if (pending) {
		pending->request.merges++;
		resize(self, pending, MIN(pending->position.sector, step->position.sector),
		       pending->sectors + step->sectors);
	}
}

static void take_issue(struct block_requests *self, const struct step *step)
{
	struct open_request *pending = queued_at(self, step->position, 0, step->sectors);

	if (!pending)
		pending = add_request(self, step);
	/* Not every kernel traces the merging of two requests. */
	while (pending->sectors && pending->sectors < step->sectors) {
		struct open_request *back = queued_at(self, step->position, pending->sectors, 0);

		if (!back || pending->sectors + back->sectors > step->sectors)
			break;
		join(self, pending, back);
	}
	if (pending->request.issued_ns < 0) {
		pending->request.issued_ns = step->time_ns;
		if (pending->sectors != step->sectors)
			resize(self, pending, step->position.sector, step->sectors);
	}
	/* For a device without FUA, the kernel takes the flag off and flushes afterwards. */
	pending->ends_with_flush |= pending->forces_unit && !step->forces_unit;
	pending->stage = STAGE_ON_DEVICE;
	pending->on_device_since_ns = step->time_ns;
}

static void count_device_time(struct open_request *pending, int64_t time_ns)
{
	pending->request.device_ns += MAX(time_ns - pending->on_device_since_ns, 0);
	pending->on_device_since_ns = time_ns;
}

static void take_requeue(struct block_requests *self, const struct step *step)
{
	struct open_request *pending =
		open_requests_find(&self->set, step->position, STAGE_ON_DEVICE, step->sectors);

	self->sees_requeues = true;
	if (!pending)
		return;
	count_device_time(pending, step->time_ns);
	pending->request.requeues++;
	pending->stage = STAGE_QUEUED;
}

static void finish(struct block_requests *self, struct open_request *pending, int64_t time_ns)
{
	struct block_request *request = &pending->request;
	bool has_data = request->operation != BLOCK_FLUSH && request->bytes;

	if (pending->is_orphan)
		map_put(&self->overlapping, request->device, 0, self);
	for (struct open_request *twin = pending->next_here; twin; twin = twin->next_here)
		twin->is_orphan = twin->may_be_reissue;
	request->completed_ns = time_ns;
	if (has_data && !pending->was_allocated && sees_allocations(self, request->device))
		self->pairing.without_begin++;
	else if (time_ns < request->start_ns)
		self->pairing.across_gap++;
	else
		listeners_call(&self->listeners, request);
	open_requests_remove(&self->set, pending);
}

/* The command's time goes to the flushes that it served. It is a request only if there is none. */
static void finish_cache_flush(struct block_requests *self, struct open_request *command,
			       int64_t time_ns)
{
	bool served = false;

	for (struct open_request *flush =
		     open_requests_first(&self->set, flushes_of(command->position.device));
	     flush && flush->request.start_ns <= command->request.issued_ns;
	     flush = flush->next_here) {
		flush->request.issued_ns = flush->on_device_since_ns = command->request.issued_ns;
		served = true;
	}
	if (served)
		open_requests_remove(&self->set, command);
	else
		finish(self, command, time_ns);
}

static struct open_request *find_completed(const struct block_requests *self,
					   const struct step *step)
{
	const struct open_requests *set = &self->set;
	struct open_request *pending = NULL;

	if (!step->sectors && step->position.kind == BLOCK_WRITE) {
		pending = open_requests_find(set, step->position, STAGE_FLUSHING, 0);
		if (pending || step->position.sector)
			return pending;
		return open_requests_first(set, flushes_of(step->position.device));
	}
	pending = open_requests_find(set, step->position, STAGE_ON_DEVICE, step->sectors);
	/* A request can fail without having been issued. */
	return pending ? pending : queued_at(self, step->position, 0, step->sectors);
}

static void take_completion(struct block_requests *self, const struct step *step)
{
	struct open_request *pending = find_completed(self, step);
	int32_t error = step->event->block.error;

	if (!pending) {
		self->pairing.without_begin += step->sectors || step->position.kind == CACHE_FLUSH;
		return;
	}
	if (pending->stage != STAGE_QUEUED && pending->request.issued_ns >= 0)
		count_device_time(pending, step->time_ns);
	if (error && error != INT32_MIN)
		pending->request.error = abs(error);

	if (pending->position.kind == CACHE_FLUSH) {
		finish_cache_flush(self, pending, step->time_ns);
	} else if (pending->stage != STAGE_FLUSHING && step->sectors < pending->sectors) {
		pending->request.partial_completions += step->sectors > 0;
		open_requests_move(&self->set, pending, pending->position.sector + step->sectors,
				   pending->sectors - step->sectors);
	} else if (pending->stage != STAGE_FLUSHING && pending->ends_with_flush) {
		pending->stage = STAGE_FLUSHING;
	} else {
		finish(self, pending, step->time_ns);
	}
}

/* On a device with requests, a bio may be split or merged, and its end is not traced. */
static void take_bio(struct block_requests *self, struct step step)
{
	if (map_get(&self->requesting, step.position.device, 0))
		return;
	if (step.position.kind == CACHE_FLUSH)
		step.position.kind = BLOCK_FLUSH;
	if (step.event->block.step == BLOCK_QUEUE) {
		add_to(self, &self->bios, &step)->stage = STAGE_ON_DEVICE;
		return;
	}

	struct open_request *bio =
		open_requests_find(&self->bios, step.position, STAGE_ON_DEVICE, step.sectors);
	int32_t error = step.event->block.error;

	if (!bio) {
		self->pairing.without_begin++;
		return;
	}
	bio->request.issued_ns = bio->request.start_ns;
	bio->request.completed_ns = step.time_ns;
	bio->request.device_ns = step.time_ns - bio->request.start_ns;
	bio->request.error = error == INT32_MIN ? 0 : abs(error);
	if (bio->request.device_ns >= 0)
		listeners_call(&self->listeners, &bio->request);
	open_requests_remove(&self->bios, bio);
}

static void take_step(struct block_requests *self, const struct step *step)
{
	switch ((enum block_step)step->event->block.step) {
	case BLOCK_QUEUE:
		take_bio(self, *step);
		break;
	case BLOCK_GET_REQUEST:
		map_put(&self->allocating, step->position.device, 0, self);
		add_request(self, step);
		break;
	case BLOCK_INSERT:
		if (!open_requests_find(&self->set, step->position, STAGE_QUEUED | STAGE_FLUSHING,
					0))
			add_request(self, step);
		break;
	case BLOCK_BACK_MERGE:
	case BLOCK_FRONT_MERGE:
	case BLOCK_REQUEST_MERGE:
		take_merge(self, step);
		break;
	case BLOCK_ISSUE:
		take_issue(self, step);
		break;
	case BLOCK_REQUEUE:
		take_requeue(self, step);
		break;
	case BLOCK_COMPLETE:
		if (strcmp(step->event->type->name, "block_bio_complete") == 0)
			take_bio(self, *step);
		else
			take_completion(self, step);
		break;
	}
}

/* A request whose completion was lost would claim that of the next one at its position. */
static void take_event(void *context, int64_t time_ns, const struct event *event)
{
	struct block_requests *self = context;

	if (event->kind == EVENT_GAP) {
		if (event->gap.scope == GAP_ALL_EVENTS) {
			self->pairing.across_gap += (int64_t)self->set.count;
			open_requests_clear(&self->set);
			open_requests_clear(&self->bios);
		}
	} else if (self->model->trace->has_unrecorded_cpus ||
		   time_ns < self->model->gap_end_ns[GAP_ALL_EVENTS]) {
		self->pairing.across_gap +=
			event->block.step == (sees_allocations(self, event->block.device)
						      ? BLOCK_GET_REQUEST
						      : BLOCK_ISSUE);
	} else if (event->block.device) {
		struct step step = step_of(time_ns, event);

		take_step(self, &step);
	}
}

static void free_requests(void *context)
{
	struct block_requests *self = context;

	open_requests_clear(&self->set);
	open_requests_clear(&self->bios);
	map_clear(&self->requesting, NULL);
	map_clear(&self->overlapping, NULL);
	map_clear(&self->allocating, NULL);
	free(self->listeners.at);
	free(self);
}

static void *create(struct model *model)
{
	struct block_requests *self = xcalloc(1, sizeof(*self));

	self->model = model;
	self->writeback = writeback_new(model);
	open_requests_init(&self->set);
	open_requests_init(&self->bios);
	model_observe(model, &(struct observer){
				     .self = self,
				     .kinds = KIND(EVENT_BLOCK) | KIND(EVENT_GAP),
				     .event = take_event,
				     .free = free_requests,
			     });
	return self;
}

struct block_requests *model_block_requests(struct model *model)
{
	return model_tracker(model, create);
}

void block_requests_listen(struct block_requests *requests, block_request_listener *finished,
			   void *context)
{
	listeners_add(&requests->listeners, finished, context);
}

void block_requests_visit_open(const struct block_requests *requests, block_request_listener *visit,
			       void *context)
{
	const struct open_request *pending;

	TAILQ_FOREACH(pending, &requests->set.all, by_age)
		if (!pending->is_orphan)
			visit(context, &pending->request);
}

const struct pairing *block_requests_pairing(const struct block_requests *requests)
{
	return &requests->pairing;
}
