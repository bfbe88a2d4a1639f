lrec-top(1) "@VERSION@" "lrec manual"

# NAME

lrec-top - watch latency live

# SYNOPSIS

@usage top

# DESCRIPTION

*lrec top* shows, period by period, which threads waited and what for. Without a
_RECORDING_ it makes a temporary one, which needs root. With one, it follows that
recording as it grows.

With *--batch*, or when stdout is no terminal, it prints one report for each
period.

The upper half of the screen lists wakeups, sleeps, the 200 slowest I/O calls, or the
longest stall of each thread and cause in the last five minutes, up to 500. The
lower half shows why the selected thread slept, and its worst stall.

# OPTIONS

@options top

# KEYS

*1* to *4*, *Tab*
	Choose the list.

*Up*, *Down*
	Select a thread.

*s*, *r*
	Sort by the next key; reverse the order.

*/*, *Esc*
	Filter by part of a name or path, or by an id; clear the filter.

*p*
	Pause the screen. Recording goes on.

*w*
	Save the last seconds as a recording in the current directory.

*?*, *q*
	List all keys; quit.

# ENVIRONMENT

*TMPDIR*
	Where the temporary recording goes. It holds 30 seconds, or 256 MiB, and is
	removed even after SIGKILL.

# EXIT STATUS

0 on success, 1 on failure, and 2 for wrong usage.

# EXAMPLES

@examples top

# SEE ALSO

*lrec*(1), *lrec-record*(1), *lrec-analyze*(1), and _docs/always-on.md_ in the manual.
