#include "analyze/commands/options.h"

#include <sys/stat.h>

#include "analyze/commands/commands.h"
#include "analyze/output/outputs.h"
#include "common/cgroup_path.h"
#include "common/log.h"

static const char *choose_view(void *field, enum view view)
{
	enum view *chosen = field;

	if (*chosen != VIEW_STATS && *chosen != view)
		return "allowed with another of --top, --log and --hist";
	*chosen = view;
	return NULL;
}

static const char *opt_top(void *field, const char *text)
{
	(void)text;
	return choose_view(field, VIEW_TOP);
}

static const char *opt_log(void *field, const char *text)
{
	(void)text;
	return choose_view(field, VIEW_LOG);
}

static const char *opt_hist(void *field, const char *text)
{
	(void)text;
	return choose_view(field, VIEW_HIST);
}

static const char *opt_format(void *field, const char *text)
{
	const struct output **output = field;

	*output = output_find(text);
	return *output ? NULL : "one of text, json, jsonl, csv and html";
}

static const char *opt_condition(void *field, const char *text)
{
	return condition_parse(text, vector_push(&((struct report_options *)field)->fail_if))
		       ? NULL
		       : "a condition such as 'p99>2ms' (quote it for the shell)";
}

static const char *opt_rate(void *field, const char *text)
{
	char *end;
	double rate = *(double *)field = strtod(text, &end);

	return !*end && rate >= 1e-3 && rate <= 1e6 ? NULL : "a clock rate in MHz, such as 2400";
}

static const char *opt_directory(void *field, const char *text)
{
	struct stat status;

	return stat(text, &status) == 0 ? opt_texts(field, text)
					: "a directory or a file that exists";
}

/* A bare number is seconds, as everywhere, but few latencies are that long. */
static const char *opt_latency(void *field, const char *text)
{
	const char *wanted = opt_duration(field, text);

	if (!wanted && *(int64_t *)field && !text[strspn(text, "0123456789.")])
		log_warning("%s without a unit means %s seconds; write %sus or %sms for less", text,
			    text, text, text);
	return wanted;
}

static const char *opt_step(void *field, const char *text)
{
	return opt_latency(field, text) || !*(int64_t *)field ? "a time above 0, such as 10us"
							      : NULL;
}

#define AT(member) offsetof(struct run_options, member)

const struct opt view_opts[] = {
	{ "top", 0, NULL, opt_top, AT(view), "the longest, one row each" },
	{ "log", 0, NULL, opt_log, AT(view), "all of them, as they end" },
	{ "hist", 0, NULL, opt_hist, AT(view), "a histogram" },
	{ "step", 0, "TIME", opt_step, AT(step_ns),
	  "the width of its rows; otherwise they double" },
	{ 0 },
};

const struct opt filter_opts[] = {
	{ "begin", 0, "TIME", opt_time, AT(filter.begin),
	  "07:59:00.250, +2s from the start, or trace seconds" },
	{ "end", 0, "TIME", opt_time, AT(filter.end), "likewise" },
	{ "tid", 0, "LIST", opt_ids, AT(filter.selector.tids), "only these threads" },
	{ "pid", 0, "LIST", opt_ids, AT(filter.selector.pids),
	  "only the threads of these processes" },
	{ "tree", 0, "LIST", opt_ids, AT(filter.selector.trees),
	  "only these processes and their descendants" },
	{ "cgroup", 0, "PATH", opt_cgroup, AT(filter.selector.cgroup),
	  "only this cgroup and those below it" },
	{ "container", 0, "NAME|ID", opt_container_name, AT(filter.selector.container.container),
	  "only this container" },
	{ "pod", 0, "NAMESPACE/NAME", opt_container_name, AT(filter.selector.container.pod),
	  "only the containers of this pod" },
	{ "comm", 0, "GLOB", opt_texts, AT(filter.selector.comms),
	  "only threads of this name; repeatable" },
	{ "cpu", 0, "LIST", opt_cpus, AT(filter.selector.cpus), "only these CPUs" },
	{ "rt", 0, NULL, opt_flag, AT(filter.selector.real_time), "only real-time threads" },
	{ "prio", 0, "LIST", opt_prios, AT(filter.selector.prios),
	  "only these priorities: 80, 50-99, nice5, deadline" },
	{ "min", 0, "TIME", opt_latency, AT(filter.min_ns), "only what took at least this long" },
	{ "max", 0, "TIME", opt_latency, AT(filter.max_ns), "only what took at most this long" },
	{ 0 },
};

const struct opt output_opts[] = {
	{ "format", 0, "FORMAT", opt_format, AT(report.output), "text, json, jsonl, csv or html" },
	{ "table", 0, "NAME", opt_text, AT(report.table), "only this table" },
	{ "sort", 0, "COLUMN", opt_text, AT(report.sort), "such as max, total, p99 or comm" },
	{ "reverse", 0, NULL, opt_flag, AT(report.reverse), "reverse the order" },
	{ "limit", 0, "N", opt_count, AT(report.limit), "rows; 0 is all (text: 20)" },
	{ "relative", 0, NULL, opt_flag, AT(report.relative_times),
	  "count times from the trace's start" },
	{ "wall-clock", 0, NULL, opt_flag, AT(report.wall_clock),
	  "add the host name and UTC time to each row" },
	{ "interval", 0, "TIME", opt_duration, AT(interval_ns), "one report for each period" },
	{ "follow", 0, NULL, opt_flag, AT(follow), "keep reading while the recording grows" },
	{ "fail-if", 0, "EXPR", opt_condition, AT(report), "exit 3 if a row meets it: 'p99>2ms'" },
	{ 0 },
};

const struct opt file_opts[] = {
	{ "output", 'o', "FILE", opt_text, AT(output_path), "write here instead of stdout" },
	{ "cycles-per-us", 0, "MHZ", opt_rate, AT(cycles_per_us),
	  "the rate of a clock that counts cycles" },
	{ "debug-dir", 0, "DIR", opt_directory, AT(debug_dirs),
	  "look here too for debug information; repeatable" },
	{ 0 },
};

text_list input_paths(char **operands)
{
	text_list paths = { 0 };

	do
		*vector_push(&paths) = *operands ? *operands++ : DEFAULT_INPUT;
	while (*operands);
	return paths;
}

void run_options_init(struct run_options *options)
{
	*options = (struct run_options){
		.report = { .output = output_find("text"), .limit = -1 },
		.filter = { .max_ns = INT64_MAX },
	};
}

bool run_options_check(struct run_options *options)
{
	const struct filter_options *filter = &options->filter;

	options->report.periodic = options->interval_ns > 0;
	options->report.live = options->follow;
	if (options->step_ns && choose_view(&options->view, VIEW_HIST))
		return fail("--step is for --hist, not for --top or --log");
	if (filter->min_ns > filter->max_ns)
		return fail("--min is above --max, so nothing could be selected");
	if (filter->begin.given && filter->end.given &&
	    filter->begin.from_start == filter->end.from_start && filter->begin.ns > filter->end.ns)
		return fail("--begin is after --end, so nothing could be selected");
	if (options->report.periodic && options->interval_ns < NS_PER_MS)
		return fail("--interval must be at least 1ms");
	return true;
}

void run_options_free(struct run_options *options)
{
	free(options->report.fail_if.at);
	free(options->debug_dirs.at);
	bytes_free(&options->report.selection);
	selector_free(&options->filter.selector);
}
