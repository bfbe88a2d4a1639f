#include "analyze/input/ftrace/expression.h"

#include <ctype.h>

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

enum {
	MAX_NESTING = 100
};

struct parser {
	const struct ftrace_format *format;
	struct trace *trace;
	struct arguments *arguments;
	const char *at;
	int depth;
	bool failed;
};

/* A spelling comes before any that it starts with. */
static const struct {
	const char *spelling;
	int precedence;
} operators[] = {
	{ "||", 1 }, { "&&", 2 }, { "==", 6 }, { "!=", 6 }, { "<=", 7 }, { ">=", 7 },
	{ "<<", 8 }, { ">>", 8 }, { "|", 3 },  { "^", 4 },  { "&", 5 },  { "<", 7 },
	{ ">", 7 },  { "+", 9 },  { "-", 9 },  { "*", 10 }, { "/", 10 }, { "%", 10 },
};

static uint64_t apply(const char *spelling, uint64_t a, uint64_t b)
{
	bool doubled = spelling[1] == spelling[0], or_equal = spelling[1] == '=';

	switch (spelling[0]) {
	case '|':
		return doubled ? a || b : a | b;
	case '&':
		return doubled ? a && b : a & b;
	case '^':
		return a ^ b;
	case '=':
		return a == b;
	case '!':
		return a != b;
	case '<':
		return doubled ? a << (b & 63) : (int64_t)a < (int64_t)b || (or_equal && a == b);
	case '>':
		return doubled ? a >> (b & 63) : (int64_t)a > (int64_t)b || (or_equal && a == b);
	case '+':
		return a + b;
	case '-':
		return a - b;
	case '*':
		return a * b;
	default:
		return !b ? 0 : spelling[0] == '/' ? a / b : a % b;
	}
}

static struct value number_value(uint64_t number)
{
	return (struct value){ true, .number = (int64_t)number };
}

static struct value element_of(const struct trace *trace, const struct ftrace_field *field,
			       struct value array, uint64_t index)
{
	if (!field || !array.text || index >= array.length / field->element_size)
		return (struct value){ 0 };

	const uint8_t *from = (const uint8_t *)array.text + index * field->element_size;

	return number_value((uint64_t)narrowed(ftrace_number(trace, from, field->element_size),
					       field->element_size, field->is_signed));
}

// NOLINTBEGIN(misc-no-recursion): the parser limits the nesting
struct value node_value(const struct trace *trace, const struct node *node,
			const struct event *event)
{
	if (node->kind == NODE_NUMBER)
		return number_value((uint64_t)node->number);
	if (node->kind == NODE_STRING)
		return (struct value){ true, 0, node->text, strlen(node->text) };
	if (node->kind == NODE_FIELD)
		return ftrace_value(trace, node->field, event->raw, event->raw_size);
	if (!node->first || node->kind == NODE_BRACES)
		return (struct value){ 0 };

	const struct node *second = node->first->next;
	struct value a = node_value(trace, node->first, event);

	if (node->kind == NODE_CALL && strstr(node->text, "_array_len"))
		return number_value(a.length);
	if (node->kind == NODE_CALL)
		return strncmp(node->text, "__get_", 6) == 0 ? a : (struct value){ 0 };
	if (!a.present)
		return a;
	if (node->kind == NODE_CAST)
		return a.text ? a
			      : number_value((uint64_t)narrowed((uint64_t)a.number,
								(size_t)llabs(node->number),
								node->number < 0));
	if (node->kind == NODE_CHOICE)
		return node_value(trace, a.number || a.text ? second : second->next, event);

	struct value b = node_value(trace, second, event);

	if (!b.present)
		return b;
	return node->kind == NODE_INDEX
		       ? element_of(trace, node->first->field, a, (uint64_t)b.number)
		       : number_value(apply(node->text, (uint64_t)a.number, (uint64_t)b.number));
}

const char *literal_take(struct trace *trace, const char **text)
{
	struct bytes content = { 0 };
	const char *at = *text;

	for (; *at == '"'; at += strspn(at, " ")) {
		for (at++; *at && *at != '"'; at++) {
			bool escaped = *at == '\\' && at[1];

			at += escaped;
			bytes_append(&content,
				     escaped && *at == 'n'   ? "\n"
				     : escaped && *at == 't' ? "\t"
							     : at,
				     1);
		}
		at += *at == '"';
	}

	const char *result = trace_string(trace, bytes_text(&content));

	bytes_free(&content);
	*text = at;
	return result;
}

static bool take(struct parser *parser, const char *token)
{
	parser->at += strspn(parser->at, " \t\n");
	if (parser->failed || strncmp(parser->at, token, strlen(token)) != 0)
		return false;
	parser->at += strlen(token);
	return true;
}

static void expect(struct parser *parser, const char *token)
{
	parser->failed |= !take(parser, token);
}

static const char *take_name(struct parser *parser)
{
	size_t length = strspn(parser->at, NAME_CHARACTERS);

	parser->failed |= !length;
	parser->at += length;
	return trace_intern(parser->trace, parser->at - length, length);
}

/* What has only constant operands becomes a constant, as most of a list of flags does. */
static struct node *add(struct parser *parser, struct node node)
{
	bool is_constant = node.kind >= NODE_CAST && node.kind != NODE_INDEX;
	struct node *copy = xmalloc(sizeof(*copy));

	for (const struct node *operand = node.first; operand; operand = operand->next) {
		node.height = MAX(node.height, operand->height + 1);
		is_constant &= operand->kind == NODE_NUMBER;
	}
	if (is_constant)
		node = (struct node){ NODE_NUMBER,
				      .number = node_value(parser->trace, &node, NULL).number };
	parser->failed |= node.height > MAX_NESTING;
	*copy = node;
	*vector_push(&parser->arguments->owned) = copy;
	return copy;
}

static struct node *add_number(struct parser *parser, int64_t number)
{
	return add(parser, (struct node){ NODE_NUMBER, .number = number });
}

static struct node *add_binary(struct parser *parser, const char *spelling, struct node *a,
			       struct node *b)
{
	a->next = b;
	return add(parser, (struct node){ NODE_BINARY, .text = spelling, .first = a });
}

static struct node *parse_expression(struct parser *parser);

static struct node *parse_list(struct parser *parser, const char *closing)
{
	struct node *first = NULL, **last = &first;

	while (!parser->failed && !(*closing && take(parser, closing))) {
		*last = parse_expression(parser);
		last = &(*last)->next;
		if (!take(parser, ",")) {
			expect(parser, closing);
			break;
		}
	}
	return first;
}

static struct node *add_field(struct parser *parser, const char *name)
{
	const struct ftrace_field *field = ftrace_field_named(parser->format, name);

	return add(parser,
		   (struct node){ field ? NODE_FIELD : NODE_NAME, .text = name, .field = field });
}

static struct node *parse_primary(struct parser *parser)
{
	if (take(parser, "REC->") || take(parser, "(REC)->"))
		return add_field(parser, take_name(parser));
	if (take(parser, "{"))
		return add(parser, (struct node){ NODE_BRACES, .first = parse_list(parser, "}") });
	if (take(parser, "(")) {
		struct node *inner = parse_expression(parser);

		expect(parser, ")");
		return inner;
	}

	const char *at = parser->at;

	if (*at == '"')
		return add(parser, (struct node){ NODE_STRING, .text = literal_take(parser->trace,
										    &parser->at) });
	if (at[0] == '\'' && at[1] && at[2] == '\'') {
		parser->at += 3;
		return add_number(parser, at[1]);
	}

	const char *name = take_name(parser);

	if (isdigit((unsigned char)*name))
		return add_number(parser, (int64_t)strtoull(name, NULL, 0));
	if (strcmp(name, "true") == 0 || strcmp(name, "false") == 0)
		return add_number(parser, *name == 't');
	if (take(parser, "("))
		return add(parser, (struct node){ NODE_CALL, .text = name,
						  .first = parse_list(parser, ")") });
	return add_field(parser, name); /* as in __get_str(name) */
}

/* Words in parentheses are a type if an operand follows them. Returns the cast's `number`, or 0. */
static int64_t take_cast(struct parser *parser)
{
	const char *at = parser->at;

	if (*at++ != '(')
		return 0;
	at += strspn(at, " ");

	size_t length = strspn(at, NAME_CHARACTERS " *");

	if (!length || isdigit((unsigned char)*at) || at[length] != ')')
		return 0;

	const char *type = trace_intern(parser->trace, at, length);
	const char *rest = at + length + 1 + strspn(at + length + 1, " ");
	int64_t size = ftrace_type_size(parser->trace, type);

	if (!*rest || (!strchr(NAME_CHARACTERS "(~\"", *rest) && !(size && *rest == '-')))
		return 0;
	parser->at = rest;
	return !size ? 8 : strchr(type, '*') || type[strspn(type, "_")] == 'u' ? size : -size;
}

static struct node *parse_operand(struct parser *parser)
{
	struct node *node;
	int64_t cast;

	parser->failed |= ++parser->depth > MAX_NESTING;
	if (parser->failed) {
		node = add_number(parser, 0);
	} else if (take(parser, "-")) {
		node = add_binary(parser, "*", parse_operand(parser), add_number(parser, -1));
	} else if (take(parser, "~")) {
		node = add_binary(parser, "^", parse_operand(parser), add_number(parser, -1));
	} else if (take(parser, "!")) {
		node = add_binary(parser, "==", parse_operand(parser), add_number(parser, 0));
	} else {
		cast = take_cast(parser);
		node = cast ? add(parser, (struct node){ NODE_CAST, .number = cast,
							 .first = parse_operand(parser) })
			    : parse_primary(parser);
	}
	while (take(parser, "[")) {
		node->next = parse_expression(parser);
		node = add(parser, (struct node){ NODE_INDEX, .first = node });
		expect(parser, "]");
	}
	parser->depth--;
	return node;
}

static struct node *parse_binary(struct parser *parser, int least_precedence)
{
	struct node *node = parse_operand(parser);

	for (;;) {
		const char *before = parser->at;
		size_t i = 0;

		while (i < ARRAY_SIZE(operators) && !take(parser, operators[i].spelling))
			i++;
		if (i == ARRAY_SIZE(operators) || operators[i].precedence < least_precedence) {
			parser->at = before;
			return node;
		}
		node = add_binary(parser, operators[i].spelling, node,
				  parse_binary(parser, operators[i].precedence + 1));
	}
}

static struct node *parse_expression(struct parser *parser)
{
	struct node *node = parse_binary(parser, 1);

	if (!take(parser, "?"))
		return node;
	parser->depth++;
	node->next = parse_expression(parser);
	expect(parser, ":");
	node->next->next = parse_expression(parser);
	parser->depth--;
	return add(parser, (struct node){ NODE_CHOICE, .first = node });
}
// NOLINTEND(misc-no-recursion)

struct arguments *arguments_parse(const struct ftrace_format *format)
{
	struct arguments *arguments = xcalloc(1, sizeof(*arguments));
	struct parser parser = { format, format->decoder->trace, arguments,
				 .at = format->print_format };
	struct node *first = parse_list(&parser, "");

	if (!parser.failed && !*parser.at && first && first->kind == NODE_STRING)
		arguments->first = first;
	return arguments;
}

void arguments_free(struct arguments *arguments)
{
	if (!arguments)
		return;
	for (size_t i = 0; i < arguments->owned.count; i++)
		free(arguments->owned.at[i]);
	free(arguments->owned.at);
	free(arguments);
}
