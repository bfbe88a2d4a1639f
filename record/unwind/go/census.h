/*
 * Looks at the goroutines of one process, which goes on running. One that has not run since the
 * look before has stayed where it is, and only then is its stack read, once.
 */
#pragma once

#include "record/unwind/go/cohorts.h"
#include "record/unwind/go/layout.h"

/* Starts as { 0 }, but for its cohorts. */
struct census {
	struct go_layout layout;
	struct cohorts cohorts;
	VECTOR(struct goroutine) goroutines; /* as in the program's list, which only grows */
	size_t next;                         /* 0 between looks */
	size_t newcomers;               /* that the latest look was the first to find waiting */
	int64_t started_ns, earlier_ns; /* when the latest look began, and the one before */
	struct onset onset;             /* of those newcomers */
	struct site_cache sites;
};

enum census_progress {
	CENSUS_FAILED,
	CENSUS_UNDER_WAY,
	CENSUS_DONE,
};

/* Does the next part of a look, in about a millisecond or less. It looks at MOST goroutines. */
enum census_progress census_step(struct census *self, const struct go_program *program, size_t most,
				 struct bytes *buffer);
/* Stands for a look, if there are no newcomers and the process has not run since the last began. */
void census_repeat(struct census *self, const struct go_program *program);
void census_free(struct census *self);
