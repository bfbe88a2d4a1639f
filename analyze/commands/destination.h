/* Where results go: stdout, or the file of -o, which is replaced only by a finished result. */
#pragma once

#include <stdio.h>

#include "common/opts.h"

struct destination {
	FILE *file;
	const char *path;
	char *temporary; /* NULL when writing in place */
};

/*
 * Unless everyone may read all INPUTS, the file at PATH and all that this process makes from now on
 * are private. Opening a destination does this.
 */
void destination_keep_private(const char *path, const char *const *inputs, size_t count);
/* Under sudo, a new file is that of the user who called sudo, who could not read it otherwise. */
void destination_give_to_caller(const char *path);

/* PATH may be NULL or "-". A LIVE result is written in place. INPUT is never overwritten. */
bool destination_open(struct destination *destination, const char *path, const char *input,
		      bool live);
/* The same for a finished result, from any number of INPUTS. */
bool destination_open_beside(struct destination *destination, const char *path,
			     const text_list *inputs);
/* Returns STATUS, or STATUS_FAILED with an error if the writing failed. */
enum exit_status destination_close(struct destination *destination, enum exit_status status);
