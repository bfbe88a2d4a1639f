#include "analyze/input/input.h"

#include "analyze/input/foreign.h"

#define WEAK __attribute__((weak))
extern const struct input lrec_input;
extern const struct input tracedat_input WEAK, ctf_input WEAK, text_input WEAK, feather_input WEAK;

/* Formats with a signature come before those that are recognised by their looks. */
static const struct input *const inputs[] = {
	&lrec_input, &tracedat_input, &ctf_input, &text_input, &feather_input,
};

const struct input *input_for(const struct source *source)
{
	/* An archive of a trace would pass for the trace itself. */
	if (refuse_by_signature(source))
		return NULL;
	for (size_t i = 0; i < ARRAY_SIZE(inputs); i++)
		if (inputs[i] && inputs[i]->probe(source))
			return inputs[i];
	refuse_by_looks(source);
	return NULL;
}
