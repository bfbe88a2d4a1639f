#!/usr/bin/env bats
# The same code is named however its program was built, and wherever its debug information is.
# shellcheck disable=SC2016
load ../support/common
load ../support/recorder
load ../support/code

@test "a 32-bit program" {
	require_x86
	build_till -m32 -idirafter /usr/include/x86_64-linux-gnu
	lrec why -o lrec.data -- ./till
	check_till
	[ "$(share_complete add_up_columns)" -ge 95 ]
}

@test "musl, which has no call frame information: dynamic, static, and under frame pointers" {
	require_x86
	for option in -pie -static -fno-omit-frame-pointer; do
		CC_OF_TILL=musl-gcc build_till "$option"
		lrec record -- ./till
		check_till
	done
}

@test "a program that has only .debug_frame, or nothing" {
	build_till -fno-asynchronous-unwind-tables -gz
	lrec record -- ./till
	check_till
	run -1 grep -ac no_cfi <(payloads)
	require_x86
	build_till -fno-asynchronous-unwind-tables -g0
	lrec record -- ./till
	check_till_names
}

@test "a stack that ends early says so" {
	require_x86
	gcc -O2 -fno-asynchronous-unwind-tables -x c -o server - <<-'END'
		#include <sys/file.h>
		#include <stdlib.h>
		int main(void) { flock(open("lock", O_RDONLY), LOCK_EX); exit(0); }
	END
	lrec record -- sh -c 'flock lock sh -c "touch held; sleep 0.4" & until [ -e held ]; do :; done; ./server'
	lrec analyze explain --comm server | grep -F 'A stack ends early in server'
}

@test "one in the dynamic linker does not end early" {
	gcc -shared -fPIC -x c -o slow.so - <<<'int usleep(int); __attribute__((constructor)) void set_up(void) { usleep(20000); }'
	lrec record -- env LD_PRELOAD=./slow.so true
	[ "$(share_complete set_up)" = 100 ]
}

check_ballot() {
	lrec record -- ./ballot
	stacks lock | expect '[.own.victim.function, .own.culprit.function] == ["main.openBallotBox", "main.tallyVotes"]'
	stacks lock | expect '.own.victim.line == $line' --argjson line "$(grep -nm1 'f.Fd()' "$PROGRAMS/ballot.go" | cut -d: -f1)"
}

@test "stripped Go 1.26 with cgo" {
	[ -f "$PUBLIC/../faults/ballot.xz" ] || skip "no program of Go 1.26 beside the public traces"
	require_x86
	xz -dc "$PUBLIC/../faults/ballot.xz" | install /dev/stdin ballot
	check_ballot
}

# The header of the table has had no address of the code since Go 1.26.
@test "stripped Go with cgo: position-independent, and without the table's own address of the code" {
	export GOCACHE=$BUILD/go-cache
	go build -buildmode=pie -ldflags='-s -w' "$PROGRAMS/ballot.go"
	check_ballot
	go build -o full "$PROGRAMS/ballot.go"
	strip full -o ballot
	local table address size
	table=$(objdump -h ballot | awk '$2 == ".gopclntab" { print $6 }')
	dd if=/dev/zero of=ballot bs=1 seek=$((0x$table + 24)) count=8 conv=notrunc status=none
	read -r address size _ < <(nm -S full | grep ' main.tallyVotes$')
	for offset in 0 $((0x$size - 1)); do
		[ "$("$TOOLS/function_at" ballot "$(printf %x $((0x$address + offset)))")" = main.tallyVotes ]
	done
}

@test "32-bit Go, which keeps no frame pointers" {
	require_x86
	sed '/import "C"/d; s/int(C.one())/1/' "$PROGRAMS/ballot.go" >ballot.go
	GOCACHE=$BUILD/go-cache GOARCH=386 go build -ldflags='-s -w' ballot.go
	lrec record -- ./ballot
	[ "$(share_complete main.tallyVotes)" -ge 95 ]
	[ "$(share_complete main.openBallotBox)" -ge 50 ]
}

@test "MiniDebugInfo gives names that outlast the program" {
	build_till
	objcopy --only-keep-debug till mini
	strip --strip-debug mini
	xz mini
	strip till
	objcopy --add-section .gnu_debugdata=mini.xz till
	lrec record -- ./till
	rm till
	check_till_names
	lrec analyze explain | grep -F 'till, which is no longer where it ran'
}

@test "debug information that dwz has split, with and without the common file" {
	mkdir debug
	build_till -O1
	mv till debug/other
	build_till
	cp till debug/till
	dwz -m debug/common -M /usr/lib/debug/.dwz/till debug/till debug/other
	strip --strip-debug till
	lrec record -- ./till
	check_till --debug-dir debug
	rm debug/common
	check_till --debug-dir debug
}

@test "a debug link is followed, also without a build id, and so is split DWARF" {
	for option in -Wl,--build-id -Wl,--build-id=none -gsplit-dwarf; do
		build_till "$option"
		objcopy --only-keep-debug till till.debug
		objcopy --strip-all --add-gnu-debuglink=till.debug till
		lrec record -- ./till
		check_till
	done
}

@test "a FIFO in place of a debug link, a split unit or dwz's file is passed over" {
	build_till -gsplit-dwarf
	objcopy --only-keep-debug till till.debug
	objcopy --strip-debug --add-gnu-debuglink=till.debug till
	lrec record -- ./till
	printf '%s\0%020d' "$PWD/common" 7 >altlink
	objcopy --add-section .gnu_debugaltlink=altlink till.debug
	for file in till*.dwo common till.debug; do
		rm -f "$file"
		mkfifo "$file"
		run -0 timeout 20 lrec analyze explain --comm cashier
		[[ $output == *"waited in "*"ring_up_sale"* && $output != *damaged* ]]
	done
}

@test "without dpkg, rpm names the package" {
	build_till -g0
	lrec record -- ./till
	mkdir bin
	printf '#!/bin/sh\n[ "$1 $4" = "-qf %s" ] && printf cash-desk:\n' "$PWD/till" | install /dev/stdin bin/rpm
	PATH=$PWD/bin "$BUILD/lrec-analyze" explain >report
	grep -F "dnf debuginfo-install cash-desk" report
}
