/* A group of stalls in words: its cause's own, and those that are the same for every cause. */
#pragma once

#include "analyze/stalls/report/code_lines.h"

struct wording {
	struct bytes
		headline; /* "high (178, RT 20) blocked 32.2 ms at 453.076712, 4 of 40 times" */
	struct bytes verdict, evidence, next_step;
	struct bytes who; /* titles, parents and cgroups; may be empty */
	const char *kind, *confidence;
};

struct wording wording_of(const struct run *run, const struct stall_group *group,
			  struct code_lines *code);
void wording_free(struct wording *wording);
