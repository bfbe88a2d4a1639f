/*
 * A prev_state that is printed as a number. Its bits have moved between kernels, and text does not
 * say which kernel wrote it, so the values that occur have to tell.
 */
#pragma once

#include "analyze/input/tracepoints.h"

/* Starts as { 0 }. */
struct state_evidence {
	uint64_t lone_bits; /* that were a whole state */
	uint64_t all_bits;
};

void state_evidence_add(struct state_evidence *evidence, uint64_t state);
struct state_bits state_bits_from(const struct state_evidence *evidence);
