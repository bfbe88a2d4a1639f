/* Turns bundles into events. Private to this folder. */
#pragma once

#include "analyze/input/perfetto/survey.h"

/* FILE was surveyed. */
struct perfetto_decoder *perfetto_decoder_new(struct perfetto_file *file);
void perfetto_decoder_free(struct perfetto_decoder *decoder);

/* Its context is a decoder. */
block_decoder perfetto_decode_block;
/* Compact events leave out who was on the CPU, which follows from their order. */
void perfetto_complete(struct perfetto_decoder *decoder, const struct timed_event *events,
		       size_t count);
