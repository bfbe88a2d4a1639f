/* A process that sleeps until the recorder has gone, however it went, and cleans up after it. */
#pragma once

#include <sys/types.h>

#include "record/instance.h"

struct guardian {
	pid_t pid;    /* 0 if there is none */
	int lifeline; /* the pipe whose closing wakes it */
};

/* Call it before any thread starts and before anything is made in the kernel. */
bool guardian_start(struct guardian *guardian, const struct tag *tag);
/* With nothing LEFT_OVER the guardian ends. Otherwise it stays until it can remove that. */
void guardian_dismiss(struct guardian *guardian, bool left_over);
