/* Where an ELF file's bytes are loaded. An address is the one that the file itself gives. */
#pragma once

#include <gelf.h>

#include "common/mem.h"

typedef VECTOR(GElf_Phdr) segment_list;

/* The caller frees it. */
segment_list segments_read(Elf *elf);
/* These two give NULL if no segment has that byte. */
const GElf_Phdr *segment_at_offset(const segment_list *segments, uint64_t offset);
const GElf_Phdr *segment_at_address(const segment_list *segments, uint64_t address);
