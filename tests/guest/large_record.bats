#!/usr/bin/env bats
# 16 CPUs: 2 packages, each a NUMA node with 4 cores of 2 threads.
# shellcheck disable=SC2016
load ../support/common
load ../support/recorder

# check_layout 'READ CPUS...' OPTION...: the writers have those CPUs, and every CPU's marker arrives.
check_layout() {
	lrec record -P none "${@:2}" -- bash -c 'for cpu in {0..15}; do
		taskset -pc $cpu $$ >/dev/null && echo $cpu >$LREC_MARKER; done'
	[ "$(notes writer | cut -d' ' -f3 | xargs)" = "$1" ]
	report events | expect '.trace.complete and
		[.tables.events[] | [.cpu, (.fields.buf | tonumber)]] == [range(16) | [., .]]'
}

@test "the default, cpu, and a number" {
	check_layout "0-3 4-7 8-11 12-15"
	check_layout "$(echo {0..15})" --threads cpu
	check_layout "0-5 6-10 11-15" --threads 3 --ring read
}

@test "core, package and numa" {
	check_layout "0-1 2-3 4-5 6-7 8-9 10-11 12-13 14-15" --threads core
	check_layout "0-7 8-15" --threads package
	check_layout "0-7 8-15" --threads numa
}

@test "READ/AFFINITY lists" {
	check_layout "0,2-9 1,10-15" --threads 0,2-9/2-4:1,10-15/15
	start_recorder listed -P sched --threads 0-14/2-4:15/0
	eventually sh -c "grep -lx lrec-writer /proc/$RECORDER/task/*/comm | wc -l | grep -qx 2"
	grep -h Cpus_allowed_list /proc/"$RECORDER"/task/*/status | cut -f2 >allowed
	stop_recorder
	grep -x 2-4 allowed
	grep -x 0 allowed
}

@test "scattered CPUs" {
	lrec record -C 1,6-7,15 --threads numa -d 500ms
	[ "$(notes writer | cut -d' ' -f3 | xargs)" = "1,6-7 15" ]
	report info | expect '.trace.complete and [.tables.streams[].cpu] == [1, 6, 7, 15]'
}
