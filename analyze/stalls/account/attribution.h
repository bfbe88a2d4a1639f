/* From a critical path to a verdict: the cause with the most time, and its main culprit. */
#pragma once

#include "analyze/stalls/causes/cause.h"

struct attribution;

/* Starts every cause. */
struct attribution *attribution_new(struct walker *walker);
void attribution_free(struct attribution *attribution);

struct walker *attribution_walker(const struct attribution *attribution);
/* For a segment of the walker's path that has no children. */
const struct cause *attribution_claim(const struct attribution *attribution,
				      const struct segment *segment, struct blame *blame);
/* For the walker's path, which is not empty. */
struct verdict attribute_path(struct attribution *attribution);
/* The cause whose `waits` have CLASS, or NULL. */
const struct cause *cause_of_wait(enum wait_class class);
size_t cause_row(const struct cause *cause);
