#!/usr/bin/env bats
# Workloads whose calls, pages and CPU time are known, on this machine's kernel.
# shellcheck disable=SC2016
load ../support/common
load ../support/known_io

setup() {
	require_tracing
	cd "$BATS_TEST_TMPDIR" || return
}

@test "each call has its name, descriptor, file and size" {
	check_known_calls
}

@test "descriptors keep the names that /proc gives them, through random changes" {
	check_random_descriptors
}

@test "descriptors that were open before the recording have names" {
	lrec record -P sched,io -- sh -c 'printf 12345 >&7' 7>inherited
	json io --log --class write | expect '.tables.calls | map([.path, .bytes]) == [[$path, 5]]' \
		--arg path "$(pwd -P)/inherited"
}

@test "a long name is whole, or else marked as cut" {
	local name
	name=$(printf 'n%.0s' {1..250})
	lrec record -P sched,io -- sh -c 'echo >"$0"' "$name"
	json io --log --class write | expect '.tables.calls[0]
		| if .path_cut then (.path | endswith("...")) and (.path[:-3] | inside($name))
		else .path == $name end' --arg name "$name"
}

@test "pages are booked on the thread that touched them" {
	check_known_pages
}

@test "running time is what the kernel charged, and all states add up" {
	lrec record -P sched,irq -- "$WORKLOADS/io_known" spin >charged
	json cpu --comm known | expect '.tables.threads[0]
		| .running_ns + .unknown_ns >= 0.95 * $charged and .sleeping_ns + .unknown_ns >= 149e6' \
		--argjson charged "$(cat charged)"
	check_states_add_up
	check_states_add_up --begin +50ms --end +200ms
}

@test "every interrupt that ended is counted" {
	lrec record -P sched,irq -- "$WORKLOADS/io_known" spin
	json info >info.json
	json irq | expect '([.tables.irqs[], .tables.softirqs[] | .count] | add) + .quality.without_begin
		== ([$info[0].tables.events[] | select(.name | test("^(irq_handler|local_timer|softirq)_exit"))
			.count] | add)' --slurpfile info info.json
}
