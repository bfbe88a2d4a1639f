/* The waits for which Android names the other thread: binder calls, and ART's locks. */
#pragma once

#include "analyze/stalls/history/tracks.h"

extern const char binder_call_label[];

void android_waits_observe(struct model *model, struct tracks *tracks);
