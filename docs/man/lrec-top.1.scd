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
period. Its options *-i*, *-c*, *-s*, *-r*, *-m*, *-M* and *-p* are those of lattop.

On the screen, *?* lists the keys and *q* quits.

# OPTIONS

@options top

# ENVIRONMENT

*TMPDIR*
	Where the temporary recording goes.

# EXIT STATUS

0 on success, 1 on failure, and 2 for wrong usage.

# EXAMPLES

@examples top

# SEE ALSO

*lrec*(1), *lrec-record*(1), *lrec-analyze*(1)
