#!/usr/bin/env bats
# The cpu, irq and mem reports.
# shellcheck disable=SC2016
load ../support/common
load ../support/text_trace

STATES='[.running_ns, .runnable_ns, .sleeping_ns, .blocked_ns, .unknown_ns] | map(. / 1000)'

states_trace() {
	trace <<-END
		0 0 $(switch idle-0 R db-7)
		100 0 $(switch db-7 R hog-8)
		300 0 $(switch hog-8 S db-7)
		700 0 $(switch db-7 D idle-0)
		1500 0 idle-0 sched_waking: comm=db pid=7 prio=120 target_cpu=000
		1510 0 $(switch idle-0 R db-7)
		2000 0 $(switch db-7 S idle-0)
		$1
		3000 0 idle-0 sched_waking: comm=hog pid=8 prio=120 target_cpu=000
	END
}

@test "each thread's time is split by state, in a window and in periods too" {
	states_trace '#'
	on_trace cpu --tid 7 | expect "(.tables.threads[0] | $STATES) == [990, 210, 1000, 800, 0]
		and (.tables.cpus | map([.busy_ns, .idle_ns, .unknown_ns, .switches])) == [[1190e3, 1810e3, 0, 6]]"
	on_trace cpu --tid 7 --begin +200us --end +1ms |
		expect "(.tables.threads[0] | $STATES) == [400, 100, 0, 300, 0]"
	lrec analyze cpu --tid 7 --interval 1ms --end +2500us --format jsonl trace.txt |
		expect "map($STATES) == [[500, 200, 0, 300, 0], [490, 10, 0, 500, 0], [0, 0, 500, 0, 0]]" --slurp
}

@test "time that a gap could have changed is unknown" {
	states_trace 'lost 0'
	on_trace cpu --tid 7 | expect "(.tables.threads[0] | $STATES) == [990, 210, 0, 800, 1000]
		and .quality.discarded_intervals == 1 and .tables.cpus[0].unknown_ns == 1000e3"
}

@test "in public traces, the states of each thread add up to its time" {
	require_public_traces
	for name in arm32-v6.dat arm64-v6.dat report-raw.txt systrace-2012.html ctf-arm32 ctf-big-endian; do
		lrec analyze cpu --format json "$PUBLIC/$name" | expect 'all(.tables.threads[];
			.running_ns + .runnable_ns + .sleeping_ns + .blocked_ns + .unknown_ns - .end_ns + .start_ns
			| fabs < 1000)'
	done
	# The published figure leaves out the time before the thread's first switch.
	lrec analyze cpu --comm ls --begin +21us --format json "$PUBLIC/arm64-v6.dat" |
		expect '[.tables.threads[].running_ns] | add / 1000 | round == 3474'
}

irq_trace() {
	trace <<-END
		0 0 db-7 irq_handler_entry: irq=24 name=eth0
		2 0 db-7 softirq_raise: vec=3 [action=NET_RX]
		3 0 db-7 softirq_raise: vec=3 [action=NET_RX]
		4 0 db-7 mm_page_free: page=00000000abcdef00 pfn=0x10 order=1
		5 0 db-7 irq_handler_exit: irq=24 ret=handled
		9 0 db-7 softirq_entry: vec=3 [action=NET_RX]
		49 0 db-7 softirq_exit: vec=3 [action=NET_RX]
		50 0 db-7 mm_page_alloc: page=00000000abcdef00 pfn=0x10 order=3 migratetype=0 gfp_flags=GFP_KERNEL
		51 0 db-7 mm_page_free: page=00000000abcdef00 pfn=0x10 order=0
		60 0 db-7 irq_handler_entry: irq=24 name=eth0
		lost 0
		900 0 db-7 irq_handler_exit: irq=24 ret=handled
	END
}

@test "interrupts have their durations, and softirqs their wait from the first raise" {
	irq_trace
	on_trace irq | expect '.quality.discarded_intervals == 1
		and (.tables | map_values(map([.name, .count, .max_ns]))) == {irqs: [["eth0", 1, 5e3]],
			softirqs: [["NET_RX", 1, 40e3]], raises: [["NET_RX", 1, 7e3]]}'
	on_trace irq --top --softirq net_rx | expect '.tables.interrupts
		| map([.number, .raise_latency_ns, .tid]) == [[3, 7e3, 7]]'
	on_trace irq --log --irq 24 --comm db | expect '[.tables.interrupts[].name] == ["eth0"]'
}

@test "public traces have the interrupts that they are known to" {
	require_public_traces
	for case in ctf-arm32:1357 ctf-big-endian:5841; do
		lrec analyze irq --format json "$PUBLIC/${case%:*}" |
			expect '[.tables.irqs[].count] | add == $count' --argjson count "${case#*:}"
	done
}

@test "pages are counted by their order, and an interrupt's belong to no thread" {
	irq_trace
	on_trace mem | expect '.tables.threads | map([.tid, .allocated_pages, .freed_pages])
		== [[7, 8, 1], [null, 0, 2]]'
	run -2 on_trace mem --min 1ms
}
