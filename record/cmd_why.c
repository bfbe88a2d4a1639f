/* Records lightly, and prints the verdict. It keeps out of a COMMAND's way, as time does. */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/log.h"
#include "common/printable.h"
#include "common/sibling.h"
#include "common/sudo.h"
#include "record/commands.h"
#include "record/flight/spawn_analyzer.h"
#include "record/system/files.h"
#include "record/through_sudo.h"
#include "record/write/directory.h"
#include "record/write/staging.h"

/* `lrec analyze summary` with the report's options and LAST_WORD, printing to OUTPUT. */
static int run_summary(const struct record_options *options, const char *last_word, int output)
{
	text_list words = { 0 };
	int status = 0;

	*vector_push(&words) = ANALYZER_PROGRAM;
	*vector_push(&words) = "summary";
	for (size_t i = 0; i < options->report_words.count; i++)
		*vector_push(&words) = options->report_words.at[i];
	*vector_push(&words) = last_word;
	*vector_push(&words) = NULL;

	pid_t pid = analyzer_spawn_in_foreground(words.at, output);

	free(words.at);
	if (!pid || waitpid(pid, &status, 0) < 0) {
		log_error("cannot run " ANALYZER_PROGRAM ": %m");
		return STATUS_FAILED;
	}
	if (WIFSIGNALED(status) && WTERMSIG(status) != SIGINT && WTERMSIG(status) != SIGPIPE)
		log_error(ANALYZER_PROGRAM " died: %s", strsignal(WTERMSIG(status)));
	return WIFEXITED(status) ? WEXITSTATUS(status) : STATUS_FAILED;
}

/* A typing error must not cost a run of COMMAND. */
static int check_report_options(const struct record_options *options)
{
	if (!options->report_words.count)
		return STATUS_OK;

	int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
	int status = run_summary(options, "--help", nowhere);

	close_fd(&nowhere);
	return status;
}

/* A signal that was for the recording is over, but the next one ends the analysis. */
static void release_signals(void)
{
	sigset_t all;

	sigfillset(&all);
	while (sigtimedwait(&all, NULL, &(struct timespec){ 0 }) > 0)
		;
	sigprocmask(SIG_UNBLOCK, &all, NULL);
}

static int tell_verdict(const struct record_options *options, const char *recording)
{
	int output = options->command ? STDERR_FILENO : STDOUT_FILENO;
	char *operand = xasprintf("%s%s", *recording == '-' ? "./" : "", recording);
	struct bytes path = { 0 };

	release_signals();
	/* Apart from COMMAND's own output, whose last line may be unfinished. */
	if (options->command && !options->report_is_data && isatty(output))
		dprintf(output, "\n");

	int status = run_summary(options, operand, output);

	printable_append(&path, recording);
	if (!options->report_is_data || recording != options->output)
		dprintf(options->report_is_data ? STDERR_FILENO : output,
			"The recording is in %s\n", bytes_text(&path));
	bytes_free(&path);
	free(operand);
	return status;
}

static bool check_output(const struct record_options *options)
{
	struct directory output;
	bool usable = directory_check(&output, options->output, options->output_is_named);

	directory_close(&output);
	return usable;
}

/* As with `record`, COMMAND's own status is passed on. */
static int conclude(const struct record_options *options, struct recorded recorded,
		    const char *recording)
{
	int told = recorded.exists ? tell_verdict(options, recording) : STATUS_OK;
	int status = recorded_finish(recorded);

	return status != STATUS_OK ? status : told;
}

static struct recorded record_command(const struct record_options *options, const char *staged)
{
	struct record_options elsewhere = *options;
	uid_t user;
	gid_t group;

	elsewhere.output = staged;
	if (!options->user && sudo_caller(&user, &group) && user)
		log_info("'%s' runs as root. Leave out sudo, and it runs as you.",
			 options->command[0]);
	return needs_sudo(options) ? record_through_sudo(&elsewhere) : record_with(&elsewhere);
}

static int explain_command(const struct record_options *options)
{
	char *staged = check_output(options) ? staging_create() : NULL;

	if (!staged)
		return STATUS_RECORDER_FAILED;

	struct recorded recorded = record_command(options, staged);
	bool moved =
		recorded.exists && staging_copy(staged, options->output, options->output_is_named);

	if (moved || !recorded.exists)
		staging_remove(staged);

	int status = conclude(options, recorded, moved ? options->output : staged);

	free(staged);
	return status;
}

static int explain_others(const struct record_options *options)
{
	return needs_sudo(options) ? exec_through_sudo(options)
				   : conclude(options, record_with(options), options->output);
}

int cmd_why(const struct global_options *global, int argc, char **argv)
{
	struct record_options options;
	enum opts_result parsed = why_options_parse(&options, global, argc, argv);
	int status = parsed == OPTS_DONE ? STATUS_OK : STATUS_USAGE;

	fill_standard_descriptors();
	signal(SIGCHLD, SIG_DFL);
	if (parsed == OPTS_PARSED)
		status =
			analyzer_check("lrec why") ? check_report_options(&options) : STATUS_FAILED;
	if (parsed == OPTS_PARSED && status == STATUS_OK)
		status = options.command ? explain_command(&options) : explain_others(&options);
	record_options_free(&options);
	return status;
}
