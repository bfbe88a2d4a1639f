# shellcheck shell=bash disable=SC2016
# Checks of requests against a client's own clock, for this kernel and for the guests'.

# check_request FAMILY PLANT DELAY_MS CAUSE CULPRIT, where CULPRIT is "server" or "client".
check_request() {
	local truth
	truth=$("$ROOT/tests/support/planted_request.py" "$1" "$2" "$3")
	lrec analyze requests --format json | expect '.tables.endpoints |
		map([.pid, .direction, .address, .count]) == [[$truth.server, "in", $truth.address, $truth.count]] and
		.[0].max_ns <= $truth.slowest_ns and .[0].max_ns > 0.8 * $truth.slowest_ns' --argjson truth "$truth"
	lrec analyze --format json | expect '.tables.stalls[0] |
		[.is_target, .kind, .pid, .cause, .culprit_pid] == [true, "request", $truth.server, $cause, $truth[$culprit]]' \
		--argjson truth "$truth" --arg cause "$4" --arg culprit "$5"
}

# check_deadlock DURATION [WRAPPER...]
check_deadlock() {
	lrec record -d "$1" -- "${@:2}" "$WORKLOADS/stalls" deadlock || true
	lrec analyze --format json | expect '.tables.stalls[0] |
		.cause == "deadlock" and .kind == "hang" and ([.comm, .culprit_comm] | sort) == ["left", "right"]'
}

# check_both_profiles FAMILY SCENE KIND CAUSE CULPRIT: the light profile says what the default does.
check_both_profiles() {
	local truth recording may_skip
	truth=$("$ROOT/tests/support/both_profiles.py" "$1" "$2")
	for recording in default.data light.data; do
		# A fully preemptible kernel skips a hook while another run of it is preempted, which counts as a loss.
		[[ $recording = light.data && $(</proc/cmdline) = *preempt=full* ]] && may_skip=true || may_skip=false
		lrec analyze requests --direction in --format json $recording | tee $recording.json | expect '
			(if $may_skip and .trace.lost_events > 0 then 0.95 else 1 end) as $least | .tables.endpoints |
			map([.pid, .address, .count >= $least * $truth.count and .count <= $truth.count]) ==
			[[$truth.server, $truth.address, true]]' --argjson truth "$truth" --argjson may_skip $may_skip
		lrec analyze --format json $recording | expect '.tables.stalls[0] |
			[.pid, .kind, .cause, .culprit_pid] == [$truth.server, $kind, $cause, $truth[$culprit]] and .duration_ns > 250e6' \
			--argjson truth "$truth" --arg kind "$3" --arg cause "$4" --arg culprit "$5"
	done
	# The watch ends a fast request when its first write leaves, and system calls when its last begins.
	# The two recorders' hooks run one after the other, which takes an emulated CPU long.
	jq -s 'map(.tables.endpoints[0].p50_ns) + [.[1].quality.detail_share // 1]' default.data.json light.data.json |
		expect 'if .[2] < 1 then .[1] / $truth.p50_ns | . > 0.1 and . < 1.03 else
			(.[1] - .[0] | fabs) < ([0.2 * .[0], 0.15 * $truth.p50_ns] | max) end' \
			--argjson truth "$truth"
}
