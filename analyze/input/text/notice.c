#include "analyze/input/text/notice.h"

#include "common/cpuset.h"

#define PERF_LOSS "PERF_RECORD_LOST lost "

static int64_t take_count(struct slice *text)
{
	uint64_t count;

	skip_blanks(text);
	return take_decimal(text, &count) && count <= INT64_MAX ? (int64_t)count : -1;
}

/* The kernel's "CPU:1 [LOST 5 EVENTS]" and trace-cmd's "CPU:1 [5 EVENTS DROPPED]". */
static struct notice parse_loss(struct slice line)
{
	struct notice notice = { NOTICE_NONE, .text = line };
	const char *start = find_text(line, "CPU:");

	if (!start)
		return notice;
	notice.text = trimmed((struct slice){ line.at, start });
	take_last(&notice.text, ":");
	line.at = start + strlen("CPU:");

	int64_t cpu = take_count(&line);

	skip_blanks(&line);
	if (cpu < 0 || cpu >= MAX_CPUS || !take(&line, "["))
		return notice;
	take(&line, "LOST");
	notice.kind = NOTICE_LOSS;
	notice.cpu = (int16_t)cpu;
	notice.count = take_count(&line);
	return notice;
}

/* "entries-in-buffer/entries-written: 10/25   #P:4", or "latency: 0 us, #10/25, ... #P:4)" */
static struct notice parse_totals(struct slice text)
{
	int64_t kept = take_count(&text), written = take(&text, "/") ? take_count(&text) : -1;
	bool overwritten = kept >= 0 && written > kept;

	return (struct notice){
		overwritten ? NOTICE_OVERWRITTEN : NOTICE_CPUS,
		.count = overwritten ? written - kept : -1,
		.cpu_count = take_through(&text, "#P:") ? take_count(&text) : 0,
	};
}

static struct notice parse_comment(struct slice text)
{
	while (take(&text, "#"))
		skip_blanks(&text);
	if (take(&text, "tracer:"))
		return (struct notice){ .kind = NOTICE_START };
	if (take(&text, "entries-in-buffer/entries-written:") ||
	    (take(&text, "latency:") && take_through(&text, "#")))
		return parse_totals(text);
	if (starts_with(text, "CPU ") && find_text(text, " buffer started"))
		return (struct notice){ NOTICE_OVERWRITTEN, .count = -1 };
	if (take(&text, "nrcpus online :"))
		return (struct notice){ NOTICE_CPUS, .cpu_count = take_count(&text) };

	enum notice_kind kind = take(&text, "hostname :")     ? NOTICE_HOST
				: take(&text, "os release :") ? NOTICE_KERNEL
				: take(&text, "arch :")       ? NOTICE_ARCHITECTURE
							      : NOTICE_REMARK;

	return (struct notice){ kind, .text = trimmed(text) };
}

bool may_tell_of_loss(struct slice line, bool from_perf)
{
	drop_last_blanks(&line);
	return starts_with(line, "#") || ends_with(line, "EVENTS]") ||
	       ends_with(line, "DROPPED]") || (from_perf && find_text(line, PERF_LOSS));
}

struct notice notice_parse(struct slice line)
{
	line = trimmed(line);
	if (starts_with(line, "#"))
		return parse_comment(line);
	if (ends_with(line, "EVENTS]") || ends_with(line, "EVENTS DROPPED]"))
		return parse_loss(line);
	if (ends_with(line, "TRACE:"))
		return (struct notice){ .kind = NOTICE_START };
	if (take(&line, "cpus="))
		return (struct notice){ NOTICE_CPUS, .cpu_count = take_count(&line) };

	bool is_remark = line.at == line.end || starts_with(line, "version = ") ||
			 (starts_with(line, "CPU ") && ends_with(line, " is empty"));

	return (struct notice){ .kind = is_remark ? NOTICE_REMARK : NOTICE_NONE };
}

struct notice notice_of_heading(const struct heading *heading)
{
	struct slice text = heading->rest;

	if (!heading->from_perf || !starts_with(text, "PERF_RECORD_"))
		return (struct notice){ .kind = NOTICE_NONE };
	if (!take(&text, PERF_LOSS))
		return (struct notice){ .kind = NOTICE_REMARK };
	return (struct notice){ NOTICE_LOSS, heading->cpu, take_count(&text),
				.text = heading->instance };
}
