/* What an event's call chain says of its context, for text that has no flags. */
#pragma once

#include "analyze/input/text/frames.h"

/* CONTEXT_UNKNOWN if the chain is cut short, or lacks names. */
enum context chain_context(const struct frames *frames);
