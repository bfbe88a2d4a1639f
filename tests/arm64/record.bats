#!/usr/bin/env bats
# The static recorder runs under Debian's arm64 kernel, and this machine analyzes what it recorded.
# shellcheck disable=SC2016
load ../support/common
load ../support/code
load ../support/timers

setup_file() {
	local programs=$BUILD/arm64/tests
	(cd "$ROOT" && env -u MAKEFLAGS scripts/cross-make arm64 "$BUILD" -s "-j$(nproc)" static \
		"$programs/programs/shop" "$programs/workloads/"{periodic,stalls}) >&2
	cd "$BATS_FILE_TMPDIR" || return
	cp "$BUILD/arm64/static/lrec" "$programs/programs/shop" "$programs/workloads/"{periodic,stalls} .
	"$ROOT/scripts/guest" -k arm64 -c 2 -- bash -ec '
		./shop && ./periodic nanosleep monotonic >/dev/null
		./lrec record -o shop.data -- ./shop
		./lrec record -o timer.data -- ./periodic nanosleep monotonic >truth
		./lrec record -o light.data -P light -- ./stalls chain-tcp 300 "" 2' >&2
}

@test "user stacks name a lock's waiter and its holder" {
	lrec analyze info --format json "$BATS_FILE_TMPDIR/shop.data" | expect 'any(.. | strings; . == "aarch64")'
	check_shop shop.c --debug-dir "$BATS_FILE_TMPDIR" "$BATS_FILE_TMPDIR/shop.data"
}

@test "a late timer, against the sleeper's clock" {
	ln -s "$BATS_FILE_TMPDIR/timer.data" lrec.data
	check_timers "$(<"$BATS_FILE_TMPDIR/truth")" 3000
}

@test "the light profile finds the slow requests" {
	lrec analyze requests --format json --direction in "$BATS_FILE_TMPDIR/light.data" |
		expect 'any(.tables.endpoints[]; .comm == "last" and .count == 40 and .max_ns > 300e6)'
}
