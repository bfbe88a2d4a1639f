lrec-record(1) "@VERSION@" "lrec manual"

# NAME

lrec-record - record what the kernel does

# SYNOPSIS

@usage record

@usage clean

# DESCRIPTION

*lrec record* copies tracepoints from private ftrace instances into a directory
of compressed files. It needs root, and mounts tracefs if necessary. It changes no global trace setting, so it
can run beside other tracers.

_COMMAND_, the processes of *-p*, *--cgroup*, *--container* or *--pod*, and their
descendants are the _targets_. System calls and spans are recorded for the targets only, or for every
process if there is none. All other events are recorded for the whole machine.

# OPTIONS

@options record

# PROFILES

The default is *sched,stacks,irq,timer,block*, and *io,net,locks,code* with a target. *-P none* leaves
only markers, *-e* and *--span*.

*sched*
	Switches, wakeups, births, execs and exits, memory reclaim, stops and cgroups.

*stacks*
	The kernel stack of each thread that goes to sleep or is stopped, and of what wakes a
	real-time thread. Implies *sched*.

*irq*
	Hard interrupts, softirqs, and on x86 the local timer.

*timer*
	Timers, and what makes them late: idle states, IPIs, NMIs and steal.

*block*
	Disk requests and writeback.

*io*
	The calls that open, look up, read, write and sync, with file names, futex and
	the polls.

*net*
	When data reaches a socket, and whose it is. For requests; implies *io*.

*locks*
	File locks, and the owners of the mutexes that targets wait for. Implies *io*.

*code*
	The user stacks of the targets' long waits, and samples of what they run. Needs BPF.

*light*
	The default profiles, within the budget of *--overhead*. Beyond it, requests are
	still counted, and detail comes in windows. Other profiles in _LIST_ are never
	shed. It is what *lrec why* records.

*syscalls*
	Every system call.

*mem*
	Pages allocated and freed.

A profile that the kernel lacks is skipped with a warning. A *--filter* on one of a
profile's events hides what reports need, and gets a warning too. So do events that
take over about 5% of a CPU.

# WHEN IT ENDS

_COMMAND_ exits, or else the last *-p* process
	The recording ends. With a cgroup, a container or a pod it goes on.

*-d* is over
	_COMMAND_ gets SIGTERM, and dying of that counts as success.

SIGINT, SIGTERM, SIGHUP (unless under nohup), and with a _COMMAND_ SIGQUIT
	_COMMAND_ gets the same signal.

*--max-size* is near, stderr is a closed pipe, or a write fails
	_COMMAND_ runs on, and lrec waits for it. What the rings still hold beyond
	*--max-size* counts as lost.

# FAILURES

SIGKILL or a crash
	All but the last second is readable. The process lrec-guardian stops the tracing,
	and is replaced if it dies. If both are killed at once, tracing goes on until the
	next *lrec record* or *lrec clean*, which spare running recorders.

A process still has *$LREC_MARKER* open
	That instance is stopped and emptied, and the guardian stays until it can remove it.

A full disk, a quota or an I/O error
	lrec stops, and keeps what it wrote. It sets aside up to 512 KiB for its last notes.
	A flight recorder goes on, and leaves a quarter of its room free, up to 64 MiB.

The output is deleted
	lrec fails within a second. Renaming it does no harm.

A slow disk, or one that hangs
	The rings overflow, which is counted loss. Tracing stops on time, and lrec gives up
	on its files after 20 seconds without progress.

A blocked stderr
	Recording goes on. Messages beyond 256 KiB are dropped.

A CPU goes offline
	That is no gap. A writer whose CPUs have all left runs on any.

A power failure
	What the kernel had not written back is lost. lrec does not sync, since that would
	disturb what it measures.

# FLIGHT RECORDER

With *--keep*, lrec deletes old data as it goes. Give it twice for a time and a size:
*10m* is minutes and *10M* is a size. A trigger or SIGUSR1 saves a snapshot. Each segment
starts with a scan of /proc, so with very many threads segments grow longer, until
scans take at most 2% of a CPU. Triggers need *lrec-analyze*, and add the profiles that
they need.

A trigger is _KIND_*>*_TIME_ or _KIND_*>=*_TIME_, and then conditions that must all hold,
separated by commas. Every kind takes *comm=*, *tid=*, *pid=*, *cpu=* and *rt*. Names may be
globs. An example is *io>200ms,syscall=fsync,path=/var/lib/db/\**.

*wakeup*, *timer*
	The wait for a CPU after a wakeup; from a timer's expiry to its thread running.

*sleep*
	Takes *reason=*, and *blocked*. Interruptible sleeps count only if a thread or a reason
	is named.

*io*
	A call that opens, reads, writes or syncs. Takes *syscall=* and *path=*. Calls on
	anything but a disk file count only if a thread, a call or a path is named.

*block*, *span*
	A disk request, with *device=*; a span, with *name=*.

*request*
	One that is served, or with *out* a call to another server. Takes *address=*.

Without a target, *io* and *request* record the I/O calls of every process.

# METRICS

Their names start with *lrec\_*. If the last rewrite of the file fails, it is removed.

*stalls_total*, *stalled_seconds_total*
	By *cause*. Only from a flight recorder, like the next.

*request_duration_seconds*
	A histogram of the requests served, by *address*, with at most 20 labels.

*recording*, *start_time_seconds*, *update_time_seconds*
	1 until lrec stops. Alert on an old update too: a killed recorder cannot write its 0.

*writer_events_total*, *writer_lost_events_total*, *writer_written_bytes_total*, *writer_polls_total*, *writer_skips_total*, *writer_stalled*, *writer_stalls_total*
	By *writer*, as in *--thread-stats*.

*ring_size_bytes*, *ring_free_bytes*, *ring_least_free_bytes*, *ring_info*
	By *cpu* and *stream*. The last says each ring's kind and writer.

*kept_bytes*, *kept_seconds*, *disk_full*, *segments_dropped_total*
	What a flight recorder holds, whether it waits for room, and what it deleted early.

*triggers_fired_total*, *snapshots_saved_total*, *snapshots_failed_total*
	The first is by *trigger*, and counts during a cool-down too.

*watcher_lag_seconds*, *watcher_deaths_total*
	Of the process that applies the triggers.

# ENVIRONMENT

*LREC_MARKER*
	Set for _COMMAND_ to the name of a file. Each write to it becomes one event.
	*B|*_pid_*|*_name_ begins a span and *E* ends it. With *--user*, it works while
	the first process lives and keeps its descriptor 1000.

*SUDO_UID*, *SUDO_GID*
	The recording belongs to this user.

# FILES

_lrec.data_
	The recording. It must be new, empty or an earlier recording, and no link, nor be
	reached through another user's link in a shared directory. Git ignores it.

_lrec.data.old_
	The one before it.

_lrec.data.1_, _lrec.data.2_, ...
	Those before that, the oldest first. With *-o* _DIR_, the recording in _DIR.old_
	is deleted instead, and a line says so. Anything else there, and a recording with
	snapshots, is never replaced.

# EXIT STATUS

0, 1 on failure, or 2 for wrong usage. With a _COMMAND_ it is that of _COMMAND_ (128 plus a signal),
125 if lrec itself failed, 126 if _COMMAND_ cannot be run, or 127 if it is not
found.

# EXAMPLES

@examples record

# SEE ALSO

*lrec*(1), *lrec-why*(1), *lrec-analyze*(1), *lrec-top*(1), and _docs/record.md_ and _docs/always-on.md_
in the manual.
