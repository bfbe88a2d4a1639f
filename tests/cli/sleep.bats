#!/usr/bin/env bats
# shellcheck disable=SC2016
load ../support/common
load ../support/ftrace_text

# nap FROM TO TID STATE [FUNCTION...]
nap() {
	switch "$1" 0 "$3" "$4" 0 "${@:5}"
	wake "$2" 0 0 "$3"
	switch $(($2 + 10)) 0 0 R "$3"
}

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	{
		nap 0 1000 7 S pipe_read vfs_read
		nap 2000 5000 7 S pipe_read.isra.0 do_iter_readv
		nap 6000 12000 7 D jbd2_log_wait_commit ext4_sync_file
		nap 13000 18001 7 S do_nanosleep
		switch 19000 0 7 R 5
		nap 20000 25000 5 S odd_wait odd_ioctl sys_ioctl do_syscall_64
		nap 26000 31000 5 S odd_wait odd_ioctl sys_ioctl do_syscall_64
		nap 32000 37000 5 S
	} >trace.txt
}

sleeps() {
	lrec analyze sleep --format json "$@" trace.txt
}

@test "threads and their reasons; long interruptible sleeps are left out and counted" {
	sleeps | expect '(.tables.threads | map([.tid, .count, .total_ns, .max_ns])) ==
			[[7, 3, 10e6, 6e6], [5, 3, 15e6, 5e6]]
		and (.tables.reasons | map([.tid, .reason, .count, .max_ns, (.share * 100 | round)])) == [
			[7, "fsync: waiting for the journal", 1, 6e6, 60], [7, "reading a pipe", 2, 3e6, 40],
			[5, "[odd_wait odd_ioctl sys_ioctl]", 2, 5e6, 67], [5, "unknown (no stack)", 1, 5e6, 33]]
		and .quality.long_sleeps_left_out == 1 and .quality.long_sleeps_left_out_ns == 5001e3'
	sleeps --max-interruptible all --tid 7 | expect '.tables.threads[0].count == 4'
	sleeps --max-interruptible 0 | expect '.tables.threads | map(.total_ns) == [6e6]'
}

@test "text nests reasons under threads, in the order asked for" {
	run -0 lrec analyze sleep trace.txt
	[[ $output == *t7*fsync*60.0%*pipe*t5*odd_wait*"Left out: 1 "*"No rule names 60%"* ]]
	run -0 lrec analyze sleep --sort total --reverse trace.txt
	[[ $output == *t7*pipe*fsync*t5*"no stack"*odd_wait* ]]
	sleeps --sort total --limit 1 | expect '[.tables[][].tid] == [5, 5, 5]'
}

@test "stacks, reasons over all threads, and the other views" {
	sleeps --stacks --tid 7 | expect '.tables.reasons | map(.stack) == [
		"jbd2_log_wait_commit < ext4_sync_file", "pipe_read.isra.0 < do_iter_readv", "pipe_read < vfs_read"]'
	sleeps --group-by reason | expect '.tables.reasons | map(.share) == [0.4, 0.24, 0.2, 0.16]'
	sleeps --top --limit 1 | expect '.tables.sleeps | map([.duration_ns, .state, .class]) ==
		[[6e6, "blocked", "block_io"]]'
	sleeps --hist | expect '[.tables.histogram[].count] | add == 6'
	run -3 sleeps --fail-if 'max>5ms'
}

@test "each period starts afresh" {
	lrec analyze sleep --interval 20ms --format csv --table reasons trace.txt >out.csv
	[ "$(grep -c 'reading a pipe' out.csv)" = 1 ]
	grep -q '^100020000000,5,t5,\[odd_wait odd_ioctl sys_ioctl\],0.666667,2,' out.csv
}

@test "the user's rules come first, and wrong ones are explained" {
	printf '# mine\r\n1 odd_wait Inner\r\n2\todd_ioctl\tTalking to the device \r\nx\r\n1 vfs_read Read\r\n' >rules
	sleeps --rules rules 2>err | expect '.tables.reasons | map([.reason, .class]) | sort == [
		["Read", "pipe"], ["Talking to the device", "other"], ["fsync: waiting for the journal", "block_io"],
		["reading a pipe", "pipe"], ["unknown (no stack)", "other"]]'
	grep -q 'rules:4: skipped' err
	run -1 sleeps --rules missing
	[[ $output == *"cannot open missing"* ]]
	run -1 sleeps --rules "$ROOT/LICENSE"
	[[ $output == *"holds no rule"* ]]
	run -1 sleeps --rules /dev/zero
	[[ $output == *"larger than 1.00 MiB"* ]]
}

@test "a sleep across a gap is discarded" {
	{
		nap 0 1000 7 D io_schedule
		switch 2000 0 7 D 0 io_schedule
		lose 0 5
		wake 9000 0 0 7
	} >trace.txt
	sleeps | expect '.tables.threads[0].total_ns == 1e6 and .quality.discarded_intervals == 1'
}

@test "a thread that hangs, and a trace without stacks, get a remark" {
	switch 38000 0 5 D 0 down_write do_truncate >>trace.txt
	wake 2038000 0 0 9 >>trace.txt
	run -0 lrec analyze sleep trace.txt
	[[ $output == *"Still blocked at the end, after 2.00 s: t5 (5), kernel write lock in do_truncate"* ]]
	nap 0 1000 7 D >trace.txt
	run -0 lrec analyze sleep trace.txt
	[[ $output == *"no kernel stacks"* ]]
}
