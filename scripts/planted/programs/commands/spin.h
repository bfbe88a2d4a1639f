#pragma once

#include <err.h>
#include <stdio.h>
#include <time.h>

static inline double seconds(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec + now.tv_nsec / 1e9;
}

/* Computes for that long. It is a macro so that samples fall in the caller, inlined or not. */
#define SPIN(length)                                                                               \
	for (double end = seconds(CLOCK_MONOTONIC) + (length); seconds(CLOCK_MONOTONIC) < end;)    \
		for (volatile int i = 0; i < 4000; i++)                                            \
	continue

static inline void note(double value)
{
	FILE *file = fopen("clock", "a");

	if (!file || fprintf(file, "%f\n", value) < 0 || fclose(file))
		err(1, "clock");
}
