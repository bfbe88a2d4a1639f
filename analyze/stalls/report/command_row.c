#include "analyze/stalls/report/command_row.h"

#include <fnmatch.h>

#include "analyze/stalls/causes/causes.h"
#include "common/units.h"

enum {
	LONGEST_ARGUMENTS = 40,
	/* One run stands out if it has this part of the command, and twice the mean. */
	OUTSTANDING_DIVISOR = 4,
};

static const char *base_name(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash && slash[1] ? slash + 1 : path;
}

/* The kernel cuts a program's name short. */
static bool is_named_after(const struct comm *program, const char *path)
{
	return strncmp(base_name(path), program->text, sizeof(program->text) - 1) == 0;
}

/* A folder, or a temporary file of the compiler's driver. */
static bool says_little(const char *argument)
{
	return fnmatch("*/", argument, 0) == 0 ||
	       fnmatch("*/tmp*/cc??????.[sio]", argument, 0) == 0;
}

/* The last arguments say most: a compiler's source follows its folders. */
static void add_arguments(const struct comm *program, const char *title, struct bytes *out)
{
	VECTOR(const char *) kept = { 0 };
	char *words = xstrdup(title);
	size_t width = 0;

	for (char *space; (space = strrchr(words, ' ')); *space = '\0') {
		const char *argument = space + 1;
		bool is_url = strstr(argument, "://");
		const char *name = is_url ? argument : base_name(argument);

		if (!is_url && says_little(argument))
			continue;
		width += strlen(name) + 1;
		if (is_named_after(program, argument) || width > LONGEST_ARGUMENTS)
			break;
		*vector_push(&kept) = name;
	}
	while (kept.count)
		bytes_printf(out, " %s", kept.at[--kept.count]);
	free(kept.at);
	free(words);
}

void describe_run(const struct comm *program, const struct program_run *run, struct bytes *out)
{
	bytes_puts(out, *program->text ? program->text : "other programs");

	size_t size = out->size;

	if (run && run->title)
		add_arguments(program, run->title, out);
	if (out->size == size && run && run->input && !is_named_after(program, run->input))
		bytes_printf(out, " (%s)", base_name(run->input));
}

/* The nearest that is more than a mere shell, and is not the program itself. */
static void find_caller(const char *lineage, const struct comm *program, struct bytes *out)
{
	for (const char *end; lineage && (end = strstr(lineage, " > "));
	     lineage = end + strlen(" > ")) {
		struct comm name = comm_from(lineage, (size_t)(end - lineage));

		if (strcmp(name.text, program->text) == 0 || strcmp(name.text, "...") == 0 ||
		    (out->size && fnmatch("@(?([bd]a|z)sh|env)", name.text, FNM_EXTMATCH) == 0))
			continue;
		out->size = 0;
		bytes_puts(out, name.text);
	}
}

struct command_row command_row_of(const struct trace *trace, struct debug_info *info,
				  const struct command_result *command,
				  const struct breakdown_row *sums)
{
	struct command_row row = {
		trace,
		command,
		sums,
		programs_find(&command->programs, &sums->program),
		sums->run.had_ns > sums->duration_ns / 2 ? sums->run.choice : NULL,
		.code = row_code_of(info, sums),
	};

	row.takes_turns = sums->cause == &cause_lock && !breakdown_detail(sums, DETAIL_BEHIND) &&
			  row.program->lock_wait_ns > sums->duration_ns / 10;
	if (sums->cause == &cause_lock)
		row.lock = row_lock_place(info, sums);
	if (!place_is_users(&row.code.place) &&
	    (sums->cause != &cause_busy || row.code.share < 0.5 ||
	     sums->duration_ns < command->path.breakdown.total_ns / 2 ||
	     program_main_call(row.program) || row_code_hint(info, sums)))
		row.code.place = (struct place){ 0 };
	describe_run(&sums->program, row.run, &row.subject);
	find_caller(breakdown_detail(sums, DETAIL_LINEAGE), &sums->program, &row.caller);
	return row;
}

void command_row_free(struct command_row *row)
{
	bytes_free(&row->subject);
	bytes_free(&row->caller);
}

static bool lacks_calls(const struct program *program)
{
	return program->watched_ns < program->running_ns - program->running_ns / 20;
}

static void describe_computing(const struct command_row *row, struct bytes *out)
{
	const struct breakdown_row *sums = row->sums;

	bytes_puts(out, "computing");
	if (sums->count > 1 && !row->run)
		bytes_printf(out, ", %s", format_counted(sums->count, "run").text);
	else if (sums->count > 1 && sums->pid == TID_UNKNOWN)
		bytes_printf(out, ", mostly 1 of %s runs", format_count(sums->count).text);
}

static void describe_waiting(const struct command_row *row, struct bytes *out)
{
	const struct breakdown_row *sums = row->sums;
	const struct cause *cause = sums->cause;
	const char *resource = breakdown_resource(sums),
		   *call = breakdown_detail(sums, DETAIL_CALL);
	const char *behind = breakdown_detail(sums, DETAIL_BEHIND);

	if (cause == &cause_remote || cause == &cause_input)
		bytes_printf(out, "waiting for %s",
			     resource                ? resource
			     : cause == &cause_input ? "input"
						     : "a peer");
	else if (cause == &cause_lock)
		bytes_puts(out, row->takes_turns      ? "taking turns at a lock"
				: row->code.share > 0 ? "holding a lock"
						      : "waiting for a lock");
	else if (cause == &cause_backpressure)
		bytes_puts(out, "waiting for its output to be read");
	else if (cause == &cause_preempted)
		bytes_puts(out, "waiting for a CPU");
	else if (cause == &cause_waiting_on_task)
		bytes_puts(out, resource ? resource : "waiting");
	else if (cause == &cause_block_io && call)
		bytes_printf(out, "in %s", call);
	else
		bytes_puts(out, cause->doing);
	if (cause == &cause_remote && resource &&
	    strcmp(resource + MAX(strlen(resource), 3) - 3, ":53") == 0)
		bytes_puts(out, " (DNS)");
	if (resource && (cause == &cause_lock || cause == &cause_block_io))
		bytes_printf(out, " %s %s", call && cause != &cause_lock ? "of" : "on", resource);
	else if (resource && cause == &cause_unknown)
		bytes_printf(out, " (%s)", resource);
	if (behind && cause != &cause_block_io && cause != &cause_input)
		bytes_printf(out, cause == &cause_remote ? " (%s)" : ", behind %s", behind);
	if (sums->count > 1 &&
	    (cause == &cause_remote || cause == &cause_sleep || cause == &cause_block_io))
		bytes_printf(out, ", %s%s times",
			     cause != &cause_sleep && lacks_calls(row->program) ? "about " : "",
			     format_count(sums->count).text);
}

void command_row_describe(const struct command_row *row, struct bytes *out)
{
	bytes_append(out, row->subject.data, row->subject.size);
	bytes_puts(out, ", ");
	if (row->sums->cause == &cause_busy)
		describe_computing(row, out);
	else
		describe_waiting(row, out);
}

static void add_calls(const struct command_row *row, struct bytes *out)
{
	const struct call_sum *call = program_main_call(row->program);
	const char *error = call && call->error ? error_name(row->trace, call->error) : NULL;

	if (!call) {
		if (row->code.activity)
			bytes_printf(out, "mostly %s\n", row->code.activity);
		return;
	}
	if (lacks_calls(row->program))
		bytes_puts(out, "at least ");
	bytes_printf(out, "%s of %s", format_counted(call->count, "call").text, call->name);
	if (call->error)
		bytes_printf(out, " that failed with %s", error ? error : "an error");
	bytes_printf(out, ", %s in all\n", format_duration(call->total_ns).text);
}

static void add_longest_run(const struct command_row *row, struct bytes *out)
{
	const struct program *program = row->program;
	const struct program_run *run = program->longest;

	if (row->run || !run ||
	    run->running_ns < row->command->path.breakdown.total_ns / OUTSTANDING_DIVISOR ||
	    run->running_ns / 2 < program->running_ns / MAX(program->runs, 1))
		return;
	bytes_puts(out, "the longest, ");
	describe_run(&program->name, run, out);
	bytes_printf(out, ", computed for %s\n", format_duration(run->running_ns).text);
}

static void add_lock(const struct command_row *row, struct bytes *out)
{
	const struct program *program = row->program;

	if (row->takes_turns)
		bytes_printf(out, "%s for it, %s on average and %s in all\n",
			     format_counted(program->lock_waits, "wait").text,
			     format_duration(program->lock_wait_ns / program->lock_waits).text,
			     format_duration(program->lock_wait_ns).text);
	if (row->lock.frame) {
		bytes_puts(out, "it is taken in ");
		place_describe(&row->lock, out);
		bytes_puts(out, "\n");
	}
}

void command_row_add_details(const struct command_row *row, struct bytes *out)
{
	const struct cause *cause = row->sums->cause;

	if (row->code.place.frame && !(row->lock.frame && row->code.share <= 0)) {
		bytes_puts(out, cause == &cause_lock && row->code.share > 0 ? "held in " : "in ");
		place_describe(&row->code.place, out);
		if (row->code.share > 0)
			bytes_printf(out, ", %.0f%%", 100 * row->code.share);
		bytes_puts(out, "\n");
	}
	if (cause == &cause_busy) {
		add_calls(row, out);
		add_longest_run(row, out);
	} else if (cause == &cause_lock) {
		add_lock(row, out);
	}
}
