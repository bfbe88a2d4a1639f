#include "analyze/input/ftrace/printk.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <inttypes.h>

#include "common/digits.h"

enum {
	MAX_WIDTH = 4096,
	MAX_TEXT = 64 << 10,
	/* Linux's own numbers. */
	FAMILY_INET = 2,
	FAMILY_INET6 = 10,
};

struct conversion {
	bool left, zeros, alternate;
	char sign;     /* before a positive number, or 0 */
	int width;     /* not negative */
	int precision; /* negative if there is none */
	size_t size;
	char letter;
	char extension[8]; /* of %p */
};

static bool take_width(const char **format, struct printk_arguments *arguments, int *width)
{
	char *end = (char *)*format;
	int64_t number = isdigit((unsigned char)*end) ? strtol(end, &end, 10) : 0;

	if (end == *format && *end == '*') {
		struct value value = arguments->next(arguments, 4);

		number = value.present && !value.text ? (int32_t)value.number : INT64_MAX;
		end++;
	}
	*format = end;
	*width = (int)number;
	return number >= -MAX_WIDTH && number <= MAX_WIDTH;
}

/* *FORMAT is just after the '%'. */
static bool take_conversion(const char **format, size_t long_size,
			    struct printk_arguments *arguments, struct conversion *conversion)
{
	const char *at = *format;

	*conversion = (struct conversion){ .precision = -1, .size = 4 };
	for (; *at && strchr("-0#+ ", *at); at++) {
		conversion->left |= *at == '-';
		conversion->zeros |= *at == '0';
		conversion->alternate |= *at == '#';
		if (*at == '+' || *at == ' ')
			conversion->sign = *at;
	}
	if (!take_width(&at, arguments, &conversion->width))
		return false;
	conversion->left |= conversion->width < 0;
	conversion->width = abs(conversion->width);
	if (*at == '.') {
		at++;
		if (!take_width(&at, arguments, &conversion->precision))
			return false;
	}
	if (*at && strchr("hlLzZt", *at)) {
		bool is_doubled = at[1] == *at;

		conversion->size = *at == 'h'                 ? (is_doubled ? 1 : 2)
				   : *at == 'L' || is_doubled ? 8
							      : long_size;
		at += 1 + is_doubled;
	}
	conversion->letter = *at;
	at += *at != '\0';
	for (size_t i = 0; conversion->letter == 'p' && isalnum((unsigned char)*at); at++)
		if (i + 1 < sizeof(conversion->extension))
			conversion->extension[i++] = *at;
	*format = at;
	return conversion->letter;
}

static void print_integer(const struct conversion *conversion, int64_t value, struct bytes *out)
{
	char letter = conversion->letter;
	bool is_signed = letter == 'd' || letter == 'i';
	int64_t number = narrowed((uint64_t)value, conversion->size, is_signed);
	bool is_negative = is_signed && number < 0;
	uint64_t magnitude = is_negative ? -(uint64_t)number : (uint64_t)number;
	size_t start = out->size;

	if (is_negative || (is_signed && conversion->sign))
		bytes_append(out, is_negative ? "-" : &conversion->sign, 1);
	if (conversion->alternate && magnitude && strchr("oxX", letter))
		bytes_puts(out, letter == 'o' ? "0" : letter == 'x' ? "0x" : "0X");

	int digits = conversion->zeros && !conversion->left && conversion->precision < 0
			     ? conversion->width - (int)(out->size - start)
			     : conversion->precision;

	start = out->size;
	put_digits(out, magnitude,
		   letter == 'x' || letter == 'X' ? 16
		   : letter == 'o'                ? 8
						  : 10,
		   (size_t)MAX(digits, 1));
	for (; letter == 'X' && start < out->size; start++)
		out->data[start] = (uint8_t)toupper(out->data[start]);
}

/* A number is the address of one of the kernel's constant strings. */
static void print_string(const struct ftrace_decoder *decoder, int precision, struct value value,
			 struct bytes *out)
{
	const char *text = value.text ? value.text : ftrace_string_at(decoder, value.number);
	size_t most = MIN(value.text ? value.length : SIZE_MAX, (size_t)MAX_TEXT);

	if (text)
		bytes_append(out, text,
			     strnlen(text, precision < 0 ? most : MIN(most, (size_t)precision)));
	else if (value.number)
		bytes_printf(out, "%" PRIx64, (uint64_t)value.number);
	else
		bytes_puts(out, "(null)");
}

static void print_pointer(struct trace *trace, char extension, int64_t number, struct bytes *out)
{
	uint64_t address = (uint64_t)narrowed((uint64_t)number, (size_t)trace->long_size, false);
	const struct symbol *symbol = extension && strchr("sSfFB", extension)
					      ? module_find(&trace->kernel_image, address)
					      : NULL;

	if (symbol && isupper((unsigned char)extension))
		bytes_printf(out, "%s+0x%" PRIx64, symbol->name, address - symbol->address);
	else if (symbol)
		bytes_puts(out, symbol->name);
	else if (address) {
		bytes_puts(out, "0x");
		put_digits(out, address, 16, 1);
	} else
		bytes_puts(out, extension ? "0x0" : "(nil)");
}

/* Each x of PATTERN is the next byte. */
static bool print_pattern(const char *pattern, struct value array, struct bytes *out)
{
	for (size_t used = 0; *pattern; pattern++) {
		if (*pattern != 'x')
			bytes_append(out, pattern, 1);
		else if (used < array.length)
			bytes_printf(out, "%02x", (uint8_t)array.text[used++]);
		else
			return false;
	}
	return true;
}

static bool print_address(int family, struct value array, size_t offset, struct bytes *out)
{
	char text[INET6_ADDRSTRLEN];

	if (array.length < offset + (family == AF_INET ? 4 : 16))
		return false;
	bytes_puts(out, inet_ntop(family, array.text + offset, text, sizeof(text)));
	return true;
}

static bool print_socket_address(const struct trace *trace, bool with_port, struct value array,
				 struct bytes *out)
{
	const uint8_t *bytes = (const uint8_t *)array.text;
	uint64_t family = array.length >= 4 ? ftrace_number(trace, bytes, 2) : 0;
	bool has_brackets = with_port && family == FAMILY_INET6;

	bytes_puts(out, has_brackets ? "[" : "");
	if (!(family == FAMILY_INET && print_address(AF_INET, array, 4, out)) &&
	    !(family == FAMILY_INET6 && print_address(AF_INET6, array, 8, out)))
		return false;
	if (with_port)
		bytes_printf(out, "%s:%d", has_brackets ? "]" : "", bytes[2] << 8 | bytes[3]);
	return true;
}

static bool print_pointee(const struct trace *trace, const char *extension, struct value array,
			  struct bytes *out)
{
	static const char *const patterns[][2] = {
		{ "M", "x:x:x:x:x:x" },
		{ "m", "xxxxxx" },
		{ "U", "xxxx-xx-xx-xx-xxxxxx" },
		{ "Ub", "xxxx-xx-xx-xx-xxxxxx" },
		{ "I6", "xx:xx:xx:xx:xx:xx:xx:xx" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(patterns); i++)
		if (strcmp(extension, patterns[i][0]) == 0)
			return print_pattern(patterns[i][1], array, out);
	if (strcmp(extension, "I4") == 0 || strcmp(extension, "I6c") == 0)
		return print_address(extension[1] == '4' ? AF_INET : AF_INET6, array, 0, out);
	return strncmp(extension, "IS", 2) == 0 &&
	       print_socket_address(trace, strchr(extension, 'p'), array, out);
}

static bool convert(const struct ftrace_decoder *decoder, const struct conversion *conversion,
		    struct printk_arguments *arguments, struct bytes *out)
{
	char letter = conversion->letter, extension = *conversion->extension;
	bool follows_pointer = extension && !strchr("sSfFxKe", extension);
	struct value value =
		arguments->next(arguments, letter == 's' || follows_pointer ? 0
					   : letter == 'p' ? (size_t)decoder->trace->long_size
					   : letter == 'c' ? 1
							   : conversion->size);

	if (!value.present)
		return false;
	if (letter == 's' || (follows_pointer && arguments->has_printed_pointers))
		print_string(decoder, conversion->precision, value, out);
	else if (value.text)
		return print_pointee(decoder->trace, conversion->extension, value, out);
	else if (letter == 'p')
		print_pointer(decoder->trace, extension, value.number, out);
	else if (letter == 'c')
		bytes_append(out, &(char){ (char)value.number }, (char)value.number != '\0');
	else if (strchr("diuxXo", letter))
		print_integer(conversion, value.number, out);
	else
		return false;
	return true;
}

bool printk_format(const struct ftrace_decoder *decoder, const char *format,
		   struct printk_arguments *arguments, struct bytes *out)
{
	for (size_t limit = out->size + MAX_TEXT; out->size <= limit;) {
		size_t plain = strcspn(format, "%");
		struct conversion conversion;

		bytes_append(out, format, plain);
		format += plain;
		if (!*format++)
			return true;
		if (*format == '%') {
			bytes_append(out, format++, 1);
			continue;
		}

		size_t start = out->size;

		if (!take_conversion(&format, (size_t)decoder->trace->long_size, arguments,
				     &conversion) ||
		    !convert(decoder, &conversion, arguments, out))
			return false;
		bytes_pad(out, start, (size_t)conversion.width, !conversion.left);
	}
	return false;
}
