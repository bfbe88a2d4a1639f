#include "analyze/commands/diff/changes.h"

#include "analyze/commands/diff/measure.h"
#include "analyze/report/cell_text.h"
#include "analyze/report/fail_if.h"
#include "common/units.h"

#define NOISE_IN_A_WAKEUP_NS (100 * NS_PER_US)
/* A change by less than this part of a command's time has no row. */
#define SMALLEST_CHANGE_DIVISOR 100

/* A row that waits for its place in the order. */
struct entry {
	const struct subject *subject;
	const char *kind, *what;
	struct measure measure;
	size_t serial;
	bool is_omitted;
};

typedef VECTOR(struct entry) entry_list;

static const char *const sides[SIDES] = { "before", "after" };

static const enum task_state states[] = { TASK_RUNNABLE, TASK_BLOCKED, TASK_RUNNING,
					  TASK_SLEEPING };

/* clang-format off */
/* measure_cells() fills these. */
#define MEASURE_COLUMNS(prefix, sides_showing, change_showing) \
	{ prefix "before_ns", COLUMN_DURATION, sides_showing }, \
	{ prefix "after_ns", COLUMN_DURATION, sides_showing }, \
	{ prefix "change", COLUMN_SHARE, change_showing }, \
	{ prefix "delta_ns", COLUMN_DURATION, SHOW_IN_DATA_ONLY }

/* count_cells() fills these. */
#define COUNT_COLUMNS(showing) \
	{ "count_before", COLUMN_COUNT, showing }, \
	{ "count_after", COLUMN_COUNT, showing }
/* clang-format on */

/* note_cells() fills these. */
static const struct column note_columns[] = {
	{ "note", COLUMN_TEXT, SHOW_ALWAYS },
	{ "few_samples", COLUMN_BOOL, SHOW_IN_DATA_ONLY },
	{ "outcome", COLUMN_TEXT, SHOW_IF_ROOM },
	{ "is_target", COLUMN_BOOL, SHOW_IN_DATA_ONLY },
	{ 0 },
};

static const struct column change_columns[] = {
	{ "kind", COLUMN_TEXT, SHOW_IF_ROOM },
	{ "what", COLUMN_TEXT, SHOW_ALWAYS },
	MEASURE_COLUMNS("", SHOW_ALWAYS, SHOW_ALWAYS),
	COUNT_COLUMNS(SHOW_IN_DATA_ONLY),
	{ 0 },
};

static const struct column cause_columns[] = {
	{ "cause", COLUMN_TEXT, SHOW_ALWAYS },
	MEASURE_COLUMNS("stalled_", SHOW_ALWAYS, SHOW_IF_ROOM),
	COUNT_COLUMNS(SHOW_IN_DATA_ONLY),
	{ 0 },
};

static const struct column latency_columns[] = {
	MEASURE_COLUMNS("p50_", SHOW_IN_DATA_ONLY, SHOW_IF_ROOM),
	MEASURE_COLUMNS("p99_", SHOW_ALWAYS, SHOW_ALWAYS),
	MEASURE_COLUMNS("p999_", SHOW_IN_DATA_ONLY, SHOW_IF_WIDE),
	MEASURE_COLUMNS("max_", SHOW_IN_DATA_ONLY, SHOW_IF_ROOM),
	COUNT_COLUMNS(SHOW_IN_DATA_ONLY),
	{ 0 },
};

static const struct column state_columns[] = {
	MEASURE_COLUMNS("runnable_", SHOW_ALWAYS, SHOW_ALWAYS),
	MEASURE_COLUMNS("blocked_", SHOW_IN_DATA_ONLY, SHOW_IF_ROOM),
	MEASURE_COLUMNS("running_", SHOW_IN_DATA_ONLY, SHOW_IF_ROOM),
	MEASURE_COLUMNS("sleeping_", SHOW_IN_DATA_ONLY, SHOW_IF_WIDE),
	{ 0 },
};

static const struct column command_columns[] = {
	MEASURE_COLUMNS("elapsed_", SHOW_ALWAYS, SHOW_ALWAYS),
	{ 0 },
};

static const struct column trace_columns[] = {
	{ "side", COLUMN_TEXT, SHOW_ALWAYS },
	{ "path", COLUMN_TEXT, SHOW_ALWAYS },
	{ "format", COLUMN_TEXT, SHOW_ALWAYS },
	{ "length_ns", COLUMN_DURATION, SHOW_ALWAYS },
	{ "events", COLUMN_COUNT, SHOW_ALWAYS },
	{ "lost_events", COLUMN_COUNT, SHOW_ALWAYS },
	{ "discarded_intervals", COLUMN_COUNT, SHOW_ALWAYS },
	{ 0 },
};

static struct cell *measure_cells(struct measure measure, struct cell *cells)
{
	int64_t before_ns = measure.ns[BEFORE], delta_ns = measure.ns[AFTER] - before_ns;
	bool has_ratio = measure_is_known(&measure) && (before_ns || !delta_ns);

	*cells++ = cell_known(before_ns);
	*cells++ = cell_known(measure.ns[AFTER]);
	*cells++ =
		has_ratio ? cell_real((double)delta_ns / (double)MAX(before_ns, 1)) : cell_null();
	*cells++ = measure_is_known(&measure) ? cell_integer(delta_ns) : cell_null();
	return cells;
}

static struct cell *count_cells(const struct measure *measure, struct cell *cells)
{
	*cells++ = cell_integer(measure->samples[BEFORE]);
	*cells++ = cell_integer(measure->samples[AFTER]);
	return cells;
}

static void note_cells(const struct entry *entry, struct cell *cells)
{
	static const char *const outcomes[] = { NULL, "noise", "better", "worse" };
	const struct measure *measure = &entry->measure;

	cells[0] = cell_text(measure->ns[AFTER] < 0    ? "only before"
			     : measure->ns[BEFORE] < 0 ? "only after"
			     : measure->few_samples    ? "few samples"
						       : NULL);
	cells[1] = cell_integer(measure->few_samples);
	cells[2] = cell_text(outcomes[outcome_of(measure)]);
	cells[3] = cell_integer(entry->subject->is_target);
}

/* The target's threads come first, and what is in one trace only comes after what is in both. */
static int biggest_first(const void *left, const void *right)
{
	const struct entry *a = left, *b = right;
	int64_t x = size_of_change(&a->measure), y = size_of_change(&b->measure);

	if (a->subject->is_target != b->subject->is_target)
		return a->subject->is_target ? -1 : 1;
	if (measure_is_known(&a->measure) != measure_is_known(&b->measure))
		return measure_is_known(&a->measure) ? -1 : 1;
	if (x != y)
		return x > y ? -1 : 1;
	return (a->serial > b->serial) - (a->serial < b->serial);
}

static void enter(entry_list *list, struct entry entry)
{
	entry.serial = list->count;
	*vector_push(list) = entry;
}

/* FILL gives the cells between the name and the note. The list is freed. */
static void add_in_order(struct table *table, entry_list *list, const struct comparison *comparison,
			 struct cell *(*fill)(const struct comparison *comparison,
					      const struct entry *entry, struct cell *cells))
{
	if (list->count)
		qsort(list->at, list->count, sizeof(*list->at), biggest_first);
	for (size_t i = 0; i < list->count; i++) {
		struct cell cells[MAX_COLUMNS] = { cell_text(list->at[i].subject->name) };

		note_cells(&list->at[i], fill(comparison, &list->at[i], cells + 1));
		(list->at[i].is_omitted ? table_omit : table_add)(table, cells);
	}
	free(list->at);
}

static struct cell *cause_cells(const struct comparison *comparison, const struct entry *entry,
				struct cell *cells)
{
	(void)comparison;
	*cells++ = cell_text(entry->what);
	return count_cells(&entry->measure, measure_cells(entry->measure, cells));
}

static struct cell *change_cells(const struct comparison *comparison, const struct entry *entry,
				 struct cell *cells)
{
	*cells++ = cell_text(entry->kind);
	return cause_cells(comparison, entry, cells);
}

static struct cell *latency_cells(const struct comparison *comparison, const struct entry *entry,
				  struct cell *cells)
{
	(void)comparison;
	for (enum percentile which = P50; which < PERCENTILES; which++)
		cells = measure_cells(measure_percentile(entry->subject, which), cells);
	return count_cells(&entry->measure, cells);
}

static struct cell *state_cells(const struct comparison *comparison, const struct entry *entry,
				struct cell *cells)
{
	for (size_t i = 0; i < ARRAY_SIZE(states); i++)
		cells = measure_cells(measure_state(comparison, entry->subject, states[i]), cells);
	return cells;
}

struct entries {
	entry_list changes, causes, latencies, states;
};

static void enter_change(struct entries *entries, struct entry entry)
{
	if (size_of_change(&entry.measure))
		enter(&entries->changes, entry);
}

static void enter_latencies(struct entries *entries, const struct subject *subject,
			    int64_t noise_ns)
{
	if (!subject->in[BEFORE].latencies && !subject->in[AFTER].latencies)
		return;
	for (enum percentile which = P50; which <= P99; which++) {
		struct entry entry = { .subject = subject,
				       .kind = "latency",
				       .what = percentile_name(which),
				       .measure = measure_percentile(subject, which) };

		entry.measure.noise_ns = noise_ns;
		enter_change(entries, entry);
		if (which == P99)
			enter(&entries->latencies, entry);
	}
}

static void enter_totals(struct entries *entries, const struct comparison *comparison,
			 const struct subject *subject)
{
	struct entry biggest = { 0 };

	for (size_t i = 0; i < subject->causes.count; i++) {
		const struct cause_times *cause = &subject->causes.at[i];
		struct entry entry = { .subject = subject,
				       .kind = "stalls",
				       .what = cause->name,
				       .measure =
					       measure_total(comparison, subject, cause->stalls) };

		if (!cause->stalls[BEFORE].count && !cause->stalls[AFTER].count)
			continue;
		enter_change(entries, entry);
		enter(&entries->causes, entry);
	}
	/* Sleep is what the other states leave over, so its change is no news of its own. */
	for (size_t i = 0; states[i] != TASK_SLEEPING; i++) {
		struct entry entry = { .subject = subject,
				       .kind = "time",
				       .what = task_state_name(states[i]),
				       .measure = measure_state(comparison, subject, states[i]) };

		enter_change(entries, entry);
		if (!i || size_of_change(&entry.measure) > size_of_change(&biggest.measure))
			biggest = entry;
	}
	if (subject->in[BEFORE].present || subject->in[AFTER].present)
		enter(&entries->states, biggest);
}

/* What holds for both traces is said once. */
static void pass_on_remarks(struct report *report, const struct comparison *comparison)
{
	for (enum side side = BEFORE; side < SIDES; side++) {
		const text_list *own = &comparison->traces[side].remarks;
		const text_list *others = &comparison->traces[!side].remarks;

		for (size_t i = 0; i < own->count; i++) {
			bool shared = false;

			for (size_t j = 0; j < others->count; j++)
				shared |= own->at[i] == others->at[j];
			if (!shared || side == BEFORE)
				report_remark(report, "%s: %s", shared ? "both" : sides[side],
					      own->at[i]);
		}
	}
}

static void report_traces(const struct change_tables *tables, const struct comparison *comparison)
{
	struct report *report = tables->report;

	for (enum side side = BEFORE; side < SIDES; side++) {
		const struct trace_facts *trace = &comparison->traces[side];

		report_line(report, "%s: %s (%s)", sides[side], trace->path, trace->totals);
		report_discard(report, trace->discarded);
		table_add(tables->traces,
			  (struct cell[]){ cell_text(sides[side]), cell_text(trace->path),
					   cell_text(trace->format), cell_integer(trace->length_ns),
					   cell_integer(trace->events),
					   cell_integer(trace->lost_events),
					   cell_integer(trace->discarded) });
	}
	report->states_totals = true;
	if (tables->of_threads &&
	    (comparison->both.lost_events || comparison->both.has_uncounted_loss))
		report_remark(report, "Events were lost. Time around the gaps is in no total, so "
				      "that trace's totals are too low.");
	pass_on_remarks(report, comparison);
}

static bool is_of_stalls(const struct entry *entry)
{
	return strcmp(entry->kind, "stalls") == 0;
}

/* A stall is what a fix is for, so it goes before a larger change of another kind. */
static int importance(const struct entry *entry)
{
	return is_of_stalls(entry) ? 2 : !entry->measure.is_work;
}

static const struct entry *main_change(const entry_list *changes, bool has_targets)
{
	const struct entry *main = NULL;

	for (const struct entry *at = changes->at; at < vector_end(changes); at++)
		if (measure_is_known(&at->measure) && outcome_of(&at->measure) != OUTCOME_NOISE &&
		    at->subject->is_target == has_targets &&
		    (!main ||
		     (importance(at) != importance(main) ? importance(at) > importance(main)
							 : biggest_first(at, main) < 0)))
			main = at;
	return main;
}

static bool has_unmatched(const entry_list *changes, bool has_targets)
{
	for (const struct entry *at = changes->at; at < vector_end(changes); at++)
		if (!measure_is_known(&at->measure) && at->subject->is_target == has_targets)
			return true;
	return false;
}

static void report_outcome(struct report *report, const entry_list *changes, bool has_targets)
{
	const struct entry *main = main_change(changes, has_targets);
	struct bytes line = { 0 };

	if (!main) {
		report_line(report, "Nothing changed%s%s%s.", has_targets ? " for the target" : "",
			    changes->count ? " by more than noise" : "",
			    has_unmatched(changes, has_targets) ? ", of what is in both traces"
								: "");
		return;
	}

	bool is_latency = strcmp(main->kind, "latency") == 0;

	bytes_printf(&line, "%s: %s, %s %s,",
		     main->measure.is_work                          ? "Changed"
		     : outcome_of(&main->measure) == OUTCOME_BETTER ? "Better"
								    : "Worse",
		     main->subject->name, is_of_stalls(main) ? "stalled by" : main->kind,
		     main->what);
	for (enum side side = BEFORE; side < SIDES; side++) {
		bytes_puts(&line, side == BEFORE ? " from " : " to ");
		cell_for_people(
			report->trace, &(struct column){ .name = "", .type = COLUMN_DURATION },
			&(struct cell){ CELL_INTEGER, .integer = main->measure.ns[side] }, &line);
	}
	report_line(report, "%s%s.", bytes_text(&line), is_latency ? "" : " in each second");
	bytes_free(&line);
}

/* Both in one unit, so that they compare at a glance. */
static struct short_text format_beside(int64_t ns, int64_t other_ns)
{
	struct short_text seconds;

	snprintf(seconds.text, sizeof(seconds.text), "%.2f s", (double)ns / NS_PER_S);
	return MAX(ns, other_ns) >= NS_PER_S && ns >= 10 * NS_PER_MS ? seconds
								     : format_duration(ns);
}

static void report_elapsed(const struct change_tables *tables, const struct comparison *comparison)
{
	const struct trace_facts *traces = comparison->traces;
	struct measure measure = measure_elapsed(comparison);
	int64_t before_ns = measure.ns[BEFORE], after_ns = measure.ns[AFTER];
	struct cell cells[ARRAY_SIZE(command_columns)];
	struct bytes line = { 0 };

	bytes_printf(&line, "%s to %s: ", format_beside(before_ns, after_ns).text,
		     format_beside(after_ns, before_ns).text);
	if (traces[BEFORE].command_was_cut_off || traces[AFTER].command_was_cut_off)
		bytes_printf(&line, "but %s did not run to its end.",
			     !traces[AFTER].command_was_cut_off    ? "the first"
			     : !traces[BEFORE].command_was_cut_off ? "the second"
								   : "each");
	else if (outcome_of(&measure) == OUTCOME_NOISE)
		bytes_puts(&line, "the same, within noise.");
	else
		bytes_printf(&line, "%s, by %s.", after_ns < before_ns ? "faster" : "slower",
			     format_duration(size_of_change(&measure)).text);
	report_line(tables->report, "%s", bytes_text(&line));
	bytes_free(&line);
	measure_cells(measure, cells);
	table_add(tables->command, cells);
}

static void keep_to_changes(const struct change_tables *tables)
{
	tables->causes->spec.flags |= TABLE_NOT_IN_TEXT;
	tables->latencies->spec.flags |= TABLE_NOT_IN_TEXT;
	tables->states->spec.flags |= TABLE_NOT_IN_TEXT;
}

/* The total of a thread that one trace lacks is taken as 0 there. Its latency has no peer. */
static bool is_news(const struct entry *entry)
{
	struct measure measure = entry->measure;

	if (!measure_is_known(&measure) && strcmp(entry->kind, "latency") == 0)
		return false;
	for (enum side side = BEFORE; side < SIDES; side++)
		measure.ns[side] = MAX(measure.ns[side], 0);
	return outcome_of(&measure) != OUTCOME_NOISE;
}

/* Unless they ask for more, people get what changed beyond noise, and of the targets if any. */
static void omit_noise(const struct change_tables *tables, entry_list *changes, bool has_targets)
{
	const struct report_options *options = tables->report->options;

	if (!options->output->for_people || options->limit >= 0 || options->table || options->sort)
		return;
	for (struct entry *at = changes->at; at < vector_end(changes); at++)
		at->is_omitted = !is_news(at) || (has_targets && !at->subject->is_target);
	if (tables->of_threads)
		keep_to_changes(tables);
}

/* A command's rates grow as it gets shorter, so its changes are those of its breakdown. */
static void compare_paths(const struct change_tables *tables, const struct comparison *comparison,
			  entry_list *changes)
{
	struct measure elapsed = measure_elapsed(comparison);
	int64_t least_ns = MAX(elapsed.ns[BEFORE], elapsed.ns[AFTER]) / SMALLEST_CHANGE_DIVISOR;

	changes->count = 0;
	for (size_t i = 0; i < comparison->subjects.count; i++) {
		struct subject *subject = comparison->subjects.at[i];

		for (const struct cause_times *cause = subject->causes.at;
		     cause < vector_end(&subject->causes); cause++) {
			struct measure measure = measure_on_path(comparison, cause);

			if (size_of_change(&measure) <= least_ns)
				continue;
			subject->is_target = true;
			enter(changes,
			      (struct entry){ subject, "path", cause->name, .measure = measure });
		}
	}
	tables->changes->spec.title = "What changed on the critical path";
	keep_to_changes(tables);
}

/* An empty table passes a gate, which this one must not. */
static void refuse_gates_on_commands(const struct change_tables *tables)
{
	const struct report_options *options = tables->report->options;

	for (size_t i = 0; tables->command && i < options->fail_if.count; i++)
		if (condition_column(&options->fail_if.at[i], tables->command) >= 0 &&
		    condition_column(&options->fail_if.at[i], tables->changes) < 0)
			fail_if_note_doubt(tables->report->fail_if,
					   "these are not the whole recordings of two commands");
}

void changes_report(const struct change_tables *tables, const struct comparison *comparison)
{
	bool of_commands =
		comparison->traces[BEFORE].command_ns && comparison->traces[AFTER].command_ns;
	struct measure elapsed = measure_elapsed(comparison);
	struct entries entries = { 0 };
	bool has_targets = false;
	size_t matched = 0;

	for (size_t i = 0; i < comparison->subjects.count; i++) {
		const struct subject *subject = comparison->subjects.at[i];

		matched += subject->in[BEFORE].present && subject->in[AFTER].present;
		has_targets |= subject->is_target;
		if (tables->of_threads)
			enter_totals(&entries, comparison, subject);
		enter_latencies(&entries, subject, tables->of_threads ? NOISE_IN_A_WAKEUP_NS : 0);
	}
	if (of_commands)
		report_elapsed(tables, comparison);
	else
		refuse_gates_on_commands(tables);
	/* One that runs for a set time, as a real-time loop does, is fixed by ending its stalls. */
	if (of_commands && outcome_of(&elapsed) != OUTCOME_NOISE)
		compare_paths(tables, comparison, &entries.changes);
	else if (matched)
		report_outcome(tables->report, &entries.changes, has_targets);
	else
		report_remark(tables->report, "No selected name is in both traces.");
	report_traces(tables, comparison);
	omit_noise(tables, &entries.changes, has_targets);
	add_in_order(tables->changes, &entries.changes, comparison, change_cells);
	add_in_order(tables->causes, &entries.causes, comparison, cause_cells);
	add_in_order(tables->latencies, &entries.latencies, comparison, latency_cells);
	add_in_order(tables->states, &entries.states, comparison, state_cells);
	if (matched && tables->latencies->added)
		fail_if_allow_no_rows(tables->report->fail_if);
}

static struct table *declare(const struct change_tables *tables, const char *name,
			     const char *title, const struct column *middle)
{
	struct column columns[MAX_COLUMNS] = {
		{ tables->of_threads ? "comm" : "name", COLUMN_TEXT, SHOW_ALWAYS },
	};

	columns_append(columns, columns_append(columns, 1, middle), note_columns);
	return report_table(tables->report, &(struct table_spec){ .name = name,
								  .title = title,
								  .columns = columns,
								  .flags = TABLE_HIDE_IF_EMPTY });
}

void changes_declare(struct change_tables *tables)
{
	if (tables->of_threads) {
		tables->changes = declare(
			tables, "changes",
			"Biggest changes (stalls and time are per second; latency is of wakeups)",
			change_columns);
		tables->causes = declare(tables, "causes", "Time stalled, per second of trace",
					 cause_columns);
		tables->latencies = declare(tables, "threads", "Wakeup latency", latency_columns);
		tables->states = declare(tables, "states", "Time by state, per second of trace",
					 state_columns);
		tables->command = report_table(
			tables->report,
			&(struct table_spec){ "command", "The command's time", command_columns,
					      .flags = TABLE_HIDE_IF_EMPTY | TABLE_NOT_IN_TEXT });
	} else {
		tables->changes = declare(tables, "changes", "Biggest changes", change_columns);
		tables->latencies = declare(tables, "latencies", "Latency", latency_columns);
	}
	tables->traces = report_table(
		tables->report, &(struct table_spec){ .name = "traces",
						      .columns = trace_columns,
						      .flags = TABLE_UNLIMITED | TABLE_KEEP_ORDER |
							       TABLE_NOT_IN_TEXT });
}
