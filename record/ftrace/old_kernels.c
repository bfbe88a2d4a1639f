#include "record/ftrace/old_kernels.h"

#include <stdlib.h>

#include "common/base.h"

/* The first releases with "tracing: Dump stacktrace trigger to the corresponding instance". */
static const long mended[][3] = {
	{ 4, 19, 240 }, { 5, 4, 191 }, { 5, 10, 113 }, { 5, 15, 26 }, { 5, 16, 12 },
};

/* Distributions that follow a stable series call all its releases ".0". */
bool misplaces_stacks(const char *release)
{
	char *rest;
	long major = strtol(release, &rest, 10), minor = strtol(rest + (*rest == '.'), &rest, 10);
	long patch = *rest == '.' ? strtol(rest + 1, NULL, 10) : 0;

	for (size_t i = 0; i < ARRAY_SIZE(mended); i++)
		if (major == mended[i][0] && minor == mended[i][1])
			return patch && patch < mended[i][2];
	return major < 5 || (major == 5 && minor < 17);
}
