lrec-analyze(1) "@VERSION@" "lrec manual"

# NAME

lrec-analyze - say where the time went in a kernel trace, and why

# SYNOPSIS

@usage analyze

# DESCRIPTION

*lrec analyze* replays a trace and prints a report, by default *summary*. It
needs no privileges. It may also be run as *lrec-analyze*.

_INPUT_ is _lrec.data_ by default, and *-* is stdin. It may be an lrec recording,
trace.dat, perf.data, Perfetto, LTTng, Feather-Trace or a tracer's text, also packed or
in an archive.

# REPORTS

@reports

# TABLES

STATS is count, total_ns, min_ns, mean_ns, stdev_ns, p50_ns, p99_ns, p999_ns, max_ns,
max_start_ns and max_end_ns. THREAD is tid, pid and comm. *lrec analyze sql* lists the
columns of the tables of single intervals, and of *stalls*, *segments*, *stacks*, and
*cpu*'s *threads* and *cpus*.

*explain*, *summary*
	stalls; segments, which tile each row's worst stall; stacks, where depth 0 is
	innermost; causes (cause count total_ns). *summary* adds threads (THREAD, the time
	in each state, waits p50_ns p99_ns max_ns waited_ns).

*breakdown*, *summary*
	breakdown (work rank duration_ns share count cause comm pid function file line
	resource function_share call behind lineage saving_ns). The rows of one work add
	up to its time.

*wakeup*, *timer*
	threads (THREAD prio STATS; for *timer* also period_ns jitter_ns missed), or by
	*--group-by* processes, priorities, cpus or total. Listed: waits; timers.

*requests*
	endpoints (pid comm direction address STATS unanswered multiplexed). Listed: requests.

*sleep*
	threads (THREAD STATS); reasons (tid comm reason share class STATS). Listed: sleeps.
	The classes are futex, pi_futex, lock, block_io, memory, timer, poll, pipe, socket,
	accept, terminal, child, signal, idle and other.

*io*
	classes (class STATS bytes errors), threads or files. Listed: calls. With *--usage*:
	processes and files, with bytes by disk, network, other and unknown.

*block*
	devices, operations and threads (STATS bytes queue_mean_ns queue_max_ns
	device_mean_ns device_max_ns merges requeues partial_completions errors). Listed:
	requests.

*syscalls*
	syscalls (THREAD syscall errors STATS error_names); errors (THREAD syscall error
	count). Listed: calls.

*irq*
	irqs (irq name STATS); softirqs and raises (vector name STATS). Listed: interrupts.

*mem*
	threads (THREAD allocated_pages freed_pages net_pages allocations frees).

*pairs*
	pairs (name STATS, and the totals by state); execution (name STATS), of time on a
	CPU. Listed: instances, whose tid and cpu are the stop's.

*info*, *events*
	events, streams, gaps, writers and properties; events (time_ns cpu tid comm name
	fields).

*diff*
	changes, causes, threads, states, command (the measure elapsed) and traces; with a
	report, changes and latencies. A
	measure such as p99 has p99_before_ns, p99_after_ns, p99_delta_ns and p99_change,
	which is a fraction, or null for growth from zero. Rows end with note, few_samples,
	outcome and is_target.

*--hist*
	histogram (group from_ns below_ns count).

# CONDITIONS

*--fail-if* takes a column, one of *>*, *>=*, *<*, *<=*, *==* and *!=*, and a value. A duration needs
its unit, unless the column is written with \_ns or the clock counts cycles.

*pairs* takes the same in *--where*, and after an event as in 'NAME if CONDITION', for a
field. It also has *~* for a glob and *&* for any of some bits, and joins conditions with
*&&* and *||*, without parentheses. Every event has the fields tid, cpu and comm. *--where*
and *--group-by* use the start's field if it has one, and else the stop's. *--key* A=B is
A in start and suspend events, and B in the others.

# RULES FOR SLEEPS

*sleep --rules* reads latencytop's format: a priority, a kernel function and a label on
each line, and comments after #. The highest priority in a stack wins, and among equals
the innermost. Your rules outrank the built-in ones, which still decide the class.
Suffixes such as .isra.0 are ignored, and sys_NAME matches on any architecture. Take
names from *--stacks*, since inlined functions are in no stack. The file may be UTF-8,
UTF-16 or Windows-1252, of up to 1 MiB.

# QUIRKS OF FT2CSV

These are the original's, so that results compare. Nothing before the first end record
counts. Records are taken in file order, and a hole drops every open pair, so run ftsort
first. *-b* does nothing for single values, and *-b* and *-i* nothing when matching by pid. A
pair that is dropped for an interrupt flag on an interleaved record is in no counter.
An absent event or an empty file exits with 0.

Unlike the original it warns of a cut file, refuses one that is not Feather-Trace, and
takes linear time. Past 262,144 samples behind one open start, they wait in *TMPDIR*.

# INPUTS

Packed files
	At most 4 layers, 256 MiB to unpack one, and past 64 MiB 500 times the packed size.
	An archive may have 50,000 members, and no archive inside it is opened.

Text
	At most 1 MiB in a line, 16,384 kinds of event and 64 fields. Lines are sorted
	within 16,384 events; over 100 further out are an error. A name in an event's fields
	wins over the task column. The first 20,000 events decide what a numeric prev_state
	means, and whether threads or CPUs are missing. *perf script* needs its tid, cpu,
	time, event and trace columns, and no *--deltatime*.

trace.dat
	At most 8,192 CPUs, 16,384 buffers, 4 MiB in a page, 64 MiB in a chunk, 256 MiB for
	one of every buffer, 128 MiB of headers, 2,000,000 symbols, and 256 KiB and 200
	levels in a format. Instances are merged, unless their clock differs. An event that
	two of them hold is measured once. Dropped events are a gap at the CPU's end. A cut
	file of version 7 has its CPUs numbered in order, which is wrong if one had no
	events. An event whose print format needs the kernel, or is damaged, is shown as
	name=value.

perf.data
	At most 16,384 kinds of event, and 64 MiB in a section of the header.

Perfetto
	At most 16,384 kinds of event and 256 fields. A packet over 2 MiB is skipped.

LTTng
	The chunks of a rotated session are one trace, and user-space traces are left out.
	Discarded events are a gap over their whole packet. Contexts are fields named
	context_NAME, and call stacks stay numbers.

# ENVIRONMENT

*COLUMNS*
	The width of text tables.

*DEBUGINFOD_URLS*
	Servers to ask for the debug information that gives files and lines.

*TMPDIR*
	Where to unpack an input that has to be read out of order.

# EXIT STATUS

0 on success, 1 on failure, 2 for wrong usage, and 3 if a *--fail-if* was met.
*ft2csv* exits as the original does: with 1 for every error.

# EXAMPLES

@examples analyze

# SEE ALSO

*lrec*(1), *lrec-record*(1), *lrec-top*(1), and _docs/reports.md_ in the manual
for each report's definitions.
