#!/usr/bin/env bats
# What other tracers leave out, and the less usual ways in which they print.
load ../support/common
load ../support/text_trace

# report FILE REPORT [OPTION...]
report() {
	local file=$1
	[ -e "$file" ] || file=$DATA/inputs/$1
	lrec analyze "${@:2}" --format json "$file"
}

has_both_waits() {
	report "$1" wakeup | expect '(.tables.threads[0] | .count == 2 and .total_ns == 730000) and
		.trace.complete and (.quality.unparsed_lines // 0) == 0'
}

@test "a trace of one task or one CPU invents no wait, and says what it lacks" {
	report perf-one-task.txt wakeup --log |
		expect 'all(.tables.waits[]; .duration_ns <= 20000) and (.remarks[0] | test("threads were not traced"))'
	report one-cpu.txt wakeup --log |
		expect 'all(.tables.waits[]; .duration_ns <= 20000) and (.remarks[0] | test("CPU 1 was not traced"))'
	run -0 lrec analyze summary "$DATA/inputs/one-cpu.txt"
	[[ $output == *"CPU 1 was not traced"* && $output != *throttled* ]]
}

@test "a second sched_waking ends a wait in a binary trace too" {
	lrec analyze export -o t.dat "$DATA/inputs/perf-one-task.txt"
	report t.dat wakeup --log | expect '[.tables.waits[].duration_ns] == [20000] and .quality.discarded_intervals == 2'
}

# with_hole MICROSECONDS: half a second of wakeups, and that long in which a switch is missing.
with_hole() {
	{
		for time in $(seq 1000 1000 500000); do
			echo "$time 0 i-0 sched_waking: comm=a pid=5 prio=120 target_cpu=000"
			echo "$((time + 10)) 0 $(switch i-0 R a-5)"
			echo "$((time + 20)) 0 $(switch a-5 S i-0)"
		done
		for time in 600000 $((600000 + $1)); do
			echo "$time 0 i-0 sched_waking: comm=a pid=5 prio=120 target_cpu=000"
		done
	} | trace
}

@test "missing switches are counted and placed, if they could matter" {
	with_hole 100
	on_trace wakeup | expect '.quality.discarded_intervals == 1 and (.remarks | length) == 0'
	on_trace wakeup --tid 5 | expect '.remarks[0] | test("1 place on CPU 0, which leaves 100 us")'
	with_hole 200000
	on_trace wakeup | expect '.remarks[0] | test("1 place on CPU 0, which leaves 200 ms")'
}

@test "a request that is issued again counts once, and two equal ones twice" {
	report block-reissue.txt block --log |
		expect '[.tables.requests[].duration_ns] == [1700000, 300000, 300000] and .quality.without_end == 0'
	head -n 5 "$DATA/inputs/block-reissue.txt" >first.txt
	run -0 lrec analyze block first.txt
	[[ $output != *unfinished* ]]
	trace <<-'END'
		0 0 a-1 block_rq_issue: 8,0 R 4096 () 800 + 8 [a]
		10 0 b-2 block_rq_issue: 8,0 R 4096 () 800 + 8 [b]
		100 0 i-0 block_rq_complete: 8,0 R () 800 + 8 [0]
		210 0 i-0 block_rq_complete: 8,0 R () 800 + 8 [0]
	END
	on_trace block --log | expect '[.tables.requests[].duration_ns] == [100000, 200000]'
}

@test "bios stand for requests on a device that has none" {
	report bio-only.txt block --log |
		expect '[.tables.requests[] | [.device, .operation, .duration_ns, .tid]] == [["253:1", "write", 3000000, 40]]'
	trace <<-'END'
		0 0 a-1 block_bio_queue: 8,0 R 800 + 8 [a]
		1 0 a-1 block_bio_queue: 9,0 R 16 + 8 [a]
		10 0 a-1 block_rq_issue: 8,0 R 4096 () 800 + 8 [a]
		100 0 i-0 block_rq_complete: 8,0 R () 800 + 8 [0]
		101 0 i-0 block_bio_complete: 8,0 R 800 + 8 [0]
		102 0 i-0 block_bio_complete: 9,0 R 16 + 8 [-5]
	END
	on_trace block --log | expect '[.tables.requests[] | [.device, .duration_ns]] == [["8:0", 90000], ["9:0", 101000]]'
	on_trace block | expect '[.tables.devices[].errors] | add == 1'
}

@test "joined atrace dumps, a page's string, perf's terms and timerlat's lines are read" {
	for file in chunks.ctrace js-string.txt perf-event-terms.txt timerlat.txt; do
		has_both_waits $file
	done
	report timerlat.txt info | expect '.trace.events == 8'
}

@test "perf's time of day is passed over, and its delta times are refused" {
	sed 's/] /] 2025-03-04 05:06:07.123456 /' "$DATA/inputs/perf-event-terms.txt" >tod.txt
	has_both_waits tod.txt
	awk '{ time = $4 + 0; $4 = sprintf("%.6f:", NR > 1 ? time - last : 0); last = time; print }' \
		"$DATA/inputs/perf-event-terms.txt" >delta.txt
	run -1 lrec analyze wakeup delta.txt
	[[ $output == *"without --deltatime"* ]]
}

@test "perf's ip, sym and dso columns are no part of the payload" {
	for columns in '' 's/ (\[kernel.*//' 's/ some_block_fn.*//' 's/ some_block_fn//'; do
		sed "$columns" "$DATA/inputs/perf-ip-column.txt" >t.txt
		report t.txt block --log | expect '[.tables.requests[] | [.operation, .duration_ns]] == [["read", 70000]]'
	done
	sed 's/$/ ffffffff81000010 __schedule+0x10 ([kernel.kallsyms])/' "$DATA/inputs/perf-event-terms.txt" >t.txt
	has_both_waits t.txt
}

@test "a waker is doubtful if the trace cannot show interrupts" {
	report perf-irq-waker.txt wakeup --log |
		expect '.tables.waits[0].woken_by == "thread?" and (.remarks[0] | test("doubtful"))'
	for interrupt in 'irq_vectors:local_timer_entry: vector=236' 'irq:irq_handler_entry: irq=3 name=arch_timer'; do
		echo "swapper 0 [001] 99.000000: $interrupt" | cat - "$DATA/inputs/perf-irq-waker.txt" >t.txt
		report t.txt wakeup --log | expect '.tables.waits[0].woken_by == "thread"'
	done
	# It shows a device's interrupt, but not the timer's, which wakes the thread.
	report tick-waker.txt wakeup --log | expect '[.tables.waits[].woken_by] == [range(3) | "thread?"]'
}

@test "a wakeup's call chain tells an interrupt from the thread that it hit" {
	while read -r waker chain; do
		read -ra frames <<<"try_to_wake_up $chain"
		printf '\tffffffff81000010 %s+0x10 ([kernel.kallsyms])\n' "${frames[@]}" >perf
		{
			echo 'other 9 [001] 100.002051: sched:sched_waking: comm=idle pid=9 prio=120 target_cpu=001'
			echo 'cruncher-5 [000] 100.002052: <stack trace>'
			printf ' => %s\n' "${frames[@]}"
		} >ftrace
		for form in perf ftrace; do
			sed "/sched_waking/r $form" "$DATA/inputs/perf-irq-waker.txt" >t.txt
			report t.txt wakeup --log --comm sleeper | expect "[.tables.waits[].woken_by] == [\"$waker\"]"
		done
	done <<-'END'
		irq hrtimer_wakeup __sysvec_apic_timer_interrupt asm_sysvec_apic_timer_interrupt vfs_read do_syscall_64
		irq complete gic_handle_irq el1_interrupt
		softirq process_timeout handle_softirqs irq_exit_rcu sysvec_apic_timer_interrupt
		thread pipe_write smp_call_function_many do_syscall_64
		thread do_exit get_signal irqentry_exit_to_user_mode asm_sysvec_reschedule_ipi
		thread? pipe_write
	END
}

@test "the switches name the wakers when perf ran in a container" {
	report perf-container.txt wakeup --log | expect '[.tables.waits[].waker_tid] == [5001, 700]'
}

@test "OpenHarmony's and Android's other asynchronous spans are paired" {
	spans() { report "$1" pairs | expect "[.tables[][] | select(.total_ns) | [.name, .total_ns]] | unique == [$2]"; }
	spans hitrace-async.txt '["H:load", 500000]'
	sed -e '2s/ 5$/|5|M62|io|size=3/' -e '3s/ 5$/|5|M62/' "$DATA/inputs/hitrace-async.txt" >bars.txt
	spans bars.txt '["H:load", 500000]'
	spans atrace-track.txt '["decode", 800000]'
	sed 's/loader|5/loader|decode|5/' "$DATA/inputs/atrace-track.txt" >named.txt
	spans named.txt '["decode", 800000]'
}

@test "a thread that has left real time keeps the priority of its waits" {
	sed -e '1,5s/prio=120/prio=9/g' "$DATA/inputs/perf-event-terms.txt" >t.txt
	report t.txt wakeup --rt | expect '.tables.threads[0] | .prio == 9 and .count == 2'
}

@test "--min without a unit says that it means seconds" {
	run -0 lrec analyze wakeup --min 100 "$DATA/inputs/timerlat.txt"
	[[ $output == *"means 100 seconds"* ]]
	run -0 lrec analyze wakeup --min 100s "$DATA/inputs/timerlat.txt"
	[[ $output != *means* ]]
}

@test "a waker that may have been an interrupt is no certain culprit" {
	lrec analyze explain --format json "$DATA/inputs/perf-bystander.txt" |
		expect '.tables.stalls[0] | .confidence == "guess" and (.evidence | test("observed") | not)'
}
