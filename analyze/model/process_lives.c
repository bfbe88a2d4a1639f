#include "analyze/model/process_lives.h"

#include "analyze/model/process_details.h"

/* A process's threads are added to it as they retire. */
struct open_life {
	struct process_life life;
	const struct process *process; /* only a key */
	uint32_t members;              /* the threads that are still to be added */
};

struct member {
	struct open_life *open; /* NULL before its first interval */
	int64_t start_ns, end_ns, in_state_ns[TASK_STATES];
};

struct process_lives {
	struct model *model;
	life_listener *listener;
	void *context;
	struct task_slot members;
	struct map by_process;
	bool is_finished;
};

static void free_life(void *context)
{
	struct open_life *open = context;

	free(open->life.title);
	free(open->life.cgroup);
	free(open);
}

static void close_life(struct process_lives *self, struct open_life *open)
{
	if (open->life.threads)
		self->listener(self->context, &open->life);
	map_remove(&self->by_process, (uintptr_t)open->process, (uint32_t)open->life.pid);
	free_life(open);
}

/* A thread stands for a process of its own until its pid is learnt, and then moves. */
static void join(struct process_lives *self, struct member *member, const struct process *process)
{
	struct open_life *former = member->open;

	if (likely(former && former->process == process))
		return;
	if (former && !--former->members)
		close_life(self, former);
	member->open = map_get(&self->by_process, (uintptr_t)process, (uint32_t)process->pid);
	if (!member->open) {
		member->open = xmalloc(sizeof(*member->open));
		*member->open = (struct open_life){ { process->pid, .start_ns = INT64_MAX },
						    .process = process };
		map_put(&self->by_process, (uintptr_t)process, (uint32_t)process->pid,
			member->open);
	}
	member->open->members++;
}

static void take_interval(void *context, const struct interval *interval)
{
	struct process_lives *self = context;
	struct member *member = task_slot(interval->task, self->members);
	int64_t *sum_ns = &member->in_state_ns[interval->damaged ? TASK_UNKNOWN : interval->state];

	if (!member->open)
		member->start_ns = interval->start_ns;
	join(self, member, interval->task->process);
	member->end_ns = interval->end_ns;
	*sum_ns = saturating_add(*sum_ns, interval->end_ns - interval->start_ns);
}

static void add_thread(void *context, struct task *task)
{
	struct process_lives *self = context;
	struct member *member = task_slot(task, self->members);
	const struct process *process = task->process;

	if (!member->open || self->is_finished)
		return;
	join(self, member, process);

	struct process_life *life = &member->open->life;

	if (!life->threads++ || task->tid == process->pid)
		life->comm = task->comm;
	life->parent_pid = process->parent ? process->parent->pid : TID_UNKNOWN;
	text_replace(&life->title, process->title);
	text_replace(&life->cgroup, process->cgroup);
	life->is_target = process_is_target(process);
	life->has_ended = !process->living;
	life->start_ns = MIN(life->start_ns, member->start_ns);
	life->end_ns = MAX(life->end_ns, member->end_ns);
	for (int state = 0; state < TASK_STATES; state++)
		life->in_state_ns[state] =
			saturating_add(life->in_state_ns[state], member->in_state_ns[state]);
	if (!--member->open->members && life->has_ended)
		close_life(self, member->open);
	member->open = NULL;
}

static int by_pid(const void *left, const void *right)
{
	const struct open_life *a = *(struct open_life *const *)left;
	const struct open_life *b = *(struct open_life *const *)right;

	return (a->life.pid > b->life.pid) - (a->life.pid < b->life.pid);
}

void process_lives_finish(struct process_lives *self, int64_t end_ns)
{
	VECTOR(struct open_life *) rest = { 0 };

	model_visit_open(self->model, end_ns, take_interval, self);
	model_visit_tasks(self->model, add_thread, self);
	self->is_finished = true;
	for (size_t i = 0; i < self->by_process.capacity; i++)
		if (self->by_process.slots[i].value)
			*vector_push(&rest) = self->by_process.slots[i].value;
	if (rest.count)
		qsort(rest.at, rest.count, sizeof(struct open_life *), by_pid);
	for (size_t i = 0; i < rest.count; i++)
		close_life(self, rest.at[i]);
	free(rest.at);
}

static void free_lives(void *context)
{
	struct process_lives *self = context;

	map_clear(&self->by_process, free_life);
	free(self);
}

struct process_lives *process_lives_follow(struct model *model, life_listener *listener,
					   void *context)
{
	struct process_lives *self = xmalloc(sizeof(*self));

	*self = (struct process_lives){ model, listener, context,
					.members = model_reserve(model, sizeof(struct member)) };
	model_process_details(model);
	model_observe(model, &(struct observer){ self, .interval = take_interval,
						 .retire = add_thread, .free = free_lives });
	return self;
}
