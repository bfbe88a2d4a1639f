# shellcheck shell=bash
# For tests of the recorder, after common. Other recorders may be running, so a test looks only at
# what belongs to the process ids that it started.

TRACING=/sys/kernel/tracing
[ -d "$TRACING/instances" ] || TRACING=/sys/kernel/debug/tracing

setup() {
	require_tracing
	cd "$BATS_TEST_TMPDIR" || return
	STARTED=()
}

switches_are_missing() {
	local recording
	for recording in *.data; do
		lrec analyze wakeup --comm '*' "$recording" 2>&1 | grep -q '^Switches are missing' && return
	done
}

teardown() {
	local pid
	for pid in "${STARTED[@]}"; do
		if [ "$(ps -o ppid= -p "$pid")" -eq $$ ] 2>/dev/null; then kill -KILL "$pid" || true; fi
	done
	# Some kernels emit no switches for a few threads. If one took a planted delay's CPU, plant it again.
	if [ -z "${BATS_TEST_COMPLETED:-}" ] && switches_are_missing; then
		export BATS_TEST_RETRIES=2
		[ "$BATS_TEST_TRY_NUMBER" -gt 1 ] || echo "# retried: $BATS_TEST_DESCRIPTION" >&3
	fi
	return 0
}

# eventually COMMAND...: waits for it to succeed.
eventually() {
	local deadline=$((SECONDS + 60))
	until "$@"; do
		[ $SECONDS -lt $deadline ] || { echo "never true: $*" >&2 && return 1; }
		sleep 0.02
	done
}

# background COMMAND...: sets $PID.
background() {
	"$@" 3>&- &
	PID=$!
	STARTED+=("$PID")
}

# start_recorder DIR [OPTION...]: sets $RECORDER once it is tracing. Its messages go to DIR.log.
start_recorder() {
	background lrec record -o "$@" 2>"$1.log"
	RECORDER=$PID
	eventually test -s "$1/events.0"
}

# stop_recorder [SIGNAL]
stop_recorder() {
	kill "-${1:-INT}" "$RECORDER"
	wait "$RECORDER"
}

# The instances and probes of the recorder with this process id.
kernel_state() {
	compgen -G "$TRACING/instances/lrec-$1_*"
	grep -s ":lrec_$1_" "$TRACING/dynamic_events"
	return 0
}

left_nothing() {
	[ -z "$(kernel_state "$1")" ]
}

# run_clean COMMAND...: `run` for a command that execs a recorder, which must leave nothing behind.
run_clean() {
	# shellcheck disable=SC2016
	run sh -c 'echo $$ >recorder.pid && exec "$@"' sh "$@"
	left_nothing "$(cat recorder.pid)"
}

# notes KIND [DIR]: the fields of those notes, separated by spaces.
notes() {
	"$TOOLS/record_notes" "${2:-lrec.data}/notes" | sed -n "s/\t/ /g; s/^$1 //p"
}

# report NAME [OPTION...] [DIR]
report() {
	lrec analyze "$@" --format json
}

# count_of EVENT [DIR]
count_of() {
	report info "${2:-lrec.data}" |
		jq --arg name "$1" '[.tables.events[] | select(.name == $name).count] | add // 0'
}

# check_markers WRITTEN: those of record_markers are in order, none is there twice, and the gaps
# hold exactly those that are missing.
check_markers() {
	# shellcheck disable=SC2016
	report events | expect '
		[.tables.events[].fields.buf | split(" ")[0] | tonumber] as $seen
		| $seen == ($seen | unique) and $seen[-1] == $written - 1
		and ($seen | length) + .trace.lost_events == $written' --argjson written "$1"
}
