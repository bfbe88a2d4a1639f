/* From an address in a file to its functions, inlined ones included, and their lines. */
#pragma once

#include "analyze/symbols/debug_files.h"
#include "common/bytes.h"

struct source_lines;

/* It is never freed: see debug_info.h. */
struct source_lines *source_lines_new(const struct module_files *files);
bool source_lines_exist(const struct source_lines *lines);

/*
 * Appends a note "place FUNCTION FILE LINE" for each function at ADDRESS, innermost first, and at
 * least one. SYMBOL is the name that the recorder found, or empty. LINES may be NULL.
 */
void source_lines_note(struct source_lines *lines, uint64_t address, const char *symbol,
		       struct bytes *notes);
