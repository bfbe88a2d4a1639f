# shellcheck shell=bash

# The words of every command line that has a --help.
help_paths() {
	local command report
	for command in $(listed); do
		[ "$command" = analyze ] || echo "$command"
	done
	for report in $(listed analyze); do
		echo "analyze $report"
	done
}

# listed [COMMAND]: the commands or reports in its help.
listed() {
	lrec "$@" --help | sed -nE '/^(Commands|Reports):/,/^$/s/^  ([a-z0-9]+) .*/\1/p'
}
