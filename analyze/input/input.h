/* An input turns one trace format into events in time order. */
#pragma once

#include <stdatomic.h>

#include "analyze/file/input_file.h"
#include "analyze/input/coverage.h"

struct input_request {
	/* Wait for a recording to grow, until its recorder ends or `*stop` is set. */
	bool follow;
	const atomic_bool *stop;
	bool wants_identity;
};

struct input {
	const char *name; /* `format` in JSON, unless open() sets a more exact one */
	bool can_follow;
	bool is_doubtful; /* its probe takes many a file that is no trace */
	/* Looks at the content, never at the name. */
	bool (*probe)(const struct input_file *file);
	/* Fills in what it can of TRACE. On failure it reports an error and returns NULL. */
	void *(*open)(struct input_file *file, struct trace *trace,
		      const struct input_request *request);
	/*
	 * Before the first read: nothing before BEGIN_NS is wanted, except who is who and the
	 * threads' states at that time. May be NULL.
	 */
	void (*seek)(void *self, int64_t begin_ns);
	/* The number of events, valid until the next call; 0 at the end; -1 after reporting an
	 * error. */
	ssize_t (*read)(void *self, struct timed_event *events, size_t capacity);
	/* The share that was read so far, from 0 to 1, or -1 if unknown. May be NULL. */
	double (*progress)(const void *self);
	/* What the trace hides, if the input looked through it on opening. May be NULL. */
	const struct coverage *(*coverage)(const void *self);
	void (*close)(void *self);
};

/* Reports an error and returns NULL if no input knows the format. */
const struct input *input_for(const struct input_file *file);
/* Calls the input's open(), and then the hook. */
void *input_open(const struct input *input, struct input_file *file, struct trace *trace,
		 const struct input_request *request);

/* For main(), to suit the process to a trace that was just opened. */
typedef void open_hook(const struct trace *trace, const struct input_request *request);
void input_set_open_hook(open_hook *hook);
