#!/usr/bin/env bats
# LTTng's kernel traces.
load ../support/common
load ../support/tracedat

# write_ctf FOLDER [KERNEL_RELEASE] <SCRIPT
write_ctf() {
	"$ROOT/tests/support/write_ctf.py" "$1" "${2:-6.1.0-9-amd64}"
}

# switch CPU TIME PREV STATE NEXT
switch() {
	echo "$1 $2 sched_switch prev_comm=t$3 prev_tid=$3 prev_prio=20 prev_state=$4" \
		"next_comm=t$5 next_tid=$5 next_prio=-51"
}

# wait_of CPU TIME TID LENGTH
wait_of() {
	echo "$1 $2 sched_waking comm=t$3 tid=$3 prio=-51 target_cpu=$1"
	switch "$1" $(($2 + $4)) 0 0 "$3"
	switch "$1" $(($2 + $4 + 10)) "$3" 1 0
}

@test "a session's kernel trace is found, with the kernel's priorities" {
	wait_of 0 1000 7 250 | head -2 | write_ctf session/kernel
	wait_of 0 1000 8 1 | write_ctf session/ust/uid/0/64-bit
	sed -i 's/"kernel"/"ust"/' session/ust/uid/0/64-bit/metadata
	for path in session session/kernel; do
		lrec analyze wakeup --format json $path |
			expect '[.tables.threads[] | [.tid, .comm, .prio, .total_ns]] == [[7, "t7", 49, 250]]'
	done
	cp -r session other
	run -1 lrec analyze info .
	[[ $output == *"2 separate traces"* ]]
}

@test "prev_state is read by the kernel's version" {
	for case in "3.10.0 1024 runnable" "3.10.0 130 blocked" "4.9.0 1026 sleeping" "6.1.0 256 runnable" \
		"6.1.0 128 sleeping"; do
		read -r release state meaning <<<"$case"
		{ switch 0 100 7 "$state" 0; switch 0 600 0 0 7; } | write_ctf "$release-$state" "$release"
		lrec analyze cpu --format json "$release-$state" | expect ".tables.threads[0].${meaning}_ns == 500"
	done
}

@test "prev_state is raw before LTTng 2.9.15 and 2.10.12" {
	for case in "9 14 sleeping" "9 15 runnable" "10 11 sleeping" "10 12 runnable"; do
		read -r minor patch meaning <<<"$case"
		{ switch 0 100 7 256 0; switch 0 600 0 0 7; } | write_ctf "$minor.$patch" 4.19.0
		sed -i "s/minor = 13; tracer_patchlevel = 9/minor = $minor; tracer_patchlevel = $patch/" "$minor.$patch/metadata"
		lrec analyze cpu --format json "$minor.$patch" | expect ".tables.threads[0].${meaning}_ns == 500"
	done
}

@test "metadata in packets is read, and refused if it is cut short" {
	wait_of 0 1000 7 250 | write_ctf t
	perl -0777 -ne 'print pack("V x20 V V x3 C C", 0x75d11d57, (8 * (37 + length)) x 2, 1, 8), $_
		for unpack "(a500)*"' t/metadata >packets
	cp packets t/metadata
	lrec analyze wakeup --format json t | expect '.tables.threads[0].total_ns == 250'
	for size in 20 300 550 900 -1; do
		head -c $size packets >t/metadata
		run -1 timeout 10 lrec analyze wakeup t
		[[ $output == *"metadata is cut short"* ]]
	done
}

@test "discarded events and a CPU that starts late are gaps" {
	{
		wait_of 0 1000 7 100
		echo "0 2000 packet discarded=9"
		wait_of 0 3000 7 200
		echo "0 4000 packet discarded=9"
		wait_of 0 5000 7 300
		echo "1 1500 packet"
		wait_of 1 6000 8 400
	} | write_ctf t
	lrec analyze info --format json t | expect '.tables.gaps | map([.cpu, .start_ns, .end_ns, .lost_events]) ==
		[[1, 1000, 1500, null], [0, 1110, 3210, 9]]'
	lrec analyze wakeup --format json t | expect '[.tables.threads[].total_ns] | sort == [300, 400]'
}

io_trace() {
	write_ctf t <<-END
		$(switch 0 10 0 0 8)
		0 20 lttng_statedump_process_state tid=7 pid=7 name=db type=0 file_table_address=0x77
		0 21 lttng_statedump_process_state tid=8 pid=7 name=db type=0 file_table_address=0x77
		0 22 lttng_statedump_file_descriptor file_table_address=0x77 fd=3 flags=0 filename=/data/old
		0 23 lttng_statedump_block_device dev=0x800000 diskname=sda
		0 100 syscall_entry_read fd=3 count=4096
		0 110 block_rq_issue dev=0x800000 sector=64 nr_sector=8 rwbs=4
		0 150 irq_softirq_entry vec=4
		0 160 block_rq_complete dev=0x800000 sector=64 nr_sector=8 error=0 rwbs=4
		0 170 irq_softirq_exit vec=4
		0 200 syscall_exit_read ret=4096 buf=1
		0 300 syscall_entry_openat dfd=-100 filename=/data/new flags=0 mode=0
		0 320 syscall_exit_openat ret=4
		0 400 syscall_entry_unknown id=74 args=4
		0 470 syscall_exit_unknown id=74 ret=0
	END
}

@test "system calls, the state dump, disks and softirqs reach their reports" {
	io_trace
	lrec analyze io --log --format json t | expect '.tables.calls | map([.syscall, .duration_ns, .pid, .path]) ==
		[["read", 100, 7, "/data/old"], ["openat", 20, 7, "/data/new"], ["fsync", 70, 7, "/data/new"]]'
	lrec analyze block --format json t | expect '.tables.devices[0] | .device == "sda" and .total_ns == 50'
	lrec analyze irq --format json t | expect '.tables.softirqs[0] | .name == "BLOCK" and .total_ns == 20'
}

@test "those reports survive an export" {
	io_trace
	lrec analyze export -o t.dat t
	lrec analyze export -o t.txt t
	for report in io block irq syscalls; do
		same_report $report t t.dat
	done
	lrec analyze io --log --format json t.txt | expect '[.tables.calls[].path] == [null, "/data/new", "/data/new"]'
}

@test "a damaged trace is an error that says so" {
	wait_of 0 1000 7 250 | write_ctf t
	truncate -s -9 t/channel0_0
	run -1 lrec analyze info t
	[[ $output == *"cannot read t"* ]]
}

@test "the public traces give their known answers" {
	require_public_traces
	for case in "ctf-arm32 31556 1052 1357" "ctf-big-endian 14310 2540 5841"; do
		read -r name events switches irqs <<<"$case"
		lrec analyze info --format json "$PUBLIC/$name" | expect ".trace.events == $events and
			(.tables.events[] | select(.name == \"sched_switch\").count) == $switches"
		lrec analyze irq --format json "$PUBLIC/$name" | expect "[.tables.irqs[].count] | add == $irqs"
	done
}

@test "in perf's traces, a name has a meaning only in its own system" {
	write_ctf trace <<-END
		0 10 probe:print perf_tid=7 buf=B|7|false
		0 20 ftrace:print perf_tid=7 buf=B|7|true
		0 30 ftrace:print perf_tid=7 buf=E|7
		0 40 probe:print perf_tid=7 buf=E|7
	END
	sed -i 's/"lttng-modules"/"perf"/' trace/metadata
	lrec analyze pairs --format json trace | expect '.tables.pairs | map(.name) == ["true"]'
}
