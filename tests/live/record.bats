#!/usr/bin/env bats
# What a recording holds.
# shellcheck disable=SC2016
load ../support/common
load ../support/recorder

@test "a COMMAND is recorded with the default profiles, and its status passed on" {
	run_clean lrec record -- sh -c 'echo hello >$LREC_MARKER; sleep 0.02; exit 7' 5</etc/passwd
	[ "$status" = 7 ]
	[[ ${lines[-1]} == "lrec: "*" events, 0 lost, "*"Next: lrec analyze" ]]
	[ "$(notes profiles)" = sched,stacks,irq,timer,block,io,net,locks,code ]
	report events | expect '.trace.complete and any(.tables.events[]; .fields.buf | . and test("^hello"))'
	report info | expect '.trace.events == $said' \
		--argjson said "$(cut -d' ' -f2 <<<"${lines[-1]}" | tr -d ,)"
	notes fd | grep -x "$(notes target) 5 /etc/passwd 0 disk"
	notes task | grep -E "^$$ $$ .* 0 [A-Z]$"
	notes symbol | grep -w do_nanosleep
	[ "$(notes symbol | wc -l)" -lt 5000 ]
}

@test "received and lost markers add up, on both back ends" {
	for ring in auto read; do
		run -0 lrec record -P none -b 16K --ring $ring -- "$WORKLOADS/record_markers" 20000 2000
		[[ $output == *"CPU "*" lost "*" events between "*"(-b "* ]]
		check_markers 20000
		report info | expect '.trace.lost_events > 5000 and (.tables.gaps | length) >= 5'
	done
	notes stream | grep read
}

@test "file names are recorded, and written data is not" {
	secret=$(printf 'not%s' -for-the-trace)
	echo "$secret" >source
	lrec record -- dd if=source of="$PWD/a copy" status=none
	report events >events.json
	grep -q 'a copy' events.json
	run -1 grep -c "$secret" events.json
	lrec record -P none -e 'syscalls:sys_enter_write' -- dd if=source of=copy status=none
	report events | expect '.tables.events[0].fields | tostring | test("(?i)not-for|6e.?6f.?74|110.{1,2}111.{1,2}116") | not'
}

@test "-p follows existing threads and children, and ends with the process" {
	mkfifo go
	background sh -c '"$0" go; true' "$WORKLOADS/record_calls"
	eventually sh -c "ps -L --ppid $PID -o tid= | wc -l | grep -qx 2"
	thread=$(ps -L --ppid "$PID" -o pid=,tid= | awk '$1 != $2 { print $2 }')
	start_recorder lrec.data -P sched -e syscalls:sys_enter_getppid -p "$PID"
	echo >go
	wait "$RECORDER"
	report events | expect '[.tables.events[] | select(.name == "sys_enter_getppid").tid][:5]
		== [range(5) | $thread]' --argjson thread "$thread"
	left_nothing "$RECORDER"
}

@test "io has fewer calls than syscalls" {
	ids='[.tables.events[] | select(.name == "sys_enter").fields.id]'
	lrec record -P io -o io -- "$WORKLOADS/record_calls"
	lrec record -P io,syscalls -o all -- "$WORKLOADS/record_calls"
	report events all | expect "$ids as \$all | \$io != [] and \$io - \$all == [] and \$all - \$io != []" \
		--argjson io "$(report events io | jq "$ids")"
}

@test "-e takes globs and a filter, and -C limits the CPUs" {
	lrec record -P none -C 0 -e 'signal:*_generate' --filter 'sig == 28 && comm == "sh"' -- \
		taskset -c 0 sh -c 'kill -WINCH $$; kill -URG $$; kill -WINCH $$; sleep 0.1'
	report events | expect '[.tables.events[] | [.cpu, .fields.sig]] == [[0, 28], [0, 28]]'
	[ "$(notes stream | wc -l)" = 1 ]
	[ "$(nproc)" = 1 ] || notes affinity | grep -x "$(notes target) 0"
}

@test "threads have their CPUs, statistics and totals" {
	start_recorder lrec.data --debug threads=1 --threads cpu --thread-stats=100ms -P sched
	eventually grep -q '^ *0.[2-9]s ' lrec.data.log
	pinned=$(grep -lx lrec-writer /proc/"$RECORDER"/task/*/comm | sed s/comm$/status/ |
		xargs sed -n 's/^Cpus_allowed_list:\t//p' | sort -n)
	stop_recorder
	[ "$pinned" = "$(notes writer | cut -d' ' -f3)" ]
	grep -E '^ +pid +write +poll +skip +lost  maps \(size [0-9]+M\)$' lrec.data.log
	grep -F 'writer 0: reads CPUs 0, runs on 0' lrec.data.log
	grep -F "writer 0: pid $(notes writer | awk '$1 == 0 { print $2 ", " $4 }') events" lrec.data.log
}

@test "-d ends COMMAND, and signals and a closed pipe end a recording cleanly" {
	lrec record -P sched -d 50ms -- sleep 60
	for signal in TERM HUP; do
		start_recorder $signal -P sched
		stop_recorder $signal
		[ "$(wc -l <$signal.log)" = 1 ]
		report info $signal | expect .trace.complete
		left_nothing "$RECORDER"
	done
	lrec record -P sched -o pipe --thread-stats=10ms 2>&1 | head -1
	report info pipe | expect .trace.complete
}

@test "--span probes a function of a program and one of a library" {
	[ -e "$TRACING/uprobe_events" ] || skip "no uprobes"
	cp "$WORKLOADS/record_calls" 'a program'
	libc=$(ldd 'a program' | awk '/libc\.so/ { print $3 }')
	run_clean lrec record -P none --span './a program:nest' --span "$libc:getppid" -- './a program'
	[ "$status" = 0 ]
	[ "$(notes span | xargs)" = "nest span_0_entry span_0_return getppid span_1_entry span_1_return" ]
	report info | expect '[.tables.events | sort_by(.name)[] | select(.count > 0).count] == [12, 12, 5, 5]'
}

@test "--user runs COMMAND as that user, who can write markers" {
	lrec record -P none --user nobody -- sh -c 'id -un >$LREC_MARKER'
	report events | expect '.tables.events[0].fields.buf | test("^nobody")'
}
