/* What the parts of light.bpf.c share. */
#pragma once

#include "common/golden_ratio.h"
#include "record/bpf/kernel.bpf.h"
#include "record/light/shared.h"

/* NOLINTBEGIN(misc-definitions-in-headers): the program is one file */
struct light_shared shared;
OUTPUT_RINGS(light);
/* NOLINTEND(misc-definitions-in-headers) */

#define HEADER(event, its_id, its_tid, its_time_ns)                                                \
	(struct light_header)                                                                      \
	{                                                                                          \
		its_time_ns, sizeof(event), .id = (its_id), .tid = (its_tid)                       \
	}
