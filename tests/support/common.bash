# shellcheck shell=bash disable=SC2034
# Loaded by every bats file.
bats_require_minimum_version 1.5.0

ROOT=$(cd "$BATS_TEST_DIRNAME/../.." && pwd)
BUILD=${LREC_BUILD:-$ROOT/build}
DATA=$ROOT/tests/data
WORKLOADS=$BUILD/tests/workloads
TOOLS=$BUILD/tests/tools
PUBLIC=${LREC_PUBLIC_TRACES:-$ROOT/../shared/traces}
PATH=$BUILD:$PATH

setup() {
	cd "$BATS_TEST_TMPDIR" || return
}

# Public traces are not part of the project.
require_public_traces() {
	[ -d "$PUBLIC" ] || skip "no public traces; set LREC_PUBLIC_TRACES"
}

# In CI a live test that cannot run is a failure.
require_tracing() {
	if [ -z "${LREC_CAN_TRACE:-}" ] && ! "$ROOT/scripts/can-trace"; then
		[ -z "${CI:-}" ] || return 1
		skip "cannot trace here"
	fi
}

# require_programs NAME...: those of `scripts/install-deps test`, so in CI a missing one is a failure.
require_programs() {
	type "$@" >/dev/null && return
	[ -z "${CI:-}" ] || return 1
	skip "needs $*"
}

# expect FILTER [JQ_ARGUMENT...]: the JSON on stdin must make the jq filter true.
expect() {
	local json
	json=$(cat)
	[ -n "$json" ] && jq -e "${@:2}" "$1" <<<"$json" >/dev/null && return
	printf 'expected: %s\n     got: %.3000s\n' "$*" "$json" >&2
	return 1
}
