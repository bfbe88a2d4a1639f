#!/usr/bin/env bats
# Around a COMMAND, `lrec why` keeps out of the way and loses nothing.
# shellcheck disable=SC2016,SC2094
load ../support/common
load ../support/recorder

# as_user COMMAND...: without root, but with a stand-in for sudo, which clears the environment and
# closes descriptors as sudo does. Two capabilities take the place of its setuid bit.
as_user() {
	local home
	home=$(mktemp -d /tmp/lrec-test-XXXXXX)
	cp "$BUILD"/lrec{,-analyze} "$home"
	cat >"$home/sudo" <<-'END'
		#!/bin/sh
		echo "$*" >>sudo.log
		[ -z "$REFUSE" ] || exit 1
		exec env -i PATH=/usr/bin:/bin SUDO_UID=65534 SUDO_GID=65534 \
			setpriv --reuid 0 --regid 0 --clear-groups "$@" 3>&- 4>&- 5>&-
	END
	chmod 755 "$home" "$home/sudo"
	chown 65534 .
	PATH=$home:$PATH TMPDIR=/tmp setpriv --reuid 65534 --regid 65534 --groups 4321 \
		--inh-caps +setuid,+setgid --ambient-caps +setuid,+setgid "$@" || set -- failed $?
	rm -r "$home"
	[ "$1" != failed ] || return "$2"
}

# on_terminal: types a line and Ctrl-C twice, for a COMMAND that outlives the first. That is no
# shell, which can lose a signal around a fork or an exec.
on_terminal() {
	"$@" "$(command -v -p python3)" -c '
import os, pty, signal
pid, terminal = pty.fork()
if not pid:
    os.execvp("lrec", ["lrec", "why", "--", "perl", "-le", """
        $| = 1; $SIG{INT} = sub { print "caught"; $caught = 1 };
        print "ready"; $line = <STDIN>; print "got $line" if -t STDIN && -t STDOUT;
        select undef, undef, undef, 0.05 until $caught; select undef, undef, undef, 1.3;
        $SIG{INT} = "DEFAULT"; print "alive"; sleep 20"""])
signal.alarm(60)
seen = b""
for awaited, typed in (b"ready", b"words\n"), (b"got words", b"\3"), (b"alive", b"\3"), (b"recording is in", b""):
    while awaited not in seen:
        seen += os.read(terminal, 4096)
    os.write(terminal, typed)
assert seen.count(b"caught") == 1 and b"no longer recorded" not in seen, seen
assert os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) == 130'
	[ "$(notes target_end | cut -d' ' -f3)" = 2 ]
	[ "$(notes interrupted | cut -d' ' -f2)" = 2 ]
}

@test "COMMAND's stdin and stdout are its own" {
	seq 50000 >f
	lrec why -- gzip -c <f >f.gz 2>report
	gzip -c <f | cmp - f.gz
	grep -x 'The recording is in lrec.data' report
}

@test "without -o no recording is deleted, and with it a line says so" {
	for step in 1 2 3 4; do
		touch step$step
		if [ $step = 3 ]; then lrec record -P sched -- true step$step; else lrec why -- true step$step; fi
	done
	[ "$(for name in .1 .2 .old ''; do notes command lrec.data$name; done | xargs)" = \
		"true step1 true step2 true step3 true step4" ]
	run -0 lrec why -o lrec.data -- true
	[[ $output == *"that in lrec.data.old, which is deleted"* ]]
}

@test "COMMAND cannot delete or see the recording, and git ignores it" {
	git init -q work
	cd work
	mkdir ../temporary
	TMPDIR=$PWD/../temporary run -0 lrec why -- sh -c 'ls; git clean -fdxq; sleep 0.1'
	[[ ${lines[0]} != lrec.data && $output == *"The recording is in lrec.data" ]]
	report info | expect '.trace.complete'
	lrec record -P sched -o other -- true
	[ -z "$(git status --porcelain)" ]
	rmdir ../temporary
}

@test "a recording whose place is gone stays where it was made" {
	mkdir place
	TMPDIR=$PWD run -0 lrec why -o place/recording -- rmdir place
	report info "${lines[-1]#The recording is in }" | expect '.trace.complete'
}

@test "the report's options, which are checked before COMMAND runs" {
	lrec why --format json --limit 1 -- "$WORKLOADS/secretive" x 2>report.json
	expect '.tables.stalls | length == 1 and .[0].duration_ns > 150e6' <report.json
	run -3 lrec why --fail-if 'duration>100ms' -- "$WORKLOADS/secretive" x
	lrec why --format json --min 10s -- "$WORKLOADS/secretive" x 2>&1 | expect '.tables.stalls == []'
	for wrong in --format=pdf --min=soon --limit=x --fail-if=x; do
		run -2 lrec why $wrong -- touch ran
	done
	[ ! -e ran ]
}

@test "keys on the terminal are COMMAND's" {
	on_terminal env
}

@test "under sudo it says that COMMAND runs as root" {
	SUDO_UID=1234 SUDO_GID=1234 run -0 lrec why -- true
	[[ ${lines[0]} == "lrec: 'true' runs as root."* ]]
	[ "$(stat -c %u lrec.data lrec.data/notes | xargs)" = "1234 1234" ]
}

@test "without root, only the recorder runs under sudo" {
	echo fifth >five
	# lrec may take 250 ms to read a title.
	script='id -u; id -G; echo "$MINE"; cat - /dev/fd/5; sleep 1; exit 7'
	echo typed | MINE=kept as_user lrec why -- sh -c "$script" five -phidden 5<five >out 2>report || [ $? = 7 ]
	[ "$(xargs <out)" = "65534 65534 4321 kept typed fifth" ]
	grep -x 'The recording is in lrec.data' report
	run -1 grep hidden sudo.log
	[ "$(stat -c '%a %u' lrec.data lrec.data/notes | xargs)" = "700 65534 600 65534" ]
	[ "$(notes command)" = "sh ... five ..." ]
	[ "$(notes target_end | cut -d' ' -f2-)" = "$(notes target) $((7 << 8))" ]
	report info | expect '.trace.complete'
	notes process | grep -E ' 1 sleep$'
}

@test "without root: keys, -d, -p, and a sudo that refuses" {
	on_terminal as_user
	as_user lrec why -d 200ms -- sleep 20
	background sleep 20
	as_user lrec why -p "$PID" -d 100ms | grep 'The recording is in'
	REFUSE=1 run -125 as_user lrec why -- touch ran
	[[ $output == *"'touch' was not run"* && ! -e ran ]]
}
