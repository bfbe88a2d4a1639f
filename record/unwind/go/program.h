/* A 64-bit Go program as one process has it. */
#pragma once

#include "common/elf_segments.h"
#include "common/go/table.h"

struct go_program {
	int32_t pid;
	uint64_t bias; /* from an address in the file to one in the process */
	bool is_x86;
	const struct go_table *table;
	const segment_list *segments;
	const char *build_id, *path;
};
