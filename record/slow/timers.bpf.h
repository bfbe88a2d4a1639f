/* The timers that wake a thread. Most are cancelled, so this does not look at their setting. */
#pragma once

#include "record/slow/state.bpf.h"

#define BATCH_PAUSE_NS 20000

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct timerqueue_node {
	__s64 expires;
};

struct hrtimer_clock_base {
	__s64 offset;
};

struct hrtimer {
	struct hrtimer_clock_base *base;
	__s64 _softexpires;
	struct timerqueue_node node;
	__u8 is_soft;
};
#pragma clang attribute pop

static __always_inline void tell_of_timer(void *context, struct cpu_state *cpu,
					  const struct task_struct *wakee)
{
	if (!cpu || !cpu->timer.now || cpu->timer_tid != current_tid())
		return;
	cpu->timer.pid = wakee->pid;
	emit(to_ring(context), &cpu->timer.header, sizeof(cpu->timer), SLOW_TIMER_WAKE,
	     cpu->timer_tid, bpf_ktime_get_ns());
}

/* NOLINTBEGIN(misc-definitions-in-headers): the program is one file */
/* One that was due at the batch before, and did not expire then, was set when it was overdue. */
SEC("tp_btf/hrtimer_expire_entry")
int BPF_PROG(lrec_timer, struct hrtimer *timer)
{
	struct cpu_state *cpu = this_cpu();
	__u64 now_ns = bpf_ktime_get_ns();

	if (!cpu)
		return 0;
	if (now_ns - cpu->timer_end_ns > BATCH_PAUSE_NS) {
		cpu->batch_before_ns = cpu->batch_ns;
		cpu->batch_ns = now_ns;
	}
	if (timer->node.expires - timer->base->offset <
	    (__s64)cpu->batch_before_ns - BATCH_PAUSE_NS)
		return 0;
	cpu->timer_tid = current_tid();
	cpu->timer.header.context = timer->is_soft ? SLOW_IN_SOFTIRQ : SLOW_IN_HARDIRQ;
	cpu->timer.softexpires = timer->_softexpires;
	cpu->timer.expires = timer->node.expires;
	cpu->timer.now = (__s64)now_ns + timer->base->offset;
	return 0;
}

SEC("raw_tp/hrtimer_expire_exit")
int lrec_timer_end(void *context)
{
	struct cpu_state *cpu = this_cpu();

	if (cpu) {
		cpu->timer.now = 0;
		cpu->timer_end_ns = bpf_ktime_get_ns();
	}
	return 0;
}
/* NOLINTEND(misc-definitions-in-headers) */
