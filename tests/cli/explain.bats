#!/usr/bin/env bats
# Stalls in made-up traces, where every time is known.
load ../support/common

# event TASK-TID CPU FLAGS MILLISECONDS TEXT
event() {
	printf '%16s [%03d] %s 100.%03d000: %s\n' "$@"
}

# switch CPU MILLISECONDS FROM-TID STATE TO-TID
switch() {
	event "$3" "$1" d..2 "$2" "sched_switch: prev_comm=${3%-*} prev_pid=${3##*-} prev_prio=120 \
prev_state=$4 ==> next_comm=${5%-*} next_pid=${5##*-} next_prio=120"
}

# waking CPU MILLISECONDS CURRENT-TID FLAGS WOKEN-TID
waking() {
	event "$3" "$1" "$4" "$2" "sched_waking: comm=${5%-*} pid=${5##*-} prio=120 target_cpu=00$1"
}

first_stall() {
	lrec analyze explain --format json "$@" trace |
		jq -c '.tables.stalls[0] | [.comm, .duration_ns / 1e6, .cause, .culprit_comm]'
}

@test "a long interrupt is blamed on no thread" {
	{
		switch 0 1 idle-0 R app-10
		event app-10 0 d.h1 2 "irq_handler_entry: irq=31 name=eth0"
		event app-10 0 d.h1 14 "irq_handler_exit: irq=31 ret=handled"
		switch 0 20 app-10 S idle-0
	} >trace
	[ "$(first_stall)" = '["app",12,"irq",null]' ]
	lrec analyze trace | grep 'busy with interrupt eth0'
}

@test "a long softirq that delays a wakeup is not blamed on the thread under it" {
	{
		switch 0 1 app-10 S bystander-11
		event bystander-11 0 ..s1 2 "softirq_entry: vec=3 [action=NET_RX]"
		waking 0 3 bystander-11 d.s3 app-10
		event bystander-11 0 ..s1 23 "softirq_exit: vec=3 [action=NET_RX]"
		switch 0 24 bystander-11 R app-10
	} >trace
	[ "$(first_stall --comm app)" = '["app",21,"irq",null]' ]
}

@test "a wakeup from an interrupt does not lead to the interrupted thread" {
	{
		switch 0 1 app-10 D bystander-11
		waking 0 31 bystander-11 d.h3 app-10
		switch 0 31 bystander-11 R app-10
	} >trace
	[ "$(first_stall)" = '["app",30,"unknown",null]' ]
	sed -i 's/d\.h3/d..3/' trace
	[ "$(first_stall)" = '["app",30,"waiting_on_task","bystander"]' ]
}

@test "direct reclaim is memory" {
	{
		switch 0 1 idle-0 R app-10
		event app-10 0 .... 2 "mm_vmscan_direct_reclaim_begin: order=0 gfp_flags=GFP_KERNEL"
		event app-10 0 .... 42 "mm_vmscan_direct_reclaim_end: nr_reclaimed=32"
		switch 0 50 app-10 S idle-0
	} >trace
	[ "$(first_stall)" = '["app",40,"memory",null]' ]
}

@test "a runnable thread beside an idle CPU is throttled, with no wakeup at all" {
	{
		switch 0 1 idle-0 R app-10
		switch 0 21 app-10 R idle-0
		switch 0 101 idle-0 R app-10
	} >trace
	[ "$(first_stall)" = '["app",80,"throttled",null]' ]
}

@test "a long turn of an equal is throttling only for a thread that was using up a quota" {
	for busy in 1 20; do
		{
			event app-10 0 .... 0 "task_newtask: pid=20 comm=app clone_flags=0 oom_score_adj=0"
			event app-10 0 .... 0 "task_newtask: pid=21 comm=hog clone_flags=0 oom_score_adj=0"
			switch 0 1 app-10 S app-20
			switch 0 $((1 + busy)) app-20 R hog-21
			switch 0 $((81 + busy)) hog-21 R app-20
		} >trace
		first_stall --tid 20
	done >verdicts
	[ "$(cat verdicts)" = '["app",80,"preempted","hog"]
["app",80,"throttled",null]' ]
}

@test "a thread that is still blocked at the end is reported" {
	{
		switch 0 1 app-10 D other-11
		switch 0 900 other-11 S idle-0
	} >trace
	lrec analyze trace | grep 'app (10) blocked at least 899 ms'
}

@test "long sleeps on a quiet machine are no stalls" {
	for time in 100 300 900; do
		waking 0 $time idle-0 d.h3 daemon-10
		switch 0 $time idle-0 R daemon-10
		switch 0 $((time + 1)) daemon-10 S idle-0
	done >trace
	lrec analyze explain --format json trace | expect '.tables.stalls == []'
	lrec analyze trace | grep 'No stalls'
}

@test "an unknown span is an error" {
	switch 0 1 idle-0 R app-10 >trace
	run -1 lrec analyze explain --span nothing trace
	[[ $output == *"no finished span named 'nothing'"* ]]
}
