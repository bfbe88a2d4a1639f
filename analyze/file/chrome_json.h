/*
 * Chrome's JSON traces hold ftrace's text in one string. That can be larger than the memory, and
 * need not be valid UTF-8, so it is taken out as it passes.
 */
#pragma once

#include "common/base.h"

enum json_place {
	JSON_BEFORE_KEY,
	JSON_BEFORE_TEXT,
	JSON_IN_TEXT,
	JSON_PAST_TEXT,
};

/* Any object may be such a trace, since its keys come in any order. */
bool is_json(const uint8_t *head, size_t size);
bool has_chrome_events(const uint8_t *text, size_t size);
/* Moves *IN and *OUT on as far as they go, which may leave the start of the key or of an escape. */
enum json_place chrome_json_take(enum json_place place, const uint8_t **in, const uint8_t *in_end,
				 uint8_t **out, const uint8_t *out_end);
