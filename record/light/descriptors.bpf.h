/* What descriptors stand for, since the reader has not seen those opened while calls were shed. */
#pragma once

#include "record/bpf/registers.bpf.h"
#include "record/light/files.bpf.h"

#define TOLD_BITS 12
#define MODE_TYPE 0170000
#define MODE_SOCKET 0140000

/* NOLINTBEGIN(misc-definitions-in-headers): the program is one file */
/* Descriptors share slots, which may have one told of again. */
__u64 told[1 << TOLD_BITS];

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct scratch);
} scratches SEC(".maps");

/*
 * Once in each window, at the first call whose first argument may be that descriptor. It counts for
 * the meter too: every process's calls pay for the tracepoint, also those that leave no event.
 */
SEC("raw_tp/sys_enter")
int lrec_descriptor(void *context)
{
	struct task_struct *task = bpf_get_current_task_btf();

	shared.cpus[bpf_get_smp_processor_id() % COUNTED_CPUS].calls++;
	if (!shared.window_ns || !is_wanted(&shared.wanted, (__u32)task->tgid))
		return 0;

	__u64 fd = argument(task, 0);
	struct file *file = file_of(task, fd);
	__u64 key = (((__u64)file ^ shared.window_ns) * GOLDEN_RATIO_64 ^ (__u64)task->tgid << 32 ^
		     fd) *
		    GOLDEN_RATIO_64;

	if (!file || told[key >> (64 - TOLD_BITS)] == key)
		return 0;
	told[key >> (64 - TOLD_BITS)] = key;

	struct scratch *scratch = bpf_map_lookup_elem(&scratches, &(__u32){ 0 });
	__u16 mode = BPF_CORE_READ(file, f_inode, i_mode);

	if (!scratch || (mode & MODE_TYPE) == MODE_SOCKET)
		return 0;
	__builtin_memset(&scratch->call, 0, sizeof(scratch->call));
	scratch->call.header = HEADER(scratch->call, LIGHT_FILE, task->pid, bpf_ktime_get_ns());
	scratch->call.id = (__s32)fd;
	scratch->call.mode = mode;
	name_file(scratch, file, BPF_CORE_READ(task, fs));
	output(context, light, &scratch->call, sizeof(scratch->call));
	return 0;
}
/* NOLINTEND(misc-definitions-in-headers) */
