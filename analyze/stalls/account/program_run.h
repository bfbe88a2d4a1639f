/* One run of a program: a process, from its start or an exec to its exit or the next exec. */
#pragma once

#include "analyze/trace/event.h"

/* A counted reference. Its texts are its own, and NULL while they are unknown. */
struct program_run {
	uint32_t references;
	int32_t pid;
	char *title; /* its command line */
	char *input; /* the file that it seems to have worked on */
	int64_t running_ns;
};

/* These take NULL too. */
struct program_run *program_run_hold(struct program_run *run);
void program_run_release(struct program_run *run);
