lrec-why(1) "@VERSION@" "lrec manual"

# NAME

lrec-why - record lightly, and say why a command or a server was slow

# SYNOPSIS

@usage why

# DESCRIPTION

*lrec why* is *lrec record -P light* followed by *lrec analyze*. It says what held up
_COMMAND_ or the *-p* processes, and in which code. Without either it looks at the
whole machine. The recording stays, for other reports.

As under *time*(1), _COMMAND_ keeps its input, its output and the terminal, and the
report goes to stderr. Ctrl-C is for _COMMAND_ to act on, and the report comes when
it has ended. Until then the recording lies in *$TMPDIR* or _/tmp_, out of its way.
If it cannot be moved from there, the last line says where it is.

Tracing needs root, so for other users lrec runs its recorder through *sudo*(8).
_COMMAND_ does not pass through sudo: it runs as the caller, in the caller's
environment, and without *LREC_MARKER*. Under *sudo lrec why* it runs as root,
or as *--user*.

# OPTIONS

@options why

# EXIT STATUS

As for *lrec-record*(1). Where that would be 0, it is 3 if a row meets *--fail-if*.

# EXAMPLES

@examples why

# SEE ALSO

*lrec*(1), *lrec-record*(1), *lrec-analyze*(1), and _docs/slow-server.md_,
_docs/slow-command.md_ and _docs/light.md_ in the manual.
