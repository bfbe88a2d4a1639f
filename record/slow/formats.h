/* The events of events.h, described as tracefs describes its own. */
#pragma once

#include "common/bytes.h"

/* Appends `format` notes for those that can occur. */
void slow_note_formats(bool with_stacks, bool with_irqs, bool with_timers, bool with_calls,
		       struct bytes *notes);
