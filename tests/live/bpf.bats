#!/usr/bin/env bats
# What lrec's BPF programs have in common: refusals and losses.
# shellcheck disable=SC2016
load ../support/common
load ../support/recorder
load ../support/code

@test "the verifier's objection is passed on, with its line of source" {
	sed 's|Dual MIT/GPL|Not the GPL.|' "$BUILD/lrec" >lrec
	chmod +x lrec
	run -0 ./lrec record -P code -- true
	[[ $output == *"verifier refuses lrec's BPF program at '"?*"': "*GPL* ]]
	[[ $output != *"It takes root"* ]]
}

# Two seconds of a CPU are 498 samples. Their stacks are deep, so few of them fit.
@test "a ring that is still full at the end has its loss counted" {
	mkfifo go
	background bash -c 'dive() { if (($1)); then dive $(($1 - 1)); else while :; do :; done; fi; }
		ulimit -t 2; read -r _ <go; dive 50'
	local workload=$PID lost
	start_recorder lrec.data -P code -p "$workload"
	sleep 0.2
	kill -STOP "$RECORDER"
	echo >go
	wait "$workload" || true
	stop_recorder CONT
	lost=$(sed -n "s/.* lost \([0-9]*\) events* of the ring 'samples'/\1/p" lrec.data.log | jq -s add)
	[ $((lost + $(payloads | grep -c '^sample'))) -gt 400 ]
	[ "$lost" -gt 100 ]
}
