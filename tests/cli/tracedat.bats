#!/usr/bin/env bats
# trace-cmd's files. write_tracedat.py plants waits of 1 to 50 us on each of two CPUs.
load ../support/common
load ../support/tracedat

PLANTED='.trace.complete and .quality.discarded_intervals == 0 and
	([.tables.threads[] | [.tid, .comm, .count, .total_ns, .max_ns]] | sort) ==
	[[100, "worker", 50, 1275000, 50000], [101, "worker", 50, 1275000, 50000]]'

finds_planted() {
	lrec analyze wakeup --format json "${@:-t.dat}" | expect "$PLANTED"
}

info() {
	lrec analyze info --format json t.dat | expect "$@"
}

@test "every byte order, word size, page size and version reads alike" {
	for options in "" "--order big" "--long 4 --order big" "--long 4 --page 65536" "--user-long 4" \
		"--version 7" "--version 7 --zlib --order big --long 4" "--instance split" \
		"--version 7 --zlib --instance split --page 16384"; do
		# shellcheck disable=SC2086
		write_dat $options
		finds_planted
	done
}

@test "trace-cmd finds the same events, also after it has packed them with zstd" {
	write_dat --rounds 500
	same_events t.dat t.dat
	trace-cmd convert --file-version 7 --compression zstd -i t.dat -o z.dat
	same_events t.dat z.dat
}

@test "a compressed file and a pipe are read" {
	write_dat
	gzip -k t.dat
	finds_planted t.dat.gz
	finds_planted - < <(cat t.dat)
}

@test "an event that two instances both hold is listed twice and counted once" {
	write_dat --instance twin
	finds_planted
	info '.tables.events[] | select(.name == "sched_waking") | .count == 200'
}

@test "unknown and malformed options are skipped" {
	for version in 6 7; do
		write_dat --version $version --option 999:abc --option '8:12 12\n13 12\n' --option 14:x \
			--option 7:junk --option 3:ab --option 17:x --option 27762:other
		finds_planted
	done
}

@test "offsets, the date and a TSC's rate change the times" {
	write_dat --option '1:0x10\0' --option '7:-500\0'
	info '.trace.start_ns == 1e9 + 16000 - 500'
	write_dat --clock x86-tsc --option '14:\3\0\0\0\1\0\0\0\0\0\0\0\0\0\0\0'
	info '.trace.start_ns == 1.5e9'
}

@test "a clock that is not time is never taken for it" {
	write_dat --clock counter
	run -1 lrec analyze wakeup t.dat
	[[ $output == *"not time"* ]]
	write_dat --clock x86-tsc --version 7
	run -1 lrec analyze wakeup t.dat
	finds_planted --cycles-per-us 1000 t.dat
}

@test "lost events are a gap from the event before them to the one after" {
	write_dat --lose 5 --order big --long 4
	info '.tables.gaps == [{cpu: 0, start_ns: 1400003030, end_ns: 1800000000, lost_events: 5}]'
	write_dat --lose 0 --option '2:CPU: 0\noverrun: 5\n'
	info '[.tables.gaps[] | [.start_ns, .lost_events]] == [[1400003030, null]]'
}

@test "an overwritten buffer is a gap from the start, and a full one to the end" {
	write_dat --late 10 --option '2:CPU: 1\noverrun: 50\n' --option '2:CPU: 0\ndropped events: 7\n'
	info '.tables.gaps == [{cpu: 1, start_ns: 1e9, end_ns: 3.001e9, lost_events: 50},
		{cpu: 0, start_ns: 10800050030, end_ns: 10801050030, lost_events: 7}]'
}

@test "stacks get their names, and only threads that appear are listed" {
	write_dat --version 7 --zlib --option '5:Linux box 6.1.0 aarch64\0'
	lrec analyze events -e kernel_stack --format json t.dat |
		expect '.tables.events[0].fields.caller == ["pipe_read", "vfs_read"]'
	lrec analyze cpu --format json t.dat | expect '[.tables.threads[].tid] | sort == [100, 101]'
	lrec analyze info t.dat | grep 'architecture *aarch64'
}

@test "a cut file is read as far as it goes" {
	for options in "" "--version 7" "--version 7 --zlib"; do
		# shellcheck disable=SC2086
		write_dat --rounds 400 $options
		truncate -s -5000 t.dat
		lrec analyze wakeup --format json t.dat 2>err | expect '(.trace.complete | not) and
			.quality.discarded_intervals > 0 and (.tables.threads | length == 2) and
			all(.tables.threads[]; .count > 50 and .count < 400 and
				.total_ns == .count * (.count + 1) * 500)'
		grep -q 'cut short' err
	done
	truncate -s 300 t.dat
	run -1 lrec analyze info t.dat
	[[ $output == *"cut short"* ]]
}

@test "a chunk that claims to be huge is not unpacked" {
	write_dat --version 7 --zlib --chunk-size 4000000000
	run -1 lrec analyze info t.dat
	[[ $output == *damaged* ]]
}

@test "the public files give their known answers" {
	require_public_traces
	lrec analyze wakeup --format json "$PUBLIC/arm32-v6.dat" | expect '.tables.threads |
		length == 41 and (map(.count) | add) == 413 and (map(.total_ns) | add) == 36824501 and
		(max_by(.max_ns) | [.max_ns, .tid]) == [907542, 2606]'
	same_events "$PUBLIC/arm64-v6.dat" "$PUBLIC/arm64-v6.dat"
	lrec analyze events -e bprint "$PUBLIC/arm64-v6.dat" | grep -F 'select_task_rq_fair: fig: cpu=0'
}
