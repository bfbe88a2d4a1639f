#!/usr/bin/env bats
# User stacks on kernels that need the kprobe, and of threads that are no targets.
# shellcheck disable=SC2016
load ../support/common
load ../support/code

@test "a lock's waiter, holder and release, and both lines of a deadlock" {
	lrec record -- "$SHOP"
	check_shop shop.c
	stacks lock | expect '.own.waker.function == "maintain"'
	lrec record -d 3s -- "$SHOP" deadlock
	check_deadlock_lines
}

@test "--user-stacks all names the code of a culprit that is no target" {
	# The victim always wants that CPU, so it does not matter when the culprit comes.
	# shellcheck disable=SC2016
	lrec record --user-stacks all -- taskset -c 1 sh -c ': >started
		while [ ! -e finished ]; do i=0; while [ $i -lt 500 ]; do i=$((i + 1)); done; done' 3>&- &
	until [ -e started ]; do sleep 0.1; done
	taskset -c 1 chrt -f 1 "$SHOP"
	touch finished
	wait $!
	stacks preempted | expect '[.stall.is_target, .stall.culprit_comm, .own.culprit.function] == [true, "maintainer", "rebuild_index"]'
}
