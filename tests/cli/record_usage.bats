#!/usr/bin/env bats
# What the recorder refuses before it looks at the kernel.
load ../support/common

# refused STATUS MESSAGE ARGUMENT...
refused() {
	run "-$1" lrec "${@:3}"
	[[ $output == *"$2"* ]]
	[ ! -e lrec.data ]
}

@test "commands: help, version and a suggestion" {
	run -0 lrec --help
	[[ $output == *record*analyze*top*clean* ]]
	run -0 lrec record --help
	[[ $output == *--thread-stats* ]]
	run -0 lrec --version
	[[ $output == "lrec "[0-9]* ]]
	refused 2 "Usage: lrec"
	refused 2 "Did you mean 'record'?" recrod
	refused 2 "takes no arguments" clean lrec.data
}

@test "the analyzer is found beside lrec, and else on PATH" {
	mkdir own other
	cp "$BUILD/lrec" own/
	run -1 env PATH=/nonexistent own/lrec analyze
	[[ $output == *"cannot run lrec-analyze"* ]]
	printf '#!/bin/sh\necho on PATH: "$@"\n' >other/lrec-analyze
	printf '#!/bin/sh\necho beside: "$@"\n' >beside
	chmod +x other/lrec-analyze beside
	[ "$(PATH=other own/lrec analyze info --help)" = "on PATH: info --help" ]
	mv beside own/lrec-analyze
	[ "$(PATH=other own/lrec top --batch)" = "beside: top --batch" ]
}

@test "wrong values are named" {
	refused 2 "sched, light, stacks" record -P sched,bogus
	refused 2 "from 0.1% to 100%, or none" record -P light --overhead 0
	refused 2 "add -P light" record --overhead 5%
	refused 2 "after an -e" record --filter 'pid == 1'
	refused 2 "auto, mmap or read" record --ring splice
	refused 2 "from 4K" record -b 8
	refused 2 "a duration" record -d 0
	refused 2 "BINARY:FUNCTION" record --span main
	refused 2 "threads=1" --debug verbose record
	refused 2 "has no CPU 8000" record -C 8000
	refused 2 "overlap" record --threads 0/0:0/0
	refused 2 "nothing to record" record -P none
	refused 2 "no user 'no-such-user'" record --user no-such-user -- true
}

@test "a missing COMMAND" {
	refused 2 "COMMAND must follow" record --
	refused 2 "no COMMAND" record --user nobody
	refused 127 "'no-such-command': command not found" record -- no-such-command
	touch plain
	refused 126 "not an executable" record -- ./plain
}
