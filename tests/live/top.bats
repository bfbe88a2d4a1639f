#!/usr/bin/env bats
# lrec top, in a terminal and out of one.
# shellcheck disable=SC2016
load ../support/common
load ../support/recorder
load ../support/flight

terminal() {
	tmux -f /dev/null -L "lrec-test-$$" "$@" 3>&-
}

shows() {
	terminal capture-pane -p >screen
	grep -Eq -- "$1" screen
}

sees() {
	eventually shows "$1" || { cat screen && return 1; }
}

# press KEY PATTERN
press() {
	terminal send-keys "$1"
	sees "$2"
}

is_empty() {
	[ -z "$(ls -A "$1")" ]
}

# A top that a failed test leaves behind ends by itself, and so does its terminal.
open_top() {
	require_programs tmux
	mkdir scratch
	terminal new-session -d -x 110 -y 30 "stty -g >before; TMPDIR=scratch timeout --foreground 200 \
		'$BUILD/lrec' top $*; echo \"status \$?\"; stty -g >after; sleep 60"
}

@test "the keys switch, sort, filter, pause and save, and the terminal is restored" {
	background "$WORKLOADS/one_stall" "db$$" 0 400 300 85
	open_top -i 500ms -p "$PID"
	sees "^> .* db$$ .* 2[0-9]\.[0-9] ms"
	sees "Worst stall"
	sees "lost CPU [0-9]+ to db$$-hog"
	sees "^Asleep .*futex"
	press p PAUSED
	press 4 "db$$ .* preempted +db$$-hog"
	press 3 '\[3 I/O\]'
	sees 'syscall +bytes +path'
	press 2 '\[2 sleep\]'
	press 1 '\[1 wakeup\]'
	press s 'sort: total'
	press r "^> .* db$$-hog "
	press Down "^> .* db$$ "
	terminal send-keys / HOG Enter
	sees 'filter: HOG'
	run -1 grep -E " db$$ +RT[0-9]+ +[0-9]" screen
	press Escape " db$$ +RT[0-9]+ +[0-9]"
	press '?' 'Press any key'
	press x 'tid +pid +comm'

	for size in '-x 12 -y 3' '-x 60 -y 12'; do
		# shellcheck disable=SC2086
		terminal resize-window $size
	done
	sees 'tid +comm +count +total +max'
	terminal resize-window -x 110 -y 30
	sees 'p99'
	press w 'saved \./snapshot-'
	press q 'status 0'
	eventually test -s after
	cmp before after
	[ "$(terminal display -p '#{alternate_on} #{cursor_flag}')" = '0 1' ]
	terminal kill-server
	is_empty scratch
	report explain --comm "db$$" "$(snapshots .)" | expect '.tables.stalls[0].cause == "preempted"'
}

@test "the I/O view names calls and files, and SIGTERM restores the terminal" {
	mkfifo idle
	background bash -c 'exec 6<>idle; while :; do echo >"$PWD/a log"; read -r -t 0.05 <&6; done'
	open_top -i 200ms -p "$PID"
	sees '\[1 wakeup\]'
	press 3 " $PID bash .* write +1 B .*/a log"
	pkill -TERM -P "$(pgrep -P "$(terminal display -p '#{pane_pid}')" timeout)"
	sees 'status 0'
	eventually test -s after
	cmp before after
	terminal kill-server
	is_empty scratch
}

@test "piped, it prints lattop's report and takes its options" {
	mkdir scratch
	background "$WORKLOADS/one_stall" "db$$" 60000 0
	TMPDIR=scratch lrec top -i 0.3 -c 2 -s TOTAL -r -m 1000 -M 100000 -p "$PID" >report
	is_empty scratch
	[ "$(grep -c '^=== ' report)" = 2 ]
	grep -E "^db$$ \($PID, thread [0-9]+\) +Max: *[0-9.]+ ms Total: *[0-9.]+ ms$" report
	grep -E '^ .*futex.* Max: *[0-9.]+ ms 100\.0%$' report
	run -1 grep -Ev "^(db$$ |=== | |$)" report
}

@test "the report of a recording is in the order of the sleep report" {
	lrec record -P stacks -- sh -c 'for i in 1 2 3 4; do sleep 0.00$i; done'
	for key in max total; do
		diff <(lrec top -i 1h -s $key --comm sleep -M all lrec.data | sed -n 's/^sleep (\([0-9]*\)).*/\1/p') \
			<(report sleep --sort $key --comm sleep --max-interruptible all | jq '.tables.threads[].tid')
	done
	[ "$(lrec top --comm sleep -M all lrec.data | grep -c '^sleep')" -ge 4 ]
}

@test "it leaves nothing behind when it is killed, or its recorder fails" {
	mkdir scratch
	TMPDIR=scratch background lrec top -i 0.1 >report
	eventually test -s report
	recorder=$(pgrep -P "$(pgrep -P "$PID")")
	kill -KILL "$PID"
	eventually is_empty scratch
	left_nothing "$recorder"
	TMPDIR=scratch run -1 lrec top -p 4194303
	[[ $output == *"No such process"* ]]
	is_empty scratch
}
