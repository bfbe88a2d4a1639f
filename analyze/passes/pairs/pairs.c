/* The time between a start and its stop: the options, and an application's own spans. */
#include "analyze/passes/pairs/pairs.h"

#include "common/log.h"

static void report_spans(void *context)
{
	struct pairs *pairs = context;
	struct run *run = pairs->run;

	if (run->is_last && !run->is_optional && !spans_begun(pairs->spans) &&
	    !run->trace->spans.count && !run->options->filter.end.given) {
		log_error(
			"%s holds no spans. Write 'B|PID|NAME' and 'E' to $LREC_MARKER, record "
			"with --span BINARY:FUNCTION, or name two events with --start and --stop.",
			run->trace->path);
		run->failed = true;
		return;
	}
	pairs_report_counts(pairs, spans_pairing(pairs->spans), spans_open(pairs->spans));
}

static bool check_options(const struct pairs_options *options, bool has_overheads)
{
	const struct event_selector *events = options->events;
	bool has_events = events[ROLE_START].pattern;

	if (has_events != (events[ROLE_STOP].pattern != NULL))
		return fail("--start and --stop go together");
	if (!events[ROLE_SUSPEND].pattern != !events[ROLE_RESUME].pattern)
		return fail("--suspend and --resume go together");
	if (has_events && has_overheads)
		return fail(
			"the pairs in a Feather-Trace file are found without --start and --stop. "
			"Choose among them with --name.");
	if (!has_events && options->by.field)
		return fail(
			"--group-by: a field needs --start and --stop. Otherwise give thread or "
			"cpu.");
	if (!has_events && (events[ROLE_SUSPEND].pattern || options->scope || options->keys.count ||
			    options->where.count || options->nests))
		return fail(
			"--match, --key, --where, --nest and --suspend need --start and --stop");
	if (!has_overheads && (options->best_effort || options->interrupted))
		return fail("--best-effort and --interrupted are for Feather-Trace files");
	return true;
}

static enum exit_status start(void *context, struct run *run)
{
	struct pairs *pairs = context;
	bool has_overheads = run->trace->kinds & KIND(EVENT_OVERHEAD);

	pairs->run = run;
	if (!check_options(&pairs->options, has_overheads))
		return STATUS_USAGE;
	if (has_overheads)
		return pairs_start_overheads(pairs);
	if (pairs->options.events[ROLE_START].pattern)
		return pairs_start_events(pairs);
	pairs->spans = model_spans(run->model);
	spans_listen(pairs->spans, pairs_take, pairs);
	run_add_reporter(run, (struct reporter){ .self = pairs, .report = report_spans });
	pairs_declare_tables(pairs);
	return STATUS_OK;
}

static void free_pairs(void *context)
{
	struct pairs *pairs = context;
	struct pairs_options *options = &pairs->options;

	for (size_t i = 0; i < PAIR_ROLES; i++)
		event_selector_free(&options->events[i]);
	for (size_t i = 0; i < options->keys.count; i++) {
		free(options->keys.at[i].opening);
		free(options->keys.at[i].closing);
	}
	for (size_t i = 0; i < options->where.count; i++)
		event_condition_free(&options->where.at[i]);
	free(options->keys.at);
	free(options->where.at);
	free(options->names.at);
	map_clear(&pairs->name_matches, NULL);
}

static const char *opt_event(void *field, const char *text)
{
	return event_selector_parse(field, text);
}

static const char *opt_scope(void *field, const char *text)
{
	static const char *const names[] = {
		[SCOPE_THREAD] = "thread",
		[SCOPE_CPU] = "cpu",
		[SCOPE_ANY] = "any",
	};

	for (size_t scope = SCOPE_THREAD; scope < ARRAY_SIZE(names); scope++) {
		if (strcmp(text, names[scope]) == 0) {
			*(enum pair_scope *)field = (enum pair_scope)scope;
			return NULL;
		}
	}
	return "one of thread, cpu and any";
}

static const char *opt_keys(void *field, const char *text)
{
	struct pairs_options *options = field;
	char *copy = xstrdup(text), *rest = copy;
	bool ok = true;

	while (rest) {
		char *closing = strsep(&rest, ","), *opening = strsep(&closing, "=");

		closing = closing ? closing : opening;
		ok &= *opening && *closing;
		*vector_push(&options->keys) =
			(struct key_field){ xstrdup(opening), xstrdup(closing) };
	}
	free(copy);
	return ok ? NULL : "a list of fields such as dev,sector or pid=next_pid";
}

static const char *opt_where(void *field, const char *text)
{
	struct pairs_options *options = field;

	if (options->where.count == MAX_WHERE)
		return "within the limit of 32 uses";
	return event_condition_parse(vector_push(&options->where), text);
}

#define AT(member) offsetof(struct pairs, options.member)
#define ALL_OPTIONS offsetof(struct pairs, options)

static const struct opt opts[] = {
	{ "name", 0, "GLOB", opt_texts, AT(names), "only pairs of this name; repeatable" },
	{ "group-by", 0, "WHAT", opt_group_by, AT(by), "thread, cpu, or a field of either event" },
	{ "start", 0, "EVENT", opt_event, AT(events[ROLE_START]),
	  "[SYSTEM:]NAME, or 'NAME if CONDITION'" },
	{ "stop", 0, "EVENT", opt_event, AT(events[ROLE_STOP]), "likewise" },
	{ "match", 0, "WHAT", opt_scope, AT(scope), "thread (default), cpu, or any (with --key)" },
	{ "key", 0, "FIELDS", opt_keys, ALL_OPTIONS, "equal in both: dev,sector or pid=next_pid" },
	{ "where", 0, "CONDITION", opt_where, ALL_OPTIONS, "only pairs that meet it: 'ret < 0'" },
	{ "nest", 0, NULL, opt_flag, AT(nests), "a second start nests instead of replacing" },
	{ "suspend", 0, "EVENT", opt_event, AT(events[ROLE_SUSPEND]),
	  "execution time stops at this event" },
	{ "resume", 0, "EVENT", opt_event, AT(events[ROLE_RESUME]), "and goes on at this one" },
	{ "best-effort", 0, NULL, opt_flag, AT(best_effort),
	  "Feather-Trace: keep best-effort tasks' pairs" },
	{ "interrupted", 0, NULL, opt_flag, AT(interrupted),
	  "Feather-Trace: keep interrupted pairs" },
	{ 0 },
};

const struct pass pairs_pass = {
	.name = "pairs",
	.summary = "the time between two events: spans, overheads or any others",
	.examples = "  lrec analyze pairs --top --name 'GET *'\n"
		    "  lrec analyze pairs --start sys_enter --stop sys_exit --group-by id\n"
		    "  lrec analyze pairs --start softirq_entry --stop softirq_exit --key vec\n"
		    "  lrec analyze pairs --cycles-per-us 2400 overheads.bin\n",
	.flags = PASS_VIEWS | PASS_ANY_CLOCK,
	.size = sizeof(struct pairs),
	.defaults = &(const struct pairs){ .options.by = { .offered = { BY_THREAD, BY_CPU },
							   .takes_field = true } },
	.opts = opts,
	.start = start,
	.free = free_pairs,
};
