#!/usr/bin/env bats
# What the flight recorder and top refuse, and what a trigger means.
load ../support/common

refused() {
	local status_wanted=$1 message=$2
	shift 2
	run "-$status_wanted" lrec record -d 1ms "$@"
	[[ $output == *"$message"* ]] || { echo "$output" && return 1; }
	[ ! -e lrec.data ]
}

@test "a wrong trigger is refused before anything is changed" {
	refused 2 'quote it' --trigger wakeup
	refused 2 'wakeup, timer, sleep, io, block, span or request' --trigger 'wake>1ms'
	refused 2 'with its unit' --trigger 'wakeup>15'
	refused 2 'with its unit' --trigger 'wakeup>'
	refused 2 'comm=GLOB' --trigger 'wakeup>1ms,path=/x'
	refused 2 'comm=GLOB' --trigger 'wakeup>1ms,'
	refused 2 'one value' --trigger 'io>1ms,comm=a,comm=b'
	refused 2 'positive number' --trigger 'io>1ms,pid=x'
	refused 2 '15 bytes' --trigger 'sleep>1ms,comm=a-name-that-is-too-long'
	refused 2 'could never fire' --trigger 'span>1ms'
}

@test "so are wrong bounds and places" {
	refused 2 '1s or more' --keep 10ms
	refused 2 'such as 500M' --keep lots
	refused 2 '--keep SIZE' --keep 5s --max-size 1M
	refused 2 'need --keep' --cooldown 1s
	refused 1 'must be a directory' --keep 5s --snapshot-dir nowhere
	refused 1 'must exist' --metrics-file nowhere/lrec.prom
	refused 1 'left alone' --metrics-file .
}

@test "a trigger without the analyzer is refused" {
	cp "$BUILD/lrec" .
	PATH=/nonexistent run -1 ./lrec record -d 1ms --trigger 'wakeup>1ms'
	[[ $output == *"needs lrec-analyze"* ]]
}

@test "top refuses wrong options" {
	for options in '-s size' '-i 0' '-m soon' '-c -1' 'a b' '--io a'; do
		# shellcheck disable=SC2086
		run -2 lrec top $options
	done
}

# nap TID NAME STATE PRIO FROM WOKEN RUNS: sleeps at FROM, is woken, and runs. Times are in ms.
nap() {
	local line='%16s-%-5d [000] d..2. 1.%03d000: %s\n' task="next_comm=$2 next_pid=$1 next_prio=$4"
	# shellcheck disable=SC2059
	{
		printf "$line" '<idle>' 0 $(($5 - 1)) "sched_switch: prev_comm=swapper/0 prev_pid=0 prev_prio=120 prev_state=R ==> $task"
		printf "$line" "$2" "$1" "$5" "sched_switch: ${task//next/prev} prev_state=$3 ==> next_comm=swapper/0 next_pid=0 next_prio=120"
		printf "$line" '<idle>' 0 "$6" "sched_waking: comm=$2 pid=$1 prio=$4 target_cpu=000"
		printf "$line" '<idle>' 0 "$7" "sched_switch: prev_comm=swapper/0 prev_pid=0 prev_prio=120 prev_state=R ==> $task"
		printf "$line" "$2" "$1" $(($7 + 1)) "sched_switch: ${task//next/prev} prev_state=S ==> next_comm=swapper/0 next_pid=0 next_prio=120"
	}
}

# fires TRIGGER "COUNT TID": how often, and for whom longest.
fires() {
	[ "$(lrec analyze watch trace --trigger "$1" | awk '$1 == "fired" { print $3, $6 }')" = "$2" ]
}

@test "a trigger fires on exactly what it names" {
	{
		nap 10 db S 120 10 60 80
		nap 11 audio D 9 100 130 146
	} >trace
	fires 'wakeup>15ms' '2 10'
	fires 'wakeup>20ms' ''
	fires 'wakeup >= 20ms' '1 10'
	fires 'wakeup>15ms, comm=a*' '1 11'
	fires 'wakeup>15ms,rt' '1 11'
	fires 'wakeup>15ms,tid=10' '1 10'
	fires 'wakeup>15ms,cpu=1' ''
	fires 'sleep>25ms' '1 11'
	fires 'sleep>25ms,comm=db' '1 10'
	fires 'sleep>25ms,comm=db,blocked' ''
}

@test "a sleep that never ends fires once, when it is well past the limit" {
	{
		nap 10 db S 120 10 60 80
		nap 11 audio S 120 100 130 146 | sed 's/ 1\.\([0-9]*:\)/ 9.\1/'
	} >trace
	fires 'sleep>2s,comm=db' '1 10'
	[ "$(lrec analyze watch trace --interval 250ms --trigger 'sleep>2s,comm=db' | grep -c 'still waits')" = 1 ]
	fires 'sleep>7500ms,comm=db' ''
	fires 'sleep>2s' ''
}

@test "a trigger does not fire on lrec's own threads" {
	ln -s "$DATA/format-1" trace
	lrec analyze wakeup --tid 185 --format json trace |
		expect '.tables.threads[0] | .comm == "lrec-notes" and .max_ns > 1000'
	fires 'wakeup>1us,tid=185' ''
	fires 'wakeup>100ms,tid=28' '1 28'
}
