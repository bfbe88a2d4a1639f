lrec(1) "@VERSION@" "lrec manual"

# NAME

lrec - find out why a server or a command was slow

# SYNOPSIS

@usage

# DESCRIPTION

*lrec record* copies kernel tracepoints into compressed files, and needs root.
*lrec analyze* reads them on any machine, as any user, and reports the worst
stalls with their cause and culprit. *lrec why* does both, within a budget for its overhead.

Results go to stdout. Statistics, progress and warnings go to stderr. Durations
and sizes take units: *500us*, *10ms*, *2s*, *8M*.

*why*, *analyze* and *top* run the program *lrec-analyze*, which lrec looks for beside
itself and then on PATH. A machine that only records can do without it.

# COMMANDS

@commands

# OPTIONS

@options
*-h*, *--help*
	Show the options. Every command and report has this too.

*--version*
	Show the version.

# EXIT STATUS

0 on success, 1 on failure, 2 for wrong usage, and 3 if a *--fail-if* was met.
See *lrec-record*(1) for the status of a recording with a command.

# EXAMPLES

@examples

# SEE ALSO

*lrec-why*(1), *lrec-record*(1), *lrec-analyze*(1), *lrec-top*(1)

The full manual is in _share/doc/lrec_ under the prefix that lrec is installed
in. Start with _docs/slow-server.md_ or _docs/slow-command.md_.
