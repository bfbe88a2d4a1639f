# shellcheck shell=bash disable=SC2016,SC2034
# For tests of user stacks, after common. The truth is a mark on a line of the traced program.

PROGRAMS=$ROOT/tests/programs
SHOP=$BUILD/tests/programs/shop

# line_of FILE MARK
line_of() {
	grep -nE "(/\*|//|#) $2( \*/)?$" "$PROGRAMS/$1" | cut -d: -f1
}

# stacks CAUSE [OPTION...]: the frames of the first stall with that cause, by role, innermost first.
stacks() {
	lrec analyze explain --format json "${@:2}" | jq --arg cause "$1" '.tables |
		(first(.stalls[] | select(.cause == $cause and .is_target)) // error("no such stall: \(.stalls)")) as $stall |
		[.stacks[] | select(.rank == $stall.rank)] as $frames | {stall: $stall} +
		(["victim", "culprit", "waker"] | map(. as $role | {($role): $frames | map(select(.role == $role))}) | add) +
		{own: ($frames | map(select(.is_own)) | group_by(.role) | map({(.[0].role): .[0]}) | add)}'
}

# check_shop FILE [OPTION...]: the verdict on a recording of that program names its code.
check_shop() {
	stacks lock "${@:2}" | expect '(.own.victim | (.function | endswith("look_up_price")) and
		(.file | endswith($file)) and .line == $line) and
		(.stall.code | test("holder ran [^ ]*rebuild_index \\(" + $file))' \
		--arg file "$1" --argjson line "$(line_of "$1" waits)"
}

# check_deadlock_lines [OPTION...]
check_deadlock_lines() {
	stacks deadlock "$@" | expect '[.own.victim.line, .own.culprit.line] | sort == [$first, $second]' \
		--argjson first "$(line_of shop.c 'second lock')" --argjson second "$(line_of shop.c waits)"
}

payloads() {
	"$TOOLS/code_payloads" lrec.data/events.*
}

# check_no_secret: the programs keep "hunter2..." in variables. It is in no stack and in no note.
check_no_secret() {
	payloads >stored
	"$TOOLS/record_notes" lrec.data/notes >>stored
	run -1 grep -a 'hunter2\|32327265746e7568' stored
}

# share_complete FUNCTION: the percentage of the stacks through it that reach their outermost frame.
share_complete() {
	payloads | awk -F '\t' -v name="$1" '
		$1 ~ /^(sample|wait|waker)$/ { through = 0 }
		$3 == name && !through++ { all++ }
		$1 == "outermost" && through { complete++ }
		END { print all ? int(100 * complete / all) : 0 }'
}

require() {
	command -v "$1" >/dev/null || skip "$1 is not installed"
}

require_x86() {
	[ "$(uname -m)" = x86_64 ] || skip "it needs x86-64"
}

# build_till [OPTION...]
build_till() {
	"${CC_OF_TILL:-gcc}" -O2 -g -pthread "$@" "$PROGRAMS/till.c" -o till
}

# own_functions ROLE [OPTION...]: of cashier's stall, innermost first.
own_functions() {
	stacks lock --comm cashier "${@:2}" | jq -r --arg role "$1" '[.[$role][] | select(.is_own).function] | join(" ")'
}

# check_till_names [OPTION...]
check_till_names() {
	[ "$(own_functions victim "$@")" = "ring_up_sale serve_queue cashier" ]
	[[ $(own_functions culprit "$@") == *"add_up_columns close_the_day auditor" ]]
}

# check_till [OPTION...]
check_till() {
	check_till_names "$@"
	stacks lock --comm cashier "$@" | expect '.own.victim.line == $line' --argjson line "$(line_of till.c waits)"
}

# attach_to_till COMMAND...: records a till that is already running, and leaves it so.
attach_to_till() {
	rm -f ready go 'done'
	background "$@"
	local till=$PID
	eventually test -e ready
	rm -rf lrec.data
	start_recorder lrec.data -p "$till"
	touch go
	eventually test -e 'done'
	stop_recorder INT
}
