#!/usr/bin/env bats
# Stalls that need a cgroup.
load ../support/common

# limited CONTROLLER LIMIT KIND: records the workload in a cgroup with that CONTROLLER.max.
limited() {
	local group=/sys/fs/cgroup/limited-$1
	echo "+$1" >/sys/fs/cgroup/cgroup.subtree_control
	mkdir "$group"
	echo "$2" >"$group/$1.max"
	# shellcheck disable=SC2016
	lrec record -P sched,stacks -- env -C "$GUEST_DISK" \
		sh -c 'echo $$ >"$0/cgroup.procs" && exec "$@"' "$group" "$WORKLOADS/stalls" "$3"
	rmdir "$group"
}

@test "a CPU quota is throttling" {
	limited cpu "20000 100000" spin
	lrec analyze explain --comm spinner --format json |
		expect '.tables.causes[0].cause == "throttled" and
			any(.tables.stalls[]; .cause == "throttled" and .duration_ns > 50e6)'
}

@test "major faults on a slow disk are memory" {
	limited io "$(cat /sys/block/vdb/dev) riops=40" memory
	lrec analyze explain --comm toucher --format json |
		expect '.tables.causes[0].cause == "memory"'
}
