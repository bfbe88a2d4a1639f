#!/usr/bin/env bats
# User stacks from a recording of tests/programs/shop.c, whose maintainer runs for 300 ms.
# shellcheck disable=SC2016
load ../support/common

@test "names are in the recording, so it reads without the program" {
	lrec analyze explain --format json "$DATA/code" | expect '.tables.stalls[0].code |
		test("^waited in (look_up_price|handle).*; holder ran rebuild_index.*; released in maintain")'
}

@test "user stacks are no events" {
	lrec analyze events --format json "$DATA/code" | expect '.trace.events == (.tables.events | length)'
	lrec analyze info --format json "$DATA/code" | expect '.trace.events == (.tables.streams | map(.events) | add)'
}

@test "go tool pprof finds the time on and off the CPU" {
	local samples top=(go tool pprof -top -cum -unit=ms -symbolize=none)
	samples=$("$TOOLS/code_payloads" "$DATA"/code/events.* | awk '$1 ~ /^(sample|wait|waker)$/ { role = $1 }
		role == "sample" && $3 == "rebuild_index"' | wc -l)
	lrec analyze export -o shop.pprof "$DATA/code"
	"${top[@]}" shop.pprof | awk -v samples="$samples" '$NF == "rebuild_index" { ms = $4 + 0 }
		END { exit !(samples > 20 && int(ms * 0.249 + 0.5) == samples) }'
	"${top[@]}" -sample_index=off_cpu shop.pprof | awk '$NF == "handle" { ms = $4 + 0 } END { exit !(ms > 250 && ms < 400) }'
	"${top[@]}" shop.pprof | grep -x 'File: shop'
	lrec analyze export --to pprof --comm api -o api.pprof "$DATA/code"
	run -0 "${top[@]}" -sample_index=cpu api.pprof
	[[ $output != *rebuild_index* ]]
}

@test "Perfetto gets every sample, after what it refers to" {
	lrec analyze export -o shop.pftrace "$DATA/code"
	protoc --decode=Trace -I "$DATA" "$DATA/perfetto.proto" <shop.pftrace >decoded
	[ "$(grep -c perf_sample decoded)" = "$("$TOOLS/code_payloads" "$DATA"/code/events.* | grep -c ^sample)" ]
	grep -q 'str: "rebuild_index"' decoded
	grep -q '"user_stack_of_wait"' decoded
	awk '$1 == "iid:" { known[$2] } $1 == "callstack_iid:" && !($2 in known) { exit 1 }' decoded
}

@test "damage to user stacks changes no interval" {
	cp -r "$DATA/code" damaged
	python3 - damaged/events.0 <<-'END'
		import sys
		data, at = bytearray(open(sys.argv[1], "rb").read()), 0
		while at < len(data):
		    size = int.from_bytes(data[at + 12:at + 16], "little")
		    if data[at + 5] == 5 and size:
		        data[at + 56 + size // 2] ^= 1
		    at += 56 + size
		open(sys.argv[1], "wb").write(data)
	END
	verdicts() {
		lrec analyze explain --format json "$1" | jq -c '[.quality, .trace.lost_events, (.tables.stalls[] | .duration_ns, .cause)]'
	}
	[ "$(verdicts damaged)" = "$(verdicts "$DATA/code")" ]
	run -0 lrec analyze explain damaged
	[[ $output == *"is damaged"*"User stacks that were lost"* ]]
}

@test "options that cannot work are refused" {
	run -2 lrec record -P code
	[[ $output == *"--user-stacks all"* ]]
	run -2 lrec record --user-stacks some
	run -2 lrec analyze --debug-dir nowhere "$DATA/code"
}
