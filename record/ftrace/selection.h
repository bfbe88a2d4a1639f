/* Which events a recording has, and in which instance each is enabled. */
#pragma once

#include "record/config/options.h"
#include "record/ftrace/instance.h"
#include "record/ftrace/uprobe.h"

struct selected_event {
	char *system, *name, *format;
	char *filter;        /* or NULL */
	const char *trigger; /* or NULL */
	enum scope scope;
	unsigned part; /* the enum detail_part with which it is shed, or 0 */
	bool from_profile;
	bool narrowed; /* a profile needs it whole, and the user's filter applies */
};

struct selection {
	VECTOR(struct selected_event) events;
	VECTOR(struct uprobe) spans;
	unsigned profiles; /* those that this kernel has */
	bool copies_paths; /* the target instance must copy the strings that calls point to */
	bool needs_path_probes;
	bool lacks_paths; /* it needs them, and the kernel has none */
};

/* Changes nothing in the kernel. Call selection_free() whatever the result. */
bool selection_make(struct selection *selection, const struct record_options *options);
/* Defines the probes for spans and file names, and adds their events. */
bool selection_add_probes(struct selection *selection, const struct tag *tag);
void selection_free(struct selection *selection);

bool selection_uses(const struct selection *selection, enum scope scope);
/* Appends the header's notes about events. */
void selection_note(const struct selection *selection, struct bytes *notes);

/* The events of the ftrace system appear by themselves and cannot be enabled. */
static inline bool is_builtin(const struct selected_event *event)
{
	return strcmp(event->system, "ftrace") == 0;
}
