/* Events that say who a thread is: forks, execs, new names, and what /proc held. */
#include "analyze/model/internal.h"

#include <sched.h>

static void take_new_task(struct model *model, int64_t time_ns, const struct event *event)
{
	struct task *task = states_birth(model, event->task.tid, time_ns);
	const struct task *parent = model_task_of(model, event);

	task_rename(task, &event->task.comm);
	processes_set_pid(model, task, event->task.pid);
	if (event->task.has_flags && !(event->task.clone_flags & CLONE_THREAD))
		processes_set_pid(model, task, task->tid);
	else if (event->task.has_flags && parent)
		processes_set_pid(model, task, parent->pid);
	if (parent && parent->process != task->process && !task->process->parent) {
		process_set_parent(task->process, parent->process);
		task->process->cgroup = parent->process->cgroup;
		task->process->container = parent->process->container;
	}
	if (parent && task_is_target(parent))
		task->process->descends_from_target = true;
	/* Only kthreadd makes kernel threads; what other kernel threads start is a user program. */
	if (parent) {
		task->kernel_thread = parent->kernel_thread && parent->tid == 2;
		task->user_thread = parent->tid != 2;
	}
}

/* A thread that execs takes over its leader's id. */
static void take_exec(struct model *model, int64_t time_ns, const struct event *event)
{
	struct task *former = model_find(model, event->task.old_tid);
	struct task *task = tasks_get(model, event->task.tid);

	processes_set_pid(model, task, task->tid);
	task->kernel_thread = false;
	task->user_thread = true;
	if (event->task.old_tid != event->task.tid && former && former->state != TASK_DEAD) {
		task->process->descends_from_target |= former->process->descends_from_target;
		states_vanish(model, former, time_ns);
	}
}

static void take_information(struct model *model, const struct event *event)
{
	/* What was read from /proc may be about a thread that has died since. */
	struct task *task = model->by_tid[event->task.tid];

	if (!task)
		task = tasks_create(model, event->task.tid, false);
	task_rename(task, &event->task.comm);
	processes_set_pid(model, task, event->task.pid);
	task->kernel_thread |= event->task.kernel_thread;
	task->user_thread |= event->task.user_thread;
	if (event->task.has_affinity) {
		task->doubtful |= !task->confined && task->state != TASK_RUNNING;
		task->confined = event->task.confined;
	}
}

void task_events_take(struct model *model, int64_t time_ns, const struct event *event)
{
	if (event->task.tid <= 0)
		return;
	if (event->kind == EVENT_NEW_TASK)
		take_new_task(model, time_ns, event);
	else if (event->kind == EVENT_EXEC)
		take_exec(model, time_ns, event);
	else
		take_information(model, event);
}
