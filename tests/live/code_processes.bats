#!/usr/bin/env bats
# The same code is named whatever its process has done to itself.
# shellcheck disable=SC2016
load ../support/common
load ../support/recorder
load ../support/code

@test "a process whose first thread has ended" {
	build_till
	attach_to_till ./till leaves
	check_till
}

@test "code that was moved to other memory, before the recording or during it" {
	require_x86
	build_till
	attach_to_till ./till moved
	check_till
	rm 'done'
	start_recorder lrec.data -- ./till moved
	eventually test -e 'done'
	pkill -P "$RECORDER" -x till
	wait "$RECORDER" || true
	check_till
}

@test "a process with 9,000 libraries" {
	build_till -pie
	attach_to_till ./till libraries
	check_till
}

@test "lines of a running program that lies in a container, or was deleted" {
	build_till
	mkdir box
	attach_to_till unshare --mount sh -c 'mount -t tmpfs box box && cp till box && exec box/till later'
	check_till
	attach_to_till ./till later
	rm till
	check_till
}

@test "lines of a running library that was deleted" {
	build_till -shared -fPIC -Dmain=open_till -Wl,--defsym=etext=_fini
	attach_to_till python3 -c 'import ctypes as c; c.CDLL("./till").open_till(2, (c.c_char_p * 2)(b"", b"later"))'
	rm till
	check_till
}

@test "made code in a memfd is named by the perf map" {
	require_x86
	gcc -O2 -g -pthread "$PROGRAMS/jitted.c" -o jitted
	lrec record -- ./jitted
	rm "/tmp/perf-$(notes target).map"
	stacks lock | expect '.own.culprit.function == "made_at_run_time"'
}

# record_as_nobody OWNER MODE SECONDS: jitted, which lives on that long, with a map of that owner's.
record_as_nobody() {
	chmod 755 .
	mkfifo -m 666 go
	start_recorder lrec.data -- setpriv --reuid nobody --regid nogroup --clear-groups \
		sh -c 'read -r _ <go; exec ./jitted "$0"' "$3"
	local map
	eventually pgrep -P "$RECORDER" -u nobody
	map=/tmp/perf-$(pgrep -P "$RECORDER" -u nobody).map
	echo '1000 7fffffffffff in_the_file' | install -o "$1" -m "$2" /dev/stdin "$map"
	echo >go
	wait "$RECORDER"
	{ payloads; notes jit_symbol; } >everything
	rm -r go "$map" lrec.data
	grep -aq '^jit' everything
}

@test "a perf map is read only if the process's user could read it, also after the process has gone" {
	require_x86
	gcc -O2 -pthread "$PROGRAMS/jitted.c" -o jitted
	for seconds in 0 1; do
		record_as_nobody root 600 "$seconds"
		run -1 grep -ac in_the_file everything
	done
	record_as_nobody root 644 0
	grep -aq in_the_file everything
	record_as_nobody nobody 600 0
	grep -aq in_the_file everything
}

# check_confined PID
check_confined() {
	grep -x $'Seccomp:\t2' "/proc/$1/status"
	grep -P '^Uid:(\t[1-9]\d*){4}$' "/proc/$1/status"
	# CAP_DAC_READ_SEARCH, CAP_SYS_PTRACE and CAP_CHECKPOINT_RESTORE
	grep -x $'CapPrm:\t0000010000080004' "/proc/$1/status"
}

@test "neither process that parses a target's files is root, or outside its sandbox" {
	start_recorder lrec.data -- sh -c '"$0"; exec sleep 20' "$SHOP"
	check_confined "$(pgrep -P "$RECORDER" -x lrec-unwinder)"
	background lrec analyze explain --follow --interval 200ms >report
	eventually grep -q 'shop.c:' report
	check_confined "$(pgrep -P "$PID" -x lrec-symbols)"
	pkill -P "$RECORDER" -x 'sh|sleep'
	wait "$RECORDER" || true
}

@test "without seccomp no file of a target's is parsed, and both programs say so" {
	run -0 "$WORKLOADS/no_seccomp" lrec record -- "$SHOP"
	[[ $output == *"recording no user stacks"*"cannot enter its sandbox"* ]]
	[ -z "$(payloads)" ]
	lrec record -- "$SHOP"
	run -0 "$WORKLOADS/no_seccomp" lrec analyze explain
	[[ $output == *"cannot enter its sandbox"*"holder ran "*rebuild_index* && $output != *shop.c:* ]]
}
