# shellcheck shell=bash disable=SC2016
# Checks that run both on this machine and in guests. Load it after common.

check_known_sleeps() {
	lrec record -P sched,stacks -- "$WORKLOADS/sleep_known"
	lrec analyze sleep --comm sleeper --max-interruptible all --format json | expect '
		[.tables.reasons[] | select(.class | IN("memory", "block_io", "other") | not)
			| select(.reason | test("kernel|lock$") and (test("file lock") | not) | not)] as $planted
		| ($planted | map([.reason, .class, .count]) | sort) == ([
			["reading a pipe", "pipe"], ["reading an eventfd", "pipe"],
			["waiting in poll", "poll"], ["waiting in select", "poll"],
			["waiting in epoll", "poll"], ["reading a Unix socket", "socket"],
			["waiting for a connection", "accept"], ["waiting on a futex", "futex"],
			["waiting for a priority-inheriting futex", "pi_futex"],
			["flock: waiting for a file lock", "lock"], ["waiting for a signal", "signal"],
			["sleeping on a timer", "timer"]] | map(. + [3]) | sort)
		and all($planted[]; .min_ns >= 10e6)
		and .tables.threads[0].total_ns == ([.tables.reasons[].total_ns] | add)'
}

# check_named_share [OPTION...]: rules name at least 95% of the sleep time in lrec.data.
check_named_share() {
	lrec analyze sleep --group-by reason --format json "$@" | expect '
		[.tables.reasons[] | select(.reason | test("^(\\[|unknown)") | not).share] | add >= 0.95'
}
