#!/usr/bin/env bats
# The recorder on other kernels, and what is too intrusive for a shared machine.
# shellcheck disable=SC2016
load ../support/common
load ../support/recorder

set_online() {
	echo "$2" >"/sys/devices/system/cpu/cpu$1/online"
}

@test "the back end suits the kernel, and markers add up" {
	lrec record -P none -b 16K -- "$WORKLOADS/record_markers" 3000 600
	check_markers 3000
	if [[ $(uname -r) == 6.1.* ]]; then
		notes stream | grep read
		run -1 lrec record --ring mmap
		[[ $output == *"6.10 or later"* ]]
	else
		notes stream | grep mmap
	fi
}

@test "the verifier accepts both BPF programs" {
	run -0 lrec record -P light -- true
	[[ $output != *warning* ]]
}

@test "every profile works, with file names, spans and the symbols of modules" {
	run_clean lrec record -P sched,stacks,irq,block,io,mem --span libc:fsync -- \
		dd if=/dev/zero of="$GUEST_DISK/named" count=8 conv=fsync status=none
	[ "$status" = 0 ]
	[ ${#lines[@]} = 1 ]
	report info | expect '[.tables.events[] | select(.count > 0).name] | contains(["sched_switch",
		"kernel_stack", "softirq_entry", "block_rq_complete", "sys_exit", "mm_page_alloc",
		"span_0_return"])'
	grep filename_val "$TRACING/events/syscalls/sys_enter_openat/format" ||
		report info | expect 'any(.tables.events[]; .name == "path_openat" and .count > 0)'
	lrec analyze events --format jsonl --comm dd | grep -F "$GUEST_DISK/named"
	notes symbol | grep -x '.* ext4_sync_file ext4'
	notes disk | grep -w vdb
}

@test "without a target, every process is traced but lrec, and its probes die with it" {
	start_recorder lrec.data -P io
	# Newer kernels give file names without a probe.
	grep filename_val "$TRACING/events/syscalls/sys_enter_openat/format" || kernel_state "$RECORDER" | grep path_openat
	sleep 1
	kill -KILL "$RECORDER"
	eventually left_nothing "$RECORDER"
	lrec analyze events --format csv | cut -d, -f3 | sort -u >traced
	grep -x $$ traced
	[ "$(lrec analyze events --format csv --pid "$RECORDER" | grep -c sys_)" = 0 ]
	notes fd | grep "^$$ "
}

@test "a CPU that is offline at the start, and one that leaves and returns" {
	mark='taskset -c $1 sh -c "echo $2 >$LREC_MARKER"'
	set_online 3 0
	lrec record -P none --threads cpu -- bash -c "$(declare -f set_online); mark() { $mark; }
		mark 2 before; set_online 2 0; set_online 3 1; mark 3 new; sleep 0.6
		set_online 2 1; mark 2 after"
	report events | expect '.trace.complete and .trace.lost_events == 0 and
		[.tables.events[] | "\(.cpu) \(.fields.buf | rtrimstr("\n"))"]
		== ["2 before", "3 new", "2 after"]'
	[ "$(notes writer | awk '{ polls += $7 } END { print polls }')" -lt 300 ]
}

@test "hidden kernel addresses are noted" {
	echo 2 >/proc/sys/kernel/kptr_restrict
	run lrec record -P stacks -- sleep 0.01
	echo 0 >/proc/sys/kernel/kptr_restrict
	"$TOOLS/record_notes" lrec.data/notes | grep -x symbols_hidden
}
