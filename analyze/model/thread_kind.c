/* What kind of thread a task is, and a copy of who it is. */
#include "analyze/model/tasks.h"
#include "common/pattern.h"

/*
 * A recording lists the recorder's processes, but not the analyzers that come and go while it runs.
 * Those are known by their name, unless they are what is being recorded.
 */
bool task_is_lrec(const struct task *task)
{
	static const char prefix[] = "lrec-";

	return process_is_lrec(task->process) ||
	       (memcmp(task->comm.text, prefix, sizeof(prefix) - 1) == 0 &&
		task->process->trace->own_pids.count && !task_is_target(task));
}

bool comm_serves_interrupts(const struct comm *comm)
{
	return text_starts_with(comm->text, "ksoftirqd/") || text_starts_with(comm->text, "irq/") ||
	       text_starts_with(comm->text, "ktimers/");
}

bool comm_migrates_threads(const struct comm *comm)
{
	return text_starts_with(comm->text, "migration/");
}

/* Most traces do not say which threads are the kernel's. Only there does the name decide. */
bool is_kernel_worker(const struct task *task)
{
	static const char *const prefixes[] = { "kworker/",   "jbd2/", "flush-",     "kswapd",
						"ksoftirqd/", "irq/",  "migration/", "rcu_",
						"rcuo",       "rcuc/", "xfsaild/",   "ktimers/" };

	if (task->kernel_thread || task->user_thread ||
	    (task->pid != TID_UNKNOWN && task->pid != task->tid))
		return task->kernel_thread;
	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (text_starts_with(task->comm.text, prefixes[i]))
			return true;
	return false;
}

struct thread_snapshot snapshot_of(const struct task *task)
{
	if (!task)
		return (struct thread_snapshot){ .tid = TID_UNKNOWN,
						 .pid = TID_UNKNOWN,
						 .prio = PRIO_UNKNOWN };
	return (struct thread_snapshot){ task->tid, task->pid, task->prio, task_is_lrec(task),
					 task->comm };
}
