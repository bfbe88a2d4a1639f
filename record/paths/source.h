/* The names of the files that are opened, from BPF, on a kernel whose ftrace cannot give them. */
#pragma once

#include "record/source/source.h"

extern const struct source paths_source;
