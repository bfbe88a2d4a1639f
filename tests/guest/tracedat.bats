#!/usr/bin/env bats
load ../support/common
load ../support/tracedat

@test "what trace-cmd records gives the same tables as its own report" {
	# shellcheck disable=SC2016
	trace-cmd record --compression none -o t.dat -e sched_switch -R 'stacktrace if prev_state & 3' -e sched_waking \
		-e sched_wakeup -e sched_wakeup_new -e task -e irq -e block \
		sh -c 'for _ in 1 2 3; do sleep 0.02; dd if=/dev/vda of=/dev/null count=2 iflag=direct; done'
	trace-cmd reset
	trace-cmd report -t t.dat >t.txt
	for report in wakeup sleep irq block; do
		same_report $report t.dat t.txt
	done
}
