/* The kernel's side of the light profile. See docs/light.md. */
#include "record/light/descriptors.bpf.h"
#include "record/light/threads.bpf.h"
#include "record/light/watch.bpf.h"

SEC("tp_btf/sched_process_fork")
int BPF_PROG(lrec_light_fork, struct task_struct *parent, struct task_struct *child)
{
	inherit(&shared.wanted, parent, child);
	return 0;
}

/* How long reading the clock takes, in the quickest of some rounds. */
SEC("raw_tp")
int lrec_calibrate(void *context)
{
	const __u64 rounds = 4, readings = 32;
	__u64 least_ns = 1ULL << 31;

	for (__u64 round = 0; round < rounds; round++) {
		__u64 start_ns = bpf_ktime_get_ns();

		for (__u64 i = 1; i < readings; i++)
			bpf_ktime_get_ns();

		__u64 took_ns = bpf_ktime_get_ns() - start_ns;

		least_ns = took_ns < least_ns ? took_ns : least_ns;
	}
	return (int)(least_ns / readings);
}
