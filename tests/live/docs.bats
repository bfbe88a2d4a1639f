#!/usr/bin/env bats
# The lrec commands in the manual and in every --help.
load ../support/common
load ../support/feather
load ../support/help

PAGES=("$BATS_FILE_TMPDIR/help.md" "$ROOT"/docs/*.md)
[ ! -e "$ROOT/README.md" ] || PAGES+=("$ROOT/README.md")

setup_file() {
	{ echo && echo analyze && help_paths; } | while read -ra words; do
		lrec "${words[@]}" --help | sed -E '1,/^Examples:/d; s/([^ ])   .*/\1/; s/^/  /'
	done >"${PAGES[0]}"
}

doc_commands() {
	python3 "$ROOT/tests/support/doc_commands.py" "$@"
}

# Threads, spans and events that the examples name.
prepare_inputs() {
	cp "$(command -v dd)" db
	# shellcheck disable=SC2016
	lrec record -P sched,stacks,irq,timer,block,syscalls,io,mem -b 2M -- sh -c '
		"$0" inversion 3 || "$0" lock 3; "$0" chain 1
		./db if=/dev/zero of=table count=8 conv=fsync' "$WORKLOADS/stalls"
	lrec analyze export --to trace.dat -o trace.dat
	lrec analyze export --to ftrace -o trace.txt
	for ((time = 1000; time < 9000; time += 1000)); do
		printf '%s\n' "$time 100" "$((time + 100)) 101" "$((time + 200)) 104" "$((time + 300)) 105"
	done | feather overheads.bin
	echo '5 vfs_fsync Saving a file' >rules
}

@test "every command has valid options" {
	output=$(doc_commands parse "${PAGES[@]}")
	[[ $output =~ \ of\ [1-9][0-9][0-9]+\ commands ]]
}

@test "a wrong option, value or report in a page is noticed" {
	# shellcheck disable=SC2016
	for line in '    sudo lrec record --duratoin 1s -- make' 'Run `lrec analyze wakeup --min soon`.' \
		$'```\n$ cat x | lrec analyze wakeups -\n```' '    lrec analyze diff --nope BEFORE AFTER'; do
		echo "$line" >wrong.md
		run -1 doc_commands parse wrong.md
		[[ $output == "wrong.md: lrec "* ]]
	done
}

@test "the commands run" {
	require_tracing
	prepare_inputs
	output=$(doc_commands run "${PAGES[@]}")
	[[ $output =~ ^run:\ [1-9][0-9][0-9]+\ of ]]

	echo '    lrec analyze wakeup --sort nothing' >wrong.md
	run -1 doc_commands run wrong.md
}

@test "every link to a heading leads to one" {
	grep -HoP '\]\(\K[^)]*\.md#[^)]+' "${PAGES[@]}" | sed 's,[^/]*\.md:,,' | while IFS='#' read -r page anchor; do
		sed -n 's/^#* //p' "$page" | tr 'A-Z ' 'a-z-' | tr -cd 'a-z0-9\n-' | grep -qx -- "$anchor" || { echo "$page#$anchor"; false; }
	done
}

@test "every link between pages leads to a file" {
	mapfile -t targets < <(grep -HoP '\]\(\K(?!\w+://)[^)#]+' "${PAGES[@]}" | sed 's,[^/]*\.md:,,')
	[ ${#targets[@]} -gt 0 ]
	ls -d "${targets[@]}" >/dev/null
}
