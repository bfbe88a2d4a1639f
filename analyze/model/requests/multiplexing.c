/*
 * With one request at a time, the two ends take turns. With several, two requests come in a row,
 * and later two answers. HTTP/1.1 looks so if a header and a body come apart both ways. But those
 * differ in size, whereas two requests are alike, and a second answer is like some first one.
 *
 * Streams that keep in step take turns too. Only the start of their connection gives them away.
 */
#include "analyze/model/requests/multiplexing.h"

enum {
	/* MySQL closes a statement with 9 bytes, and gets no answer. HTTP/2 asks with more. */
	SMALLEST_BYTES = 10,
	/* From here on, messages may be the segments of a longer one. */
	SEGMENT_BYTES = 1000,
	SLACK = 8,
	/* Answers that are alike by chance are outweighed by those that are not. */
	ALIKE_WEIGHT = 4,
	ENOUGH_WEIGHT = 4 * ALIKE_WEIGHT,
	FEW_PIECES = 4,
	MOST_BATCHED = 8,
	FEWEST_PIPELINED = 3,

	/* HTTP/2 opens with a preface, and acknowledges the server's settings with a bare frame. */
	PREFACE_BYTES = 24,
	BARE_FRAME_BYTES = 9,
	OPENING_QUESTIONS = 3,
	/* gRPC adds this frame to the first answer after a request. */
	WINDOW_UPDATE_BYTES = 13,
	PING_BYTES = 17,
	/* The opening under TLS 1.3. */
	CLIENT_HELLO_BYTES = 200,
	TLS_RECORD_BYTES = 22,
	TLS_BARE_FRAME_BYTES = BARE_FRAME_BYTES + TLS_RECORD_BYTES,
	TLS_OPENING_QUESTIONS = 6,
	/* MySQL's greeting is longer. */
	MOST_SETTINGS_BYTES = 64,
};

#define OVERTAKEN_NS (20 * NS_PER_MS)

static void mark(struct overlaps *self, struct endpoint *endpoint)
{
	self->is_multiplexed = endpoint->is_multiplexed = true;
	self->is_opening = false;
}

static void add_evidence(struct overlaps *self, struct endpoint *endpoint)
{
	endpoint->overlaps = (uint8_t)MIN(endpoint->overlaps + ALIKE_WEIGHT, ENOUGH_WEIGHT);
	if (endpoint->overlaps == ENOUGH_WEIGHT)
		mark(self, endpoint);
}

static bool are_alike(uint32_t a, uint32_t b)
{
	return MIN(a, b) >= SMALLEST_BYTES && MAX(a, b) < SEGMENT_BYTES &&
	       MAX(a, b) - MIN(a, b) <= MAX((uint32_t)SLACK, MAX(a, b) / SLACK);
}

/* Requests that wait in the socket are read together, as by an event loop. */
static void count_batch(struct overlaps *self)
{
	uint32_t larger = MAX(self->latest.size, self->whole_size),
		 smaller = MIN(self->latest.size, self->whole_size);

	if (larger != smaller && smaller >= SMALLEST_BYTES && larger < SEGMENT_BYTES &&
	    larger % smaller == 0)
		self->batched = (uint8_t)MIN(self->batched + larger / smaller - 1, MOST_BATCHED);
	if (self->latest.size)
		self->whole_size = self->latest.size;
}

/* The latest question is whole. */
static void compare_questions(struct overlaps *self)
{
	count_batch(self);
	if (!self->former.size || !self->latest.size)
		return;
	if (!are_alike(self->former.size, self->latest.size)) {
		self->pieces = (uint8_t)MIN(self->pieces + 1, FEW_PIECES);
		self->owed -= self->owed > 0;
	} else if (!self->owed++) {
		self->since_ns = self->former.time_ns;
		self->was_overtaken = false;
	}
}

/* TLS 1.2 says goodbye with as many bytes as that frame has, so another message must follow. */
static void follow_opening(struct overlaps *self, struct endpoint *endpoint, uint32_t size)
{
	bool follows_answer = self->questions && !self->latest.size;

	if (self->questions++ == 0)
		self->first_size = size;
	if ((self->has_acknowledged && self->first_size >= PREFACE_BYTES) ||
	    (follows_answer && size == BARE_FRAME_BYTES && self->questions <= OPENING_QUESTIONS &&
	     self->first_size >= PREFACE_BYTES))
		mark(self, endpoint);
	self->has_acknowledged = follows_answer && size == TLS_BARE_FRAME_BYTES &&
				 self->first_size >= CLIENT_HELLO_BYTES;
	self->is_opening &= self->has_acknowledged || self->questions < TLS_OPENING_QUESTIONS;
}

/* gRPC pings as soon as a request comes, to size its window. Nothing answers the echo. */
static bool was_echo(const struct overlaps *self)
{
	return (self->latest.size == PING_BYTES ||
		self->latest.size == PING_BYTES + TLS_RECORD_BYTES) &&
	       self->first_sizes[0] == self->latest.size + WINDOW_UPDATE_BYTES;
}

void overlaps_add_question(struct overlaps *self, struct endpoint *endpoint, struct message message)
{
	if (unlikely(self->is_opening))
		follow_opening(self, endpoint, message.size);
	if (unlikely(was_echo(self)) && message.size != self->latest.size)
		add_evidence(self, endpoint);
	compare_questions(self);
	self->in_row = are_alike(self->latest.size, message.size) ? self->in_row + 1 : 0;
	if (!self->in_row)
		self->row_start_ns = message.time_ns;
	self->was_overtaken |= self->owed && !self->latest.size;
	self->former = self->latest;
	self->latest = message;
}

/* Messages that need no answer come in rows too, but then no answer is the larger for them. */
int64_t overlaps_pipeline_start(const struct overlaps *self, uint32_t size)
{
	uint32_t usual = UINT32_MAX;

	for (size_t i = 0; i < ARRAY_SIZE(self->first_sizes) && self->first_sizes[i]; i++)
		usual = MIN(usual, self->first_sizes[i]);
	return self->latest.size && self->in_row >= FEWEST_PIPELINED - 1 &&
			       size / usual >= self->in_row
		       ? self->row_start_ns
		       : 0;
}

static bool came_first_before(const struct overlaps *self, uint32_t size)
{
	bool found = false;

	for (size_t i = 0; i < ARRAY_SIZE(self->first_sizes); i++)
		found |= self->first_sizes[i] == size ||
			 self->first_sizes[i] == size + WINDOW_UPDATE_BYTES;
	return found && are_alike(size, size);
}

static void add_first_answer(struct overlaps *self, uint32_t size)
{
	compare_questions(self);
	self->latest.size = self->former.size = 0;
	if (size != self->first_sizes[0])
		memmove(self->first_sizes + 1, self->first_sizes,
			sizeof(self->first_sizes) - sizeof(size));
	self->first_sizes[0] = size;
}

static void add_further_answer(struct overlaps *self, struct endpoint *endpoint,
			       struct message message)
{
	bool is_like_last = are_alike(self->first_sizes[0], message.size);
	bool is_late = is_like_last && self->owed && self->was_overtaken &&
		       self->pieces < FEW_PIECES &&
		       message.time_ns - self->since_ns >= OVERTAKEN_NS;

	if (!is_like_last && !came_first_before(self, message.size)) {
		endpoint->overlaps = (uint8_t)MAX(endpoint->overlaps - 1, 0);
		return;
	}
	if (self->owed)
		self->owed--;
	else if (self->batched)
		self->batched--;
	else
		return;
	add_evidence(self, endpoint);
	if (is_late)
		mark(self, endpoint);
}

void overlaps_add_answer(struct overlaps *self, struct endpoint *endpoint, struct message message)
{
	/* A server need not wait with its settings. */
	if (unlikely(self->is_opening) && !self->questions) {
		self->has_acknowledged |= message.size == BARE_FRAME_BYTES;
		self->is_opening = message.size <= MOST_SETTINGS_BYTES;
	}
	if (likely(self->latest.size))
		add_first_answer(self, message.size);
	else
		add_further_answer(self, endpoint, message);
}
