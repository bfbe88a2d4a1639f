#include "analyze/output/outputs.h"

extern const struct output text_output, json_output, jsonl_output, csv_output, html_output;

static const struct output *const outputs[] = {
	&text_output, &json_output, &jsonl_output, &csv_output, &html_output,
};

const struct output *output_find(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(outputs); i++)
		if (strcmp(outputs[i]->name, name) == 0)
			return outputs[i];
	return NULL;
}
