/* Prints an event as the kernel would. What it cannot follow is shown as plain fields instead. */
#include "analyze/input/ftrace/expression.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <inttypes.h>

#include "analyze/base/fields.h"

enum {
	MAX_WIDTH = 256,
	MAX_LINE = 256 << 10,
};

struct printer {
	struct ftrace_decoder *decoder;
	const struct event *event;
	struct bytes *out;
	/* The arguments are either expressions, or what trace_printk() packed. */
	const struct node *next;
	struct value packed;
	size_t unpacked;
	bool failed;
};

/* One "%-08.3llx" */
struct conversion {
	char flags[6];
	int width, precision; /* the precision is -1 if there is none */
	size_t size;
	char letter;
};

static struct value value_of(struct printer *printer, const struct node *node)
{
	struct value value = node ? node_value(printer->decoder->trace, node, printer->event)
				  : (struct value){ 0 };

	printer->failed |= !value.present;
	return value;
}

static const struct node *take_node(struct printer *printer)
{
	const struct node *node = printer->next;

	printer->next = node ? node->next : NULL;
	return node;
}

/* A SIZE of 0 asks for a string. */
static struct value take_value(struct printer *printer, size_t size)
{
	if (!printer->packed.text)
		return value_of(printer, take_node(printer));

	size_t alignment = MAX(MIN(size, 4), 1);
	size_t start = MIN((printer->unpacked + alignment - 1) / alignment * alignment,
			   printer->packed.length);
	const char *from = printer->packed.text + start;
	size_t left = printer->packed.length - start,
	       length = size ? size : strnlen(from, left) + 1;

	printer->failed |= length > left;
	printer->unpacked = start + length;
	if (printer->failed || !size)
		return (struct value){ true, 0, from, MIN(length, left) };
	return (struct value){ true,
			       .number = (int64_t)ftrace_number(printer->decoder->trace,
								(const uint8_t *)from, size) };
}

static void print_text(struct printer *printer, struct value value)
{
	const char *constant = map_get(&printer->decoder->strings, (uint64_t)value.number, 0);

	if (value.text)
		bytes_append(printer->out, value.text, strnlen(value.text, value.length));
	else if (constant)
		bytes_puts(printer->out, constant);
	else
		bytes_printf(printer->out, "0x%" PRIx64, (uint64_t)value.number);
}

/* NAMES is a list of { number, "name" }. With a SEPARATOR, they are bits. */
static void print_names(struct printer *printer, uint64_t number, const char *separator,
			const struct node *names)
{
	const char *lead = "";

	for (; names; names = names->next) {
		const struct node *key = names->kind == NODE_BRACES ? names->first : NULL;

		if (!key || key->kind != NODE_NUMBER || !key->next ||
		    key->next->kind != NODE_STRING)
			continue;

		uint64_t bits = (uint64_t)key->number;

		if (separator ? !number || (number & bits) != bits : number != bits)
			continue;
		bytes_printf(printer->out, "%s%s", lead, key->next->text);
		if (!separator)
			return;
		number &= ~bits;
		lead = separator;
	}
	if (number || !separator)
		bytes_printf(printer->out, "%s0x%" PRIx64, lead, number);
}

static void print_hex(struct printer *printer, struct value bytes, uint64_t count,
		      const char *separator)
{
	for (size_t i = 0; i < MIN(count, bytes.length); i++)
		bytes_printf(printer->out, "%s%02x", i ? separator : "", (uint8_t)bytes.text[i]);
}

static void print_helper(struct printer *printer, const struct node *call)
{
	const char *name = call->text + strlen("__print_");
	struct value subject = value_of(printer, call->first);
	const struct node *second = call->first ? call->first->next : NULL;

	if (strncmp(name, "symbolic", 8) == 0)
		print_names(printer, (uint64_t)subject.number, NULL, second);
	else if (strncmp(name, "flags", 5) == 0 && second && second->kind == NODE_STRING)
		print_names(printer, (uint64_t)subject.number, second->text, second->next);
	else if (strcmp(name, "hex") == 0 || strcmp(name, "hex_str") == 0)
		print_hex(printer, subject, (uint64_t)value_of(printer, second).number,
			  name[3] ? "" : " ");
	else
		printer->failed = true;
}

static void print_string_argument(struct printer *printer)
{
	if (printer->packed.text) {
		print_text(printer, take_value(printer, 0));
		return;
	}

	const struct node *node = take_node(printer);

	while (node && node->kind == NODE_CHOICE) {
		struct value condition = value_of(printer, node->first);

		node = condition.number || condition.text ? node->first->next
							  : node->first->next->next;
	}
	if (node && node->kind == NODE_CALL && strncmp(node->text, "__print_", 8) == 0)
		print_helper(printer, node);
	else
		print_text(printer, value_of(printer, node));
}

static void print_function(struct printer *printer, uint64_t address, bool with_offset)
{
	const struct symbol *symbol = symbols_find(printer->decoder->symbols, address);

	if (!symbol)
		bytes_printf(printer->out, "0x%" PRIx64, address);
	else if (with_offset)
		bytes_printf(printer->out, "%s+0x%" PRIx64, symbol->name,
			     address - symbol->address);
	else
		bytes_puts(printer->out, symbol->name);
}

/* KIND is what follows "%p". */
static void print_pointer(struct printer *printer, const char *kind)
{
	struct value value = take_value(printer, (size_t)printer->decoder->trace->long_size);
	bool is_ipv6 = strncmp(kind, "I6", 2) == 0 && value.length >= 16;
	char address[INET6_ADDRSTRLEN];

	if (*kind && strchr("SsFfB", *kind))
		print_function(printer, (uint64_t)value.number, isupper((unsigned char)*kind));
	else if (is_ipv6 || (strncmp(kind, "I4", 2) == 0 && value.length >= 4))
		bytes_puts(printer->out, inet_ntop(is_ipv6 ? AF_INET6 : AF_INET, value.text,
						   address, sizeof(address)));
	else if (*kind == 'M' && value.text)
		print_hex(printer, value, 6, ":");
	else if (value.text)
		printer->failed = true;
	else
		bytes_printf(printer->out, "0x%" PRIx64, (uint64_t)value.number);
}

static void print_number(struct printer *printer, const struct conversion *conversion)
{
	bool is_signed = conversion->letter == 'd' || conversion->letter == 'i';
	uint64_t number = (uint64_t)take_value(printer, conversion->size).number;
	char format[16] = "%", *end = stpcpy(stpcpy(format + 1, conversion->flags), "*.*ll");

	*end = conversion->letter;
	bytes_printf(printer->out, format, conversion->width, conversion->precision,
		     (long long)narrowed(number, conversion->size, is_signed));
}

static int take_width(struct printer *printer, const char **at)
{
	char *end = (char *)*at + 1;
	int64_t width = **at == '*'                    ? (int32_t)take_value(printer, 4).number
			: isdigit((unsigned char)**at) ? strtol(*at, &end, 10)
						       : (end--, 0);

	*at = end;
	return (int)MIN(MAX(width, 0), MAX_LINE);
}

static struct conversion take_conversion(struct printer *printer, const char **text)
{
	struct conversion conversion = { .precision = -1, .size = 4 };
	const char *at = *text;
	size_t count = strspn(at, "-+ #0");

	memcpy(conversion.flags, at, MIN(count, sizeof(conversion.flags) - 1));
	at += count;
	conversion.width = take_width(printer, &at);
	conversion.width = MIN(conversion.width, MAX_WIDTH);
	if (*at == '.') {
		at++;
		conversion.precision = take_width(printer, &at);
	}
	count = strspn(at, "hlLzZt");
	if (count && *at == 'h')
		conversion.size = count > 1 ? 1 : 2;
	else if (count)
		conversion.size =
			count > 1 || *at == 'L' ? 8 : (size_t)printer->decoder->trace->long_size;
	at += count;
	conversion.letter = *at;
	*text = at + (*at != '\0');
	return conversion;
}

/* Cuts and pads what was printed from START on. */
static void fit(struct bytes *out, size_t start, const struct conversion *conversion)
{
	if (conversion->precision >= 0)
		out->size = MIN(out->size, start + (size_t)conversion->precision);

	size_t length = out->size - start,
	       missing = (size_t)MAX(conversion->width - (int)length, 0);
	uint8_t *padding = bytes_extend(out, missing);

	if (!strchr(conversion->flags, '-')) {
		padding = out->data + start;
		memmove(padding + missing, padding, length);
	}
	memset(padding, ' ', missing);
}

static void print_formatted(struct printer *printer, const char *at)
{
	struct bytes *out = printer->out;
	size_t limit = out->size + MAX_LINE;

	while (*at && !printer->failed) {
		size_t plain = strcspn(at, "%");

		bytes_append(out, at, plain);
		at += plain;
		if (!*at++)
			break;

		struct conversion conversion = take_conversion(printer, &at);
		size_t start = out->size;

		if (conversion.letter == '%') {
			bytes_puts(out, "%");
		} else if (conversion.letter == 'c') {
			*bytes_extend(out, 1) = (uint8_t)take_value(printer, 1).number;
		} else if (conversion.letter == 's') {
			print_string_argument(printer);
			fit(out, start, &conversion);
		} else if (conversion.letter == 'p') {
			print_pointer(printer, at);
			while (isalnum((unsigned char)*at))
				at++;
		} else if (conversion.letter && strchr("diuxXo", conversion.letter)) {
			print_number(printer, &conversion);
		} else {
			printer->failed = true;
		}
		printer->failed |= out->size > limit;
	}
}

/* trace_printk() records where its format is, and packs the arguments. */
static void print_packed(struct printer *printer, const struct ftrace_format *format)
{
	const struct trace *trace = printer->decoder->trace;
	const struct event *event = printer->event;
	struct value values[3];

	for (size_t i = 0; i < ARRAY_SIZE(values); i++)
		values[i] = ftrace_value(trace, &format->fields.at[i], event->raw, event->raw_size);

	const char *text = map_get(&printer->decoder->strings, (uint64_t)values[1].number, 0);

	printer->packed = values[2];
	printer->failed = !text;
	print_function(printer, (uint64_t)values[0].number, false);
	bytes_puts(printer->out, ": ");
	print_formatted(printer, text ? text : "");
}

void ftrace_describe(const struct event *event, struct bytes *out)
{
	struct ftrace_format *format = (struct ftrace_format *)event->type;
	struct printer printer = { format->decoder, event, .out = out };
	size_t start = out->size;

	if (!format->printer)
		format->printer = arguments_parse(format);
	printer.next = format->printer->first;
	if (event->kind == EVENT_MARKER)
		bytes_append(out, event->string.text, event->string.length);
	else if (format->fields.count == 3 && strcmp(format->type.name, "bprint") == 0)
		print_packed(&printer, format);
	else if (printer.next && event->kind != EVENT_STACK)
		print_formatted(&printer, take_node(&printer)->text);
	else
		printer.failed = true;

	if (printer.failed) {
		out->size = start;
		event_format_fields(event, out);
	} else if (out->size > start && out->data[out->size - 1] == '\n') {
		out->size--;
	}
}
