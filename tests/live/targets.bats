#!/usr/bin/env bats
# What the recorder meets on an embedded target: no libraries, and an older kernel.
# shellcheck disable=SC2016
load ../support/common
load ../support/recorder
load ../support/code

@test "the static recorder works in a root that holds nothing else" {
	! ldd "$BUILD/lrec" | grep -q 'lib[at]san' || skip "sanitizers need their libraries"
	! pkg-config --exact-version=0.192 libdw || skip "this libdw cannot be linked statically"
	env -u MAKEFLAGS make -s -C "$ROOT" BUILD="$BUILD" -o "$BUILD/record/main.o" -o "$BUILD/librecord.a" \
		-o "$BUILD/libcommon.a" static
	mkdir -p root/{proc,sys/kernel/tracing}
	cp "$BUILD/static/lrec" root
	background "$SHOP" deadlock
	unshare --mount sh -ec 'mount --bind /proc root/proc; mount --rbind /sys root/sys
		chroot root /lrec record --threads core -d 500ms -p "$0" 2>messages' "$PID"
	cat messages
	run -1 grep warning messages
	# Paths are as the recorder saw them, from its own root.
	check_deadlock_lines --debug-dir "${SHOP%/*}" root/lrec.data
	stacks deadlock root/lrec.data |
		expect 'any(.victim[].module | strings; endswith($shop))' --arg shop "$(realpath "$SHOP")"
}

@test "without pidfd_open, the recording still ends with its target" {
	background sleep 1.5
	timeout 20 "$WORKLOADS/old_kernel" lrec record -P sched -p "$PID"
	report cpu --tid "$PID" | expect '.tables.threads[0].running_ns > 0'
}

@test "a writer does not spin where poll() returns for a single event" {
	start_recorder lrec.data -P sched -d 1500ms
	echo 0 >"$(kernel_state "$RECORDER")/buffer_percent"
	wait "$RECORDER"
	report info | expect '([.tables.writers[] | .polls + .skips] | add | . > 20 and . < 300) and .trace.lost_events == 0'
}
