#!/usr/bin/env bats
# A follower's memory does not grow with the names, ids and threads that it has seen.
load ../support/common

churn() {
	mkdir churn.data
	python3 "$ROOT/tests/support/churn.py" "$1" churn.data
}

# ASan must not hold back what is freed.
peak_kib() {
	ASAN_OPTIONS=quarantine_size_mb=0:thread_local_quarantine_size_kb=0 \
		"$TOOLS/peak_memory" "$BUILD/lrec-analyze" "$@" --follow churn.data >/dev/null 2>log
	tail -n 1 log >>peaks
}

# To keep what the second half adds would take over 3 MiB.
stays_flat() {
	rm -f peaks
	peak_kib "$@" --end +120s
	peak_kib "$@"
	awk -v report="$*" '{ growth = $1 - half; half = $1 }
		END { print report ": grew by " growth " KiB"; exit growth > 1536 }' peaks
}

@test "span names that hold a counter" {
	churn spans
	stays_flat watch --trigger 'span>1s' --interval 250ms
	stays_flat pairs --name '/*' --interval 1s
	stays_flat pairs --start print --stop sched_switch --group-by buf --log
	stays_flat explain --span '/*1'
}

@test "ever new file names" {
	churn files
	stays_flat explain
	stays_flat io --group-by file --interval 1s
	stays_flat io --usage --interval 1s
}

@test "ever new cgroups" {
	churn cgroups
	stays_flat explain
}

@test "short threads that end on a CPU that is not recorded" {
	churn unseen_exits
	stays_flat watch --trigger 'wakeup>1s' --interval 250ms
	stays_flat explain
	stays_flat wakeup --interval 1s
	stays_flat summary --interval 1s
}

@test "thread ids that go on rising" {
	churn thread_ids
	stays_flat wakeup --interval 1s
}

@test "timers that are cancelled, among some that are set for long" {
	churn timers
	stays_flat watch --trigger 'timer>1s' --interval 250ms
	lrec-analyze timer --log --follow --format json churn.data | expect '.tables.timers | map(.tid) == [20, 21]'
}

@test "files that are never written back, among some that are late" {
	churn inodes
	stays_flat watch --trigger 'block>1s' --interval 250ms
	lrec-analyze block --log --follow --format json churn.data | expect '.tables.requests | map(.tid) == [10, 10]'
}

@test "file locks whose holders have ended" {
	churn lost_unlocks
	stays_flat explain
}

@test "listeners that have been closed" {
	churn listeners
	stays_flat explain
}

@test "a new thread takes the memory of one that has ended" {
	churn holes
	stays_flat explain
}

@test "1,200 forks of a process with 19,000 descriptors" {
	churn forks
	peak_kib info
	peak_kib watch --trigger 'io>1s' --interval 250ms
	peak_kib summary
	awk '{ print } NR == 1 { base = $1 } $1 - base > 32768 { exit 1 }' peaks
}
