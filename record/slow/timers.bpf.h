/* The timers that wake a thread. Most are cancelled, so this does not look at their setting. */
#pragma once

#include "record/slow/state.bpf.h"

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
SEC("tp_btf/hrtimer_expire_entry")
int BPF_PROG(lrec_timer, struct hrtimer *timer)
{
	struct cpu_state *cpu = this_cpu();

	if (!cpu)
		return 0;
	cpu->timer_tid = current_tid();
	cpu->timer.header.context = timer->is_soft ? SLOW_IN_SOFTIRQ : SLOW_IN_HARDIRQ;
	cpu->timer.softexpires = timer->_softexpires;
	cpu->timer.expires = timer->node.expires;
	cpu->timer.now = (__s64)bpf_ktime_get_ns() + timer->base->offset;
	return 0;
}

SEC("raw_tp/hrtimer_expire_exit")
int lrec_timer_end(void *context)
{
	struct cpu_state *cpu = this_cpu();

	if (cpu)
		cpu->timer.now = 0;
	return 0;
}
/* NOLINTEND(misc-definitions-in-headers) */
