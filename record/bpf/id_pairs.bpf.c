/* Lists both ids of each thread. An iterator sees only the threads of its reader's namespace. */
#include "record/bpf/local_ids.bpf.h"

__u32 pid_namespace;

SEC("iter/task")
int lrec_ids(struct bpf_iter__task *context)
{
	struct task_struct *task = context->task;

	if (!task)
		return 0;

	__s32 pair[] = { local_tid(task, pid_namespace), task->pid };

	if (pair[0])
		bpf_seq_write(context->meta->seq, pair, sizeof(pair));
	return 0;
}
