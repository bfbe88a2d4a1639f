#include "analyze/input/input.h"

#include "analyze/input/unsupported.h"

extern const struct input lrec_input, tracedat_input, perf_input, ctf_input, perfetto_input,
	text_input, feather_input;

/* Formats with a signature come before those that are recognised by their looks. */
static const struct input *const inputs[] = {
	&lrec_input,     &tracedat_input, &perf_input,    &ctf_input,
	&perfetto_input, &text_input,     &feather_input,
};

const struct input *input_for(const struct input_file *file)
{
	/* Some of those would pass for text or for Feather-Trace. */
	if (refuse_by_signature(file))
		return NULL;
	for (size_t i = 0; i < ARRAY_SIZE(inputs); i++)
		if (inputs[i]->probe(file))
			return inputs[i];
	refuse_by_looks(file);
	return NULL;
}

static open_hook *after_open;

void input_set_open_hook(open_hook *hook)
{
	after_open = hook;
}

void *input_open(const struct input *input, struct input_file *file, struct trace *trace,
		 const struct input_request *request)
{
	trace->format = input->name;

	void *self = input->open(file, trace, request);

	if (self && after_open)
		after_open(trace, request);
	return self;
}
