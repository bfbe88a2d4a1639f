/* Variables that a binary exports. */
#pragma once

#include <gelf.h>

#include "common/symbol_table.h"

/* Starts as { 0 }. The names are valid as long as the file. */
struct exports {
	VECTOR(struct symbol) all;
};

/* Takes those whose names begin with one of the words of PREFIXES. False if there is none. */
bool exports_read(struct exports *exports, Elf *elf, const char *prefixes,
		  uint64_t largest_section);
/* The address, as linked, of one whose name begins with one of the words of PREFIXES; or 0. */
uint64_t exports_find(const struct exports *exports, const char *prefixes);
