/* What tells one ELF file from every other, to the recorder and to the analyzer alike. */
#pragma once

#include <libelf.h>
#include <stdbool.h>

#define CONTENT_ID_MARK 'h'

struct build_id {
	char text[2 * 32 + 1];
};

/*
 * Its GNU build id in hexadecimal. For a file without one, CONTENT_ID_MARK and a hash of its first
 * MiB, which is read through FD.
 */
struct build_id build_id_of(Elf *elf, int fd);
/* Empty if SIZE is none that a build id has. */
struct build_id build_id_from(const void *bits, ssize_t size);
/* For text from a file, before it becomes part of a path. */
bool build_id_is_valid(const char *text);
