lrec-record(1) "@VERSION@" "lrec manual"

# NAME

lrec-record - record what the kernel does

# SYNOPSIS

@usage record

@usage clean

# DESCRIPTION

*lrec record* copies tracepoints from private ftrace instances into a directory
of compressed files. It needs root. It changes no global trace setting, so it
can run beside other tracers.

It records until _COMMAND_ or the *-p* processes end, *-d* is over, or it gets
SIGINT, SIGTERM or SIGHUP. _COMMAND_, the *-p* processes and their descendants
are the _targets_. System calls and spans are recorded for the targets only, or
for every process if there is none. All other events are recorded for the whole
machine, because what delays a thread is usually another one.

When a ring overflows, the recording gets a gap with its CPU, time and count of
events. Reports leave out the intervals that a gap could have changed.

*--thread-stats* shows each ring's free space as it is then, and marks a writer
that is overdue at its rings as *stalled*.

If lrec is killed, all but the last second stays readable, and a guardian
process stops the tracing. A guardian that dies is replaced; *lrec clean* is for
when both were killed at once. If the output is deleted, lrec stops and fails.

# OPTIONS

@options record

# PROFILES

The default is *sched,stacks,irq,timer,block*, and *io,net,locks,code* with a target. *-P none* leaves
only markers, *-e* and *--span*.

*sched*
	Switches, wakeups, and the births and exits of threads.

*stacks*
	The kernel stack of each thread that goes to sleep. Implies *sched*.

*irq*
	Hard interrupts and softirqs.

*timer*
	Timers, and what makes them late: idle states, IPIs, NMIs and steal.

*block*
	Disk requests and writeback.

*io*
	The calls that open, read, write and sync, with file names, futex and the polls.

*net*
	When data reaches a socket, and whose it is. For requests; implies *io*.

*locks*
	File locks, and the owners of the mutexes that targets wait for. Implies *io*.

*code*
	The user stacks of the targets' long waits, and samples of what they run. Needs BPF.

*light*
	*sched* and *block*, and of the rest only what was slow. It gives the same verdicts
	for much less, and is what *lrec why* records.

*syscalls*
	Every system call.

*mem*
	Pages allocated and freed.

# FLIGHT RECORDER

With *--keep*, lrec deletes old data as it goes. A trigger or SIGUSR1 saves what
it holds as a snapshot, which is a complete recording with a _summary.txt_.
Triggers need *lrec-analyze*. On a disk that fills, it deletes old data early,
warns and goes on. It also warns if it cannot stay within a size.

A trigger is _KIND_*>*_TIME_, and then conditions that must all hold, separated by
commas. _KIND_ is *wakeup*, *timer*, *sleep*, *io*, *block*, *span* or *request*. Every kind takes
*comm=*, *tid=*, *pid=*, *cpu=* and *rt*. *sleep* also takes *reason=* and *blocked*,
*io* takes *syscall=* and *path=*, *block* takes *device=*, *span* takes *name=*,
and *request* takes *address=* and *out*.

The systemd unit _lrec.service_ runs a light flight recorder. It takes its options from
*LREC_OPTIONS* in _/etc/default/lrec_, and saves snapshots in _/var/lib/lrec_.

# ENVIRONMENT

*LREC_MARKER*
	Set for _COMMAND_ to the name of a file. Each write to it becomes one event.
	*B|*_pid_*|*_name_ begins a span and *E* ends it.

*SUDO_UID*, *SUDO_GID*
	The recording belongs to this user.

# FILES

_lrec.data_
	The recording, with mode 0700. It holds thread and function names, paths and
	kernel addresses, and none of the data that a process read or wrote.

_lrec.data.old_
	The one before it. Anything that is not a recording is never replaced.

# EXIT STATUS

0, 1 on failure, or 2 for wrong usage. With a _COMMAND_ it is that of _COMMAND_,
125 if lrec itself failed, 126 if _COMMAND_ cannot be run, or 127 if it is not
found.

# EXAMPLES

@examples record

# SEE ALSO

*lrec*(1), *lrec-why*(1), *lrec-analyze*(1), *lrec-top*(1), and _docs/record.md_ and _docs/live.md_
in the manual.
