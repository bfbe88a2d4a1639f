/*
 * A flight recorder's triggers, such as "wakeup>15ms,comm=db". The recorder checks them, and
 * `lrec-analyze watch` applies them. It answers with notes (see notes.h) on its standard output:
 *
 *   fired  the trigger's index, how often; then of the longest: start, end, thread id, a sentence
 *   stalls    with --counts: the period's end, a cause, the total length of its stalls, how many
 *   requests  likewise: that end, an address, the total length, how many in each of
 * request_buckets.h until  the time up to which every firing has been told
 */
#pragma once

#include "common/selector.h"

/* A snapshot that has a wait's end explains it best, so a trigger gives it this long to end. */
#define TRIGGER_GRACE_NS 1000000000

enum trigger_kind {
	TRIGGER_WAKEUP,
	TRIGGER_SLEEP,
	TRIGGER_IO,
	TRIGGER_BLOCK,
	TRIGGER_SPAN,
	TRIGGER_REQUEST,
	TRIGGER_TIMER,
	TRIGGER_KINDS,
};

/* What was not given is 0 or NULL. The texts are patterns, as in pattern.h. */
struct trigger {
	const char *text; /* as typed */
	enum trigger_kind kind;
	int64_t least_ns;
	struct selector selector;
	bool blocked;
	bool outgoing;    /* calls to others, rather than requests that are served */
	const char *name; /* of the reason, system call, device, span or address */
	const char *path;
	char *storage;
};

typedef VECTOR(struct trigger) trigger_list;

/* Adds to a trigger_list. */
opt_setter opt_trigger;
void triggers_free(trigger_list *triggers);
