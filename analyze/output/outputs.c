#include "analyze/output/outputs.h"

#define WEAK __attribute__((weak))
extern const struct output text_output, json_output, jsonl_output, csv_output;
extern const struct output html_output WEAK;

static const struct output *const outputs[] = {
	&text_output, &json_output, &jsonl_output, &csv_output, &html_output,
};

const struct output *output_find(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(outputs); i++)
		if (outputs[i] && strcmp(outputs[i]->name, name) == 0)
			return outputs[i];
	return NULL;
}
