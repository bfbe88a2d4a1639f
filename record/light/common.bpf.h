/* What the parts of light.bpf.c share. */
#pragma once

#include "record/bpf/kernel.bpf.h"
#include "record/light/shared.h"

#define HASH_FACTOR 0x9e3779b97f4a7c15ULL

/* NOLINTBEGIN(misc-definitions-in-headers): the program is one file */
struct light_shared shared;
OUTPUT_RINGS(light);
/* NOLINTEND(misc-definitions-in-headers) */

#define HEADER(event, its_id, its_tid, its_time_ns)                                                \
	(struct light_header)                                                                      \
	{                                                                                          \
		its_time_ns, sizeof(event), .id = (its_id), .tid = (its_tid)                       \
	}
