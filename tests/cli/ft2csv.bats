#!/usr/bin/env bats
load ../support/common
load ../support/feather

# records ID RECORD...: f.bin starts with an end of ID, since nothing before the first end counts.
records() {
	printf '%s\n' "0 $(($1 + 1)) pid=99 cpu=9" "${@:2}" | feather f.bin
}

counters() {
	awk -F' *: *' '/: +[0-9]+$/ { printf "%s%s", separator, $2; separator = " " }' "$1"
}

# gives 'CSV;CSV' 'Avoided Complete Incomplete NonRT Interleaved Interrupted' ARGUMENT...
gives() {
	lrec analyze ft2csv "${@:3}" f.bin >out 2>err
	echo "got: $(paste -sd';' out) | $(counters err)"
	[ "$(paste -sd';' out)" = "$1" ] && [ "$(counters err | cut -d' ' -f3-)" = "$2" ]
}

@test "all the reference command lines match, in output and counters" {
	require_public_traces
	checked=0
	while IFS=$'\t' read -r arguments hash expected; do
		read -ra words <<<"$arguments"
		lrec analyze ft2csv "${words[@]}" "$PUBLIC/feather/overheads.bin" >out 2>err
		[ "$(sha256sum <out)" = "$hash  -" ]
		[ "$(counters err)" = "$(tr -d - <<<"$expected" | xargs)" ]
		checked=$((checked + 1))
	done < <(tail -n +2 "$PUBLIC/feather/expected.tsv")
	[ "$checked" = 20 ]
}

@test "the first pair is skipped, and the summary has its layout" {
	printf '%s\n' '5 104' '8 105' '10 104' '17 105' | feather f.bin
	run -0 --separate-stderr lrec analyze ft2csv CXS f.bin
	[ "$output" = "10, 17, 7" ]
	# shellcheck disable=SC2154
	[ "$stderr" = "$(printf '%-12s: %10d\n' Total 4 Skipped 1 Avoided 0 Complete 1 Incomplete 0 \
		'Non RT' 0 Interleaved 0 Interrupted 0)" ]
}

@test "by event id: each CPU alone, whatever the pid, in the order of the starts" {
	records 104 '10 104' '11 104 cpu=1' '12 105 cpu=1' '13 105 pid=2' \
		'20 104' '21 104' '22 105' '30 104' '30 105' '40 104'
	gives '10, 13, 3;11, 12, 1;21, 22, 1' '0 3 3 0 0 0' CXS
	gives '11, 12, 1' '5 1 0 0 0 0' -o 1 CXS_START
	gives '11, 12, 1' '5 1 0 0 0 0' -a 0 104
}

@test "holes drop pairs, and the sequence number may wrap" {
	records 104 '10 104' '11 105 seq=9' '20 104 seq=4294967295' '21 105'
	gives '20, 21, 1' '0 1 1 0 0 0' CXS
	gives '20, 21, 1' '0 1 1 0 0 0' -p CXS
}

@test "best effort: either end may be real time, and pid matching has no such filter" {
	records 104 '10 104 type=0' '11 105 type=2' '20 104 type=0' '22 105'
	gives '20, 22, 2' '0 1 0 1 0 0' CXS
	gives '10, 11, 1;20, 22, 2' '0 2 0 0 0 0' -b CXS
	gives '10, 11, 1;20, 22, 2' '0 2 0 0 0 0' -p CXS
}

@test "interleaving and interrupts by event id" {
	records 104 '10 104 irq=1' '11 110' '12 111' '13 105' '20 104' '21 105 irq=1' \
		'30 104' '31 110 irq=1' '32 105'
	gives '10, 13, 3' '0 1 0 0 2 1' CXS
	gives '10, 13, 3;20, 21, 1;30, 32, 2' '0 3 0 0 3 1' -x CXS
	gives '' '0 0 2 0 0 1' -i CXS
}

@test "by pid: suspensions are taken out, on any CPU, and the scheduler may run in one" {
	records 30 '10 30' '12 38' '13 100' '14 101' '50 39 cpu=1' '53 38 cpu=1' '60 39' '61 31' \
		'70 30' '71 38' '72 31' '80 30' '79 31' '90 30' '90 31'
	gives '10, 61, 6;90, 90, 0' '0 2 2 0 0 0' LOCK
	gives '10, 61, 51;70, 72, 2' '0 2 2 0 5 0' -e LOCK
}

@test "by pid: an interrupt counts on the CPU of a running stretch only" {
	records 30 '10 30' '11 110 pid=2 irq=1' '12 31 irq=1' \
		'20 30' '21 110 pid=2 cpu=1 irq=1' '22 38' '23 110 pid=2 irq=1' '24 39' '25 31'
	gives '20, 25, 3' '0 1 0 0 0 1' LOCK
	gives '10, 12, 2;20, 25, 3' '0 2 0 0 0 2' -x LOCK
}

@test "by pid: the end comes next, or after -s records; id 0 passes for it" {
	records 10 '10 10' '11 110 pid=2' '12 40' '13 11' '20 10' '21 0' '30 10' '30 11'
	gives '20, 21, 1' '0 1 2 0 0 0' SYSCALL_IN
	gives '20, 21, 1' '0 1 2 0 0 0' -s 1 SYSCALL_IN
	gives '10, 13, 3;20, 21, 1' '0 2 1 0 0 0' -s 2 SYSCALL_IN
}

@test "single values, floats and the list of events" {
	printf '%s\n' '700 208' '800 208 type=0' '5 77' '900 208 cpu=1' | feather f.bin
	gives '0, 0, 700' '1 1 0 1 0 0' -b -a 1 RELEASE_LATENCY
	[ "$(lrec analyze ft2csv -r RELEASE_LATENCY f.bin | od -An -f | xargs)" = "700 900" ]
	[ "$(lrec analyze ft2csv -l f.bin | xargs)" = "RELEASE_LATENCY 77" ]
}

@test "a link named ft2csv, a pipe and a read-only file" {
	records 104 '10 104' '13 105'
	chmod a-w f.bin
	ln -s "$BUILD/lrec-analyze" ft2csv
	[ "$(./ft2csv CXS f.bin)" = "10, 13, 3" ]
	[ "$(./ft2csv CXS - < <(cat f.bin))" = "10, 13, 3" ]
	run -0 ./ft2csv TICK f.bin
	[ "$output" = "Event TICK not present." ]
	run -1 ./ft2csv -h
	run -0 ./ft2csv --help
}

@test "empty, cut and foreign files and wrong arguments are explained" {
	records 104 '10 104' '13 105' '20 104' '23 105'
	head -c -3 f.bin >cut.bin
	: >empty.bin
	run -0 lrec analyze ft2csv CXS cut.bin
	[[ $output == *"cut short"*"10, 13, 3"* && $output != *"20, 23"* ]]
	run -0 lrec analyze ft2csv CXS empty.bin
	[[ $output == *"is empty"* ]]
	for foreign in "$ROOT/LICENSE" "$BUILD/lrec" "$ROOT/docs"; do
		run -1 lrec analyze ft2csv CXS "$foreign"
		[[ $output == *"not a "*"Feather-Trace file"* ]]
	done
	run -1 lrec analyze ft2csv SCHD f.bin
	[[ $output == *"Did you mean 'SCHED'"* ]]
	run -1 lrec analyze ft2csv CXS missing.bin
	run -1 lrec analyze ft2csv CXS
	run -1 sh -c 'lrec analyze ft2csv CXS f.bin >/dev/full'
	[[ $output == *"cannot write"* ]]
}
