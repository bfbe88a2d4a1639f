/* A process that still runs leads to a file that lies in its container, or that was deleted. */
#pragma once

#include "common/opts.h"

/*
 * Paths that may be what PID has mapped as PATH. *ROOT becomes that of its root folder, unless it
 * has ended. The caller frees all of them.
 */
text_list mapped_paths(int32_t pid, const char *path, char **root);
