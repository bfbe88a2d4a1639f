#!/usr/bin/env bats
# The watch's hooks go and come back on other kernels too.
load ../support/common

@test "without hooks, polls find a slow request" {
	DELAY_S=4 "$ROOT/tests/support/polled_server.py" spin
	lrec analyze requests --format json | expect 'any(.tables.endpoints[]; .max_ns > 3.9e9)'
}
