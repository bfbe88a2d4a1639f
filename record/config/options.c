#include "record/config/options.h"

#include "common/cgroup_path.h"
#include "common/log.h"
#include "common/units.h"
#include "record/config/profiles.h"

#define SHORTEST_STATS_PERIOD_NS (10 * NS_PER_MS)
#define SMALLEST_BUFFER (INT64_C(4) << 10)
#define LARGEST_BUFFER (INT64_C(4) << 30)
#define SMALLEST_MAX_SIZE (INT64_C(64) << 10)
#define SHORTEST_KEEP_NS NS_PER_S
#define DEFAULT_KEEP_NS (30 * NS_PER_S)
#define DEFAULT_AFTER_NS NS_PER_S
#define LONGEST_AFTER_NS (600 * NS_PER_S)
#define DEFAULT_COOLDOWN_NS (30 * NS_PER_S)
#define DEFAULT_MAX_SNAPSHOTS 20
#define DEFAULT_OVERHEAD 0.05
#define NOT_GIVEN (-1)

const char *opt_debug(void *field, const char *text)
{
	static const char *const levels[] = { "threads=0", "threads=1", "threads=2" };

	for (size_t i = 0; i < ARRAY_SIZE(levels); i++) {
		if (strcmp(text, levels[i]) == 0) {
			*(int *)field = (int)i;
			return NULL;
		}
	}
	return "threads=1 or threads=2";
}

static const char *set_duration(void *field, const char *text)
{
	return parse_duration(text, field) && *(int64_t *)field > 0
		       ? NULL
		       : "a duration such as 500ms, 10s or 2min";
}

static const char *set_stats_period(void *field, const char *text)
{
	return parse_duration(text ? text : "1s", field) &&
			       *(int64_t *)field >= SHORTEST_STATS_PERIOD_NS
		       ? NULL
		       : "a duration of 10ms or more";
}

static const char *set_buffer_size(void *field, const char *text)
{
	const int64_t *size = field;

	return parse_size(text, field) && *size >= SMALLEST_BUFFER && *size <= LARGEST_BUFFER
		       ? NULL
		       : "a size from 4K to 4G, such as 8M";
}

static const char *set_max_size(void *field, const char *text)
{
	return parse_size(text, field) && *(int64_t *)field >= SMALLEST_MAX_SIZE
		       ? NULL
		       : "a size of 64K or more, such as 500M";
}

/* So 10m is minutes, and 10M is a size. */
static const char *set_keep(void *field, const char *text)
{
	struct keep *keep = field;
	int64_t value;

	if (parse_duration(text, &value)) {
		keep->time_ns = value;
		return value >= SHORTEST_KEEP_NS ? NULL : "a time of 1s or more";
	}
	return set_max_size(&keep->size, text)
		       ? "a time such as 30s, or a size from 64K, such as 500M"
		       : NULL;
}

static const char *set_after(void *field, const char *text)
{
	return parse_duration(text, field) && *(int64_t *)field <= LONGEST_AFTER_NS
		       ? NULL
		       : "a duration from 0 to 10min";
}

static const char *set_overhead(void *field, const char *text)
{
	char *end;
	double percent = strtod(text, &end);
	bool is_percent =
		end != text && (!*end || strcmp(end, "%") == 0) && percent >= 0.1 && percent <= 100;

	*(double *)field = is_percent ? percent / 100 : 0;
	return is_percent || strcmp(text, "none") == 0 ? NULL
						       : "a share from 0.1% to 100%, or none";
}

static const char *set_ring(void *field, const char *text)
{
	static const char *const names[] = {
		[RING_AUTO] = "auto", [RING_MMAP] = "mmap", [RING_READ] = "read"
	};

	for (enum ring_access access = 0; access < ARRAY_SIZE(names); access++) {
		if (strcmp(text, names[access]) == 0) {
			*(enum ring_access *)field = access;
			return NULL;
		}
	}
	return "auto, mmap or read";
}

static const char *set_user_stacks(void *field, const char *text)
{
	static const char *const names[] = { [USER_STACKS_TARGETS] = "targets",
					     [USER_STACKS_ALL] = "all",
					     [USER_STACKS_NONE] = "none" };

	for (enum user_stacks whose = USER_STACKS_TARGETS; whose < ARRAY_SIZE(names); whose++) {
		if (strcmp(text, names[whose]) == 0) {
			*(enum user_stacks *)field = whose;
			return NULL;
		}
	}
	return "targets, all or none";
}

static const char *set_profiles(void *field, const char *text)
{
	struct profile_choice *choice = field;

	choice->given = true;
	return profiles_parse(text, &choice->bits) ? NULL : "a list of " PROFILE_NAMES ", or none";
}

static const char *add_event(void *field, const char *text)
{
	*vector_push((event_requests *)field) = (struct event_request){ text, NULL };
	return NULL;
}

static const char *set_filter(void *field, const char *text)
{
	event_requests *events = field;

	if (!events->count || events->at[events->count - 1].filter)
		return "after an -e of its own, to which it would apply";
	events->at[events->count - 1].filter = text;
	return NULL;
}

static const char *add_span(void *field, const char *text)
{
	const char *colon = strrchr(text, ':');

	return colon && colon != text && colon[1] ? opt_texts(field, text) : "BINARY:FUNCTION";
}

/* These pass an option on to the analyzer, which checks it. */
static const char *pass_on(void *field, const char *option, const char *text)
{
	opt_texts(field, option);
	return opt_texts(field, text);
}

static const char *pass_min(void *field, const char *text)
{
	return pass_on(field, "--min", text);
}

static const char *pass_limit(void *field, const char *text)
{
	return pass_on(field, "--limit", text);
}

static const char *pass_fail_if(void *field, const char *text)
{
	return pass_on(field, "--fail-if", text);
}

static const char *pass_format(void *field, const char *text)
{
	struct record_options *options = field;

	options->report_is_data = strcmp(text, "text") != 0;
	return pass_on(&options->report_words, "--format", text);
}

#define AT(field) offsetof(struct record_options, field)

static const struct opt what_opts[] = {
	{ "profile", 'P', "LIST", set_profiles, AT(profiles), "of " PROFILE_NAMES },
	{ "event", 'e', "SYSTEM:NAME", add_event, AT(events),
	  "a further tracepoint; globs are allowed" },
	{ "filter", 0, "EXPR", set_filter, AT(events), "a kernel filter for the last -e" },
	{ "span", 0, "BINARY:FUNCTION", add_span, AT(spans), "time each call of a function" },
	{ "pid", 'p', "LIST", opt_ids, AT(pids), "attach to running processes" },
	{ "cgroup", 0, "PATH", opt_cgroup, AT(cgroup), "attach to a cgroup and those below it" },
	{ "container", 0, "NAME|ID", opt_container_name, AT(container.container),
	  "attach to a container, and follow its restarts" },
	{ "pod", 0, "NAMESPACE/NAME", opt_container_name, AT(container.pod),
	  "attach to the containers of a pod" },
	{ "user-stacks", 0, "targets|all|none", set_user_stacks, AT(user_stacks),
	  "whose code to record" },
	{ "overhead", 0, "PERCENT|none", set_overhead, AT(overhead),
	  "the share of a busy CPU that -P light may take (5%)" },
	{ "cpus", 'C', "LIST", opt_cpus, AT(cpus), "record only these CPUs" },
	{ "duration", 'd', "TIME", set_duration, AT(duration_ns), "stop after this long" },
	{ "user", 0, "USER", opt_text, AT(user), "run COMMAND as this user" },
	{ "args", 0, NULL, opt_flag, AT(with_args),
	  "also store the targets' arguments and titles, which may hold secrets" },
	{ 0 },
};

static const struct opt how_opts[] = {
	{ "output", 'o', "DIR", opt_text, AT(output),
	  "default lrec.data; an earlier recording becomes DIR.old" },
	{ "max-size", 0, "SIZE", set_max_size, AT(max_size),
	  "stop before the recording outgrows this" },
	{ "buffer-size", 'b', "SIZE", set_buffer_size, AT(buffer_size),
	  "of each ring, per CPU; default 8M, less on large machines" },
	{ "threads", 0, "SPEC", opt_text, AT(threads),
	  "cpu, core, package, numa, N, or READ/AFFINITY:..." },
	{ "ring", 0, "auto|mmap|read", set_ring, AT(ring), "how to reach the kernel's rings" },
	{ "thread-stats", 0, "[=INTERVAL]", set_stats_period, AT(stats_period_ns),
	  "print what each writer does, each second by default" },
	{ "metrics-file", 0, "PATH", opt_text, AT(metrics_path),
	  "keep a Prometheus textfile up to date" },
	{ "quiet", 'q', NULL, opt_flag, AT(quiet), "leave out the opening and closing lines" },
	{ "debug", 0, "threads=N", opt_debug, AT(debug_threads),
	  "1: the writers' layout and totals; 2: also --thread-stats" },
	{ 0 },
};

static const struct opt flight_opts[] = {
	{ "keep", 0, "TIME|SIZE", set_keep, AT(keep),
	  "keep only the latest; SIGUSR1 saves a snapshot" },
	{ "trigger", 0, "EXPR", opt_trigger, AT(triggers),
	  "save one on a slow request, wakeup, timer, sleep, io, block or span" },
	{ "after", 0, "TIME", set_after, AT(after_ns),
	  "how far a snapshot goes on after that (1s)" },
	{ "cooldown", 0, "TIME", opt_duration, AT(cooldown_ns),
	  "triggers then save nothing for this long (30s)" },
	{ "max-snapshots", 0, "N", opt_count, AT(max_snapshots),
	  "delete the oldest beyond this (20; 0 is no limit)" },
	{ "snapshot-dir", 0, "DIR", opt_text, AT(snapshot_directory),
	  "save them here instead of in the recording" },
	{ 0 },
};

static const struct opt why_opts[] = {
	{ "pid", 'p', "LIST", opt_ids, AT(pids), "the running processes to look at" },
	{ "cgroup", 0, "PATH", opt_cgroup, AT(cgroup), "or a cgroup and those below it" },
	{ "container", 0, "NAME|ID", opt_container_name, AT(container.container),
	  "or a container, also after it restarts" },
	{ "pod", 0, "NAMESPACE/NAME", opt_container_name, AT(container.pod),
	  "or the containers of a pod" },
	{ "duration", 'd', "TIME", set_duration, AT(duration_ns), "stop after this long" },
	{ "user-stacks", 0, "targets|all|none", set_user_stacks, AT(user_stacks),
	  "whose code to record" },
	{ "overhead", 0, "PERCENT|none", set_overhead, AT(overhead),
	  "the share of a busy CPU that tracing may take (5%)" },
	{ "user", 0, "USER", opt_text, AT(user), "run COMMAND as this user" },
	{ "args", 0, NULL, opt_flag, AT(with_args),
	  "also store the targets' arguments and titles, which may hold secrets" },
	{ "output", 'o', "DIR", opt_text, AT(output),
	  "keep the recording here; default lrec.data" },
	{ 0 },
};

static const struct opt report_opts[] = {
	{ "min", 0, "TIME", pass_min, AT(report_words), "only what took at least this long" },
	{ "limit", 0, "N", pass_limit, AT(report_words), "rows; 0 is all" },
	{ "format", 0, "FORMAT", pass_format, 0, "text, json, jsonl, csv or html" },
	{ "fail-if", 0, "EXPR", pass_fail_if, AT(report_words),
	  "exit 3 if a row meets it: 'duration>50ms'" },
	{ 0 },
};

/* A span needs only markers, which are always recorded, or a --span. */
static void add_profiles_for(const struct trigger *trigger, unsigned *bits)
{
	static const char *const by_kind[TRIGGER_KINDS] = {
		[TRIGGER_SLEEP] = "stacks", [TRIGGER_IO] = "io",       [TRIGGER_BLOCK] = "block",
		[TRIGGER_REQUEST] = "net",  [TRIGGER_TIMER] = "timer",
	};

	/* The light profile's watch sees every request, whatever is shed. */
	if (trigger->kind == TRIGGER_REQUEST && (*bits & profiles_with(PROFILE_LIGHT)))
		return;
	profiles_parse("sched", bits);
	/* It takes the stacks of long sleeps in any case. */
	if (by_kind[trigger->kind] &&
	    !(trigger->kind == TRIGGER_SLEEP && (*bits & profiles_with(PROFILE_LIGHT))))
		profiles_parse(by_kind[trigger->kind], bits);
}

static bool settle_triggers(struct record_options *options)
{
	for (size_t i = 0; i < options->triggers.count; i++) {
		const struct trigger *trigger = &options->triggers.at[i];

		if (trigger->kind == TRIGGER_SPAN && !options->spans.count && !options->command)
			return fail(
				"--trigger '%s' could never fire: spans come from --span, or from "
				"the markers of a COMMAND",
				trigger->text);
		if ((trigger->kind == TRIGGER_REQUEST || trigger->kind == TRIGGER_IO) &&
		    !has_target(options) && (options->profiles.bits & profiles_with(PROFILE_LIGHT)))
			return fail("--trigger '%s' could never fire: the light profile follows "
				    "the calls of targets only. Give -p, --cgroup or a COMMAND",
				    trigger->text);
		add_profiles_for(trigger, &options->profiles.bits);
	}
	if (options->triggers.count && !is_flight_recorder(options))
		options->keep.time_ns = DEFAULT_KEEP_NS;
	return true;
}

static bool take_default(int64_t *value, int64_t fallback)
{
	bool given = *value != NOT_GIVEN;

	*value = given ? *value : fallback;
	return !given;
}

static bool settle_flight(struct record_options *options)
{
	bool has_defaults = !options->snapshot_directory;

	has_defaults &= take_default(&options->after_ns, DEFAULT_AFTER_NS);
	has_defaults &= take_default(&options->cooldown_ns, DEFAULT_COOLDOWN_NS);
	has_defaults &= take_default(&options->max_snapshots, DEFAULT_MAX_SNAPSHOTS);
	if (!settle_triggers(options))
		return false;
	if (!is_flight_recorder(options))
		return has_defaults ||
		       fail("--after, --cooldown, --max-snapshots and --snapshot-dir "
			    "need --keep or --trigger");
	return !options->max_size || fail("--max-size stops a recording, and a flight recorder "
					  "never stops; bound its size "
					  "with --keep SIZE");
}

static bool settle_user_stacks(struct record_options *options)
{
	unsigned *bits = &options->profiles.bits, code = profiles_with(PROFILE_USER_STACKS);

	if (options->user_stacks == USER_STACKS_NONE)
		*bits &= ~code;
	else if (options->user_stacks == USER_STACKS_ALL ||
		 (options->user_stacks == USER_STACKS_TARGETS && has_target(options)))
		profiles_parse("code", bits);
	return !(*bits & code) || has_target(options) || options->user_stacks == USER_STACKS_ALL ||
	       fail("-P code records the targets' code, and there is none. Give -p, --cgroup or a "
		    "COMMAND, or else --user-stacks all");
}

static unsigned default_profiles(const struct record_options *options)
{
	return profiles_with(PROFILE_DEFAULT |
			     (has_target(options) ? PROFILE_DEFAULT_WITH_TARGET : 0));
}

/* What the user or a trigger has asked for besides is never shed. */
static bool settle_light(struct record_options *options)
{
	unsigned *bits = &options->profiles.bits;
	bool is_given = options->overhead >= 0;

	if (!(*bits & profiles_with(PROFILE_LIGHT))) {
		options->overhead = 0;
		return !is_given ||
		       fail("--overhead is the budget of the light profile: add -P light");
	}
	options->overhead = is_given ? options->overhead : DEFAULT_OVERHEAD;
	options->kept_detail = profiles_parts(*bits) |
			       (options->spans.count ? DETAIL_CALLS | DETAIL_SCHEDULER : 0);
	/* These count on every request. */
	if (options->overhead >= DEFAULT_OVERHEAD || options->kept_detail ||
	    options->triggers.count || options->metrics_path)
		options->kept_detail |= DETAIL_HOOKS;
	*bits |= default_profiles(options);
	return true;
}

static bool settle(struct record_options *options, const char *last_word)
{
	if (!options->command && strcmp(last_word, "--") == 0)
		return fail("a COMMAND must follow '--'");
	if (options->user && !options->command)
		return fail("--user says who runs COMMAND, and there is no COMMAND");
	if (!options->profiles.given)
		options->profiles.bits = default_profiles(options);
	if (!settle_flight(options) || !settle_light(options) || !settle_user_stacks(options))
		return false;
	if (!options->profiles.bits && !options->events.count && !options->spans.count &&
	    !options->command)
		return fail("nothing to record: -P none needs -e, --span or a COMMAND");
	if (options->debug_threads >= 2 && !options->stats_period_ns)
		options->stats_period_ns = NS_PER_S;
	return true;
}

static enum opts_result parse(struct record_options *options, const struct global_options *global,
			      const struct command_line *command_line, int argc, char **argv)
{
	int first;

	*options = (struct record_options){ .overhead = NOT_GIVEN,
					    .after_ns = NOT_GIVEN,
					    .cooldown_ns = NOT_GIVEN,
					    .max_snapshots = NOT_GIVEN,
					    .debug_threads = global->debug_threads,
					    .words = argv };

	options->tells_verdict = command_line->groups->opts == why_opts;
	if (options->tells_verdict)
		set_profiles(&options->profiles, "light");

	enum opts_result result = opts_parse(command_line, argc, argv, &first);

	if (result != OPTS_PARSED)
		return result;
	options->output_is_named = options->output;
	if (!options->output)
		options->output = "lrec.data";
	options->command = first < argc ? argv + first : NULL;
	return settle(options, argv[argc - 1]) ? OPTS_PARSED : OPTS_WRONG;
}

enum opts_result record_options_parse(struct record_options *options,
				      const struct global_options *global, int argc, char **argv)
{
	const struct opt_group groups[] = {
		{ "What to record", what_opts, options },
		{ "How", how_opts, options },
		{ "Flight recorder", flight_opts, options },
	};
	const struct command_line command_line = {
		.name = "lrec record",
		.usage = "Usage: lrec record [OPTIONS] [-- COMMAND [ARG...]]\n\n"
			 "Records until COMMAND or the -p processes end, -d is over, or Ctrl-C.\n"
			 "The default profiles are sched,stacks,irq,timer,block.\nA target adds "
			 "io,net,locks,code.\n",
		.examples = "  lrec record -d 10s\n"
			    "  lrec record -- make -j8\n"
			    "  lrec record -p 1234 -P sched,syscalls --thread-stats\n"
			    "  lrec record --keep 30s --trigger 'wakeup>15ms,comm=db'\n"
			    "  lrec record -e 'timer:hrtimer_*' -e signal:signal_generate "
			    "--filter 'sig == 9'\n",
		.groups = groups,
		.group_count = ARRAY_SIZE(groups),
		.stop_at_operand = true,
	};

	return parse(options, global, &command_line, argc, argv);
}

enum opts_result why_options_parse(struct record_options *options,
				   const struct global_options *global, int argc, char **argv)
{
	const struct opt_group groups[] = {
		{ "What to record", why_opts, options },
		{ "The report", report_opts, options },
	};
	const struct command_line command_line = {
		.name = "lrec why",
		.usage = "Usage: lrec why [OPTIONS] [-- COMMAND [ARG...]]\n\n"
			 "Records lightly until COMMAND or the -p processes end, -d is over, or "
			 "Ctrl-C.\n"
			 "Then it says what stalled, why, and in which code.\n",
		.examples = "  lrec why -- make -j8\n"
			    "  lrec why -p 1234 -d 30s\n"
			    "  lrec why --fail-if 'duration>50ms' -- ./server --selftest\n",
		.groups = groups,
		.group_count = ARRAY_SIZE(groups),
		.stop_at_operand = true,
	};

	return parse(options, global, &command_line, argc, argv);
}

void record_options_free(struct record_options *options)
{
	free(options->pids.at);
	free(options->cgroup);
	free(options->events.at);
	free(options->spans.at);
	free(options->report_words.at);
	triggers_free(&options->triggers);
}
