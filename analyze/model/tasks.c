/* Which task a thread id stands for, and for how long. */
#include "analyze/model/internal.h"

/* The dead are kept for a while, since they may have woken a thread that is still waiting. */
enum {
	REMEMBERED_DEAD = 1024
};

static void tell_retirement(const struct model *model, struct task *task)
{
	for (size_t i = model->observers.count; i-- > 0;)
		if (model->observers.at[i].retire)
			model->observers.at[i].retire(model->observers.at[i].self, task);
}

void task_destroy(struct task *task)
{
	processes_leave(task);
	free((char *)task - task->padding);
}

static void retire(struct model *model, struct task *task)
{
	if (model->by_tid[task->tid] == task)
		model->by_tid[task->tid] = NULL;
	task->retired = true;
	task->holds++;
	tell_retirement(model, task);
	task_release(task);
}

struct task *tasks_create(struct model *model, int32_t tid, bool is_newborn)
{
	struct task *task = task_memory_new(model);
	const struct task *predecessor = model->by_tid[tid];

	task->tid = tid;
	task->pid = TID_UNKNOWN;
	task->prio = PRIO_UNKNOWN;
	task->cpu = -1;
	task->since_ns = predecessor ? predecessor->since_ns : model->trace->start_ns;
	task->born_ns = -1;
	processes_add(model, task, is_newborn);
	model->by_tid[tid] = task;
	model->living++;
	model->tid_limit = MAX(model->tid_limit, tid + 1);
	return task;
}

void tasks_bury(struct model *model, struct task *task)
{
	task->state = TASK_DEAD;
	task->process->living--;
	model->living--;
	if (model->dead.count < REMEMBERED_DEAD) {
		*vector_push(&model->dead) = task;
		return;
	}
	retire(model, model->dead.at[model->oldest_dead]);
	model->dead.at[model->oldest_dead] = task;
	model->oldest_dead = (model->oldest_dead + 1) % REMEMBERED_DEAD;
}

struct task *model_task_by_id(struct model *model, const struct event *event)
{
	if (!event->tid)
		return NULL;

	/* A dying thread's stack follows its last switch, and must not bring it back to life. */
	struct task *task = model->by_tid[event->tid];

	return task ? task : tasks_create(model, event->tid, false);
}

void model_visit_tasks(const struct model *model, void (*visit)(void *self, struct task *task),
		       void *self)
{
	for (size_t i = 0; i < model->dead.count; i++)
		visit(self, model->dead.at[i]);
	for (int32_t tid = 1; tid < model->tid_limit; tid++)
		if (model->by_tid[tid] && model->by_tid[tid]->state != TASK_DEAD)
			visit(self, model->by_tid[tid]);
}

void tasks_free(struct model *model)
{
	for (size_t i = 0; i < model->dead.count; i++)
		retire(model, model->dead.at[i]);
	for (int32_t tid = 1; tid < model->tid_limit; tid++)
		if (model->by_tid[tid])
			retire(model, model->by_tid[tid]);
	free(model->dead.at);
}

const char *task_state_name(enum task_state state)
{
	static const char *const names[TASK_STATES] = {
		[TASK_UNKNOWN] = "unknown",   [TASK_RUNNING] = "running",
		[TASK_RUNNABLE] = "runnable", [TASK_SLEEPING] = "sleeping",
		[TASK_BLOCKED] = "blocked",
	};

	return names[state];
}
