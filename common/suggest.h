/* "Did you mean ...?" */
#pragma once

#include "common/base.h"

/* Starts as { .typed = WORD }. After every candidate was offered, `best` is the closest or NULL. */
struct suggestion {
	const char *typed;
	const char *best;
	size_t distance;
	char hint[96];
};

void suggest_offer(struct suggestion *suggestion, const char *candidate);
/* " Did you mean 'PREFIXbest'?", or "" when nothing was close. */
const char *suggest_hint(struct suggestion *suggestion, const char *prefix);
