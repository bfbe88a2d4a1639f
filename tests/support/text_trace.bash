# shellcheck shell=bash
# trace: turns lines of "MICROSECONDS CPU NAME-TID EVENT FIELDS" into the ftrace text in trace.txt.
# A line of "lost CPU" is a gap, and one that starts with # is kept.
trace() {
	awk '/^\t*#/ { sub(/^\t*/, ""); print; next }
		$1 == "lost" { printf "CPU:%d [LOST 5 EVENTS]\n", $2; next }
		{ head = sprintf("%s [%03d] 1.%06d: %s", $3, $2, $1, $4); $1 = $2 = $3 = $4 = ""
		  sub(/^ */, ""); print head, $0 }' >trace.txt
}

on_trace() {
	lrec analyze "$@" --format json trace.txt
}

# switch FROM-TID STATE TO-TID
switch() {
	echo "$1 sched_switch: prev_comm=${1%-*} prev_pid=${1##*-} prev_prio=120 prev_state=$2 ==>" \
		"next_comm=${3%-*} next_pid=${3##*-} next_prio=120"
}
