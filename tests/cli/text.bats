#!/usr/bin/env bats
# The text of ftrace, trace-cmd, perf script and systrace.
load ../support/common
load ../support/tracedat

analyze() {
	lrec analyze "$1" --format json "${@:2}"
}

# switch CPU TIME PREV STATE NEXT, where thread N is named tN.
switch() {
	echo "t$3-$3 [00$1] d..2. $2: sched_switch: prev_comm=t$3 prev_pid=$3 prev_prio=120" \
		"prev_state=$4 ==> next_comm=t$5 next_pid=$5 next_prio=120"
}

# wake CPU TIME WAKER TID
wake() {
	echo "t$3-$3 [00$1] d..2. $2: sched_waking: comm=t$4 pid=$4 prio=120 target_cpu=000"
}

# filler CPU SECOND COUNT: events a microsecond apart.
filler() {
	awk -v cpu="$1" -v s="$2" -v n="$3" 'BEGIN {
		for (i = 0; i < n; i++) printf "<idle>-0 [%03d] %d.%06d: tick: n=%d\n", cpu, s, i, i }'
}

# Thread 7 waits for 250 microseconds.
one_wait() {
	switch 0 1.000000 7 S 0
	wake 0 1.000100 0 7
	switch 0 1.000350 0 R 7
}

ONE_WAIT='[.tables.threads[] | [.tid, .count, .total_ns]] == [[7, 1, 250000]]
	and (.quality.unparsed_lines // 0) == 0'

@test "the public traces give their known figures" {
	require_public_traces
	while read -r file switches figures; do
		analyze wakeup "$PUBLIC/$file" | expect "(.quality.unparsed_lines // 0) == 0 and
			(.tables.threads | [(map(.count) | add), length, (map(.total_ns) | add),
				(max_by(.max_ns) | .max_ns, .tid)]) == $figures"
		analyze info "$PUBLIC/$file" |
			expect ".tables.events | any(.name == \"sched_switch\" and .count == $switches)"
	done <<-END
		report-raw.txt 1856 [1066,42,9792000,397000,1383]
		ftrace-syscalls.txt 60 [23,16,2465000,1736000,43]
		systrace.html 715 [421,81,53665000,4542000,7]
		systrace-2012.html 11074 [6746,63,450998000,6983000,419]
	END
	analyze info "$PUBLIC/atrace-zlib.bin" |
		expect '.tables.events | map([.name, .count]) == [["print", 1042]]'
}

@test "trace-cmd's text gives the same waits as the trace.dat that it came from" {
	require_public_traces
	analyze wakeup "$PUBLIC/arm32-v6.dat" | jq .tables >expected
	for options in -t -tR -tl -tN; do
		trace_cmd_report "$options" -i "$PUBLIC/arm32-v6.dat" | analyze wakeup - | jq .tables |
			diff expected -
	done
}

@test "every event of each tracer's real output is read" {
	for file in kernel report report-raw perf-script; do
		xz -dc "$DATA/text/$file.txt.xz" >text
		analyze info text | expect "(.quality.unparsed_lines // 0) == 0 and
			(.tables.events | map({(.name): .count}) | add |
				[.sched_switch, .kernel_stack > 0, .block_rq_issue]) ==
			[$(grep -c 'sched_switch: ' text), true, $(grep -c 'block_rq_issue: ' text)]"
		analyze sleep --max-interruptible 1s text |
			expect '.tables.threads | any(.comm == "sleep" and .max_ns > 9e6)'
	done
}

@test "trace-cmd's plain and raw text give the same tables" {
	for report in wakeup block syscalls irq; do
		analyze "$report" "$DATA/text/report.txt.xz" | jq .tables >plain
		expect 'any(length > 0)' <plain
		analyze "$report" "$DATA/text/report-raw.txt.xz" | jq .tables | diff plain -
	done
}

@test "every layout of the columns gives the same event" {
	while IFS='|' read -r heading expected; do
		echo "$heading probe: a=1" | analyze events - |
			expect ".tables.events | map([.time_ns, .cpu, .tid, .comm, .name, .fields]) ==
				[[5000006000, 3, 42, \"db\", \"probe\", {a: 1}]]"
		[ -z "$expected" ] || echo "$heading probe: a=1" | analyze events --pid "$expected" - |
			expect '.tables.events | length == 1'
	done <<-'END'
		              db-42    [003]     5.000006:
		              db-42    [003] d..2     5.000006:
		              db-42    [003] dNLh2.13     5.000006000:
		              db-42    (   40) [003] ....     5.000006:|40
		              db-42    (-----) [003] ....     5.000006:
		              db-42      (-------) [003] .....     5.000006:
		second:               db-42    [003]     5.000006:
		              db-42    [003]     5.000006: (+12)
		      db-42      3d..2.     5.000006:
		      db-42      3d..2. 5000006us+:
		              db    42 [003]     5.000006:
		              db    40/42    [003]     5.000006000:          1|40
	END
}

@test "a thread's name may hold anything" {
	for name in 'a b' 'x [001] y' 'a: b' 'pool-1-2' '1234' 'été ☃' 'a (12)' 'a pid=3' \
		'a prev_pid=3' 'a ==> b:1 [2]' '-1 [0] 1.0: x:' '#1' 'x=y '; do
		column=$(printf '%16s' "$name")
		cat >kernel <<-END
			$column-7     [000] d..2. 1.000000: sched_switch: prev_comm=$name prev_pid=7 prev_prio=120 prev_state=S ==> next_comm=i next_pid=0 next_prio=120
			<idle>-0 [000] d..2. 1.000100: sched_wakeup: comm=$name pid=7 prio=120 success=1 target_cpu=000
			<idle>-0 [000] d..2. 1.000350: sched_switch: prev_comm=i prev_pid=0 prev_prio=120 prev_state=R ==> next_comm=$name next_pid=7 next_prio=120
		END
		cat >short <<-END
			$column     7 [000] 1.000000: sched:sched_switch: $name:7 [120] S ==> i:0 [120]
			swapper 0 [000] 1.000100: sched:sched_wakeup: $name:7 [120]<CANT FIND FIELD success> CPU:000
			swapper 0 [000] 1.000350: sched:sched_switch: i:0 [120] R ==> $name:7 [120]
		END
		for file in kernel short; do
			analyze wakeup "$file" |
				expect "$ONE_WAIT and .tables.threads[0].comm == \$name" --arg name "$name"
		done
	done
}

@test "a name from a field wins over the task column" {
	{
		one_wait
		echo 'later-7 [000] 1.000400: probe: a=1'
		echo '<...>-8 [001] 1.000500: probe: a=1'
		echo 'only-9 [002] 1.000600: probe: a=1'
	} | analyze events - | expect '.tables.events[-3:] | map(.comm) == ["t7", null, "only"]'
}

@test "a numeric prev_state is read by the kernel that the other values point to" {
	# The state, another one in the same trace, and what thread 7 then does for a millisecond.
	while read -r state other expected; do
		{
			switch 1 1.000000 8 "$other" 0
			switch 0 1.000000 7 "$state" 0
			wake 0 1.001000 0 7
			switch 0 1.001000 0 R 7
		} | analyze cpu --tid 7 - | expect ".tables.threads[0].${expected}_ns == 1000000"
	done <<-END
		1 0 sleeping
		2 0 blocked
		128 1 sleeping
		256 1 runnable
		64 256 sleeping
		130 4096 blocked
		512 1 runnable
		512 2048 sleeping
		1025 1024 runnable
		1026 1024 runnable
		1026 4096 sleeping
		4096 1 runnable
		D|K R blocked
		R+ R runnable
	END
}

@test "fields, markers, system calls and stacks keep their values" {
	cat >text <<-'END'
		a-1 [000] 1.000001: tracing_mark_write: B|1|x=1: y
		a-1 [000] 1.000002: 0: E
		a-1 [000] 1.000003: print:        tracing_mark_write: z
		a-1 [000] 1.000004: sys_read(fd: 1a, buf: 7f00, count: 10)
		a-1 [000] 1.000005: sys_read -> 0xfffffff5
		a-1 [000] 1.000006: sys_openat(dfd: 10, filename: 16 "/a, b", flags: O_WRONLY|O_CREAT, mode: 0644)
		a-1 [000] 1.000007: sys_enter: NR 1 (b, 10, 0, 0, 0, 0)
		a-1 [000] 1.000008: block_rq_complete: 8,16 WS () 64 + 8 [-5]
		a-1 [000] 1.000009: irq_handler_entry: irq=9 name=PCIe PME
		a-1 [000] 1.000010: <stack trace>
		 => schedule+0x5c/0xd0
		 => <ffffffff81000000>
		a-1 [000] 1.000011: vfs_read <-ksys_read
	END
	analyze events text | expect '.tables.events | map({(.name): .fields}) == [
		{print: {buf: "B|1|x=1: y"}}, {print: {buf: "E"}}, {print: {buf: "z"}},
		{sys_enter_read: {fd: 26, buf: 32512, count: 16}}, {sys_exit_read: {ret: -11}},
		{sys_enter_openat: {dfd: 10, filename: 16, flags: 65, mode: 420, __filename_val: "/a, b"}},
		{sys_enter: {id: 1, args: [11, 16, 0, 0, 0, 0]}},
		{block_rq_complete: {dev: 8388624, rwbs: "WS", sector: 64, nr_sector: 8, error: -5}},
		{irq_handler_entry: {irq: 9, name: "PCIe PME"}},
		{kernel_stack: {caller: ["schedule", "0xffffffff81000000"]}},
		{function: {ip: "vfs_read", parent_ip: "ksys_read"}}]'
}

@test "lost events are a gap from the CPU's last event, however far back that is" {
	for notice in 'CPU:1 [LOST 12 EVENTS]' 'CPU:1 [12 EVENTS DROPPED]'; do
		{
			filler 1 0 1
			one_wait
			filler 0 2 40000
			echo "$notice"
			filler 1 3 1
		} >text
		analyze info - < <(cat text) | expect '.trace.lost_events == 12 and
			(.tables.gaps | map([.cpu, .start_ns, .end_ns])) == [[1, 0, 3e9]]'
		analyze wakeup text | expect '.tables.threads == [] and .quality.discarded_intervals == 1'
	done
}

@test "perf's lost records are gaps, and an instance's loss is its own" {
	printf 'a 1 [000] %s\n' '1.0: x:y: a=1' '2.0: PERF_RECORD_LOST lost 3' '3.0: x:y: a=1' |
		analyze info - | expect '.trace.events == 2 and
			(.tables.gaps | map([.start_ns, .end_ns, .lost_events])) == [[1e9, 3e9, 3]]'
	cat >text <<-'END'
		cpus=1
		second:                a-1 [000] 1.0: x: a=1
		                       a-1 [000] 2.0: x: a=1
		second: CPU:0 [EVENTS DROPPED]
		               a-1 [000] 3.0: x: a=1
		                       a-1 [000] 4.0: x: a=1
	END
	analyze info text |
		expect '.tables.gaps | map([.start_ns, .end_ns, .lost_events]) == [[1e9, 3e9, null]]'
}

@test "a CPU that starts late is a gap only if the buffer was overwritten" {
	{ one_wait; filler 1 2 1; } >events
	{ echo '# entries-in-buffer/entries-written: 4/4   #P:2'; cat events; } |
		analyze wakeup - | expect "$ONE_WAIT"
	{ echo '# entries-in-buffer/entries-written: 4/9   #P:2'; cat events; } |
		analyze wakeup - | expect '.tables.threads == [] and .trace.lost_events == 5'
	sed '$i ##### CPU 1 buffer started ####' events | analyze info - |
		expect '.tables.gaps | map([.cpu, .start_ns, .end_ns]) == [[1, 1e9, 2e9]]'
}

@test "lines out of order are sorted, unless they are too far out" {
	one_wait | tac | analyze wakeup - | expect "$ONE_WAIT"
	{ filler 0 2 20000; filler 1 1 1; } >stray
	analyze info stray | expect '.quality.unparsed_lines == 1 and (.trace.complete | not)'
	{ filler 0 2 20000; filler 1 1 200; } >joined
	run -1 lrec analyze info joined
	[[ $output == *"time runs backwards"* ]]
}

@test "unreadable lines are counted, and the first is shown" {
	one_wait | sed '2i what is this?\nt1-1 [000] 1.000050: sched_switch: prev_comm=t1 prev_pid=' >text
	run -0 --separate-stderr analyze wakeup text
	expect '.quality.unparsed_lines == 2 and .tables.threads[0].total_ns == 250000' <<<"$output"
	# shellcheck disable=SC2154
	[[ $stderr == *"2 lines"*"line 2: what is this?"* ]]
}

@test "a last line that is cut anywhere never gives a wrong thread" {
	{ one_wait; wake 0 1.000400 7 1234; switch 0 1.000500 7 S 1234; } >whole
	for cut in 2 3 4 15 16 17 40 100; do
		head -c "-$cut" whole | analyze wakeup - |
			expect '(.tables.threads | map(.tid)) == [7] and (.trace.complete | not)'
	done
	head -c -1 whole | analyze wakeup - | expect '(.tables.threads | length) == 2 and .trace.complete'
}

@test "a clock that is not time is never taken for nanoseconds" {
	one_wait | sed 's/1\.000\(...\):/9000\1000:/' >tsc
	run -1 lrec analyze wakeup tsc
	[[ $output == *--cycles-per-us* ]]
	analyze wakeup --cycles-per-us 1000 tsc | expect "$ONE_WAIT"
	{ switch 0 1 7 S 0; wake 0 2 0 7; switch 0 3 0 R 7; } >counter
	run -1 lrec analyze wakeup counter
	[[ $output == *"not time"*"mono"* ]]
}

@test "both kinds of systrace page are read, and their scripts are not" {
	{
		printf '<!DOCTYPE html>\n<script>%3000000s</script>\n' x
		printf '<script class="trace-data" type="application/text">\nPROCESS DUMP\n</script>\n'
		printf '<script class="trace-data" type="application/text">\n# tracer: nop\n'
		one_wait
		printf '  </script>\n<script class="trace-data">\n{"traceEvents": []}  </script>\n'
	} | analyze wakeup - | expect "$ONE_WAIT"
	{
		printf '<html>\n<head></head><script>\n  var linuxPerfData = "\\\n'
		one_wait | sed 's/$/\\n\\/'
		printf ' dummy-0000  [000] 0.0: 0: trace_event_clock_sync: parent_ts=0.0\\n";\n</script>\n'
	} | analyze wakeup - | expect "$ONE_WAIT and .trace.start_ns == 1e9"
}

@test "text reads the same however it was saved" {
	one_wait >plain
	sed 's/$/\r/' plain >crlf
	tr '\n' '\r' <plain >cr
	printf '\xef\xbb\xbf' | cat - crlf >bom
	iconv -t UTF-16 crlf >powershell
	iconv -t UTF-16BE plain >big-endian
	printf '* daemon started successfully\ncapturing trace... done\nTRACE:\n' | cat - plain >adb
	for file in crlf cr bom powershell big-endian adb; do
		analyze wakeup "$file" | expect "$ONE_WAIT"
	done
	echo 'é😀-1 [000] 1.0: x: a=1' | iconv -f UTF-8 -t UTF-16 | analyze events - |
		expect '.tables.events[0].comm == "é😀"'
	# Half of a surrogate pair.
	{ printf 'a\0\x3d\xd8' && echo '-1 [000] 1.0: x: a=1' | iconv -t UTF-16LE; } | analyze events - |
		expect '.trace.complete and .tables.events[0].comm == "a\\xed\\xa0\\xbd"'
}

@test "in perf's text, a name has a meaning only in its own system" {
	cat >trace <<-END
		t 7 [000] 1.000000: probe:print: buf=B|7|false
		t 7 [000] 1.000100: ftrace:print: tracing_mark_write: B|7|true
		t 7 [000] 1.000200: ftrace:print: tracing_mark_write: E|7
		t 7 [000] 1.000300: probe:print: buf=E|7
		t 7 [000] 1.000400: probe:kernel_stack: depth=3
	END
	analyze pairs trace | expect '.tables.pairs | map(.name) == ["true"]'
	analyze events trace | expect '.tables.events[4].fields == {depth: 3}'
}
