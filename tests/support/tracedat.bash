# shellcheck shell=bash
# Helpers for tests that read or write a trace.dat.

# write_dat [OPTION...]: planted wakeups, to t.dat.
write_dat() {
	"$ROOT/tests/support/write_tracedat.py" "$@" >t.dat
}

# For a file that names no clock, trace-cmd 3.1.6 prints bare nanoseconds once in some hundred runs.
trace_cmd_report() {
	local text
	for _ in 1 2 3; do
		text=$(trace-cmd report "$@") || return
		! grep -qE ' [0-9]+\.[0-9]{9}: ' <<<"$text" || break
	done
	printf '%s\n' "$text"
}

# These print "TIME_NS CPU TID NAME" for every event, sorted. A newer trace-cmd has flags after the CPU.
trace_cmd_events() {
	trace_cmd_report -t "$1" |
		sed -nE 's/^.*-([0-9]+) +\[0*([0-9]+)\]( [^ ]+)? +([0-9]+)\.([0-9]{9}): (\w+):.*/\4\5 \2 \1 \6/p' | sort
}

lrec_events() {
	lrec analyze events --format jsonl "$@" | grep -v '^{"schema' |
		sed -nE 's/.*"time_ns": ?([0-9]+), ?"cpu": ?([0-9]+), ?"tid": ?([0-9]+),.*"name": ?"(\w+)", ?"fields".*/\1 \2 \3 \4/p' | sort
}

# same_events A.dat B: trace-cmd lists in A what lrec lists in B.
same_events() {
	trace_cmd_events "$1" >theirs
	lrec_events "$2" >ours
	[ -s ours ] && diff theirs ours
}

# same_report REPORT A B [JQ_FILTER]
same_report() {
	local filter=${4:-[.quality, .tables]}
	lrec analyze "$1" --format json "$2" | jq -e "$filter" >first
	lrec analyze "$1" --format json "$3" | jq -e "$filter" >second
	diff first second
}
