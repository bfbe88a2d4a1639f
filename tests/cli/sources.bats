#!/usr/bin/env bats
# Packed files, pipes, and files that are no trace.
load ../support/common

EVENT='a-1 [000] 1.000000: probe: a=1'

events() {
	lrec analyze events --format csv "$1"
}

# refused FILE PATTERN
refused() {
	run -1 lrec analyze info "$1"
	# shellcheck disable=SC2053
	[[ $output == *$2* ]] || { echo "$output" && false; }
}

# What `atrace -z` writes.
atrace() {
	perl -MCompress::Zlib -0777 -ne 'print "capturing trace... done\nTRACE:\n", compress($_)'
}

@test "packed files and pipes give the same events" {
	xz -dc "$DATA/text/kernel.txt.xz" >plain
	events plain >expected
	for packer in gzip zstd 'xz -1'; do
		$packer <plain >whole
		{ head -c 100000 plain | $packer; tail -c +100001 plain | $packer; } >members
		gzip <whole >twice
		for file in whole members twice; do
			events "$file" | cmp expected -
		done
		$packer <plain | events - | cmp expected -
	done
	{ atrace <plain; echo 'other bytes'; } >android
	events android | cmp expected -
	perl -pe 's/\n/\r\n/' android | events - | cmp expected -
	perl -pe 's/\n/\r\r\n/' android | events - | cmp expected -
}

@test "a packed file that is cut short is read that far, and a damaged one is refused" {
	for packer in gzip zstd 'xz -1'; do
		xz -dc "$DATA/text/kernel.txt.xz" | $packer >whole
		head -c -2000 whole >short
		lrec analyze info --format json short 2>warnings |
			expect '.trace.events > 1000 and (.trace.complete | not)'
		[ "$(grep -c 'is cut short' warnings)" = 1 ]
		printf 'damage' | dd of=whole bs=1 seek=9000 conv=notrunc status=none
		refused whole 'is damaged'
	done
}

@test "endless lines, bombs and deep nesting are refused" {
	refused <(echo "$EVENT" && tr '\0' x </dev/zero) 'line 2 is longer than 1 MiB'
	{ echo "$EVENT"; yes "# $(printf '%900s' x)" | head -c 200M; } | zstd >bomb
	refused bomb 'decompression bomb'
	echo "$EVENT" | gzip | gzip | gzip | gzip | gzip >nested
	refused nested 'packed more than 4 times'
	echo "$EVENT" | zstd --long=30 >window
	refused window 'zstd --long=31 -d'
}

@test "a pipe needs room for its copy, and leaves nothing behind" {
	mkdir scratch
	echo "$EVENT" | TMPDIR=scratch events - | grep -q probe
	[ -z "$(ls -A scratch)" ]
	run -1 env TMPDIR=missing lrec analyze info <(echo "$EVENT")
	[[ $output == *"Set TMPDIR"* ]]
}

@test "a file that lrec cannot read is named, with the way out" {
	echo "$EVENT" >text
	printf 'BZh91AY&SY' >'my data'
	refused 'my data' "bzip2 -dc 'my data'"
	printf 'PERFILE2\0\0' >file
	refused file 'perf.data*cut short'
	printf '{"traceEvents": []}' >file
	refused file 'Chrome*without kernel events'
	printf '{"tables": []}' >file
	refused file 'JSON, not a trace'
	printf 'BZh91AY&SY' >file
	refused file 'bzip2 -dc file'
	iconv -t UTF-32 text >file
	refused file 'iconv -f UTF-32'
	echo 'sh 7 1.0: sched:sched_waking: comm=a pid=8' >file
	refused file 'perf script*cpu'
	echo '# tracer: function_graph' >file
	refused file 'function_graph'
	echo '<!DOCTYPE html><p>Not found' >file
	refused file 'web page'
	echo 'Dear diary' >file
	refused file 'is text, but'
	: >file
	refused file 'is empty'
	refused "$BUILD/lrec" 'ELF'
	mkdir folder
	refused folder 'is a folder'
	touch folder/trace.dat
	refused folder 'folder/trace.dat'
}
