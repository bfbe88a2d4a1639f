/* Turns the stalls that a judge has concluded into a report's tables and lines. */
#pragma once

#include "analyze/stalls/finder.h"

struct story_options {
	struct finder_options finder;
	size_t told;     /* how many stalls the text tells, unless --limit says */
	size_t branches; /* the most lines in one stall's tree */
};

/* Starts a finder and declares the tables. The run frees it. OPTIONS must outlive it. */
const struct judge *story_start(struct run *run, const struct story_options *options);
