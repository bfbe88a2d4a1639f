/* The kernel's side of the light profile. See docs/light.md. */
#include "record/light/threads.bpf.h"
#include "record/light/watch.bpf.h"

SEC("tp_btf/sched_process_fork")
int BPF_PROG(lrec_light_fork, struct task_struct *parent, struct task_struct *child)
{
	inherit(&shared.wanted, parent, child);
	return 0;
}
