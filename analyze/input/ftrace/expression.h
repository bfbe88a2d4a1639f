/* The C expressions that follow "print fmt:" in a format file. Private to this folder. */
#pragma once

#include "analyze/input/ftrace/format.h"

enum node_kind {
	NODE_NUMBER,
	NODE_STRING,
	NODE_FIELD,
	NODE_NAME, /* a constant that the kernel left unresolved */
	NODE_CALL, /* of the helper named `text` */
	NODE_BRACES,
	NODE_CAST, /* to `number` bytes, signed if that is negative */
	NODE_INDEX,
	NODE_CHOICE,
	NODE_BINARY, /* unary operators are written as these too */
};

struct node {
	enum node_kind kind;
	int height;
	int64_t number;
	const char *text; /* interned, or an operator's spelling */
	const struct ftrace_field *field;
	struct node *first; /* operand */
	struct node *next;  /* of the same parent */
};

struct arguments {
	struct node *first; /* the format string; NULL if the text could not be parsed */
	VECTOR(struct node *) owned;
};

struct arguments *arguments_parse(const struct ftrace_format *format);
void arguments_free(struct arguments *arguments);

/* Not `present` for a helper that prints, or for what cannot be worked out. */
struct value node_value(const struct trace *trace, const struct node *node,
			const struct event *event);

/* Takes a string literal, and any that directly follow it, off *TEXT. The result is interned. */
const char *literal_take(struct trace *trace, const char **text);
