/* Finding the kernel's trace in a session's folder. Private to this folder. */
#pragma once

#include "analyze/file/input_file.h"
#include "common/mem.h"

struct ctf_folders {
	VECTOR(char *) paths; /* several if the session was rotated */
	bool is_kernel, big_endian, is_ctf2;
};

/* SOURCE may be a trace's folder, or one above it. */
void ctf_folders_find(struct ctf_folders *folders, const struct input_file *input);
/* Reports an error unless the folders make up one trace that can be read. */
bool ctf_folders_check(const struct ctf_folders *folders, const struct input_file *input);
void ctf_folders_free(struct ctf_folders *folders);
