#!/usr/bin/env bats
# Stalls that need a cgroup, or a disk that is slow enough.
load ../support/common

@test "a CPU quota is throttling" {
	group=/sys/fs/cgroup/limited
	echo +cpu >/sys/fs/cgroup/cgroup.subtree_control
	mkdir $group
	echo "20000 100000" >$group/cpu.max
	# shellcheck disable=SC2016
	lrec record -P sched -- sh -c 'echo $$ >"$0/cgroup.procs" && exec "$1" spin' $group "$WORKLOADS/stalls"
	rmdir $group
	lrec analyze explain --comm spinner --format json |
		expect '.tables.stalls[0] | .cause == "throttled" and .duration_ns > 50e6'
}

@test "major faults are memory" {
	lrec record -P sched,stacks -- env -C "$GUEST_DISK" "$WORKLOADS/stalls" memory
	lrec analyze explain --comm toucher --min 20us --format json |
		expect '.tables.causes | max_by(.count) | .cause == "memory"'
}
