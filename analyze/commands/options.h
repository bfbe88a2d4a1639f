/* The options that every report shares. */
#pragma once

#include "analyze/replay/run.h"

/* All these tables store into a struct run_options. */
extern const struct opt view_opts[], filter_opts[], output_opts[], file_opts[];

/* OPERANDS ends with NULL. If it is empty, this gives the default input. */
text_list input_paths(char **operands);

void run_options_init(struct run_options *options);
/* After parsing: reports an error if the options contradict each other. */
bool run_options_check(struct run_options *options);
void run_options_free(struct run_options *options);
