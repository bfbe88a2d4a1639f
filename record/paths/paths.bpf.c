/* The name that a target passes to a call that opens a file. */
#include "record/bpf/registers.bpf.h"
#include "record/paths/shared.h"

struct paths_shared shared;
OUTPUT_RINGS(paths);

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct path_event);
} events SEC(".maps");

SEC("raw_tp/sys_enter")
int BPF_PROG(lrec_path, void *registers, int call)
{
	bool is_at = call == shared.opens_at[0] || call == shared.opens_at[1];

	if (call == NO_CALL || !(is_at || call == shared.opens[0] || call == shared.opens[1]))
		return 0;

	struct task_struct *task = bpf_get_current_task_btf();
	struct path_event *event = bpf_map_lookup_elem(&events, &(__u32){ 0 });

	if (!event || !is_wanted(&shared.wanted, (__u32)task->tgid) || calls_in_32_bits(task))
		return 0;

	long size = bpf_probe_read_user_str(
		event->path, PATH_SIZE, (void *)(is_at ? argument(task, 1) : argument(task, 0)));

	if (size <= 0 || size > PATH_SIZE)
		return 0;
	event->time_ns = bpf_ktime_get_ns();
	event->id = PATH_EVENT_ID;
	event->tid = task->pid;
	event->path_at = offsetof(struct path_event, path) - offsetof(struct path_event, id);
	event->path_size = (__u16)size;
	output(ctx, paths, event, offsetof(struct path_event, path) + (__u64)size);
	return 0;
}

SEC("tp_btf/sched_process_fork")
int BPF_PROG(lrec_path_fork, struct task_struct *parent, struct task_struct *child)
{
	inherit(&shared.wanted, parent, child);
	return 0;
}
