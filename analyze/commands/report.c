/* The command line of one report. */
#include "analyze/commands/commands.h"

#include <signal.h>
#include <unistd.h>

#include "analyze/commands/destination.h"
#include "analyze/commands/options.h"
#include "analyze/replay/replay.h"
#include "common/log.h"

static atomic_bool interrupted;

static void note_interrupt(int signal)
{
	(void)signal;
	atomic_store(&interrupted, true);
}

/* Ctrl-C is how following ends, so it still gets its report. A second one kills. */
static void catch_interrupts(void)
{
	struct sigaction action = { .sa_handler = note_interrupt,
				    .sa_flags = (int)(SA_RESETHAND | SA_RESTART) };

	sigaction(SIGINT, &action, NULL);
	sigaction(SIGTERM, &action, NULL);
}

static enum opts_result parse(const struct pass *pass, void *state, struct run_options *options,
			      int argc, char **argv, int *first_operand)
{
	const struct opt_group groups[] = {
		{ "Options", pass->opts, state },
		{ "Views (the default is statistics)", pass->flags & PASS_VIEWS ? view_opts : NULL,
		  options },
		{ "Filters", filter_opts, options },
		{ "Output", pass->flags & PASS_NO_TABLE_OPTIONS ? NULL : output_opts, options },
		{ "Files", file_opts, options },
	};
	char *name = xasprintf("lrec analyze %s", pass->name);
	char *usage = xasprintf("Usage: %s [OPTIONS] [INPUT]\nShows %s.\n", name, pass->summary);
	enum opts_result result = opts_parse(
		&(struct command_line){ name, usage, pass->examples, groups, ARRAY_SIZE(groups),
					.echo = &options->report.selection, .echoed_groups = 3 },
		argc, argv, first_operand);

	free(usage);
	free(name);
	return result;
}

static enum exit_status run(struct replay_pass *pass, const char *path)
{
	const struct run_options *options = pass->options;
	struct destination destination;

	if (!destination_open(&destination, options->output_path, path, options->follow))
		return STATUS_FAILED;
	if (options->follow)
		catch_interrupts();
	pass->file = destination.file;
	return destination_close(&destination, replay(&(struct replay_request){
						       path, pass, 1, .stop = &interrupted }));
}

static enum exit_status run_parsed(struct replay_pass *pass, pass_alternative *alternative,
				   char **operands)
{
	text_list inputs = input_paths(operands);
	enum exit_status status = STATUS_USAGE;
	bool is_done = alternative && alternative(pass->state, pass->options, &inputs, &status);

	if (!is_done && inputs.count > 1)
		log_error("'%s' reads one trace, but got '%s' and '%s'. The report's name comes "
			  "first.",
			  pass->pass->name, inputs.at[0], inputs.at[1]);
	else if (!is_done)
		status = run(pass, inputs.at[0]);
	free(inputs.at);
	return status;
}

enum exit_status report_command_or(const struct pass *pass, pass_alternative *alternative, int argc,
				   char **argv)
{
	void *state = pass_state_new(pass);
	struct run_options options;
	int operand;

	run_options_init(&options);

	enum opts_result result = parse(pass, state, &options, argc, argv, &operand);
	enum exit_status status = result == OPTS_DONE ? STATUS_OK : STATUS_USAGE;

	if (result == OPTS_PARSED && run_options_check(&options))
		status = run_parsed(
			&(struct replay_pass){ .pass = pass, .state = state, .options = &options },
			alternative, argv + operand);
	pass_state_free(pass, state);
	run_options_free(&options);
	return status;
}

enum exit_status report_command(const struct pass *pass, int argc, char **argv)
{
	return report_command_or(pass, NULL, argc, argv);
}
