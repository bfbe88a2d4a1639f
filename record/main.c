#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "common/log.h"
#include "common/sibling.h"
#include "common/suggest.h"
#include "record/commands.h"
#include "record/through_sudo.h"
#include "record/unwind/service.h"

/* ARGV[0] is replaced. Returns only if there is no analyzer to run. */
static int exec_analyzer(char **argv)
{
	char *program = sibling_program(ANALYZER_PROGRAM);

	argv[0] = ANALYZER_PROGRAM;
	execvp(program, argv);
	log_error("cannot run " ANALYZER_PROGRAM
		  ": %s. Install it beside lrec or on PATH, or copy the "
		  "recording to a machine that has it.",
		  strerror(errno));
	free(program);
	return STATUS_FAILED;
}

static int cmd_analyze(const struct global_options *global, int argc, char **argv)
{
	(void)global, (void)argc;
	return exec_analyzer(argv);
}

/* The analyzer is given the word "top" too. There is always a word before it to replace. */
static int cmd_top(const struct global_options *global, int argc, char **argv)
{
	(void)global, (void)argc;
	return exec_analyzer(argv - 1);
}

static const struct command {
	const char *name;
	int (*run)(const struct global_options *global, int argc, char **argv);
	const char *summary;
} commands[] = {
	{ "why", cmd_why, "record lightly, and say why it stalled" },
	{ "record", cmd_record, "record what the kernel does, into lrec.data" },
	{ "analyze", cmd_analyze, "say where the time went, and why" },
	{ "top", cmd_top, "watch latency live" },
	{ "clean", cmd_clean, "remove what killed recorders left in the kernel" },
};

static const struct opt global_opts[] = {
	{ "debug", 0, "threads=N", opt_debug, offsetof(struct global_options, debug_threads),
	  "1: the writers' layout and totals; 2: also --thread-stats" },
	{ 0 },
};

static char *usage(void)
{
	char *text = xstrdup("Usage: lrec [OPTIONS] COMMAND [ARG...]\n\nCommands:\n");

	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		char *longer =
			xasprintf("%s  %-10s%s\n", text, commands[i].name, commands[i].summary);

		free(text);
		text = longer;
	}
	return text;
}

static int dispatch(const struct global_options *global, int argc, char **argv)
{
	struct suggestion suggestion = { .typed = argv[0] };

	if (strcmp(argv[0], RECORD_FOR_CALLER) == 0)
		return cmd_record_for_caller(global, argc, argv);
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		if (strcmp(argv[0], commands[i].name) == 0)
			return commands[i].run(global, argc, argv);
		suggest_offer(&suggestion, commands[i].name);
	}
	log_error("unknown command '%s'.%s See 'lrec --help'.", argv[0],
		  suggest_hint(&suggestion, ""));
	return STATUS_USAGE;
}

int main(int argc, char **argv)
{
	if (argc && strcmp(argv[0], UNWINDER_NAME) == 0)
		return unwinder_serve(argc, argv);

	struct global_options global = { 0 };
	char *text = usage();
	const struct command_line command_line = {
		.name = "lrec",
		.usage = text,
		.examples = "  lrec why -- make                why that command takes so long\n"
			    "  lrec why -p 1234 -d 10s         why that process stalls\n"
			    "  sudo lrec record -d 10s         record the whole machine for ten "
			    "seconds\n"
			    "  lrec analyze                    the worst stalls in that recording\n"
			    "  lrec record --help              the options of a command\n",
		.groups = &(struct opt_group){ "Options", global_opts, &global },
		.group_count = 1,
		.stop_at_operand = true,
	};
	int first;

	/* "help record" is "record --help". */
	if (argc > 1 && strcmp(argv[1], "help") == 0) {
		memmove(argv + 1, argv + 2, (size_t)(argc - 2) * sizeof(*argv));
		argv[argc - 1] = "--help";
	}

	enum opts_result result = opts_parse(&command_line, argc, argv, &first);

	if (result == OPTS_PARSED && first == argc) {
		log_raw(text);
		result = OPTS_WRONG;
	}
	free(text);
	if (result != OPTS_PARSED)
		return result == OPTS_DONE ? STATUS_OK : STATUS_USAGE;
	return dispatch(&global, argc - first, argv + first);
}
