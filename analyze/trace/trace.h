/* What is known about a trace apart from its events. Inputs fill it in; all else reads it. */
#pragma once

#include "analyze/trace/code.h"
#include "analyze/trace/containers.h"
#include "analyze/trace/cpu_facts.h"
#include "analyze/trace/event.h"
#include "analyze/trace/module.h"
#include "analyze/trace/string_table.h"
#include "common/cpuset.h"
#include "common/map.h"
#include "common/opts.h"

struct trace_stream {
	int cpu;
	const char *ring;  /* "mmap", "read", or NULL */
	const char *scope; /* which instance; may be NULL */
	int64_t events, lost_events;
	int64_t ring_size, least_free; /* bytes; -1 if unknown */
};

struct trace_writer {
	int64_t number, tid, events, lost_events, bytes, polls, skips;
	const char *cpus;
};

struct trace_span {
	const char *name, *entry_event, *return_event;
};

struct trace_property {
	const char *name, *value;
};

/* What the recorder's scans saw of a cgroup's CPU quota. */
struct trace_quota {
	const char *path; /* transient */
	bool is_set;
	int64_t first_throttled, last_throttled; /* periods, so far in the cgroup's life */
	int64_t scan;                            /* the latest that listed it */
	int64_t listed_until_ns;                 /* INT64_MAX until a scan has left it out */
};

/* Of a light recording: from what length it has each of these. 0 where it has all, or none. */
struct slow_only {
	int64_t stack_ns, irq_ns, call_ns, work_ns;
	int64_t idle_ns;     /* polls, reads of sockets, and served requests */
	const char *absence; /* why it has none of them after all; or NULL */
};

/* A time for which a light recording has no detail, as that would have cost too much. */
struct shed_time {
	int64_t start_ns, end_ns; /* the second is MAX_TIME_NS while it lasts */
};

/* COMMAND or a -p process ended. */
struct target_end {
	int32_t pid;
	int64_t time_ns; /* when the recorder noticed; 0 if it had ended already */
	int status;      /* as waitpid() gives it, or -1 */
};

/* All text is interned. What is unknown is NULL. */
struct trace {
	const char *path, *format;
	int64_t identity; /* of its content; 0 unless that was asked for */
	int64_t series;   /* the same for all that one run of the recorder wrote; else 0 */
	const char *host, *kernel, *architecture;
	bool big_endian;
	int long_size;
	/* NULL when times are nanoseconds. Otherwise "cycles", or "ticks" of what is not time. */
	const char *time_unit;
	bool has_wall_clock;
	int64_t wall_clock_offset_ns; /* add it to a time */
	bool is_followed;             /* so it may have no end */
	bool is_android;
	/* In its switches, thread 0 stands for any that it does not show. */
	bool hides_other_threads;

	/* The replay keeps these four up to date, unless the input sets `has_totals`. */
	bool has_totals;
	int64_t events, lost_events;
	int64_t start_ns, end_ns; /* -1 until known; an input may set the start beforehand */
	int cpu_count;            /* raised to the number of CPUs seen */
	bool complete;            /* false if it was cut short or is damaged */
	bool has_uncounted_loss;  /* a gap of unknown size */
	bool lacks_switches;      /* although no loss was reported */
	int64_t unparsed_lines;

	/* Kinds that were enabled, if `declares_kinds`, or else that were seen so far. */
	bool declares_kinds;
	kind_set kinds;
	/* CPUs that were running but were not recorded. */
	bool has_unrecorded_cpus;
	struct cpuset recorded_cpus;

	struct cpu_facts cpu_facts;
	struct slow_only slow;
	bool has_windows;              /* it is a light recording, which may shed detail */
	VECTOR(struct shed_time) shed; /* in order, up to the present event */
	bool has_only_io_calls;        /* the recorder chose its system calls by number */
	bool symbols_hidden;
	uint32_t path_limit; /* where the kernel cut file names; 0 if it did not */
	id_list target_pids, own_pids;
	const char *target_cgroup;
	struct trace_containers containers;
	bool has_hidden_target;   /* the recorder was denied its files in /proc */
	bool has_command;         /* the first target is COMMAND */
	const char *command_line; /* its program and the arguments that were kept */
	/* When the recorder noticed Ctrl-C or the like, which COMMAND may have got first; or 0. */
	int64_t interrupted_ns;
	VECTOR(struct target_end) target_ends; /* none for one that outlived the recording */
	int64_t quota_scans, cgroup_hierarchy;
	struct map quotas;                   /* by path; a cgroup that never had one is absent */
	VECTOR(struct trace_stream) streams; /* may stay empty */
	VECTOR(struct trace_writer) writers;
	VECTOR(struct trace_span) spans;
	VECTOR(struct trace_property) properties; /* anything else for `info` */
	VECTOR(const struct event_type *) types;

	struct module kernel_image;            /* with its loadable modules */
	struct stack_table stacks;             /* the input adds to it */
	struct stack_table stacks_by_function; /* the symbolizer does */
	struct trace_code code;

	struct string_table strings;
	struct map disks;
};

void trace_init(struct trace *trace, const char *path);
void trace_free(struct trace *trace);

/*
 * A terminated copy that lives as long as the trace. Equal text gives the same address. An input's
 * own thread may call these two.
 */
const char *trace_intern(struct trace *trace, const char *text, size_t length);
const char *trace_string(struct trace *trace, const char *text);
/*
 * The same for a name that a workload can make ever new. Whoever keeps it beyond the present event
 * must mark it in an observer's `mark`.
 */
const char *trace_transient(struct trace *trace, const char *text, size_t length);
/* The id of the container that a cgroup is in, as a transient string; or NULL. */
const char *trace_container_of(struct trace *trace, const char *cgroup);
/* Frees the transient strings that are not marked, and the quotas and steals that are long past. */
void trace_sweep(struct trace *trace, int64_t now_ns);

/* It was WALL_NS since 1970 at TIME_NS. Ignored if either is out of range. */
void trace_set_wall_clock(struct trace *trace, int64_t time_ns, int64_t wall_ns);
void trace_add_type(struct trace *trace, struct event_type *type);
void trace_add_property(struct trace *trace, const char *name, const char *value);
/* How much of that time, which lies before the present event, has detail. All of it, unless some
 * was shed. */
int64_t trace_detail_ns(const struct trace *trace, int64_t start_ns, int64_t end_ns);
/* The same as a share of that time. */
double trace_detail_share(const struct trace *trace, int64_t start_ns, int64_t end_ns);
/* Marks the trace as incomplete, and says so the first time. */
void trace_note_damage(struct trace *trace);

static inline uint32_t device_from(uint64_t major, uint64_t minor)
{
	return (uint32_t)(major << 20 | (minor & 0xfffff));
}

void trace_name_disk(struct trace *trace, uint32_t device, const char *name);
/* Its name, or else "MAJOR:MINOR". */
const char *trace_disk(struct trace *trace, uint32_t device);

/* A cgroup, a container or a pod is a target. */
static inline bool trace_has_target_group(const struct trace *trace)
{
	return trace->target_cgroup || container_choice_is_given(&trace->containers.target);
}

static inline bool trace_has_targets(const struct trace *trace)
{
	return trace->target_pids.count || trace_has_target_group(trace);
}

bool ids_contain(const id_list *ids, int32_t id);
