/* The ftrace source: private instances, their events and their rings. Every recording has it. */
#pragma once

#include "record/ftrace/cleanup_process.h"
#include "record/ftrace/pid_filter.h"
#include "record/ftrace/ring.h"
#include "record/ftrace/selection.h"
#include "record/source/source.h"

/* The source's SELF. */
struct ftrace {
	const struct source_context *context;
	struct selection selection;
	struct tag tag;
	struct cleanup_process cleanup_process;
	int lock_fd;
	struct tracefs_instance *instances[SCOPE_COUNT]; /* the target's may be NULL */
	struct pid_filter pid_filter;
	unsigned shed; /* a set of enum detail_part */
	struct payload_layouts payload_layouts;
	struct ring_settings rings;
	long long path_limit; /* 0 if events do not cut file names */
};

extern const struct source ftrace_source;
