/* The sources of one recording, taken through the steps of source.h together. */
#pragma once

#include "record/source/source.h"
#include "record/write/notes_writer.h"

struct active_source {
	const struct source *source;
	void *self;
};

/* Starts as { 0 }. */
struct source_set {
	VECTOR(struct active_source) active; /* the first is ftrace */
	ring_list rings;
};

/* TABLE ends with NULL. Its first row is ftrace, which every recording has. */
void source_set_create(struct source_set *set, const struct source *const *table,
		       const struct source_context *context);
bool source_set_check(struct source_set *set);
bool source_set_prepare(struct source_set *set);
bool source_set_open_rings(struct source_set *set);
void source_set_describe(const struct source_set *set, struct bytes *header);
bool source_set_start(struct source_set *set);
void source_set_add_targets(struct source_set *set);
int64_t source_set_tend(struct source_set *set, int64_t now_ns);
void source_set_note_unfinished(struct source_set *set, struct notes_writer *notes_writer);
void source_set_shed(struct source_set *set, unsigned parts, bool is_shed);
struct event_counts source_set_count(struct source_set *set, int cpu);
int64_t source_set_poll(struct source_set *set, int64_t stuck_ns);
void source_set_stop(struct source_set *set);
/* Leaves it empty. RINGS_IN_USE means that a writer is stuck, and leaves the rings open. */
void source_set_close(struct source_set *set, bool rings_in_use);
