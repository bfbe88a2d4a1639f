#!/usr/bin/env bats
# The io and syscalls reports.
# shellcheck disable=SC2016
load ../support/common
load ../support/text_trace

@test "a raw and a named event of one call count once, in either order" {
	trace <<-END
		0 0 db-7 sys_enter: NR 0 (3, 0, 10, 0, 0, 0)
		1 0 db-7 sys_read(fd: 3, buf: 0, count: 10)
		10 0 db-7 sys_read -> 0x10
		11 0 db-7 sys_exit: NR 0 = 16
		20 0 db-7 sys_read(fd: 3, buf: 0, count: 10)
		21 0 db-7 sys_enter: NR 0 (3, 0, 10, 0, 0, 0)
		50 0 db-7 sys_exit: NR 0 = -11
		51 0 db-7 sys_read -> 0xfffffffffffffff5
	END
	for arch in --arch=x86_64 --reverse; do
		on_trace syscalls "$arch" | expect '.quality.without_begin + .quality.without_end == 0
			and (.tables.syscalls | map([.syscall, .count, .total_ns, .error_names]))
				== [["read", 2, 40e3, "EAGAIN 1"]]'
	done
}

@test "numbers get the names of the recorded architecture, and none if it is unknown" {
	trace <<-END
		0 0 db-7 sys_enter: NR 63 (3, 0, 10, 0, 0, 0)
		10 0 db-7 sys_exit: NR 63 = 16
	END
	on_trace syscalls --arch aarch64 | expect '.tables.syscalls[0].syscall == "read"'
	on_trace syscalls --arch x86_64 | expect '.tables.syscalls[0].syscall == "uname"'
	on_trace syscalls 2>errors | expect '.tables.syscalls[0].syscall == "syscall_63"'
	grep -- --arch errors
	run -1 on_trace io
	[[ $output == *--arch* ]]
	run -2 on_trace io --arch vax
}

@test "no call is paired across a gap, and no name outlives one" {
	trace <<-END
		# arch : x86_64
		0 0 db-7 sys_enter: NR 41 (2, 1, 0, 0, 0, 0)
		1 0 db-7 sys_exit: NR 41 = 3
		2 0 db-7 sys_enter: NR 1 (3, 0, 10, 0, 0, 0)
		3 0 db-7 sys_exit: NR 1 = 1
		4 0 db-7 sys_enter: NR 1 (3, 0, 10, 0, 0, 0)
		lost 0
		500 0 db-7 sys_exit: NR 1 = 2
		510 0 db-7 sys_enter: NR 1 (3, 0, 10, 0, 0, 0)
		511 0 db-7 sys_exit: NR 1 = 3
		520 0 db-7 sys_enter: NR 74 (3, 0, 0, 0, 0, 0)
	END
	on_trace io --log --class write | expect '.quality.discarded_intervals == 1
		and .quality.unfinished == 1
		and (.tables.calls | map([.bytes, .path])) == [[1, "socket:inet"], [3, null]]'
	on_trace io --usage | expect '.tables.processes[0] | .network_write == 1 and .unknown_write == 3'
}

@test "a pipe is not named when the free numbers are unknown" {
	trace <<-END
		# arch : x86_64
		0 0 db-7 sys_enter: NR 293 (1000, 0, 0, 0, 0, 0)
		1 0 db-7 sys_exit: NR 293 = 0
		2 0 db-7 sys_enter: NR 1 (1, 0, 10, 0, 0, 0)
		3 0 db-7 sys_exit: NR 1 = 1
	END
	on_trace io --log --class write | expect '.tables.calls | map([.fd, .path]) == [[1, null]]'
}

sizes_trace() {
	trace <<-END
		# arch : x86_64
		0 0 db-7 sys_enter: NR 0 (3, 0, 10, 0, 0, 0)
		10 0 db-7 sys_exit: NR 0 = 100
		1100 0 db-7 sys_enter: NR 40 (4, 3, 0, 1000, 0, 0)
		1130 0 db-7 sys_exit: NR 40 = 4096
		1200 1 sync-8 sys_enter: NR 162 (0, 0, 0, 0, 0, 0)
		1900 1 sync-8 sys_exit: NR 162 = 0
	END
}

@test "a copy is a read and a write, and sync has no descriptor" {
	sizes_trace
	on_trace io | expect '.tables.classes | map([.class, .count, .total_ns, .bytes]) == [
		["open", 0, 0, null], ["read", 2, 40e3, 4196], ["write", 1, 30e3, 4096], ["sync", 1, 700e3, null]]'
	on_trace io --top | expect '.tables.calls | map([.syscall, .tid, .fd, .source_fd])
		== [["sync", 8, null, null], ["sendfile", 7, 4, 3], ["read", 7, 3, null]]'
}

@test "filters, groups and periods select the calls that they name" {
	sizes_trace
	for case in '--min-size=4K sendfile' '--max-size=100 read' '--cpu=1 sync' '--min=31us sync' \
		'--end=+1ms read' '--class=write sendfile' '--comm=sync sync'; do
		on_trace io --log "${case% *}" | expect '[.tables.calls[].syscall] == [$call]' --arg call "${case#* }"
	done
	on_trace io --group-by thread | expect '.tables.threads | map([.tid, .class])
		| sort == [[7, "read"], [7, "write"], [8, "sync"]]'
	on_trace syscalls --syscall 's*' --hist | expect '[.tables.histogram[].count] | add == 2'
	lrec analyze io --usage --interval 1ms --format jsonl trace.txt |
		expect 'map(.read_bytes) == [100, 4096]' --slurp
	run -2 on_trace io --usage --top
	run -2 on_trace io --min-size 2 --max-size 1
}

@test "the calls of a public trace are those that a plain count finds" {
	require_public_traces
	awk 'match($0, /-[0-9]+ +\[/) { tid = substr($0, RSTART + 1, RLENGTH) + 0 }
		match($0, /: sys_[a-z_0-9]+\(/) { inside[tid] = substr($0, RSTART + 2, RLENGTH - 3) }
		/: sys_[a-z_0-9]+ -> / { count += index($0, ": " inside[tid] " -> ") > 0; inside[tid] = "none" }
		END { print count }' "$PUBLIC/ftrace-syscalls.txt" >expected
	lrec analyze syscalls --format json "$PUBLIC/ftrace-syscalls.txt" |
		expect '([.tables.syscalls[].count] | add) + .quality.discarded_intervals == $count' \
			--argjson count "$(cat expected)"
}

@test "LTTng's calls get their threads and files" {
	require_public_traces
	lrec analyze io --log --format json "$PUBLIC/ctf-arm32" |
		expect 'any(.tables.calls[]; .syscall == "read" and .path == "/proc/275/cgroup" and .bytes > 0)'
	lrec analyze io --usage --format json "$PUBLIC/ctf-arm32" |
		expect '[.tables.processes[].pid] | sort == unique'
}
