/* The table of profiles, and what it selects from a made-up tracefs. */
#include "tests/support/unit.h"

#include <ftw.h>
#include <stdio.h>
#include <sys/stat.h>

#include "common/log.h"
#include "record/config/io_calls.h"
#include "record/config/profiles.h"
#include "record/ftrace/old_kernels.h"
#include "record/ftrace/selection.h"
#include "tests/support/builder.h"

static char *tracing;
static struct bytes messages;

static void keep_message(const char *text)
{
	bytes_puts(&messages, text);
}

static void add_event(const char *name)
{
	char *path = xasprintf("%s/events/%s/format", tracing, name);

	for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
		*slash = '\0';
		mkdir(path, S_IRWXU);
	}

	FILE *file = fopen(path, "we");

	fputs(name, file);
	fclose(file);
	free(path);
}

/* A kernel with every event of the profiles but those of memory. */
static int make_tracefs(void **state)
{
	(void)state;
	tracing = scratch_directory();
	for (const struct profile *profile = profiles; profile->name; profile++)
		for (const struct profile_event *row = profile->events; row->name; row++)
			if (!strstr(row->name, "/mm_"))
				add_event(row->name);
	log_set_sink(keep_message);
	return tracefs_set_tracing_dir(tracing);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
	(void)status, (void)type, (void)walk;
	return remove(path);
}

static int remove_tracefs(void **state)
{
	int result = nftw(tracing, remove_entry, 8, FTW_DEPTH | FTW_PHYS);

	(void)state;
	tracefs_set_tracing_dir(NULL);
	bytes_free(&messages);
	free(tracing);
	return result;
}

static struct selection select_profiles(const char *list)
{
	struct record_options options = { 0 };
	struct selection selection;

	messages.size = 0;
	assert_true(profiles_parse(list, &options.profiles.bits));
	assert_true(selection_make(&selection, &options));
	return selection;
}

static const struct selected_event *find(const struct selection *selection, const char *name)
{
	for (size_t i = 0; i < selection->events.count; i++)
		if (strcmp(selection->events.at[i].name, name) == 0)
			return &selection->events.at[i];
	return NULL;
}

static void assert_profiles(unsigned bits, const char *expected)
{
	struct bytes names = { 0 };

	profiles_format(bits, &names);
	assert_string_equal(bytes_text(&names), expected);
	bytes_free(&names);
}

static void the_help_names_every_row_and_the_defaults(void **state)
{
	struct bytes names = { 0 };
	unsigned bits = 0;

	(void)state;
	for (const struct profile *profile = profiles; profile->name; profile++) {
		bytes_printf(&names, "%s%s", names.size ? ", " : "", profile->name);
		assert_true(profiles_parse(profile->name, &bits));
	}
	assert_string_equal(bytes_text(&names), PROFILE_NAMES);
	assert_profiles(profiles_with(PROFILE_DEFAULT), "sched,stacks,irq,timer,block");
	assert_profiles(profiles_with(PROFILE_DEFAULT_WITH_TARGET), "io,net,locks,code");
	bytes_free(&names);
}

static void a_missing_event_skips_its_profile_only_if_it_is_needed(void **state)
{
	struct selection selection = select_profiles("sched,mem");

	(void)state;
	assert_profiles(selection.profiles, "sched");
	assert_string_equal(bytes_text(&messages), "lrec: warning: skipping the mem profile: this "
						   "kernel has no event kmem/mm_page_alloc\n");
	assert_string_equal(find(&selection, "sched_switch")->format, "sched/sched_switch");
	assert_null(find(&selection, "sched_switch")->trigger);
	selection_free(&selection);
}

static void stacks_bring_a_trigger_and_the_profile_that_they_imply(void **state)
{
	struct selection selection = select_profiles("stacks");

	(void)state;
	assert_profiles(selection.profiles, "sched,stacks");
	assert_non_null(find(&selection, "sched_waking"));
	assert_string_equal(find(&selection, "sched_switch")->trigger,
			    "stacktrace if prev_state & 15 || prev_prio < 0");
	selection_free(&selection);
}

static void kernels_that_misplace_stacks_are_known_by_their_release(void **state)
{
	(void)state;
	assert_true(misplaces_stacks("4.18.0-553.el8.x86_64") &&
		    misplaces_stacks("4.19.94-ti-r42") && misplaces_stacks("5.10.112") &&
		    misplaces_stacks("5.13.19"));
	assert_false(misplaces_stacks("5.10.113") || misplaces_stacks("5.15.0-91-generic") ||
		     misplaces_stacks("5.17") || misplaces_stacks("6.1.0"));
}

static void a_filter_is_lifted_by_a_profile_that_wants_every_event(void **state)
{
	struct selection io = select_profiles("io"), both = select_profiles("syscalls,io");
	char *filter = io_calls_filter();

	(void)state;
	assert_string_equal(find(&io, "sys_enter")->filter, filter);
	assert_string_equal(find(&io, "sys_exit")->filter, filter);
	assert_null(find(&io, "task_newtask")->filter);
	assert_true(io.needs_path_probes);
	assert_null(find(&both, "sys_enter")->filter);
	free(filter);
	selection_free(&io);
	selection_free(&both);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_help_names_every_row_and_the_defaults),
		cmocka_unit_test(a_missing_event_skips_its_profile_only_if_it_is_needed),
		cmocka_unit_test(stacks_bring_a_trigger_and_the_profile_that_they_imply),
		cmocka_unit_test(kernels_that_misplace_stacks_are_known_by_their_release),
		cmocka_unit_test(a_filter_is_lifted_by_a_profile_that_wants_every_event),
	};

	return cmocka_run_group_tests(tests, make_tracefs, remove_tracefs);
}
