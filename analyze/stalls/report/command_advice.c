#include "analyze/stalls/report/command_advice.h"

#include "analyze/stalls/causes/causes.h"
#include "common/pattern.h"
#include "common/printable.h"
#include "common/units.h"

enum {
	MANY = 10,
	MANY_FORKS = 200,
	/* Other work takes over if it costs this part of a row's saving. */
	TAKEOVER_DIVISOR = 5,
};

/* Shorter runs of a program are mostly its start. */
#define TINY_RUN_NS (50 * NS_PER_MS)
/* A program that computes less for each child does little but start them. */
#define FORK_NS (2 * NS_PER_MS)
#define FULL_USE 0.85

static bool is_in_build(const struct command_row *row)
{
	static const char *const tools[] = { "make > ", "ninja > ", "samu > ", "cargo > ",
					     "scons > " };
	const char *lineage = breakdown_detail(row->sums, DETAIL_LINEAGE);

	return text_contains_any(lineage, tools, ARRAY_SIZE(tools));
}

/* Unless the outer make knows it for one, it runs a job at a time. */
static bool is_in_inner_make(const struct command_row *row)
{
	const char *outer = strstr(breakdown_detail(row->sums, DETAIL_LINEAGE), "make > ");

	return outer && strstr(outer + 1, "make > ");
}

static void add_subject(const struct command_row *row, struct bytes *out)
{
	if (place_is_users(&row->code.place) && row->code.share > 0) {
		place_describe(&row->code.place, out);
		bytes_puts(out, " in ");
	}
	bytes_append(out, row->subject.data, row->subject.size);
}

static void add_caller(const struct command_row *row, const char *before, struct bytes *out)
{
	if (row->caller.size)
		bytes_printf(out, "%s%.*s", before, (int)row->caller.size, row->caller.data);
}

static bool fills_cores(const struct command_row *row)
{
	return command_cores(row->command) >= FULL_USE * row->trace->cpu_count;
}

static bool leaves_cores_idle(const struct command_row *row)
{
	return row->sums->cause == &cause_busy && is_in_build(row) && !row->run &&
	       !program_main_call(row->program) && row->trace->cpu_count > 1 && !fills_cores(row);
}

static void advise_on_computing(const struct command_row *row, struct bytes *out)
{
	const struct breakdown_row *sums = row->sums;
	const struct call_sum *call = program_main_call(row->program);
	int cpus = row->trace->cpu_count;
	bool is_full = cpus > 1 && fills_cores(row);

	if (call) {
		bytes_printf(out,
			     call->error ? "find out why %s makes so many calls of %s that fail"
					 : "have %s make fewer calls of %s, or move less data",
			     sums->program.text, call->name);
	} else if (!row->run && sums->count >= MANY && !is_in_build(row) &&
		   row->program->running_ns / sums->count < TINY_RUN_NS) {
		bytes_printf(out, "start %s less often", sums->program.text);
		add_caller(row, " from ", out);
		bytes_puts(out, ": give one run many items, or do without it");
	} else if (row->program->forks >= MANY_FORKS &&
		   row->program->running_ns / row->program->forks < FORK_NS) {
		bytes_printf(out, "have %s start fewer processes: it started %s",
			     sums->program.text, format_count(row->program->forks).text);
	} else if (leaves_cores_idle(row) && is_in_inner_make(row)) {
		bytes_printf(
			out,
			"cores were idle: give make -j%d, and see that it starts the inner make "
			"as $(MAKE). If so, let fewer steps wait for each other",
			cpus);
	} else if (leaves_cores_idle(row)) {
		bytes_printf(out,
			     "cores were idle: give it -j%d, or if it had that, let fewer steps "
			     "wait for each other",
			     cpus);
	} else if (is_in_build(row) && row->run) {
		bytes_puts(out, "a higher -j cannot shorten that step. Speed up ");
		add_subject(row, out);
		bytes_puts(out, ", start it sooner, or let less depend on it");
	} else {
		bytes_puts(out, is_full ? "all cores were busy, so only less work or more cores "
					  "help. Speed up "
					: "speed up ");
		add_subject(row, out);
		if (row->program->pipe_wakeups >= MANY && !is_full)
			bytes_puts(out, ": the other stages of its pipeline wait for it");
		else if (!row->run && sums->count >= MANY)
			bytes_puts(out, ", or start it less often");
	}
}

/* The other program that computed for most of the row's time; or NULL. */
static const struct program *worker_beside(const struct command_row *row)
{
	const struct program *worker = programs_busiest(&row->command->programs, row->program);
	int64_t most_ns = row->sums->duration_ns - row->sums->duration_ns / TAKEOVER_DIVISOR;

	return worker && MIN(worker->running_ns, row->sums->beside_ns) >= most_ns ? worker : NULL;
}

static void advise_on_sleep(const struct command_row *row, struct bytes *out)
{
	const struct program *worker = row->sums->count > 1 ? worker_beside(row) : NULL;
	bool is_shells = strcmp(row->sums->program.text, "sleep") == 0;

	if (worker) {
		bytes_puts(out, "those sleeps may only poll for ");
		describe_run(&worker->name, worker->runs == 1 ? worker->longest : NULL, out);
		bytes_printf(out, ", which computed for %s. Speed that up",
			     format_duration(worker->running_ns).text);
		return;
	}
	bytes_printf(out, "look at the %s in ",
		     row->sums->count < MANY ? "sleep or the timeout"
		     : is_shells             ? "loop that sleeps"
					     : "sleeps or timers");
	if (row->code.place.frame)
		place_describe(&row->code.place, out);
	else if (row->caller.size && is_shells)
		add_caller(row, "", out);
	else
		add_subject(row, out);
}

static void advise_on_lock(const struct command_row *row, struct bytes *out)
{
	const char *behind = breakdown_detail(row->sums, DETAIL_BEHIND);

	if (behind)
		bytes_printf(out, "see why %s holds that lock for so long", behind);
	else if (row->takes_turns)
		bytes_puts(out, "more threads cannot help. Do less under that lock");
	else
		bytes_puts(out, row->code.share > 0
					? "hold that lock for less long"
					: "find what holds that lock: lrec analyze explain");
}

static void advise_closer_look(const char *program, struct bytes *out)
{
	bytes_puts(out, "look closer: lrec analyze explain --comm ");
	put_for_shell(out, program);
}

void advise_on_row(const struct command_row *row, struct bytes *out)
{
	const struct breakdown_row *sums = row->sums;
	const struct cause *cause = sums->cause;
	const char *program = sums->program.text, *resource = breakdown_resource(sums);
	const char *behind = breakdown_detail(sums, DETAIL_BEHIND),
		   *call = breakdown_detail(sums, DETAIL_CALL);

	if (cause == &cause_busy)
		advise_on_computing(row, out);
	else if (cause == &cause_sleep)
		advise_on_sleep(row, out);
	else if (cause == &cause_lock)
		advise_on_lock(row, out);
	else if (cause == &cause_remote)
		bytes_printf(out,
			     sums->count >= MANY ? "make fewer calls to %s, or several at once"
						 : "see why %s is slow to answer",
			     resource ? resource : "its peer");
	else if (cause == &cause_block_io && call &&
		 (strstr(call, "sync") || call == row->program->sync_call) && sums->count >= MANY)
		bytes_printf(out, "have %s sync less often, as once for many writes", program);
	else if (cause == &cause_block_io)
		bytes_puts(out, "do less I/O, or see who else uses the disk: lrec analyze block");
	else if (cause == &cause_input)
		bytes_printf(out, "give %s its input sooner, or have it not ask", program);
	else if (cause == &cause_backpressure)
		bytes_printf(out, "speed up %s, or write to a file",
			     behind ? behind : "what reads the output");
	else if (cause == &cause_preempted)
		bytes_printf(out, "run it on other CPUs than %s, or at a higher priority",
			     behind ? behind : "the rest of the machine");
	else if (cause == &cause_gc)
		bytes_printf(out, "have %s allocate less, or give it a larger heap", program);
	else if (cause == &cause_waiting_on_task && behind)
		bytes_printf(out, "see what %s, which is no part of the command, did meanwhile",
			     behind);
	else if (cause == &cause_unknown && resource && row->command->end != COMMAND_EXITED)
		bytes_printf(out,
			     "find what keeps %s from ending, such as a socket or a stream that is "
			     "still open",
			     program);
	else
		advise_closer_look(program, out);
	/* A command is pasted to the end of its line. */
	if (!strstr(bytes_text(out), "lrec analyze "))
		bytes_puts(out, ".");
}

void describe_saving(const struct command_row *row, struct bytes *out)
{
	const struct breakdown_row *sums = row->sums;
	int64_t saving_ns = breakdown_saving_ns(&row->command->path.breakdown, sums);
	int64_t shortest_ns = row->command->running_ns / MAX(row->trace->cpu_count, 1);

	if (sums->cause == &cause_sleep && sums->count > 1 && worker_beside(row))
		bytes_printf(out, "Shorter sleeps can save only about %s.",
			     format_duration(saving_ns).text);
	else if (leaves_cores_idle(row))
		bytes_printf(out, "That can save up to %s.",
			     format_duration(MIN(saving_ns, row->command->path.breakdown.total_ns -
								    shortest_ns))
				     .text);
	else if (sums->duration_ns - saving_ns < sums->duration_ns / TAKEOVER_DIVISOR)
		bytes_printf(out, "That can save up to %s.", format_duration(saving_ns).text);
	else
		bytes_printf(out,
			     "That can save only about %s: %s of other work ran beside it, and "
			     "would take over.",
			     format_duration(saving_ns).text,
			     format_duration(MIN(sums->beside_ns, sums->duration_ns)).text);
}

const char *advice_on_deadlock(const struct command_result *command)
{
	unsigned kinds = 0;

	for (size_t i = (size_t)command->circle; i < command->waits.count; i++)
		kinds |= 1U << command->waits.at[i].awaiting;
	if (kinds & 1U << AWAITS_PIPE_READER)
		return kinds & 1U << AWAITS_PIPE_WRITER || !(kinds & 1U << AWAITS_CHILD)
			       ? "serve all of the child's pipes at once, as with poll()."
			       : "read the child's output before waiting for it.";
	if (kinds & 1U << AWAITS_PIPE_WRITER)
		return "close the writing end of that pipe, or flush what was written to it.";
	return kinds & 1U << AWAITS_LOCK_HOLDER ? "take the locks in one order, and each only once."
						: "find the thread that should have woken them.";
}
