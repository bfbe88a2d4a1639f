/* The id that a thread has in the recorder's pid namespace. */
#pragma once

#include "record/bpf/kernel.bpf.h"

#define MOST_LEVELS 32 /* the kernel's MAX_PID_NS_LEVEL */

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct ns_common {
	unsigned int inum;
};

struct pid_namespace {
	struct ns_common ns;
};

struct upid {
	int nr;
	struct pid_namespace *ns;
};

struct pid {
	unsigned int level;
	struct upid numbers[1];
};

struct task_struct___ids {
	struct task_struct___ids *group_leader;
	struct pid *thread_pid;
};
#pragma clang attribute pop

/* NAMESPACE is the number of its inode. 0 for a thread outside it. */
static __always_inline __s32 id_in(const struct task_struct___ids *task, __u32 namespace)
{
	const struct pid *pid = BPF_CORE_READ(task, thread_pid);
	__u32 deepest = BPF_CORE_READ(pid, level);
	const char *numbers = (const char *)pid + bpf_core_field_offset(pid->numbers);

	for (__u64 level = 1; level <= MOST_LEVELS && level <= deepest; level++) {
		const struct upid *number =
			(const void *)(numbers + level * bpf_core_type_size(struct upid));

		if (BPF_CORE_READ(number, ns, ns.inum) == namespace)
			return BPF_CORE_READ(number, nr);
	}
	return 0;
}

/* For these two, NAMESPACE is 0 if it is the initial one. */
static __always_inline __s32 local_tid(const struct task_struct *task, __u32 namespace)
{
	return namespace ? id_in((const void *)task, namespace) : task->pid;
}

static __always_inline __s32 local_pid(const struct task_struct *task, __u32 namespace)
{
	const struct task_struct___ids *thread = (const void *)task;

	return namespace ? id_in(BPF_CORE_READ(thread, group_leader), namespace) : task->tgid;
}
