#!/usr/bin/env bats
# CTF 2, written and read by the babeltrace2 of Debian 13, which this downloads.
load ../support/common

# newer PROGRAM ARG...: runs it with that release's libraries.
newer() {
	local libraries
	libraries=$NEWER/usr/lib/$(cc -print-multiarch)
	BABELTRACE_PLUGIN_PATH=$libraries/babeltrace2/plugins LIBBABELTRACE2_DISABLE_PYTHON_PLUGINS=1 \
		"$(echo "$libraries"/ld-linux-*.so.?)" --library-path "$libraries" "$@"
}

@test "CTF 2 gives the waits of the CTF 1.8 that it was made from" {
	NEWER=$("$ROOT/scripts/sysroot" "$(dpkg --print-architecture)" trixie babeltrace2)
	"$ROOT/tests/support/write_ctf.py" old 6.1.0-9-amd64 <<-END
		1 1000 sched_waking comm=db tid=7 prio=-51 target_cpu=1
		1 1250 sched_switch prev_comm=idle prev_tid=0 prev_prio=20 prev_state=0 next_comm=db next_tid=7 next_prio=-51
	END
	for input in old "$PUBLIC"/ctf-{arm32,big-endian}; do
		[ -d "$input" ] || continue
		rm -rf new
		newer "$NEWER/usr/bin/babeltrace2" "$input" -c sink.ctf.fs -p 'path="new",ctf-version="2"' >&2
		grep -rq '"preamble"' new
		lrec analyze cpu --format csv "$input" >expected
		newer "$BUILD/lrec-analyze" cpu --format csv new | diff - expected
		[ "$input" != old ] || newer "$BUILD/lrec-analyze" wakeup --format json new |
			expect '[.tables.threads[] | [.tid, .prio, .total_ns]] == [[7, 49, 250]]'
	done
	if ! pkg-config --atleast-version 2.1 babeltrace2; then
		run -1 lrec analyze new
		[[ $output == *--trace-format=ctf-1.8 ]]
	fi
}
