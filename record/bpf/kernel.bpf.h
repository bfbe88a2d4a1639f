/* What lrec's BPF programs have in common. */
#pragma once

#include <linux/bpf.h>
#include <stdbool.h>
#include <stddef.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_tracing.h>

#include "record/bpf/wanted.h"

/* NOLINTNEXTLINE(misc-definitions-in-headers): each program is one file */
char LICENSE[] SEC("license") = "Dual MIT/GPL";

/* libbpf finds these members by name in the running kernel. */
#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct mm_struct {
	unsigned long start_stack;
};

struct fdtable {
	unsigned int max_fds;
	struct file **fd;
};

struct files_struct {
	struct fdtable *fdt;
};

struct task_struct {
	unsigned int __state;
	int pid, tgid;
	unsigned long nvcsw, nivcsw;
	struct mm_struct *mm;
	struct fs_struct *fs;
	struct files_struct *files;
};

struct bpf_iter_meta {
	struct seq_file *seq;
};

struct bpf_iter__task {
	struct bpf_iter_meta *meta;
	struct task_struct *task;
};
#pragma clang attribute pop

/* For a perf event on each CPU. */
struct output_rings {
	__uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
	__uint(key_size, sizeof(int));
	__uint(value_size, sizeof(int));
};

/* By CPU. The kernel would report these only along with a later record. */
struct output_losses {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__type(key, __u32);
	__type(value, __u64);
};

#define OUTPUT_RINGS(name)                                                                         \
	struct output_rings name SEC(".maps");                                                     \
	struct output_losses name##_lost SEC(".maps")

#define output(context, name, data, size)                                                          \
	output_or_count(context, &(name), &name##_lost, data, size)

static __always_inline void output_or_count(void *context, void *rings, void *losses, void *data,
					    __u64 size)
{
	if (!bpf_perf_event_output(context, rings, BPF_F_CURRENT_CPU, data, size))
		return;

	__u64 *lost = bpf_map_lookup_elem(losses, &(__u32){ bpf_get_smp_processor_id() });

	if (lost)
		__sync_fetch_and_add(lost, 1);
}

static __always_inline bool is_exception(const struct wanted *wanted, __u32 pid)
{
	return wanted->exceptions[pid / 64 % (PID_LIMIT / 64)] >> pid % 64 & 1;
}

static __always_inline bool is_wanted(const struct wanted *wanted, __u32 pid)
{
	return wanted->start_ns && pid &&
	       (is_exception(wanted, pid) ? !wanted->is_all : wanted->is_all);
}

static __always_inline void inherit(struct wanted *wanted, const struct task_struct *parent,
				    const struct task_struct *child)
{
	__u32 pid = (__u32)child->tgid;

	if (is_exception(wanted, (__u32)parent->tgid))
		wanted_except(wanted, pid);
	else
		__sync_fetch_and_and(&wanted->exceptions[pid / 64 % (PID_LIMIT / 64)],
				     ~(1ULL << pid % 64));
}

/* INDEX counts the words of struct pt_regs. */
static __always_inline __u64 saved_register(struct task_struct *task, __u32 index)
{
	__u64 value = 0;

	bpf_probe_read_kernel(&value, sizeof(value),
			      (const __u64 *)bpf_task_pt_regs(task) + (index & 63));
	return value;
}
