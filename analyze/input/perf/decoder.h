/* Turns perf's samples and switch records into events. Private to this folder. */
#pragma once

#include "analyze/input/perf/file.h"

/* FILE was surveyed. */
struct perf_decoder *perf_decoder_new(struct perf_file *file);
void perf_decoder_free(struct perf_decoder *decoder);

/* Its context is a decoder. */
block_decoder perf_decode_block;
/* Completes switch records, which takes their order. Returns how many events are left. */
size_t perf_complete_switches(struct perf_decoder *decoder, struct timed_event *events,
			      size_t count);
