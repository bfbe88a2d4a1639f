/* Takes what the BPF program has counted since the last time. */
#pragma once

#include "common/bytes.h"
#include "record/light/shared.h"

struct histograms;

struct histograms *histograms_new(struct histogram_table *table);
/* Appends a struct light_fast_requests for each that has grown. It frees the slots that have long
 * been idle. */
void histograms_collect(struct histograms *self, int64_t now_ns, struct bytes *events);
