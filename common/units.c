#include "common/units.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

struct unit {
	const char *name;
	int64_t scale;
};

bool parse_integer(const char *text, int64_t *value)
{
	char *end;

	errno = 0;
	*value = strtoll(text, &end, 10);
	return !errno && end != text && !*end;
}

/* Integer arithmetic throughout: a double cannot hold a long uptime to the nanosecond. */
static bool parse_scaled(const char *text, const struct unit *units,
			 int (*compare)(const char *, const char *), int64_t *value)
{
	size_t whole = strspn(text, "0123456789");
	const char *fraction = text + whole + (text[whole] == '.');
	size_t decimals = strspn(fraction, "0123456789");
	const char *name = fraction + decimals + (fraction[decimals] == ' ');

	while (units->name && compare(units->name, name) != 0)
		units++;
	if (!units->name || whole + decimals == 0 || whole > 18)
		return false;

	int64_t part = 0;

	for (size_t i = decimals; i-- > 0;)
		part = (part + (fraction[i] - '0') * units->scale) / 10;
	return !__builtin_mul_overflow(strtoll(text, NULL, 10), units->scale, value) &&
	       !__builtin_add_overflow(*value, part, value);
}

bool parse_duration(const char *text, int64_t *ns)
{
	static const struct unit units[] = {
		{ "ns", 1 },
		{ "us", NS_PER_US },
		{ "µs", NS_PER_US },
		{ "ms", NS_PER_MS },
		{ "s", NS_PER_S },
		{ "", NS_PER_S },
		{ "m", 60 * NS_PER_S },
		{ "min", 60 * NS_PER_S },
		{ "h", 3600 * NS_PER_S },
		{ "d", 86400 * NS_PER_S },
		{ 0 },
	};

	return parse_scaled(text, units, strcmp, ns);
}

bool parse_size(const char *text, int64_t *bytes)
{
	enum {
		K = 1 << 10,
		M = 1 << 20,
		G = 1 << 30
	};
	static const struct unit units[] = {
		{ "", 1 },   { "B", 1 },   { "K", K }, { "KB", K }, { "KiB", K }, { "M", M },
		{ "MB", M }, { "MiB", M }, { "G", G }, { "GB", G }, { "GiB", G }, { 0 },
	};

	return parse_scaled(text, units, strcasecmp, bytes);
}

/* Three significant digits in the largest of UNITS (smallest first) that fits. */
static struct short_text format_scaled(int64_t value, const struct unit *units)
{
	struct short_text out;
	double magnitude = value < 0 ? -(double)value : (double)value;

	while (units[1].name && magnitude >= 0.9995 * (double)units[1].scale)
		units++;
	magnitude /= (double)units->scale;

	int decimals = units->scale == 1 || magnitude >= 99.95 ? 0 : magnitude >= 9.995 ? 1 : 2;

	snprintf(out.text, sizeof(out.text), "%s%.*f %s", value < 0 ? "-" : "", decimals, magnitude,
		 units->name);
	return out;
}

struct short_text format_duration(int64_t ns)
{
	static const struct unit units[] = {
		{ "ns", 1 }, { "us", NS_PER_US }, { "ms", NS_PER_MS }, { "s", NS_PER_S }, { 0 },
	};

	return format_scaled(ns, units);
}

struct short_text format_size(int64_t bytes)
{
	static const struct unit units[] = {
		{ "B", 1 }, { "KiB", 1 << 10 }, { "MiB", 1 << 20 }, { "GiB", 1 << 30 }, { 0 },
	};

	return format_scaled(bytes, units);
}

struct short_text format_count(int64_t count)
{
	struct short_text out = { { 0 } };
	char digits[24];
	int length = snprintf(digits, sizeof(digits), "%" PRId64, count);
	char *next = out.text;

	for (int i = 0; i < length; i++) {
		*next++ = digits[i];
		if (isdigit(digits[i]) && i < length - 1 && (length - 1 - i) % 3 == 0)
			*next++ = ',';
	}
	return out;
}

struct short_text format_counted(int64_t count, const char *noun)
{
	struct short_text out = format_count(count);
	size_t length = strlen(out.text);

	snprintf(out.text + length, sizeof(out.text) - length, " %s%s", noun,
		 count == 1 ? "" : "s");
	return out;
}

struct short_text format_seconds(int64_t ns)
{
	struct short_text out;

	snprintf(out.text, sizeof(out.text), "%s%" PRId64 ".%09" PRId64, ns < 0 ? "-" : "",
		 imaxabs(ns / NS_PER_S), imaxabs(ns % NS_PER_S));
	return out;
}
