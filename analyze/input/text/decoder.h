/* Turns the part of a line after its header into an event. */
#pragma once

#include "analyze/input/numeric_state.h"
#include "analyze/input/text/event_header.h"

#define MAX_TEXT_TYPES 16384

struct text_decoder *text_decoder_new(struct trace *trace, const struct state_evidence *states);
void text_decoder_free(struct text_decoder *decoder);

/*
 * EVENT points into the header's `rest`. A stack event comes without its frames, which are on the
 * next lines. False if the text makes no sense.
 */
bool text_decode(struct text_decoder *decoder, const struct event_header *header,
		 struct event *event);
/* Makes EVENT a kernel stack, still without frames. */
void text_decode_as_stack(struct text_decoder *decoder, struct event *event);
/* True for a kernel's and for a user's stack. */
bool is_text_stack(const struct event *event);
