/* Several passes in one replay: each must report what it would have reported alone. */
#include "tests/support/unit.h"

#include <unistd.h>

#include "analyze/commands/options.h"
#include "analyze/passes/passes.h"
#include "analyze/replay/replay.h"
#include "common/log.h"
#include "tests/support/builder.h"
#include "tests/support/memory_file.h"

enum {
	MOST_PASSES = 8,
	ROUNDS = 3,
};

static struct memory_file trace_file;

static void add_event(struct bytes *text, int *time_us, const char *thread, const char *event)
{
	bytes_printf(text, "%s [000] 1.%06d: %s\n", thread, *time_us += 100, event);
}

#define SWITCH(prev, prev_tid, next, next_tid)                                                     \
	"sched_switch: prev_comm=" prev " prev_pid=" #prev_tid " prev_prio=120 prev_state=D ==> "  \
	"next_comm=" next " next_pid=" #next_tid " next_prio=120"

/* Each round has, for each tracker, one pair and one end without a beginning. */
static int write_trace(void **state)
{
	static const char *const round[][2] = {
		{ "db-10", "sys_exit: NR 1 = 0" },
		{ "db-10", "sys_enter: NR 0 (3, 0, 8, 0, 0, 0)" },
		{ "db-10", "sys_exit: NR 0 = 8" },
		{ "db-10", "tracing_mark_write: E" },
		{ "db-10", "tracing_mark_write: B|10|query" },
		{ "db-10", "tracing_mark_write: E" },
		{ "db-10", "block_rq_complete: 8,0 R () 64 + 8 [0]" },
		{ "db-10", "block_rq_issue: 8,0 R 4096 () 8 + 8 [db]" },
		{ "db-10", "block_rq_complete: 8,0 R () 8 + 8 [0]" },
		{ "db-10", "softirq_exit: vec=1 [action=TIMER]" },
		{ "db-10", "softirq_entry: vec=1 [action=TIMER]" },
		{ "db-10", "softirq_exit: vec=1 [action=TIMER]" },
		{ "db-10", "sched_waking: comm=web pid=11 prio=120 target_cpu=000" },
		{ "db-10", SWITCH("db", 10, "web", 11) },
		{ "db-10", "<stack trace>\n => schedule\n => wait_for_rows" },
		{ "web-11", "sched_waking: comm=db pid=10 prio=120 target_cpu=000" },
		{ "web-11", SWITCH("web", 11, "db", 10) },
	};
	struct bytes text = { 0 };
	int time_us = 0;

	(void)state;
	for (size_t i = 0; i < ROUNDS * ARRAY_SIZE(round); i++)
		add_event(&text, &time_us, round[i % ARRAY_SIZE(round)][0],
			  round[i % ARRAY_SIZE(round)][1]);
	trace_file = memory_file_of(text.data, text.size);
	bytes_free(&text);
	return 0;
}

/* LINE starts with the report's name. The result points into it. */
static struct replay_pass parse_pass(char *line, struct run_options *options)
{
	char *argv[16] = { 0 };
	int argc = 0, operand;

	while (line)
		argv[argc++] = strsep(&line, " ");

	const struct pass *pass = pass_find(argv[0]);
	void *state = pass_state_new(pass);
	const struct opt_group groups[] = {
		{ "", pass->opts, state },
		{ "", view_opts, options },
		{ "", filter_opts, options },
		{ "", output_opts, options },
	};
	struct command_line command = { .name = "test",
					.groups = groups,
					.group_count = ARRAY_SIZE(groups) };

	run_options_init(options);
	assert_int_equal(opts_parse(&command, argc, argv, &operand), OPTS_PARSED);
	assert_true(run_options_check(options));
	return (struct replay_pass){ .pass = pass, .state = state, .options = options };
}

/* Each report is JSON, with a period for each round. The caller frees the OUTPUTS. */
static enum exit_status replay_lines(const char *const *lines, size_t count, char **outputs)
{
	struct run_options options[MOST_PASSES];
	struct replay_pass chosen[MOST_PASSES];
	char *copies[MOST_PASSES];
	size_t sizes[MOST_PASSES];

	for (size_t i = 0; i < count; i++) {
		copies[i] = xasprintf("%s --format json --interval 1700us", lines[i]);
		chosen[i] = parse_pass(copies[i], &options[i]);
		chosen[i].file = open_memstream(&outputs[i], &sizes[i]);
	}

	enum exit_status status =
		replay(&(struct replay_request){ trace_file.path, chosen, count, .stop = NULL });

	for (size_t i = 0; i < count; i++) {
		fclose(chosen[i].file);
		pass_state_free(chosen[i].pass, chosen[i].state);
		run_options_free(&options[i]);
		free(copies[i]);
	}
	return status;
}

struct expectation {
	const char *line;
	const char *present, *absent; /* in its output; the second may be NULL */
};

static void assert_as_if_alone(const struct expectation *expected, size_t count)
{
	const char *lines[MOST_PASSES] = { 0 };
	char *together[MOST_PASSES], *alone;

	for (size_t i = 0; i < count; i++)
		lines[i] = expected[i].line;
	assert_int_equal(replay_lines(lines, count, together), STATUS_OK);
	for (size_t i = 0; i < count; i++) {
		assert_int_equal(replay_lines(&lines[i], 1, &alone), STATUS_OK);
		assert_string_equal(together[i], alone);
		if (!strstr(alone, expected[i].present) ||
		    (expected[i].absent && strstr(alone, expected[i].absent)))
			fail_msg("%s gave %s\n", lines[i], alone);
		free(alone);
		free(together[i]);
	}
}

/* There are more of them than a task remembers the answers of. */
static void each_pass_has_its_own_filter_and_view(void **state)
{
	static const struct expectation expected[] = {
		{ "wakeup --comm db", "\"comm\":\"db\"", "web" },
		{ "wakeup --comm web", "\"comm\":\"web\"", "db" },
		{ "sleep --tid 10 --top", "\"sleeps\"", "web" },
		{ "cpu --pid 11", "\"comm\":\"web\"", "db" },
		{ "wakeup --tid 10 --log", "\"waits\"", "\"tid\":11" },
		{ "sleep --comm w*", "\"comm\":\"web\"", "db" },
	};

	(void)state;
	assert_as_if_alone(expected, ARRAY_SIZE(expected));
}

static void passes_that_share_a_tracker_each_count_what_it_could_not_pair(void **state)
{
	static const char *const lines[] = { "syscalls --arch x86_64", "pairs", "block", "irq" };

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(lines); i++) {
		/* The count is that of one period, not of all so far. */
		struct expectation expected = { lines[i], "\"without_begin\":1",
						"\"without_begin\":2" };

		assert_as_if_alone((struct expectation[]){ expected, expected }, 2);
	}
}

static void rules_name_the_sleeps_of_their_own_pass_alone(void **state)
{
	static const char rules[] = "5 wait_for_rows Waiting for rows\n";
	struct memory_file file = memory_file_of(rules, strlen(rules));
	char *with_rules = xasprintf("sleep --rules %s", file.path);
	const struct expectation expected[] = {
		{ with_rules, "Waiting for rows", NULL },
		{ "sleep", "[wait_for_rows]", "Waiting for rows" },
	};

	(void)state;
	assert_as_if_alone(expected, ARRAY_SIZE(expected));
	free(with_rules);
	close(file.fd);
}

static void ignore_message(const char *text)
{
	(void)text;
}

static void any_pass_decides_the_status(void **state)
{
	static const struct {
		const char *second;
		enum exit_status status;
	} cases[] = {
		{ "wakeup --fail-if max>1us", STATUS_FAIL_IF },
		{ "wakeup --sort nothing", STATUS_USAGE },
		{ "mem", STATUS_FAILED },
	};
	char *outputs[2];

	(void)state;
	log_set_sink(ignore_message);
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_int_equal(
			replay_lines((const char *[]){ "cpu", cases[i].second }, 2, outputs),
			cases[i].status);
		free(outputs[0]);
		free(outputs[1]);
	}
	log_set_sink(NULL);
}

static void an_optional_pass_is_left_out_if_its_events_were_not_recorded(void **state)
{
	char *directory = scratch_directory(), lines[][8] = { "cpu", "mem" }, *outputs[2];
	struct builder *builder = builder_new(directory, 1, 0, 0);
	struct run_options options[2];
	struct replay_pass chosen[2];
	size_t sizes[2];

	(void)state;
	builder_switch(builder, 0, 100, &(struct built_thread){ 10, 120, "db" }, STATE_SLEEPING,
		       &(struct built_thread){ 11, 120, "web" });
	builder_finish(builder, 200);
	for (size_t i = 0; i < 2; i++) {
		chosen[i] = parse_pass(lines[i], &options[i]);
		chosen[i].file = open_memstream(&outputs[i], &sizes[i]);
		chosen[i].optional = true;
	}
	assert_int_equal(replay(&(struct replay_request){ directory, chosen, 2, .stop = NULL }),
			 STATUS_OK);
	for (size_t i = 0; i < 2; i++) {
		fclose(chosen[i].file);
		pass_state_free(chosen[i].pass, chosen[i].state);
		free(outputs[i]);
	}
	assert_true(sizes[0] > 0);
	assert_int_equal(sizes[1], 0);
	remove_scratch_directory(directory);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_pass_has_its_own_filter_and_view),
		cmocka_unit_test(passes_that_share_a_tracker_each_count_what_it_could_not_pair),
		cmocka_unit_test(rules_name_the_sleeps_of_their_own_pass_alone),
		cmocka_unit_test(any_pass_decides_the_status),
		cmocka_unit_test(an_optional_pass_is_left_out_if_its_events_were_not_recorded),
	};

	return cmocka_run_group_tests(tests, write_trace, NULL);
}
