/* One format that `export` writes, to the run's file. */
#pragma once

#include "analyze/replay/run.h"
#include "analyze/trace/tracedat_format.h"

/* An event that is to be written, with what the model knows about it. */
struct exported {
	int64_t time_ns;
	const struct event *event;
	const struct task *task; /* on the CPU; NULL if that is the idle thread or unknown */
	int32_t tid;             /* or TID_UNKNOWN */
	enum context context;
	/* Events were lost since the last one on this CPU. The number comes once, or is -1. */
	bool follows_loss;
	int64_t lost;
};

static inline uint8_t common_flags_of(const struct exported *exported)
{
	return exported->context == CONTEXT_HARDIRQ   ? IN_HARDIRQ
	       : exported->context == CONTEXT_SOFTIRQ ? IN_SOFTIRQ
						      : 0;
}

struct load_request;

/* All but open() and free() may be NULL. */
struct export_format {
	const char *name;
	const char *suffixes; /* of an output file that implies this format, between spaces */
	bool is_binary, needs_time;
	/* For a database, in place of all that follows. */
	enum exit_status (*load)(const struct load_request *request);
	/* Reports an error and returns NULL on failure. Later failures set run->failed. */
	void *(*open)(struct run *run);
	void (*event)(void *self, const struct exported *exported);
	/* After an event, for each thread in it whose name or process is news. */
	void (*thread)(void *self, int64_t time_ns, const struct task *task);
	/* A gap, at its start, or a descriptor that was open before the trace. */
	void (*note)(void *self, int64_t time_ns, const struct event *event);
	/* At the end, for a loss that no event followed. */
	void (*last_loss)(void *self, int cpu, int64_t lost);
	void (*finish)(void *self);
	void (*free)(void *self);
};

extern const struct export_format dat_export, perfetto_export, ftrace_export, folded_export,
	pprof_export;
