#!/usr/bin/env bats
# What is made from a recording is as private as the recording.
load ../support/common

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	umask 022
	cp -r "$DATA/code" private
	cp -r "$DATA/demo" public
	chmod 700 private
	chmod 755 public
}

make_all() {
	lrec analyze --format html -o out.html "$1"
	lrec analyze sql 'SELECT 1' -o out.txt public "$1"
	lrec analyze diff -o out.diff "$1" public
	for format in sqlite pprof trace.dat perfetto; do
		lrec analyze export --to $format -o out.$format "$1"
	done
}

@test "new files" {
	make_all private
	[ "$(stat -c %a out.* | sort -u)" = 600 ]
}

@test "those of a public trace follow the umask, until something private goes into them" {
	make_all public
	[ "$(stat -c %a out.* | sort -u)" = 644 ]
	make_all private
	[ "$(stat -c %a out.* | sort -u)" = 600 ]
}

@test "through a pipe and a link, and into a group's database" {
	touch out.html
	ln -s out.html link
	tar c public | lrec analyze --format html -o link -
	[ "$(stat -c %a out.html)" = 600 ]
	lrec analyze export -o team.db public
	chmod 664 team.db
	lrec analyze export -o team.db private
	[ "$(stat -c %a team.db)" = 660 ]
}

@test "under sudo they belong to the caller" {
	[ $EUID = 0 ] || skip "needs root"
	SUDO_UID=1234 SUDO_GID=4321 make_all private
	[ "$(stat -c '%a %u %g' out.* | sort -u)" = "600 1234 4321" ]
}
