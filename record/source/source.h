/* A source of events: a kernel facility that fills rings. record/sources.c lists them. */
#pragma once

#include "record/config/options.h"
#include "record/system/targets.h"
#include "record/write/ring.h"

/* It outlives the sources. */
struct source_context {
	const struct record_options *options;
	const struct cpuset *recorded, *online;
	struct targets *targets; /* complete from open_rings() on */
	struct source_set *sources;
};

/* Since the start, on one CPU. */
struct event_counts {
	int64_t calls, system; /* of the targets' instance, and of the other */
	int64_t user_stacks;
};

/*
 * The main thread calls these in order, and each for all sources before the next. After one has
 * failed, with a message, only stop() and close() follow. A source that a recording can do without
 * warns instead of failing, and opens no ring.
 */
struct source {
	const char *name;
	/* The SELF of the other calls, or NULL if the options do not ask for this source. */
	void *(*create)(const struct source_context *context);
	/* May be NULL. Changes nothing: the recording may yet be refused. */
	bool (*check)(void *self);
	/* May be NULL. COMMAND and the recorder's threads do not exist yet, so it may fork. */
	bool (*prepare)(void *self);
	/*
	 * May be NULL. Slow work, such as loading a BPF program. It has a thread of its own, which
	 * runs while the first source opens its rings, mostly waiting for the kernel.
	 */
	void (*load)(void *self);
	/* Appends its rings, which the caller closes. Nothing fills them yet. */
	bool (*open_rings)(void *self, ring_list *rings);
	/* May be NULL. Appends the notes that a reader needs to decode its events. */
	void (*describe)(const void *self, struct bytes *header);
	bool (*start)(void *self);

	/* These three may be NULL, and are called any number of times while it records. */
	/* Processes may have become targets without descending from one. */
	void (*add_targets)(void *self);
	/* A child may have died. Returns when to call again at the latest, or INT64_MAX. */
	int64_t (*tend)(void *self, int64_t now_ns);
	/*
	 * Before a snapshot and the end, on any thread: appends notes on what no event has told
	 * yet, and the kernel addresses in them.
	 */
	void (*note_unfinished)(void *self, struct bytes *notes, address_list *addresses);

	/* These three may be NULL. One thread of the light profile calls them while it records. */
	/* Turns PARTS, a set of enum detail_part, off or on again. */
	void (*shed)(void *self, unsigned parts, bool is_shed);
	void (*count)(void *self, int cpu, struct event_counts *counts);
	/*
	 * For one that polls the targets. STUCK_NS is the age of their oldest open request. Returns
	 * the CPU time that it took since the last call.
	 */
	int64_t (*poll)(void *self, int64_t stuck_ns);

	/* Also called if start() failed or was never reached. */
	void (*stop)(void *self);
	/* Undoes everything. With RINGS_IN_USE a writer is stuck: free nothing that it reads. */
	void (*close)(void *self, bool rings_in_use);
};
