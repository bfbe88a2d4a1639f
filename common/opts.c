#include "common/opts.h"

#include <getopt.h>
#include <string.h>

#include "common/cpuset.h"
#include "common/log.h"
#include "common/suggest.h"
#include "common/units.h"

/* getopt_long() reports a long option as this plus its index. */
enum {
	FIRST_LONG = 256
};

struct bound_opt {
	const struct opt *opt;
	void *field;
	bool is_echoed;
};

struct parser {
	const struct command_line *command;
	VECTOR(struct bound_opt) opts;
	VECTOR(struct option) longs;
	struct bytes letters;
	bool help, version;
};

static const struct opt builtin_opts[] = {
	{ "help", 'h', NULL, opt_flag, offsetof(struct parser, help), NULL },
	{ "version", 0, NULL, opt_flag, offsetof(struct parser, version), NULL },
	{ 0 },
};

static void add_opts(struct parser *parser, const struct opt *opt, void *target, bool is_echoed)
{
	for (; opt && opt->name; opt++) {
		int colons = !opt->value ? 0 : opt->value[0] == '[' ? 2 : 1;

		*vector_push(&parser->longs) =
			(struct option){ opt->name, colons, NULL,
					 FIRST_LONG + (int)parser->opts.count };
		*vector_push(&parser->opts) =
			(struct bound_opt){ opt, (char *)target + opt->offset, is_echoed };
		if (opt->letter)
			bytes_printf(&parser->letters, "%c%.*s", opt->letter, colons, "::");
	}
}

enum {
	HELP_COLUMN = 28,
	HELP_WIDTH = 80 - HELP_COLUMN
};

/* How much of TEXT fits on one line without breaking a word. */
static int line_length(const char *text)
{
	size_t length = strlen(text);
	const char *space = length > HELP_WIDTH ? memrchr(text, ' ', HELP_WIDTH + 1) : NULL;

	return (int)(space ? (size_t)(space - text) : length);
}

static void print_opt(const struct opt *opt)
{
	int width = opt->letter ? printf("  -%c, ", opt->letter) : printf("      ");

	width += printf("--%s", opt->name);
	if (opt->value)
		width += printf("%s%s", opt->value[0] == '[' ? "" : " ", opt->value);
	if (width >= HELP_COLUMN) {
		putchar('\n');
		width = 0;
	}
	for (const char *rest = opt->help; *rest; width = 0) {
		int length = line_length(rest);

		printf("%*s%.*s\n", HELP_COLUMN - width, "", length, rest);
		rest += length + (rest[length] == ' ');
	}
}

static void print_help(const struct command_line *command)
{
	fputs(command->usage, stdout);
	for (size_t i = 0; i < command->group_count; i++) {
		const struct opt *opt = command->groups[i].opts;

		if (opt)
			printf("\n%s:\n", command->groups[i].title);
		for (; opt && opt->name; opt++)
			print_opt(opt);
	}
	if (command->examples)
		printf("\nExamples:\n%s", command->examples);
}

static const struct bound_opt *find_opt(const struct parser *parser, int code)
{
	for (size_t i = 0; i < parser->opts.count; i++)
		if (code == FIRST_LONG + (int)i || (code && code == parser->opts.at[i].opt->letter))
			return &parser->opts.at[i];
	return NULL;
}

static bool refuse_long(const struct parser *parser, const char *word)
{
	char *name = xstrndup(word + 2, strcspn(word + 2, "="));
	struct suggestion suggestion = { .typed = name };

	for (size_t i = 0; i < parser->opts.count; i++)
		suggest_offer(&suggestion, parser->opts.at[i].opt->name);
	log_error("unknown option '--%s'.%s See '%s --help'.", name,
		  suggest_hint(&suggestion, "--"), parser->command->name);
	free(name);
	return false;
}

static bool take_opt(const struct parser *parser, int code, char **argv)
{
	bool refused = code == '?' || code == ':';
	const struct bound_opt *bound = find_opt(parser, refused ? optopt : code);
	const char *word = argv[optind - 1 - (!refused && optarg && optarg == argv[optind - 1])];

	if (!bound && optopt)
		return fail("unknown option '-%c'. See '%s --help'.", optopt,
			    parser->command->name);
	if (!bound)
		return refuse_long(parser, word);

	const struct opt *opt = bound->opt;

	if (code == ':')
		return fail("--%s needs a value: --%s %s", opt->name, opt->name, opt->value);
	if (refused)
		return fail("--%s takes no value", opt->name);
	if (code >= FIRST_LONG && strcspn(word + 2, "=") != strlen(opt->name))
		return refuse_long(parser, word);

	if (bound->is_echoed)
		bytes_printf(parser->command->echo, " --%s%s%s", opt->name, optarg ? " " : "",
			     optarg ? optarg : "");

	const char *expected = opt->set(bound->field, optarg);

	if (expected && !optarg)
		return fail("--%s is not %s", opt->name, expected);
	return !expected || fail("--%s: '%s' is not %s", opt->name, optarg, expected);
}

enum opts_result opts_parse(const struct command_line *command, int argc, char **argv,
			    int *first_operand)
{
	struct parser parser = { .command = command };
	bool ok = true;

	bytes_puts(&parser.letters, command->stop_at_operand ? "+:" : ":");
	add_opts(&parser, builtin_opts, &parser, false);
	for (size_t i = 0; i < command->group_count; i++)
		add_opts(&parser, command->groups[i].opts, command->groups[i].target,
			 i < command->echoed_groups);
	*vector_push(&parser.longs) = (struct option){ 0 };

	optind = 0;
	while (ok && !parser.help && !parser.version) {
		int code =
			getopt_long(argc, argv, bytes_text(&parser.letters), parser.longs.at, NULL);

		if (code == -1)
			break;
		ok = take_opt(&parser, code, argv);
	}
	*first_operand = optind;
	if (parser.help)
		print_help(command);
	if (parser.version)
		puts("lrec " LREC_VERSION);

	free(parser.opts.at);
	free(parser.longs.at);
	bytes_free(&parser.letters);
	return !ok ? OPTS_WRONG : parser.help || parser.version ? OPTS_DONE : OPTS_PARSED;
}

const char *opt_flag(void *field, const char *text)
{
	(void)text;
	*(bool *)field = true;
	return NULL;
}

const char *opt_text(void *field, const char *text)
{
	*(const char **)field = text;
	return NULL;
}

const char *opt_texts(void *field, const char *text)
{
	*vector_push((text_list *)field) = text;
	return NULL;
}

const char *opt_count(void *field, const char *text)
{
	return parse_integer(text, field) && *(int64_t *)field >= 0 ? NULL : "a whole number";
}

const char *opt_duration(void *field, const char *text)
{
	return parse_duration(text, field) ? NULL : "a duration such as 500us, 10ms or 2s";
}

const char *opt_size(void *field, const char *text)
{
	return parse_size(text, field) ? NULL : "a size such as 512K or 8M";
}

const char *opt_ids(void *field, const char *text)
{
	char *copy = xstrdup(text), *rest = copy;
	bool ok = true;

	while (ok && rest) {
		int64_t id;

		ok = parse_integer(strsep(&rest, ","), &id) && id >= 0 && id <= INT32_MAX;
		if (ok)
			*vector_push((id_list *)field) = (int32_t)id;
	}
	free(copy);
	return ok ? NULL : "a list of ids such as 120,345";
}

const char *opt_cpus(void *field, const char *text)
{
	return cpuset_parse(field, text) ? NULL : "a CPU list such as 0,2-4";
}
