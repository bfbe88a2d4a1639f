# shellcheck shell=bash
# Lines of an ftrace text trace. Times are microseconds after second 100, and thread N is named tN.

# event TIME CPU TID NAME FIELDS
event() {
	printf '%16s-%-5d [%03d] ..... %d.%06d: %s: %s\n' "t$3" "$3" "$2" $((100 + $1 / 1000000)) \
		$(($1 % 1000000)) "$4" "$5"
}

# switch TIME CPU FROM STATE TO [FUNCTION...]: the functions are FROM's stack, innermost first.
switch() {
	event "$1" "$2" "$3" sched_switch "prev_comm=t$3 prev_pid=$3 prev_prio=120 prev_state=$4 ==> \
next_comm=t$5 next_pid=$5 next_prio=120"
	[ $# -gt 5 ] || return 0
	event "$1" "$2" "$3" '<stack trace>' '' | sed 's/: $//'
	printf ' => %s\n' trace_event_raw_event_sched_switch __schedule schedule "${@:6}"
}

# wake TIME CPU WAKER TID
wake() {
	event "$1" "$2" "$3" sched_waking "comm=t$4 pid=$4 prio=120 target_cpu=000"
}

# mark TIME CPU TID TEXT
mark() {
	event "$1" "$2" "$3" tracing_mark_write "$4"
}

# lose CPU COUNT
lose() {
	echo "CPU:$1 [LOST $2 EVENTS]"
}
