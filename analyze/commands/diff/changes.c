#include "analyze/commands/diff/changes.h"

#include <math.h>

#include "analyze/report/cell_text.h"
#include "analyze/report/fail_if.h"

/* A total that rests on fewer intervals than this, in both traces together, is marked. */
enum {
	FEW_INTERVALS = 10
};

/* Two runs of the same program differ by this much. */
#define NOISE_SHARE 0.25
#define NOISE_SHARE_OF_FEW 0.75
#define NOISE_IN_A_SECOND_NS NS_PER_MS
#define NOISE_IN_A_WAKEUP_NS (100 * NS_PER_US)

enum outcome {
	OUTCOME_NONE,
	OUTCOME_NOISE,
	OUTCOME_BETTER,
	OUTCOME_WORSE,
};

/* One quantity in both traces. */
struct measure {
	int64_t ns[SIDES]; /* -1 if unknown */
	int64_t samples[SIDES];
	bool few_samples;
	bool is_work; /* more of it is neither better nor worse */
	int64_t noise_ns;
};

/* A row that waits for its place in the order. */
struct entry {
	const struct subject *subject;
	const char *kind, *what;
	struct measure measure;
	size_t serial;
};

typedef VECTOR(struct entry) entry_list;

static const struct {
	const char *name;
	int64_t enough; /* samples; with fewer, it is simply the largest, or close to chance */
} percentiles[PERCENTILES] = { { "p50", 10 }, { "p99", 100 }, { "p999", 1000 }, { "max", 0 } };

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

static bool is_known(const struct measure *measure)
{
	return measure->ns[BEFORE] >= 0 && measure->ns[AFTER] >= 0;
}

/* What is in one trace only counts as having come from nothing. */
static int64_t size_of_change(const struct measure *measure)
{
	return llabs(MAX(measure->ns[AFTER], 0) - MAX(measure->ns[BEFORE], 0));
}

static enum outcome outcome_of(const struct measure *measure)
{
	double noise = (double)MAX(measure->ns[BEFORE], measure->ns[AFTER]) *
		       (measure->few_samples ? NOISE_SHARE_OF_FEW : NOISE_SHARE);

	if (!is_known(measure))
		return OUTCOME_NONE;
	if (size_of_change(measure) <= MAX((int64_t)noise, measure->noise_ns))
		return OUTCOME_NOISE;
	if (measure->is_work)
		return OUTCOME_NONE;
	return measure->ns[AFTER] < measure->ns[BEFORE] ? OUTCOME_BETTER : OUTCOME_WORSE;
}

static struct measure measure_percentile(const struct subject *subject, enum percentile which)
{
	struct measure measure = { 0 };

	for (enum side side = BEFORE; side < SIDES; side++) {
		int64_t count = measure.samples[side] = subject->in[side].latencies;

		measure.ns[side] = count ? subject->in[side].percentile_ns[which] : -1;
		measure.few_samples |= count && count < percentiles[which].enough;
	}
	return measure;
}

/* Totals are for each second of trace. A thread that is not in a trace has no total there. */
static struct measure measure_total(const struct comparison *comparison,
				    const struct subject *subject,
				    const struct amount amounts[SIDES])
{
	struct measure measure = {
		.few_samples = amounts[BEFORE].count + amounts[AFTER].count < FEW_INTERVALS,
		.noise_ns = NOISE_IN_A_SECOND_NS,
	};

	for (enum side side = BEFORE; side < SIDES; side++) {
		double seconds = (double)MAX(comparison->traces[side].length_ns, 1) / NS_PER_S;
		double rate = fmin((double)amounts[side].total_ns / seconds, (double)MAX_TIME_NS);

		measure.ns[side] = subject->in[side].present ? llround(rate) : -1;
		measure.samples[side] = amounts[side].count;
	}
	return measure;
}

static struct measure measure_state(const struct comparison *comparison,
				    const struct subject *subject, enum task_state state)
{
	struct measure measure =
		measure_total(comparison, subject,
			      (struct amount[]){ subject->in[BEFORE].states[state],
						 subject->in[AFTER].states[state] });

	measure.is_work = state == TASK_RUNNING || state == TASK_SLEEPING;
	return measure;
}

static struct cell *measure_cells(struct measure measure, struct cell *cells)
{
	int64_t before_ns = measure.ns[BEFORE], delta_ns = measure.ns[AFTER] - before_ns;
	bool has_ratio = is_known(&measure) && (before_ns || !delta_ns);

	*cells++ = cell_known(before_ns);
	*cells++ = cell_known(measure.ns[AFTER]);
	*cells++ =
		has_ratio ? cell_real((double)delta_ns / (double)MAX(before_ns, 1)) : cell_null();
	*cells++ = is_known(&measure) ? cell_integer(delta_ns) : cell_null();
	return cells;
}

static struct cell *count_cells(const struct measure *measure, struct cell *cells)
{
	*cells++ = cell_integer(measure->samples[BEFORE]);
	*cells++ = cell_integer(measure->samples[AFTER]);
	return cells;
}

static void note_cells(const struct measure *measure, struct cell *cells)
{
	static const char *const outcomes[] = { NULL, "noise", "better", "worse" };

	cells[0] = cell_text(measure->ns[AFTER] < 0    ? "only before"
			     : measure->ns[BEFORE] < 0 ? "only after"
			     : measure->few_samples    ? "few samples"
						       : NULL);
	cells[1] = cell_integer(measure->few_samples);
	cells[2] = cell_text(outcomes[outcome_of(measure)]);
}

/* The target's threads come first, and what is in one trace only comes after what is in both. */
static int biggest_first(const void *left, const void *right)
{
	const struct entry *a = left, *b = right;
	int64_t x = size_of_change(&a->measure), y = size_of_change(&b->measure);

	if (a->subject->is_target != b->subject->is_target)
		return a->subject->is_target ? -1 : 1;
	if (is_known(&a->measure) != is_known(&b->measure))
		return is_known(&a->measure) ? -1 : 1;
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

		note_cells(&list->at[i].measure, fill(comparison, &list->at[i], cells + 1));
		table_add(table, cells);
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
				       .what = percentiles[which].name,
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
		const struct cause_stalls *cause = &subject->causes.at[i];
		struct entry entry = { .subject = subject,
				       .kind = "stalls",
				       .what = cause->name,
				       .measure =
					       measure_total(comparison, subject, cause->stalls) };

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
static const struct entry *main_change(const entry_list *changes)
{
	const struct entry *main = NULL;

	for (const struct entry *at = changes->at; at < vector_end(changes); at++)
		if (outcome_of(&at->measure) >= OUTCOME_BETTER &&
		    (!main || (at->subject->is_target == main->subject->is_target &&
					       is_of_stalls(at) != is_of_stalls(main)
				       ? is_of_stalls(at)
				       : biggest_first(at, main) < 0)))
			main = at;
	return main;
}

static void report_outcome(struct report *report, const entry_list *changes)
{
	const struct entry *main = main_change(changes);
	struct bytes line = { 0 };

	if (!main) {
		report_line(report, changes->count ? "Nothing changed by more than noise."
						   : "Nothing changed.");
		return;
	}

	bool is_latency = strcmp(main->kind, "latency") == 0;

	bytes_printf(&line, "%s: %s, %s %s,",
		     outcome_of(&main->measure) == OUTCOME_BETTER ? "Better" : "Worse",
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

void changes_report(const struct change_tables *tables, const struct comparison *comparison)
{
	struct entries entries = { 0 };
	size_t matched = 0;

	for (size_t i = 0; i < comparison->subjects.count; i++) {
		const struct subject *subject = comparison->subjects.at[i];

		matched += subject->in[BEFORE].present && subject->in[AFTER].present;
		if (tables->of_threads)
			enter_totals(&entries, comparison, subject);
		enter_latencies(&entries, subject, tables->of_threads ? NOISE_IN_A_WAKEUP_NS : 0);
	}
	report_traces(tables, comparison);
	if (!matched)
		report_remark(tables->report, "No selected name is in both traces.");
	else
		report_outcome(tables->report, &entries.changes);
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
		tables->changes =
			declare(tables, "changes",
				"Biggest changes (stalls and time are per second of trace)",
				change_columns);
		tables->causes = declare(tables, "causes", "Time stalled, per second of trace",
					 cause_columns);
		tables->latencies = declare(tables, "threads", "Wakeup latency", latency_columns);
		tables->states = declare(tables, "states", "Time by state, per second of trace",
					 state_columns);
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
