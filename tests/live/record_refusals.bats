#!/usr/bin/env bats
# A recorder that cannot start says why and changes nothing. The output directory is safe.
load ../support/common
load ../support/recorder

# refused STATUS MESSAGE COMMAND...
refused() {
	run_clean "${@:3}"
	[ "$status" = "$1" ]
	[[ $output == *"$2"* ]]
	[ ! -e ran ] && [ ! -e lrec.data ]
}

quick() {
	lrec record -P none "$@" -- true
}

@test "no permission, and no tracefs" {
	refused 1 "as root" setpriv --reuid 65534 --regid 65534 --clear-groups /proc/self/fd/5 record \
		5<"$BUILD/lrec"
	refused 1 "no tracefs" unshare --mount sh -c 'mount -t tmpfs none /sys/kernel && exec lrec record'
}

@test "tracefs is mounted if need be" {
	unshare --mount sh -c 'umount -al -t tracefs,debugfs && exec lrec record -P sched -d 10ms'
	report info | expect .trace.complete
}

@test "an unknown event, process or function, and a bad filter" {
	refused 125 "Did you mean 'sched:sched_switch'?" lrec record -e sched:sched_swich -- touch ran
	refused 125 "Field not found" lrec record -e sched:sched_wakeup --filter 'x == 1' -- touch ran
	refused 1 "No such process" lrec record -p 2147483647
	[ -e "$TRACING/uprobe_events" ] || return 0
	refused 1 "Did you mean 'nest'?" lrec record --span "$WORKLOADS/record_calls:nets"
	refused 1 "name the library" lrec record --span "$WORKLOADS/record_calls:pthread_join"
	refused 1 "not an ELF" lrec record --span /etc/passwd:main
	refused 1 "cannot open" lrec record --span ./missing:main
}

@test "only a recording is ever replaced" {
	mkdir directory
	echo mine | tee file >directory/notes
	ln -s directory link
	for path in file directory link link/; do
		refused 1 "is not a recording" lrec record -o $path
	done
	refused 1 "No such file" lrec record -o missing/out
	[ "$(cat file directory/*)" = $'mine\nmine' ]

	quick -o out
	first=$(cksum <out/notes)
	quick -o out/
	[ "$(cksum <out.old/notes)" = "$first" ]
	second=$(cksum <out/notes)
	quick -o out
	[ "$(cksum <out.old/notes)" = "$second" ]
	touch out.old/report.html
	refused 1 "something other than a recording" lrec record -o out
	[ "$(cksum <out.old/notes)" = "$second" ]
}

@test "another user's link in a shared directory is not followed" {
	mkdir -m 1777 shared
	mkdir private
	ln -s ../private shared/link
	chown -h 65534 shared/link
	refused 1 "another user's symbolic link" lrec record -o shared/link/out
	rmdir private
}

@test "a recording is private, and belongs to the user who called sudo" {
	umask 0
	mkdir empty
	SUDO_UID=1234 SUDO_GID=4321 quick -o empty
	[ "$(stat -c '%a %u %g' empty empty/notes empty/events.0 | xargs)" = \
		"700 1234 4321 600 1234 4321 600 1234 4321" ]
}
