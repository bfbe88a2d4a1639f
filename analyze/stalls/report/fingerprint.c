#include "analyze/stalls/report/fingerprint.h"

#include <ctype.h>

/* The program's own innermost one. */
static const char *function_of(const struct code_lines *code, const char *role)
{
	for (const struct code_line *line = code->all.at; line < vector_end(&code->all); line++)
		for (size_t i = 0; i < line->places.count && strcmp(line->role, role) == 0; i++)
			if (line->places.at[i].is_own && line->places.at[i].function)
				return line->places.at[i].function;
	return NULL;
}

/* A worker's or a frame's number differs from host to host. */
static void append_without_numbers(struct bytes *out, const char *name)
{
	bytes_puts(out, " ");
	for (const char *at = name; *at; at++)
		if (!isdigit((unsigned char)*at) || at == name || !isdigit((unsigned char)at[-1]))
			bytes_append(out, isdigit((unsigned char)*at) ? "N" : at, 1);
}

void fingerprint_of(const struct stall *stall, const struct code_lines *code, struct bytes *out)
{
	/* Whoever happened to take the CPU or the disk is no part of the problem's name. */
	const char *function =
		stall->verdict.cause->is_external ? NULL : function_of(code, "culprit");

	function = function ? function : function_of(code, "victim");
	bytes_puts(out, stall->verdict.cause->name);
	append_without_numbers(out, stall->victim_origin.program.text);
	if (function)
		bytes_printf(out, " %s", function);
	else if (stall->spans)
		append_without_numbers(out, innermost_span(stall->spans));
}
