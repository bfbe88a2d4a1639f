/*
 * Command lines, as a recording may hold them. An argument can be a password, so only the program's
 * name and the arguments that name existing files are kept, unless WITH_ARGS (--args).
 */
#pragma once

#include "common/bytes.h"

/* Appends that of COMMAND, whose first word is known to be a program. */
void title_of_command(char *const *command, bool with_args, struct bytes *out);
/* Appends that of a running process, or nothing if it is gone. */
void title_of_process(int32_t pid, bool with_args, struct bytes *out);
