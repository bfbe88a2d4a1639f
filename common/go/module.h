/*
 * Finds a Go program's table of functions as its run-time system does, by `runtime.moduledata`. The
 * table has no section of its own in some programs, and from Go 1.26 no address of the code.
 */
#pragma once

#include "common/elf_segments.h"
#include "common/go/table.h"

/* The table lies in ELF's memory. It is empty unless the two agree on where the code is. */
struct go_table go_module_table(Elf *elf, const segment_list *segments, uint64_t largest_section);
/* Lines within inlined calls need this. It takes the whole file, so ELF should be mapped. */
void go_module_find_trees(Elf *elf, const segment_list *segments, struct go_table *table);
