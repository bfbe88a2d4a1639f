/* The command line of `lrec top`. */
#include <signal.h>
#include <strings.h>
#include <unistd.h>

#include "analyze/commands/commands.h"
#include "analyze/commands/top/top.h"
#include "analyze/passes/sleep.h"
#include "common/log.h"
#include "common/units.h"

#define BATCH_INTERVAL_NS (5 * NS_PER_S)
#define SCREEN_INTERVAL_NS (2 * NS_PER_S)
#define SHORTEST_INTERVAL_NS (100 * NS_PER_MS)
#define KEPT_SIZE "256M"

struct choices {
	struct top top;
	bool batch, io;
	const char *keep;
	struct bytes pids;
};

static atomic_bool stop;

static void note_stop(int signal)
{
	(void)signal;
	atomic_store(&stop, true);
}

static void catch_signals(void)
{
	static const int signals[] = { SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE };
	struct sigaction action = { .sa_handler = note_stop, .sa_flags = SA_RESTART }, before;

	for (size_t i = 0; i < ARRAY_SIZE(signals); i++)
		if (signals[i] != SIGHUP ||
		    (sigaction(SIGHUP, NULL, &before) == 0 && before.sa_handler != SIG_IGN))
			sigaction(signals[i], &action, NULL);
}

static const char *opt_interval(void *field, const char *text)
{
	return parse_duration(text, field) && *(int64_t *)field >= SHORTEST_INTERVAL_NS
		       ? NULL
		       : "a number of seconds, or a time from 100ms";
}

/* As in lattop, a bare number counts microseconds. */
static const char *opt_microseconds(void *field, const char *text)
{
	char *with_unit = xasprintf("%s%s", text, text[strspn(text, "0123456789.")] ? "" : "us");
	bool valid = parse_duration(with_unit, field);

	free(with_unit);
	return valid ? NULL : "a number of microseconds, or a time such as 5ms";
}

static const char *opt_longest(void *field, const char *text)
{
	*(int64_t *)field = INT64_MAX;
	return strcmp(text, "all") == 0 ? NULL : opt_microseconds(field, text);
}

static const char *opt_sort(void *field, const char *text)
{
	static const char *const keys[] = { "max", "total", "pid" };

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
		if (strcasecmp(text, keys[i]) == 0) {
			*(const char **)field = keys[i];
			return NULL;
		}
	}
	return "max, total or pid";
}

#define AT(member) offsetof(struct choices, member)

static const struct opt opts[] = {
	{ "batch", 'b', NULL, opt_flag, AT(batch), "print reports, as when stdout is no terminal" },
	{ "interval", 'i', "TIME", opt_interval, AT(top.follow.interval_ns),
	  "the period, in seconds (2; with --batch, 5)" },
	{ "count", 'c', "N", opt_count, AT(top.count), "stop after this many periods" },
	{ "sort", 's', "KEY", opt_sort, AT(top.sort), "max (default), total or pid" },
	{ "reverse", 'r', NULL, opt_flag, AT(top.reversed), "reverse the order" },
	{ "min-latency", 'm', "TIME", opt_microseconds, AT(top.follow.filter.min_ns),
	  "leave out what is shorter, in microseconds" },
	{ "max-interruptible", 'M', "TIME", opt_longest, AT(top.follow.max_interruptible_ns),
	  "leave out longer interruptible sleeps (5000; or all)" },
	{ "pid-filter", 'p', "LIST", opt_ids, AT(top.follow.filter.selector.pids),
	  "only these processes; the screen then has their I/O" },
	{ "container", 0, "NAME|ID", opt_container_name,
	  AT(top.follow.filter.selector.container.container), "likewise, only this container" },
	{ "pod", 0, "NAMESPACE/NAME", opt_container_name,
	  AT(top.follow.filter.selector.container.pod), "likewise, only this pod" },
	{ "comm", 0, "GLOB", opt_texts, AT(top.follow.filter.selector.comms),
	  "only threads of this name; repeatable" },
	{ "rt", 0, NULL, opt_flag, AT(top.follow.filter.selector.real_time),
	  "only real-time threads" },
	{ "cpu", 0, "LIST", opt_cpus, AT(top.follow.filter.selector.cpus), "only these CPUs" },
	{ "io", 0, NULL, opt_flag, AT(io), "record the I/O calls of every process" },
	{ "keep", 0, "TIME", opt_text, AT(keep), "how much the w key saves (30s)" },
	{ 0 },
};

static void add_options(struct top *top, const char *const *words)
{
	for (; *words; words++)
		*vector_push(&top->recorder_options) = *words;
}

#define WORDS(...) ((const char *const[]){ __VA_ARGS__, NULL })

static void plan_recording(struct choices *choices)
{
	struct top *top = &choices->top;
	const id_list *pids = &top->follow.filter.selector.pids;
	const struct container_choice *choice = &top->follow.filter.selector.container;

	add_options(top,
		    WORDS("--keep", KEPT_SIZE, "--keep", choices->keep ? choices->keep : "30s"));
	for (size_t i = 0; i < pids->count; i++)
		bytes_printf(&choices->pids, "%s%d", i ? "," : "", pids->at[i]);
	if (pids->count)
		add_options(top, WORDS("--pid", bytes_text(&choices->pids)));
	if (choice->container)
		add_options(top, WORDS("--container", choice->container));
	if (choice->pod)
		add_options(top, WORDS("--pod", choice->pod));
	if (choices->batch) {
		add_options(top, WORDS("--profile", "stacks"));
		return;
	}
	add_options(top, WORDS("--profile", "stacks,irq,timer,block", "--after", "0",
			       "--max-snapshots", "0"));
	if (pids->count || container_choice_is_given(choice) || choices->io)
		add_options(top, WORDS("--profile", "io"));
	top->can_save = access(".", W_OK | X_OK) == 0;
	if (top->can_save)
		add_options(top, WORDS("--snapshot-dir", "."));
}

static bool has_terminal(void)
{
	const char *type = getenv("TERM");

	return isatty(STDIN_FILENO) && isatty(STDOUT_FILENO) && type && *type &&
	       strcmp(type, "dumb") != 0;
}

static enum exit_status run(struct choices *choices, int operands, char **operand)
{
	struct top *top = &choices->top;

	if (operands > 1 || (operands && (choices->io || choices->keep))) {
		log_error("top follows at most one recording, and --io and --keep are for when it "
			  "makes its own");
		return STATUS_USAGE;
	}
	choices->batch |= !has_terminal();
	if (!top->follow.interval_ns)
		top->follow.interval_ns = choices->batch ? BATCH_INTERVAL_NS : SCREEN_INTERVAL_NS;
	if (operands)
		top->follow.path = *operand;
	else
		plan_recording(choices);
	catch_signals();
	return choices->batch ? top_batch(top) : top_interact(top);
}

enum exit_status top_command(int argc, char **argv)
{
	struct choices choices = { .top = { .sort = "max",
					    .follow = { .filter.max_ns = INT64_MAX,
							.max_interruptible_ns =
								DEFAULT_MAX_INTERRUPTIBLE_NS,
							.stop = &stop } } };
	const struct command_line command_line = {
		.name = "lrec top",
		.usage = "Usage: lrec top [OPTIONS] [RECORDING]\n"
			 "Shows latency as it happens. Without a RECORDING to follow, it makes a\n"
			 "temporary one. On the screen, ? lists the keys.\n",
		.examples = "  sudo lrec top\n"
			    "  sudo lrec top -p 1234\n"
			    "  sudo lrec top --batch -i 1 -c 10 -s total\n",
		.groups = &(struct opt_group){ "Options", opts, &choices },
		.group_count = 1,
	};
	int first;
	enum opts_result result = opts_parse(&command_line, argc, argv, &first);
	enum exit_status status = result == OPTS_PARSED ? run(&choices, argc - first, argv + first)
				  : result == OPTS_DONE ? STATUS_OK
							: STATUS_USAGE;

	selector_free(&choices.top.follow.filter.selector);
	free(choices.top.recorder_options.at);
	bytes_free(&choices.pids);
	return status;
}
