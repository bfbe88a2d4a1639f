#!/usr/bin/env bats
# shellcheck disable=SC2016
load ../support/common
load ../support/ftrace_text

pairs() {
	lrec analyze pairs --format json "$@" trace.txt
}

# lists 'JSON ARRAY' FIELDS OPTION...: those fields of each pair, with times in microseconds.
lists() {
	pairs --log "${@:3}" | expect "[.tables.instances[] | with_entries(
		if (.key | endswith(\"_ns\")) and .value then .value /= 1000 else . end) | $2] == $1"
}

@test "nested spans are split into running, runnable and asleep" {
	{
		switch 0 0 0 R 7
		mark 100 0 7 'B|7|outer'
		mark 200 0 7 'B|7|GET /a|b'
		switch 300 0 7 S 8
		mark 400 0 8 'B|7|other'
		wake 800 0 8 7
		mark 850 0 8 'E|7'
		switch 870 0 8 S 7
		mark 900 0 7 E
		mark 950 0 7 'Each of these is no span'
		mark 960 0 7 'C|7|counter|1'
		mark 1000 0 7 'E|7|outer'
	} >trace.txt
	lists '[["other", 450, 450, 0, 0], ["GET /a|b", 700, 130, 70, 500], ["outer", 900, 330, 70, 500]]' \
		'[.name, .duration_ns, .execution_ns, .runnable_ns, .asleep_ns]'
	pairs --name 'o*' --tid 7 --group-by thread | expect '.quality.filtered_out == 2
		and (.tables.pairs | map([.name, .tid, .total_ns, .running_ns])) == [["outer", 7, 900e3, 330e3]]
		and .tables.execution[0].max_ns == 330e3'
}

@test "asynchronous spans cross threads and overlap; what is unknown is null" {
	{
		mark 0 0 7 'S|7|load|1'
		mark 10 0 7 'S|7|load|2'
		mark 20 1 9 'S|9|load|1'
		mark 50 1 8 'F|7|load|1'
		mark 80 0 7 'F|7|load|2'
		mark 90 0 7 'F|7|load|3'
	} >trace.txt
	lists '[[50, 7, 8, null], [70, 7, 7, null]]' '[.duration_ns, .start_tid, .tid, .execution_ns]'
	pairs | expect '.quality.without_end == 1 and .quality.without_begin == 1
		and .tables.pairs[0].running_ns == null and .tables.execution == []'
}

@test "nothing is paired across a gap" {
	{
		mark 0 0 7 'B|7|a'
		event 5 0 7 open 'id=1'
		lose 0 2
		event 90 0 7 close 'id=1'
		mark 100 0 7 'B|7|b'
		mark 130 0 7 E
		mark 150 0 7 E
	} >trace.txt
	pairs | expect '(.tables.pairs | map(.name)) == ["b"] and .quality.discarded_intervals == 1'
	for scope in thread cpu any; do
		pairs --start open --stop close --match "$scope" |
			expect '.tables.pairs == [] and .quality.discarded_intervals == 1'
	done
}

requests() {
	event 0 0 7 open 'id=1 kind=read'
	event 10 1 8 open 'id=2 kind=write'
	event 30 1 7 close 'tag=2 ret=0'
	event 70 0 8 close 'tag=1 ret=-5'
}

@test "two events are matched by thread, by CPU or by key" {
	requests >trace.txt
	lists '[30, 60]' .duration_ns --start open --stop close
	lists '[20, 70]' .duration_ns --start open --stop close --match cpu
	lists '[[20, 8, 7], [70, 7, 8]]' '[.duration_ns, .start_tid, .tid]' --start open --stop close --key id=tag
	lists '[]' .duration_ns --start open --stop close --key id=tag --match thread
	lists '[10]' .duration_ns --start open --stop open --match any
}

@test "conditions choose events, --where chooses pairs, and either event's field groups them" {
	requests >trace.txt
	events=(--start open --stop close --key id=tag)
	lists '["kind=write", "kind=read"]' .name "${events[@]}" --group-by kind
	lists '["ret=0", "ret=-5"]' .name "${events[@]}" --group-by ret
	lists '[70]' .duration_ns "${events[@]}" --where 'ret < 0'
	lists '[20]' .duration_ns "${events[@]}" --where 'kind ~ "w*"' --where 'ret>=0'
	lists '[20, 70]' .duration_ns "${events[@]}" --where 'id & 0x2 || id == 1 && kind != write'
	lists '[70]' .duration_ns "${events[@]}" --start 'sys:op* if kind == read && tid = 7'
	pairs "${events[@]}" --where 'id > 1' | expect '.quality.filtered_out == 1
		and .tables.pairs[0].name == "open -> close"'
}

@test "a second start replaces the first, unless they nest; suspensions are taken out" {
	{
		event 0 0 7 open 'id=1'
		event 10 0 7 open 'id=2'
		event 20 0 7 pause 'id=2'
		event 50 0 7 go 'id=2'
		event 60 0 7 close 'id=2'
		event 100 0 7 close 'id=1'
	} >trace.txt
	pairs --start open --stop close | expect '.tables.pairs[0].total_ns == 50e3
		and .quality.without_end == 1 and .quality.without_begin == 1'
	lists '[[50, 20], [100, 70]]' '[.duration_ns, .execution_ns]' --start open --stop close --nest \
		--suspend pause --resume go
}

@test "unknown events and fields, and wrong options, are explained" {
	requests >trace.txt
	run -1 pairs --start opne --stop close
	[[ $output == *"no event 'opne'. Did you mean 'open'"* ]]
	run -1 pairs --start open --stop close --key id
	[[ $output == *"no field 'id' in close"*"tag ret"* ]]
	run -1 pairs --start 'open if knd == 1' --stop close
	[[ $output == *"Did you mean 'kind'"* ]]
	run -1 pairs --start open --stop close --group-by size
	run -1 pairs --start open --stop close --where 'id == 1 && ret == 0'
	run -1 pairs
	[[ $output == *"holds no spans"* ]]
	run -2 pairs --start open
	run -2 pairs --key id
	for wrong in 'open if' 'open if id' 'open if id ==' 'open if id == "1' 'open if id & x' 'open id==1'; do
		run -2 pairs --start "$wrong" --stop close
	done
}
