/* Set-ups for cmocka: recordings large enough for the reader's second thread. */
#pragma once

#include "common/mem.h"
#include "tests/support/builder.h"
#include "tests/support/crowd.h"

struct subject {
	char *path;
	struct crowd_truth truth;
};

static inline int record(void **state, struct crowd_options options)
{
	struct subject *subject = *state = xmalloc(sizeof(*subject));

	options.events = 101000;
	options.all_profiles = true;
	subject->path = scratch_directory();
	subject->truth = crowd_record(subject->path, &options);
	return 0;
}

/* More streams than are loaded ahead, and payloads that seldom repeat. */
static inline int record_many(void **state)
{
	return record(state, (struct crowd_options){ 80, 4000, .chunk_events = 60 });
}

/* Payloads that repeat, and are decoded once for each chunk. */
static inline int record_few(void **state)
{
	return record(state, (struct crowd_options){ 3, 12, .chunk_events = 3000 });
}

static inline int remove_recording(void **state)
{
	struct subject *subject = *state;

	remove_scratch_directory(subject->path);
	free(subject);
	return 0;
}

#define ON(test, setup)                                                                            \
	{                                                                                          \
#test ", " #setup, test, setup, remove_recording, NULL                             \
	}
