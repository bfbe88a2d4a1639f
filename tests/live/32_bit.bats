#!/usr/bin/env bats
# A 32-bit program on a 64-bit kernel, whose system calls have other numbers.
# shellcheck disable=SC2016
load ../support/common
load ../support/recorder
load ../support/code

setup_file() {
	[ "$(uname -m)" = x86_64 ] || skip "this is no x86-64"
	gcc -m32 -O2 -g -pthread "$PROGRAMS/shop.c" -o "$BATS_FILE_TMPDIR/shop"
}

# The futex call has the number of x86-64's mq_open.
check_calls() {
	report syscalls --limit 0 --comm api | expect '.tables.syscalls | all(.syscall != "mq_open") and
		(.[0] | .syscall == "futex" and .max_ns > 250e6)'
	report explain | expect '.tables.stalls[0] | [.comm, .cause, .culprit_comm] == ["api", "lock", "maintainer"]'
}

@test "as a command's child, its calls have their names and its mutex wait is found" {
	for profiles in sched,stacks,locks sched,stacks,locks,syscalls light; do
		lrec record -P $profiles -- sh -c '"$0"; true' "$BATS_FILE_TMPDIR/shop"
		check_calls
	done
}

@test "if it is running already, its deadlock is found" {
	background "$BATS_FILE_TMPDIR/shop" deadlock
	sleep 0.3
	lrec record -d 1200ms -p "$PID"
	[ "$(notes 32_bit | sort)" = "$(ls "/proc/$PID/task")" ]
	report explain | expect '.tables.stalls[0].cause == "deadlock"'
}

@test "a 64-bit program that it becomes has its own names again" {
	echo 'int execlp(const char *, const char *, ...); int main(void) { execlp("head", "head", "-c5", "/dev/zero", 0); }' |
		gcc -m32 -xc - -o narrow
	for profiles in io syscalls; do
		lrec record -P sched,$profiles -- ./narrow >/dev/null
		report syscalls --comm head --limit 0 | expect '[.tables.syscalls[].syscall] | contains(["openat", "read", "write"])'
	done
}
