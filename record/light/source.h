/* The light profile: it keeps the other sources within a budget, and watches meanwhile. */
#pragma once

#include "record/source/source.h"

extern const struct source light_source;
