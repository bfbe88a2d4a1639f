#!/usr/bin/env bats
# Traces in archives, and in Chrome's JSON.
load ../support/common

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	mkdir scratch
	export TMPDIR=$PWD/scratch
	lrec analyze export --to ftrace -o trace.txt "$DATA/demo"
	lrec analyze wakeup --format csv trace.txt >expected
}

zip_of() {
	python3 -m zipfile -c "$@"
}

gives_expected() {
	lrec analyze wakeup --format csv "$1" | diff - expected
	[ -z "$(ls -A scratch)" ]
}

@test "the one trace in a zip or a tar is read, also from a pipe and packed again" {
	mkdir -p report/FS/data
	gzip -c trace.txt >report/FS/data/trace.gz
	echo 'Dear diary' >report/notes.txt
	head -c 4096 /dev/zero >report/blank.bin
	zip_of report.zip report
	tar -czf report.tgz report
	gives_expected report.zip
	gives_expected report.tgz
	gives_expected - <report.tgz
	gives_expected <(cat report.zip)
}

@test "a recording's folder, and LTTng's" {
	tar -C "$DATA" -cf demo.tar demo
	diff <(lrec analyze wakeup demo.tar) <(lrec analyze wakeup "$DATA/demo")
	require_public_traces
	zip_of ctf.zip "$PUBLIC/ctf-arm32"
	diff <(lrec analyze wakeup ctf.zip) <(lrec analyze wakeup "$PUBLIC/ctf-arm32")
}

@test "several are named, and one can be chosen" {
	mkdir in
	cp trace.txt in/b.txt
	lrec analyze export --to perfetto -o a.pftrace "$DATA/format-1"
	zip_of two.zip a.pftrace in
	run -1 lrec analyze two.zip
	[[ $output == *"2 traces: a.pftrace, in/b.txt"*"two.zip/in/b.txt" ]]
	gives_expected two.zip/in/b.txt
	gives_expected two.zip/in
	run -1 lrec analyze two.zip/c.txt
	[[ $output == *"no member 'c.txt'"* ]]
	run -1 lrec analyze trace.txt/c.txt
	zip_of none.zip expected
	run -1 lrec analyze none.zip
	[[ $output == *"holds no trace"* ]]
}

@test "a cut archive gives what it holds" {
	zip_of whole.zip trace.txt
	tar -cf whole.tar trace.txt
	for kind in zip tar; do
		head -c $(($(stat -c %s whole.$kind) * 9 / 10)) whole.$kind >cut.$kind
		lrec analyze info --format json cut.$kind | expect '.trace | .events > 100 and (.complete | not)'
	done
}

@test "snapshots that share their files are whole" {
	cp "$DATA/release-1.1.0/snapshots.tar.xz" .
	tar -tvf snapshots.tar.xz | grep 'link to'
	tar -xf snapshots.tar.xz
	requests=0
	for snapshot in snapshot-*; do
		lrec analyze requests --format json "$snapshot" >expected
		lrec analyze requests --format json "snapshots.tar.xz/$snapshot" | diff - expected
		expect "[.tables.endpoints[] | select(.comm == \"client\").count] | add == $((requests += 600))" <expected
	done
}

@test "a trace with two names is one, and a link to a missing member is an error" {
	ln trace.txt again.txt
	tar -cf both.tar trace.txt again.txt
	gives_expected both.tar
	gives_expected both.tar/again.txt
	tar -Pcf outside.tar --transform 's,trace.txt,../../trace.txt,RS' trace.txt again.txt
	tar --delete -f both.tar trace.txt
	for archive in both.tar outside.tar; do
		run -1 lrec analyze $archive
		[[ $output == *"'again.txt' is a link to"*"which it lacks"* ]]
	done
}

@test "a flipped bit is an error, wherever the archive can show it" {
	python3 - <<-'END'
		import random, tarfile, zipfile
		def flip(name, copy, at):
		    data = bytearray(open(name, "rb").read())
		    data[at] ^= 4
		    open(copy, "wb").write(data)
		random.seed(1)
		for method in zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED:
		    with zipfile.ZipFile("whole", "w", method) as whole:
		        whole.write("trace.txt")
		    for at in random.sample(range(200, whole.infolist()[0].compress_size), 12):
		        flip("whole", f"flipped-{method}-{at}.zip", at)
		with tarfile.open("whole", "w", format=tarfile.GNU_FORMAT) as whole:
		    whole.add("trace.txt")
		    second = whole.offset
		    whole.add("expected")
		flip("whole", "flipped.tar", second + 1)
	END
	for archive in flipped*; do
		run -1 lrec analyze wakeup "$archive"
		[[ $output == *"cannot be unpacked"* ]]
	done
}

@test "no member is written outside its folder, and none stays behind" {
	ln -s "$PWD" link
	tar -Pcf odd.tar link trace.txt
	tar -Prf odd.tar --transform 's,.*,../../escaped,' expected
	tar -Prf odd.tar --transform 's,.*,link/linked,' expected
	gives_expected odd.tar
	[ ! -e escaped ]
	[ ! -e linked ]
	mkfifo blocked
	# The first kills come in the instant that the folder appears.
	for pause in 0 0 0 0 0 0 0 0 0.01 0.1; do
		lrec analyze events --limit 0 odd.tar 1<>blocked 3>&- &
		until compgen -G 'scratch/*' >/dev/null; do kill -0 $!; done
		[ $pause = 0 ] || sleep $pause
		kill -KILL $!
		timeout 10 sh -c 'until rmdir scratch 2>/dev/null; do sleep 0.01; done'
		mkdir scratch
	done
}

@test "a bomb is refused, in little memory and disk" {
	python3 -c 'import zipfile
with zipfile.ZipFile("bomb.zip", "w", zipfile.ZIP_DEFLATED) as bomb, bomb.open("zeros", "w") as member:
	member.write(bytes(300 << 20))
with zipfile.ZipFile("many.zip", "w") as many:
	[many.writestr(f"../{number}", "") for number in range(50001)]'
	! ldd "$BUILD/lrec-analyze" | grep -q libasan || skip "the sanitizer needs more address space"
	run -1 prlimit --as=300000000 --fsize=200000000 lrec analyze bomb.zip
	[[ $output == *bomb\ does* ]]
	run -1 lrec analyze many.zip
	[[ $output == *"over 50000 members"* ]]
}

@test "Chrome's JSON, with the text before or after its own events" {
	printf '%s\n' 'sh-1 [000] 99999.000000: tracing_mark_write: a<"\b 😀' >>trace.txt
	jq -aRs '{traceEvents: [range(9000) | {name: "\"systemTraceEvents\"", ph: "i"}], systemTraceEvents: .}' trace.txt |
		sed 's/</\\u003C/g' >after.json
	jq -cRs '{systemTraceEvents: ., traceEvents: []}' trace.txt | gzip >before.json.gz
	jq -Rs '{metadata: {notes: ("x" * 200000)}, traceEvents: [], systemTraceEvents: .}' trace.txt >metadata.json
	jq 'del(.systemTraceEvents)' metadata.json >without.json
	run -1 lrec analyze without.json
	[[ $output == *"without kernel events"* ]]
	for file in after.json before.json.gz metadata.json; do
		diff <(lrec analyze events --limit 0 --format csv $file) <(lrec analyze events --limit 0 --format csv trace.txt)
	done
	head -c -9000 after.json | lrec analyze info --format json - | expect '.trace | .events > 100 and (.complete | not)'
}
