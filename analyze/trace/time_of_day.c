#include "analyze/trace/time_of_day.h"

#include <ctype.h>
#include <inttypes.h>
#include <time.h>

#define HOUR_NS (3600 * NS_PER_S)

static struct tm local_parts(int64_t wall_ns)
{
	time_t seconds = (time_t)(wall_ns / NS_PER_S);
	struct tm parts = { 0 };

	localtime_r(&seconds, &parts);
	return parts;
}

struct short_text format_time_of_day(const struct trace *trace, int64_t time_ns, int decimals)
{
	int64_t unit_ns = NS_PER_S;

	for (int i = 0; i < decimals; i++)
		unit_ns /= 10;

	int64_t wall_ns =
		MAX(saturating_add(time_ns, trace->wall_clock_offset_ns + unit_ns - 1), 0);
	struct tm parts = local_parts(wall_ns);
	struct short_text out;

	snprintf(out.text, sizeof(out.text), "%02d:%02d:%02d.%0*" PRId64, parts.tm_hour,
		 parts.tm_min, parts.tm_sec, decimals, wall_ns % NS_PER_S / unit_ns);
	return out;
}

bool parse_time_of_day(const char *text, int64_t *clock_ns)
{
	struct tm parts = { 0 };
	const char *rest = isdigit((unsigned char)*text) ? strptime(text, "%H:%M", &parts) : NULL;
	int64_t seconds_ns = 0;
	char *seconds = xstrdup(rest && *rest == ':' ? rest + 1 : "");

	/* Python's and Java's logs have a comma there. */
	if (strchr(seconds, ','))
		*strchr(seconds, ',') = '.';

	bool is_valid = rest && (!*rest || (strspn(seconds, "0123456789.") == strlen(seconds) &&
					    parse_duration(seconds, &seconds_ns) &&
					    seconds_ns < 61 * NS_PER_S));

	free(seconds);
	*clock_ns = (parts.tm_hour * INT64_C(60) + parts.tm_min) * 60 * NS_PER_S + seconds_ns;
	return is_valid;
}

int64_t time_of_day_in(const struct trace *trace, int64_t clock_ns)
{
	int64_t earliest_ns = trace->start_ns + trace->wall_clock_offset_ns - HOUR_NS, wall_ns = 0;

	for (int days = 0; days < 2 && wall_ns < earliest_ns; days++) {
		struct tm parts = local_parts(earliest_ns);

		parts.tm_mday += days;
		parts.tm_hour = (int)(clock_ns / HOUR_NS);
		parts.tm_min = 0;
		parts.tm_sec = 0;
		parts.tm_isdst = -1;
		wall_ns = mktime(&parts) * NS_PER_S + clock_ns % HOUR_NS;
	}
	return MAX(wall_ns - trace->wall_clock_offset_ns, 0);
}
