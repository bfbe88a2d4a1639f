/* lrec analyze diff: replays two traces into one comparison, and reports what changed. */
#include "analyze/commands/commands.h"
#include "analyze/passes/passes.h"

#include <sys/stat.h>
#include <unistd.h>

#include "analyze/commands/destination.h"
#include "analyze/commands/diff/by_name_pass.h"
#include "analyze/commands/diff/changes.h"
#include "analyze/commands/diff/collector.h"
#include "analyze/commands/diff/command_pass.h"
#include "analyze/commands/options.h"
#include "analyze/replay/replay.h"
#include "analyze/report/fail_if.h"
#include "common/log.h"

#define USAGE                                                                                      \
	"Usage: lrec analyze diff [REPORT] [OPTIONS] BEFORE AFTER\n"                               \
	"Shows what changed between two traces: stalls, wakeup latency and time by\n"              \
	"state, for each thread name. Of two commands it compares the seconds, and where\n"        \
	"they went. With a REPORT such as io, block, irq or pairs, it compares that\n"             \
	"report's percentiles instead. Filters apply to both traces.\n"

#define EXAMPLES                                                                                   \
	"  lrec analyze diff lrec.data.old lrec.data\n"                                            \
	"  lrec analyze diff --comm db --fail-if 'p99>+20%' baseline.dat lrec.data\n"              \
	"  lrec analyze diff io before.data after.data\n"

struct diff {
	const struct pass *pass;
	/* A pass's state serves one trace, so the command line is read once for each. */
	void *states[SIDES];
	struct run_options options[SIDES];
	const char *paths[SIDES];
};

static enum opts_result parse(struct diff *diff, enum side side, int argc, char **argv,
			      int *first_operand)
{
	const struct opt_group groups[] = {
		{ "Options", diff->pass->opts, diff->states[side] },
		{ "Filters", filter_opts, &diff->options[side] },
		{ "Output", output_opts, &diff->options[side] },
		{ "Files", file_opts, &diff->options[side] },
	};

	return opts_parse(&(struct command_line){ "lrec analyze diff", USAGE, EXAMPLES, groups,
						  ARRAY_SIZE(groups),
						  .echo = &diff->options[side].report.selection,
						  .echoed_groups = 2 },
			  argc, argv, first_operand);
}

static bool check_usage(struct diff *diff, int operand_count, char **operands)
{
	struct run_options *options = &diff->options[AFTER];

	if (operand_count != SIDES)
		return fail("'diff' compares two traces: lrec analyze diff BEFORE AFTER");
	if (diff->pass != &thread_names_pass && !(diff->pass->flags & PASS_VIEWS))
		return fail("'%s' has no percentiles to compare. Plain 'diff' compares stalls and "
			    "time by state.",
			    diff->pass->name);
	diff->paths[BEFORE] = operands[BEFORE];
	diff->paths[AFTER] = operands[AFTER];
	if (strcmp(operands[BEFORE], "-") == 0 && strcmp(operands[AFTER], "-") == 0)
		return fail("only one of the two traces can be standard input");
	if (options->interval_ns || options->follow || options->report.wall_clock)
		return fail("--interval, --follow and --wall-clock need one trace, so 'diff' has "
			    "none of them. --begin and --end choose a part of both.");
	return run_options_check(options);
}

/* Threads are compared by their stalls, which `explain` finds in the same replay. */
static enum exit_status replay_threads(const struct replay_pass *thread_names, const char *path,
				       struct compared_command command)
{
	struct run_options without_output = *thread_names->options;
	struct replay_pass all[] = { *thread_names, *thread_names };

	without_output.report.output = NULL;
	all[0].options = &without_output;
	all[1].pass = &compared_command_pass;
	all[1].state = &command;
	return replay(&(struct replay_request){ path, all, ARRAY_SIZE(all), .stop = NULL });
}

static enum exit_status collect(struct diff *diff, enum side side, struct comparison *comparison)
{
	bool of_threads = diff->pass == &thread_names_pass;
	struct collector collector = { .comparison = comparison,
				       .side = side,
				       .takes_statistics = !of_threads };
	struct run_options options = diff->options[side];
	struct replay_pass pass = { .pass = diff->pass,
				    .state = diff->states[side],
				    .options = &options };

	options.report = (struct report_options){ .output = &collector_output,
						  .output_context = &collector };
	if (of_threads)
		thread_names_set_comparison(pass.state, comparison, side);

	enum exit_status status =
		of_threads ? replay_threads(&pass, diff->paths[side],
					    (struct compared_command){ comparison, .side = side })
			   : replay(&(struct replay_request){ diff->paths[side], &pass, 1,
							      .stop = NULL });

	if (status != STATUS_OK || collector.tables_taken)
		return status;
	log_error("the rows of '%s' are told apart by ids, which differ between traces. Choose "
		  "another --group-by, or leave the report out to compare threads by name.",
		  diff->pass->name);
	return STATUS_USAGE;
}

static enum exit_status compare(struct diff *diff, struct comparison *comparison,
				struct report *report)
{
	struct change_tables tables = { .report = report,
					.of_threads = diff->pass == &thread_names_pass };

	changes_declare(&tables);
	if (tables.of_threads && !report_check_options(report))
		return STATUS_USAGE;
	for (enum side side = BEFORE; side < SIDES; side++) {
		enum exit_status status = collect(diff, side, comparison);

		if (status != STATUS_OK)
			return status;
	}
	if (comparison->traces[BEFORE].time_unit != comparison->traces[AFTER].time_unit) {
		log_error("the clocks of %s and %s count different things", diff->paths[BEFORE],
			  diff->paths[AFTER]);
		return STATUS_FAILED;
	}
	/* Other reports may count cycles, so only now is the unit of --fail-if known. */
	if (!tables.of_threads && !report_check_options(report))
		return STATUS_USAGE;
	changes_report(&tables, comparison);
	report_flush(report);
	return fail_if_failed(report->fail_if) ? STATUS_FAIL_IF : STATUS_OK;
}

static enum exit_status run(struct diff *diff)
{
	const struct run_options *options = &diff->options[AFTER];
	struct destination destination;
	struct comparison comparison;

	if (!destination_open_beside(&destination, options->output_path,
				     &(text_list){ diff->paths, SIDES, SIDES }))
		return STATUS_FAILED;
	comparison_init(&comparison, diff->paths[BEFORE], diff->paths[AFTER]);

	struct report *report =
		report_new("diff", &comparison.both, &options->report, destination.file);
	enum exit_status status = compare(diff, &comparison, report);

	report_free(report);
	comparison_free(&comparison);
	return destination_close(&destination, status);
}

enum exit_status diff_command(int argc, char **argv)
{
	/* A file that happens to be named like a report is a file. */
	const struct pass *named =
		argc > 1 && access(argv[1], F_OK) != 0 ? pass_find(argv[1]) : NULL;
	struct diff diff = { .pass = named ? named : &thread_names_pass };
	enum opts_result result = OPTS_PARSED;
	int operand = 0;

	argc -= named != NULL;
	argv += named != NULL;
	for (enum side side = BEFORE; side < SIDES; side++) {
		diff.states[side] = pass_state_new(diff.pass);
		run_options_init(&diff.options[side]);
		if (result == OPTS_PARSED)
			result = parse(&diff, side, argc, argv, &operand);
	}

	enum exit_status status = result == OPTS_DONE ? STATUS_OK : STATUS_USAGE;

	if (result == OPTS_PARSED && check_usage(&diff, argc - operand, argv + operand))
		status = run(&diff);
	for (enum side side = BEFORE; side < SIDES; side++) {
		pass_state_free(diff.pass, diff.states[side]);
		run_options_free(&diff.options[side]);
	}
	return status;
}
