#!/usr/bin/env bats
# Stalls that need a cgroup.
load ../support/common

# limited CONTROLLER FILE VALUE KIND: records the workload in a cgroup with that limit.
limited() {
	local group=/sys/fs/cgroup/limited-$1
	echo "+$1" >/sys/fs/cgroup/cgroup.subtree_control
	mkdir "$group"
	echo "$3" >"$group/$2"
	# shellcheck disable=SC2016
	lrec record -o "$BATS_TEST_TMPDIR/r" -P sched,stacks,block -- \
		sh -c 'echo $$ >"$0/cgroup.procs" && exec "$@"' "$group" "$WORKLOADS/stalls" "$4"
	rmdir "$group"
}

@test "a CPU quota is throttling" {
	limited cpu cpu.max "20000 100000" spin
	lrec analyze explain --comm spinner --format json r |
		expect '.tables.stalls[0] | .cause == "throttled" and .duration_ns > 50e6'
}

@test "reclaim under a memory limit is memory" {
	cd "$GUEST_DISK"
	limited memory memory.max 16M memory
	lrec analyze explain --comm toucher --format json "$BATS_TEST_TMPDIR/r" |
		expect '.tables.causes[0].cause == "memory"'
}
