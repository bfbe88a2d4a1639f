/* lrec-analyze: finds the report or command that the first word names. */
#include <locale.h>
#include <unistd.h>

#include "analyze/commands/commands.h"
#include "analyze/input/input.h"
#include "analyze/passes/passes.h"
#include "common/log.h"
#include "common/suggest.h"

static const struct command {
	const char *name;
	const char *summary; /* NULL for what only lrec itself runs */
	enum exit_status (*run)(int argc, char **argv);
} commands[] = {
	{ "export", EXPORT_SUMMARY, export_command },
	{ "watch", NULL, watch_command },
	{ "diff", "what changed between two traces", diff_command },
	{ "sql", "any question, of one trace or of many", sql_command },
	{ "ft2csv", "Feather-Trace overheads, as the ft2csv tool gives them", ft2csv_command },
	{ "top", NULL, top_command },
};

static void print_help(void)
{
	puts("Usage: lrec analyze [REPORT] [OPTIONS] [INPUT]\n"
	     "INPUT is a recording (default " DEFAULT_INPUT
	     "), another tool's trace, or - for stdin.\n"
	     "\nReports:");
	for (size_t i = 0; i < pass_count; i++)
		printf("  %-10s%s\n", passes[i]->name, passes[i]->summary);
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		if (commands[i].summary)
			printf("  %-10s%s\n", commands[i].name, commands[i].summary);
	puts("\n'lrec analyze REPORT --help' lists a report's options.\n"
	     "\nExamples:\n"
	     "  lrec analyze\n"
	     "  lrec analyze explain --comm db\n"
	     "  lrec analyze wakeup --rt --fail-if 'p99>2ms' trace.dat");
}

/* A first word that is no file, and does not look like a path, was meant as a report. */
static bool refuse_unknown_report(const char *word, const char *last_word)
{
	struct suggestion suggestion = { .typed = word };

	if (*word == '-' || strpbrk(word, "./") || access(word, F_OK) == 0)
		return false;
	for (size_t i = 0; i < pass_count; i++)
		suggest_offer(&suggestion, passes[i]->name);
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		suggest_offer(&suggestion, commands[i].name);
	log_error("'%s' is %s.%s See 'lrec analyze --help'.", word,
		  word == last_word ? "neither a report nor a file" : "not a report",
		  suggest_hint(&suggestion, ""));
	return true;
}

/* A recording may have the name of a report that was added later. Alone, it can mean only that. */
static bool names_only_input(int argc, char **argv)
{
	return argc == 2 && access(argv[1], F_OK) == 0 && access(DEFAULT_INPUT, F_OK) != 0;
}

/* A large machine has many threads to keep. A follower runs long, and must give memory back. */
static void suit_heap_to(const struct trace *trace, const struct input_request *request)
{
	enum {
		FEWEST_STREAMS = 32,
		FEWEST_EVENTS = 100000,
	};

	if (!request->follow && trace->streams.count >= FEWEST_STREAMS &&
	    trace->events >= FEWEST_EVENTS)
		heap_prefer_huge_pages();
}

int main(int argc, char **argv)
{
	if (argc == 3 && strcmp(argv[1], "help") == 0) {
		argv[1] = argv[2];
		argv[2] = "--help";
	}

	const char *word = argc > 1 ? argv[1] : "-";
	const struct pass *pass = pass_find(word);

	setlocale(LC_CTYPE, "");
	input_set_open_hook(suit_heap_to);
	if (argc > 0 && strcmp(basename(argv[0]), "ft2csv") == 0)
		return ft2csv_command(argc, argv);
	if (pass && !names_only_input(argc, argv))
		return report_command(pass, argc - 1, argv + 1);
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		if (strcmp(commands[i].name, word) == 0 && !names_only_input(argc, argv))
			return commands[i].run(argc - 1, argv + 1);
	if (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0 || strcmp(word, "help") == 0) {
		print_help();
		return STATUS_OK;
	}
	if (argc > 1 && refuse_unknown_report(word, argv[argc - 1]))
		return STATUS_USAGE;
	return report_command(&summary_pass, argc, argv);
}
