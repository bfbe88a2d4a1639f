/* Which process each thread belongs to. */
#include "analyze/model/internal.h"

#include "common/cgroup_path.h"

/*
 * Deeper ones hang from an ancestor, so that a program that respawns itself takes no more memory.
 */
enum {
	MAX_GENERATIONS = 64
};

static bool is_in_target_group(const struct process *process)
{
	const struct trace *trace = process->trace;

	return (trace->target_cgroup && cgroup_contains(trace->target_cgroup, process->cgroup)) ||
	       (process->container &&
		trace_container_is_chosen(&trace->containers, &trace->containers.target,
					  process->container));
}

bool process_is_target(const struct process *process)
{
	const struct trace *trace = process->trace;

	return process->descends_from_target || ids_contain(&trace->target_pids, process->pid) ||
	       (is_in_target_group(process) && !process_is_lrec(process));
}

bool process_is_lrec(const struct process *process)
{
	return ids_contain(&process->trace->own_pids, process->pid);
}

void process_mark(const struct process *process, struct string_table *strings)
{
	string_mark(strings, process->cgroup);
	string_mark(strings, process->container);
	string_mark(strings, process->title);
}

static void forget_map(void *process)
{
	((struct process *)process)->by_pid = NULL;
}

static struct process *create(struct model *model, int32_t pid)
{
	struct process *process = xmalloc(sizeof(*process));
	struct process *predecessor = map_put(&model->processes, (uint32_t)pid, 0, process);

	*process =
		(struct process){ .pid = pid, .trace = model->trace, .by_pid = &model->processes };
	if (predecessor)
		forget_map(predecessor);
	return process;
}

static void join(struct process *process, struct task *task)
{
	task->process = process;
	process->tasks++;
	process->living += task->state != TASK_DEAD;
}

static void free_if_unused(struct process *process)
{
	while (process && !process->tasks && !process->children) {
		struct process *parent = process->parent;

		if (process->by_pid)
			map_remove(process->by_pid, (uint32_t)process->pid, 0);
		free(process);
		if ((process = parent))
			process->children--;
	}
}

bool process_is_within(const struct process *process, int32_t pid)
{
	while (process && process->pid != pid)
		process = process->parent;
	return process;
}

void process_set_parent(struct process *process, struct process *parent)
{
	struct process *former = process->parent;
	int generations = 1;

	if (parent == process)
		return;
	for (const struct process *up = parent->parent; up; up = up->parent, generations++)
		if (up == process)
			return;
	for (; generations >= MAX_GENERATIONS && parent->parent; generations--)
		parent = parent->parent;
	process->parent = parent;
	parent->children++;
	if (former) {
		former->children--;
		free_if_unused(former);
	}
}

void processes_leave(struct task *task)
{
	struct process *process = task->process;

	process->living -= task->state != TASK_DEAD;
	process->tasks--;
	free_if_unused(process);
}

/* Other threads may have named this one as their leader already. */
void processes_add(struct model *model, struct task *task, bool is_newborn)
{
	struct process *process = map_get(&model->processes, (uint32_t)task->tid, 0);

	join(process && process->living && !is_newborn ? process : create(model, task->tid), task);
}

void processes_set_pid(struct model *model, struct task *task, int32_t pid)
{
	if (pid == TID_UNKNOWN || pid == task->pid)
		return;
	task->pid = pid;
	task->filter_cache = 0;
	if (pid == task->process->pid)
		return;

	struct process *process = map_get(&model->processes, (uint32_t)pid, 0);

	if (!process)
		process = create(model, pid);
	process->descends_from_target |= task->process->descends_from_target;
	/* It may be alive only for the sake of the process that the task leaves. */
	process->children++;
	processes_leave(task);
	process->children--;
	join(process, task);
}

/* Tasks that are still held keep theirs. */
void processes_free(struct model *model)
{
	map_clear(&model->processes, forget_map);
}
