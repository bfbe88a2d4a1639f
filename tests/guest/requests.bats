#!/usr/bin/env bats
# Requests on older kernels, and with a cgroup for a target.
load ../support/common
load ../support/requests

@test "a request counts from its arrival at a frozen cgroup, which is the target" {
	export CGROUP=/sys/fs/cgroup/shop
	mkdir $CGROUP
	check_request tcp freeze 2000 stopped client
	lrec analyze --cgroup /shop --format json | expect '.tables.stalls[0] | .resource == "/shop" and .cgroup == "/shop"'
	rmdir $CGROUP
}

@test "a file lock names its holder" {
	check_request tcp lock 2000 lock client
}

@test "a process that joins the target cgroup is recorded too, and an empty cgroup is refused" {
	local group=/sys/fs/cgroup/late
	mkdir $group
	run -1 lrec record --cgroup /late
	[[ $output == *"has no process"* ]]
	sleep 60 3>&- &
	echo $! >$group/cgroup.procs
	# shellcheck disable=SC2016
	(sleep 3 && sh -c 'echo $$ >"$0/cgroup.procs"; while [ ! -e stop ]; do sleep 0.2; echo >joined; done' $group) 3>&- &
	lrec record --cgroup /late -d 10s
	touch stop
	echo 1 >$group/cgroup.kill
	lrec analyze io --log --limit 0 | grep joined
}

@test "the light profile pairs requests and names files here too" {
	DELAY_S=2 check_both_profiles tcp lock request lock client
}

@test "and beyond its budget" {
	# An emulated kernel can take most of a second to open a window.
	RUSH_S=4 DELAY_S=5 check_both_profiles tcp lock request lock client
	lrec analyze requests --format json light.data | expect '.quality.detail_share | numbers < 0.9'
}

@test "without hooks, polls find a slow request" {
	DELAY_S=4 "$ROOT/tests/support/polled_server.py" spin
	lrec analyze requests --format json | expect 'any(.tables.endpoints[]; .max_ns > 3.9e9)'
}
