#!/usr/bin/env bats
# The watch's hooks go and come back on other kernels too.
load ../support/common

@test "without hooks, polls find a slow request" {
	DELAY_S=4 "$ROOT/tests/support/polled_server.py" spin
	lrec analyze explain --format json | expect 'any(.tables.stalls[]; .kind == "request" and .duration_ns > 3.9e9)'
}
