/* What starts each kind of work, and the kinds that others name. */
#pragma once

#include "analyze/stalls/work/finder.h"

void find_all_work(struct finder *finder);

void find_requests(struct finder *finder);
void find_overflows(struct finder *finder);
void find_unsent(struct finder *finder);
void find_handlers(struct finder *finder);
void find_turns(struct finder *finder);
void find_frames(struct finder *finder);
void find_spans(struct finder *finder);
void find_waits(struct finder *finder);

extern const struct work_kind work_request, work_turn, work_block, work_lock;
