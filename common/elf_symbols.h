/* An ELF file's sections and functions, for the recorder and the analyzer alike. */
#pragma once

#include <gelf.h>

#include "common/symbol_table.h"

/* NULL if there is none, or its content is not in the file. */
Elf_Scn *elf_section_named(Elf *elf, const char *name, GElf_Shdr *header);

/* Starts as { LARGEST_SECTION }. The names are valid as long as the files that they came from. */
struct elf_symbols {
	uint64_t largest_section;
	struct symbol_table table;
	size_t memory; /* roughly */
	Elf *mini;     /* the file within .gnu_debugdata */
	char *mini_image;
};

/* False if ELF, which may be NULL, has no full table. */
bool elf_symbols_read_full(struct elf_symbols *symbols, Elf *elf);
/* What a stripped file still has: its exports, and the MiniDebugInfo of Fedora and Red Hat. */
void elf_symbols_read_stripped(struct elf_symbols *symbols, Elf *elf);
/* NULL if no function holds the address. */
const char *elf_symbols_name(const struct elf_symbols *symbols, uint64_t address);
void elf_symbols_free(struct elf_symbols *symbols);
