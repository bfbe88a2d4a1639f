/*
 * The packets that are no kernel events. They rest on what came before from their writer, so the
 * first reading makes events of them: markers of slices, and the frames of the timeline.
 */
#pragma once

#include "analyze/input/perfetto/packets.h"
#include "analyze/trace/trace.h"

struct sequences *sequences_new(struct trace *trace, struct block_index *index);
/* It reports its errors. */
bool sequences_take(struct sequences *self, const Pf__Packet *packet);
/* What to add to a time of one of the kernel's clocks, by Perfetto's number, to get boot time. */
int64_t sequences_clock_offset(const struct sequences *self, uint32_t clock);
void sequences_free(struct sequences *self);
