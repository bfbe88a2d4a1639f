/* Finds the files that have a module's symbols and debug information, by its build id. */
#pragma once

#include <elfutils/libdw.h>

#include "common/map.h"
#include "common/opts.h"

/* Starts as { DIRECTORIES, DOWNLOAD }. It is never freed: see debug_info.h. */
struct debug_files {
	const text_list *directories; /* may be NULL */
	/* The path of a copy from a server, which the caller frees; or NULL. */
	char *(*download)(const char *build_id);
	bool is_indexed;
	struct map index; /* by the hash of a build id: a path */
};

/* Each pointer may be NULL. */
struct module_files {
	Elf *elf;   /* the one with most to tell */
	char *path; /* of that, if it has debug information */
	Dwarf *dwarf;
	bool is_stripped;  /* `elf` has no full symbol table */
	bool is_installed; /* the recorded path is that very file on this machine */
};

/* PID is a process that had it mapped at PATH, and may still have; or 0. Without WITH_LINES,
 * `dwarf` stays NULL: unpacking the C library's takes 60 ms. */
struct module_files debug_files_open(struct debug_files *files, const char *build_id,
				     const char *path, int32_t pid, bool with_lines);

/* libdw opens NAME, which may be relative to the file BESIDE, even if that would block. */
bool is_special_file(const char *beside, const char *name);
