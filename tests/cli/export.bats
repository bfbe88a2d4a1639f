#!/usr/bin/env bats
load ../support/common
load ../support/tracedat

decode_perfetto() {
	protoc -I "$DATA" --decode Trace perfetto.proto | tr -s ' \n' ' '
}

write_text() {
	cat >t.txt <<-'END'
		<idle>-0 (-----) [001] d.h. 5.000100: sched_waking: comm=a b;c pid=8 prio=120 target_cpu=001
		<idle>-0 (-----) [001] d... 5.000300: sched_switch: swapper/1:0 [120] R ==> a b;c:8 [120]
		a b;c-8 (    7) [001] .... 5.000400: tracing_mark_write: B|7|query
		a b;c-8 (    7) [001] .... 5.000500: my_event: size=-3 owner=me
		a b;c-8 (    7) [001] .... 5.000600: tracing_mark_write: E|7
		a b;c-8 (    7) [001] d... 5.000700: sched_switch: a b;c:8 [120] I ==> swapper/1:0 [120]
		a b;c-8 (    7) [001] d... 5.000701: <stack trace>
		 => __schedule
		 => pipe_read
		 => vfs_read
		<idle>-0 (-----) [001] d.h. 5.002700: sched_waking: comm=a b;c pid=8 prio=120 target_cpu=001
		CPU:1 [LOST 4 EVENTS]
		<idle>-0 (-----) [001] d... 6.000000: sched_switch: swapper/1:0 [120] R ==> a b;c:8 [120]
	END
}

@test "trace-cmd lists an export's events, and the reports stay the same" {
	"$ROOT/tests/support/write_tracedat.py" --rounds 400 --order big --long 4 --lose 5 >big-endian
	write_text
	for input in big-endian t.txt; do
		lrec analyze export --to trace.dat $input | cat >out.dat
		lrec analyze export --to ftrace $input >out.txt
		same_events out.dat $input
		for export in out.dat out.txt; do
			same_report wakeup $input $export
			same_report sleep $input $export
			same_report info $input $export .tables.gaps
		done
	done
}

@test "trace-cmd prints the fields, stacks and losses of a trace that was text" {
	write_text
	lrec analyze export -o out.dat t.txt
	run -0 trace-cmd report -N out.dat
	[[ $output == *"prev_comm=a b;c prev_pid=8 prev_prio=120 prev_state=I ==> next_comm=swapper/1"* ]]
	[[ $output == *"size=-3 owner=me"* && $output == *"tracing_mark_write: B|7|query"* ]]
	[[ $output == *"[4 EVENTS DROPPED]"* && $output != *FAILED* ]]
	trace-cmd report out.dat | grep '=> vfs_read'
}

@test "an event larger than a page gets larger pages" {
	printf 'a-1 [000] 1.000001: tracing_mark_write: %09000d\n' 7 >t.txt
	lrec analyze export -o out.dat t.txt
	same_events out.dat t.txt
	same_report events t.txt out.dat .tables.events[0].fields.buf
}

@test "--begin and --end choose the events, and a gap that reaches in stays" {
	write_dat --lose 5
	lrec analyze export --begin 1.5 --end 2.1 -o out.dat t.dat
	diff <(trace_cmd_events out.dat) <(trace_cmd_events t.dat | awk '$1 >= 1.5e9 && $1 <= 2.1e9')
	lrec analyze info --format json out.dat | expect '.tables.gaps[0] | .start_ns == 1.5e9 and .end_ns == 1.8e9'
	run -1 lrec analyze export --tid 5 -o none.dat t.dat
	[ ! -e none.dat ]
}

@test "protoc decodes Perfetto's scheduling, wakeups, spans, processes and losses" {
	write_text
	lrec analyze export --to perfetto t.txt | decode_perfetto >decoded
	for part in 'timestamp: 5000100000 pid: 0 common_flags: 8 sched_waking { comm: "a b;c" pid: 8 prio: 120 target_cpu: 1 }' \
		'sched_switch { prev_comm: "a b;c" prev_pid: 8 prev_prio: 120 prev_state: 128 next_comm: "swapper/1" next_pid: 0' \
		'pid: 8 print { buf: "B|7|query\n" }' 'threads { tid: 8 name: "a b;c" tgid: 7 }' \
		'event_name: "my_event" field { name: "size" int_value: -3 }' 'lost_events: true'; do
		grep -qF "$part" decoded
	done
	run ! grep -E ' [0-9]+(:| \{)' decoded
}

@test "every state survives the exports, from text and from binary" {
	states=(R R+ S D T t X Z P I)
	for i in "${!states[@]}"; do
		echo "a-1$i [00$i] 1.00000$i: sched_switch: prev_comm=a prev_pid=1$i prev_prio=120" \
			"prev_state=${states[i]} ==> next_comm=b next_pid=0 next_prio=120"
	done >t.txt
	lrec analyze export -o t.dat t.txt
	for input in t.txt t.dat; do
		[ "$(lrec analyze export --to ftrace $input | grep -oP 'prev_state=\K\S+' | xargs)" = "${states[*]}" ]
		lrec analyze export --to perfetto $input | decode_perfetto >decoded
		[ "$(grep -oP 'prev_state: \K\d+' decoded | xargs)" = "0 256 1 2 4 8 16 32 64 128" ]
		grep -qF 'utsname { sysname: "Linux" release: "4.14.0" }' decoded
	done
}

@test "Perfetto gets a process's parent" {
	cat >t.txt <<-'END'
		sh-7 (    7) [000] .... 1.000001: task_newtask: pid=9 comm=sh clone_flags=1200000 oom_score_adj=0
		sh-9 (    9) [001] .... 1.000002: tracing_mark_write: hello
	END
	lrec analyze export --to perfetto t.txt | decode_perfetto | grep -F 'processes { pid: 9 ppid: 7 '
}

@test "folded stacks weigh each sleep in microseconds" {
	write_text
	head -n 11 t.txt >sound.txt
	run -0 lrec analyze export --to folded sound.txt
	[ "$output" = "a b:c;vfs_read;pipe_read 2000" ]
	head -n 6 t.txt >bare.txt
	run -1 lrec analyze export --to folded bare.txt
	[[ $output == *"no stacks"* ]]
}

@test "a clock that is not time stays so, or is refused" {
	write_dat --clock counter
	lrec analyze export -o out.dat t.dat
	run -1 lrec analyze wakeup out.dat
	run -1 lrec analyze export -o out.pftrace t.dat
	[[ $output == *"needs times"* ]]
}

@test "a missing target, and binary output to a terminal, are wrong usage" {
	write_dat
	run -2 lrec analyze export t.dat
	run -2 script -qec 'lrec analyze export --to perfetto t.dat' /dev/null
	[[ $output == *binary* ]]
}

@test "the public traces keep their wakeups" {
	require_public_traces
	for name in arm32-v6.dat report-raw.txt systrace.html ctf-arm32; do
		lrec analyze export -o out.dat "$PUBLIC/$name"
		same_report wakeup "$PUBLIC/$name" out.dat
	done
}

@test "a Perfetto export reads back with the same tables" {
	for input in format-1 timer; do
		lrec analyze export --to perfetto -o "$input.pftrace" "$DATA/$input"
	done
	for report in "format-1 "{wakeup,sleep,irq,mem,pairs,syscalls,io,block} "timer timer"; do
		read -ra words <<<"$report"
		diff <(lrec analyze "${words[@]:1}" --format csv "$DATA/${words[0]}" | sed s/^vdb/254:16/) \
			<(lrec analyze "${words[@]:1}" --format csv "${words[0]}.pftrace")
	done
}
