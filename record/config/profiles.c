#include "record/config/profiles.h"

#include "record/config/io_calls.h"

/* clang-format off */
/* What gives a new thread its name, its process and its descriptors. */
#define LIFECYCLE(how) \
	{ "task/task_newtask", .need = (how), .is_rare = true }, \
	{ "task/task_rename", .need = (how), .is_rare = true }, \
	{ "sched/sched_process_exec", .need = (how), .is_rare = true }, \
	{ "sched/sched_process_exit", .need = (how), .is_rare = true }
/* clang-format on */

static const struct profile_event sched_events[] = {
	{ "sched/sched_switch", .need = NEEDED },
	{ "sched/sched_waking", .need = NEEDED },
	{ "sched/sched_wakeup_new", .need = NEEDED, .is_rare = true },
	LIFECYCLE(NEEDED),
	{ "vmscan/mm_vmscan_direct_reclaim_begin", .need = OPTIONAL, .is_rare = true },
	{ "vmscan/mm_vmscan_direct_reclaim_end", .need = OPTIONAL, .is_rare = true },
	{ "vmscan/mm_vmscan_memcg_reclaim_begin", .need = OPTIONAL, .is_rare = true },
	{ "vmscan/mm_vmscan_memcg_reclaim_end", .need = OPTIONAL, .is_rare = true },
	/* SIGSTOP, SIGTSTP, SIGTTIN and SIGTTOU. */
	{ "signal/signal_generate", .need = OPTIONAL, .is_rare = true,
	  .filter = "sig >= 19 && sig <= 22" },
	{ "cgroup/cgroup_freeze", .need = OPTIONAL, .is_rare = true },
	{ "cgroup/cgroup_mkdir", .need = OPTIONAL, .is_rare = true },
	{ "cgroup/cgroup_attach_task", .need = OPTIONAL, .is_rare = true },
	{ 0 },
};

/* Only a stack tells a deadline thread's yield from its overrun. */
#define OR_DEADLINE " || prev_prio < 0"

static const struct profile_event stacks_events[] = {
	/* Sleeping, blocked and stopped; not preemption, and not an idle worker. */
	{ "sched/sched_switch", .need = NEEDED,
	  .trigger = "stacktrace if prev_state & 15" OR_DEADLINE },
	/* What an interrupt found its CPU doing, when it woke a real-time thread. */
	{ "sched/sched_waking", .need = NEEDED, .trigger = "stacktrace if prio < 100" },
	{ "ftrace/kernel_stack", .need = NEEDED },
	{ 0 },
};

static const struct profile_event irq_events[] = {
	{ "irq/irq_handler_entry", .need = NEEDED },
	{ "irq/irq_handler_exit", .need = NEEDED },
	{ "irq/softirq_entry", .need = NEEDED },
	{ "irq/softirq_exit", .need = NEEDED },
	{ "irq/softirq_raise", .need = NEEDED },
	{ "irq_vectors/local_timer_entry", .need = OPTIONAL },
	{ "irq_vectors/local_timer_exit", .need = OPTIONAL },
	{ 0 },
};

static const struct profile_event timer_events[] = {
	/* The idle thread only sets the tick, but often. */
	{ "timer/hrtimer_start", .need = NEEDED, .filter = "common_pid != 0" },
	{ "timer/hrtimer_expire_entry", .need = NEEDED },
	{ "timer/hrtimer_expire_exit", .need = NEEDED },
	/* What else can make a timer late. */
	{ "power/cpu_idle", .need = OPTIONAL, .filter = "state < 100" },
	{ "irq_vectors/call_function_entry", .need = OPTIONAL },
	{ "irq_vectors/call_function_exit", .need = OPTIONAL },
	{ "irq_vectors/call_function_single_entry", .need = OPTIONAL },
	{ "irq_vectors/call_function_single_exit", .need = OPTIONAL },
	{ "nmi/nmi_handler", .need = OPTIONAL, .is_rare = true, .filter = "delta_ns > 20000" },
	{ 0 },
};

static const struct profile_event block_events[] = {
	{ "block/block_getrq", .need = NEEDED },
	{ "block/block_bio_backmerge", .need = NEEDED },
	{ "block/block_bio_frontmerge", .need = NEEDED },
	{ "block/block_rq_insert", .need = NEEDED },
	{ "block/block_rq_issue", .need = NEEDED },
	{ "block/block_rq_requeue", .need = NEEDED },
	{ "block/block_rq_complete", .need = NEEDED },
	LIFECYCLE(OPTIONAL),
	{ "block/block_rq_merge", .need = OPTIONAL },
	{ "writeback/writeback_dirty_inode", .need = OPTIONAL },
	{ "writeback/writeback_single_inode_start", .need = OPTIONAL },
	{ "writeback/writeback_single_inode", .need = OPTIONAL },
	{ 0 },
};

static const struct profile_event io_events[] = {
	{ "raw_syscalls/sys_enter", .need = NEEDED, .make_filter = io_calls_filter },
	{ "raw_syscalls/sys_exit", .need = NEEDED, .make_filter = io_calls_filter },
	LIFECYCLE(OPTIONAL),
	{ 0 },
};

static const struct profile_event net_events[] = {
	/* When data arrives. Linux has had the first since 6.3. */
	{ "sock/sk_data_ready", .need = OPTIONAL },
	{ "tcp/tcp_probe", .need = OPTIONAL, .filter = "data_len > 0",
	  .unless = "sock/sk_data_ready" },
	/* Which socket a call reads: TCP with its addresses; AF_UNIX and IPPROTO_MPTCP. */
	{ "tcp/tcp_rcv_space_adjust", .need = OPTIONAL, .targets_only = true },
	{ "sock/sock_recv_length", .need = OPTIONAL,
	  .filter = "(family == 1 || protocol == 262) && ret > 0", .targets_only = true },
	/* TCP_SYN_SENT and TCP_LISTEN. */
	{ "sock/inet_sock_set_state", .need = OPTIONAL, .filter = "newstate == 2 || newstate == 10",
	  .targets_only = true },
	/* Where UDP goes, as to a resolver. */
	{ "fib/fib_table_lookup", .need = OPTIONAL, .filter = "proto == 17", .targets_only = true },
	{ "fib6/fib6_table_lookup", .need = OPTIONAL, .filter = "proto == 17",
	  .targets_only = true },
	{ "tcp/tcp_retransmit_skb", .need = OPTIONAL, .is_rare = true },
	{ 0 },
};

static const struct profile_event locks_events[] = {
	{ "filelock/posix_lock_inode", .need = OPTIONAL },
	{ "filelock/flock_lock_inode", .need = OPTIONAL },
	{ 0 },
};

static const struct profile_event syscalls_events[] = {
	{ "raw_syscalls/sys_enter", .need = NEEDED },
	{ "raw_syscalls/sys_exit", .need = NEEDED },
	LIFECYCLE(OPTIONAL),
	{ 0 },
};

static const struct profile_event mem_events[] = {
	{ "kmem/mm_page_alloc", .need = NEEDED },
	/* A page in mm_page_free_batched is in this one as well. */
	{ "kmem/mm_page_free", .need = NEEDED },
	LIFECYCLE(OPTIONAL),
	{ 0 },
};

static const struct profile_event no_events[] = { { 0 } };

const struct profile profiles[] = {
	{ "sched", sched_events, .flags = PROFILE_DEFAULT, .part = DETAIL_SCHEDULER },
	{ "light", no_events, .flags = PROFILE_LIGHT },
	/* A stack says why a thread slept; only the scheduler's events say for how long. */
	{ "stacks", stacks_events, .flags = PROFILE_DEFAULT, .implies = "sched",
	  .part = DETAIL_EVERY_STACK },
	{ "irq", irq_events, .flags = PROFILE_DEFAULT, .part = DETAIL_INTERRUPTS },
	{ "timer", timer_events, .flags = PROFILE_DEFAULT | PROFILE_STEAL, .implies = "sched",
	  .part = DETAIL_INTERRUPTS },
	{ "block", block_events, .flags = PROFILE_DEFAULT },
	{ "io", io_events,
	  .flags = PROFILE_DEFAULT_WITH_TARGET | PROFILE_FILE_NAMES | PROFILE_OPEN_FILES,
	  .part = DETAIL_CALLS },
	{ "net", net_events, .flags = PROFILE_DEFAULT_WITH_TARGET | PROFILE_SOCKETS,
	  .implies = "sched,io", .part = DETAIL_CALLS },
	{ "locks", locks_events, .flags = PROFILE_DEFAULT_WITH_TARGET | PROFILE_LOCKS,
	  .implies = "sched,io" },
	{ "code", no_events, .flags = PROFILE_DEFAULT_WITH_TARGET | PROFILE_USER_STACKS,
	  .implies = "sched", .part = DETAIL_SCHEDULER },
	{ "syscalls", syscalls_events, .flags = PROFILE_OPEN_FILES, .part = DETAIL_CALLS },
	{ "mem", .events = mem_events },
	{ 0 },
};

bool profiles_parse(const char *list, unsigned *bits)
{
	if (strcmp(list, "none") == 0)
		return true;
	for (;; list++) {
		size_t length = strcspn(list, ",");
		const struct profile *profile = profiles;

		while (profile->name && (strlen(profile->name) != length ||
					 strncmp(profile->name, list, length) != 0))
			profile++;
		if (!profile->name)
			return false;
		*bits |= PROFILE_BIT(profile);
		if (profile->implies && !profiles_parse(profile->implies, bits))
			return false;
		list += length;
		if (!*list)
			return true;
	}
}

unsigned profiles_with(unsigned flags)
{
	unsigned bits = 0;

	for (const struct profile *profile = profiles; profile->name; profile++)
		if (profile->flags & flags)
			bits |= PROFILE_BIT(profile);
	return bits;
}

unsigned profiles_parts(unsigned bits)
{
	unsigned parts = 0;

	for (const struct profile *profile = profiles; profile->name; profile++)
		if (bits & PROFILE_BIT(profile))
			parts |= profile->part;
	return parts | (bits & ~profiles_with(PROFILE_LIGHT) ? DETAIL_SCHEDULER : 0);
}

void profiles_format(unsigned bits, struct bytes *out)
{
	const char *separator = "";

	for (const struct profile *profile = profiles; profile->name; profile++) {
		if (bits & PROFILE_BIT(profile)) {
			bytes_printf(out, "%s%s", separator, profile->name);
			separator = ",";
		}
	}
}

bool profiles_have(unsigned bits, const char *name)
{
	for (const struct profile *profile = profiles; profile->name; profile++)
		if (strcmp(profile->name, name) == 0)
			return bits & PROFILE_BIT(profile);
	return false;
}
