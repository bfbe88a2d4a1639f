/* The command lines of `lrec record` and `lrec why`. */
#pragma once

#include "common/container.h"
#include "common/cpuset.h"
#include "common/trigger.h"

/* Options that come before the command. */
struct global_options {
	int debug_threads;
};

/* Sets an int from "threads=N". */
opt_setter opt_debug;

struct event_request {
	const char *pattern;
	const char *filter; /* or NULL */
};

typedef VECTOR(struct event_request) event_requests;

struct profile_choice {
	bool given;
	unsigned bits; /* PROFILE_BIT() of each */
};

enum ring_access {
	RING_AUTO,
	RING_MMAP,
	RING_READ,
};

enum user_stacks {
	USER_STACKS_BY_PROFILE,
	USER_STACKS_TARGETS,
	USER_STACKS_ALL,
	USER_STACKS_NONE,
};

/* A flight recorder's bounds; 0 for none. */
struct keep {
	int64_t time_ns, size;
};

/* A number that was not given is 0, and a text NULL. */
struct record_options {
	const char *output, *threads, *user;
	enum ring_access ring;
	int64_t duration_ns, stats_period_ns, buffer_size, max_size;
	id_list pids;
	char *cgroup; /* or NULL */
	struct container_choice container;
	struct cpuset cpus;
	struct profile_choice profiles;
	double overhead;      /* the light profile's share of a CPU; 0 if nothing is to be shed */
	unsigned kept_detail; /* the parts that it may not shed */
	enum user_stacks user_stacks;
	event_requests events;
	text_list spans;
	struct keep keep;
	trigger_list triggers;
	int64_t after_ns, cooldown_ns, max_snapshots; /* these have defaults */
	const char *snapshot_directory, *metrics_path;
	bool quiet, with_args;
	bool output_is_named;    /* by -o */
	bool tells_verdict;      /* it is `lrec why` */
	text_list report_words;  /* its options for the analyzer */
	bool report_is_data;     /* its format is not text */
	int32_t callers_command; /* under sudo: the process id of a COMMAND that the caller runs */
	int debug_threads;
	char **command;
	char **words; /* the whole command line, from "record" on */
};

/* Call record_options_free() whatever the result. */
enum opts_result record_options_parse(struct record_options *options,
				      const struct global_options *global, int argc, char **argv);
enum opts_result why_options_parse(struct record_options *options,
				   const struct global_options *global, int argc, char **argv);
void record_options_free(struct record_options *options);

static inline bool is_flight_recorder(const struct record_options *options)
{
	return options->keep.time_ns || options->keep.size;
}

static inline bool attaches(const struct record_options *options)
{
	return options->pids.count || options->cgroup ||
	       container_choice_is_given(&options->container);
}

static inline bool has_target(const struct record_options *options)
{
	return options->command || attaches(options);
}
