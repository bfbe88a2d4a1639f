/* Latency over time, for a page. The size of its tables does not follow the trace's. */
#pragma once

#include "analyze/replay/run.h"

struct heat_maps;

/*
 * Adds the tables heatmap and heatmap_gaps, with a map for each of NAMES, which must last. The run
 * reports and frees them.
 */
struct heat_maps *heat_maps_new(struct run *run, const char *const *names, size_t count);
/*
 * One that took from START_NS to END_NS. MAP is an index of the names. BATCH is 0, or else how many
 * of that length a light recording had counted by START_NS.
 */
void heat_maps_add(struct heat_maps *maps, size_t map, int64_t start_ns, int64_t end_ns,
		   int64_t batch);

/* A table that only a page's script reads. */
struct table *drawn_table_declare(struct run *run, const char *name, const struct column *columns);
