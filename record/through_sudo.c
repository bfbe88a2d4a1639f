#include "record/through_sudo.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common/format/notes.h"
#include "common/log.h"
#include "common/sibling.h"
#include "common/spawn.h"
#include "record/main_loop.h"
#include "record/system/files.h"
#include "record/system/titles.h"

bool needs_sudo(const struct record_options *options)
{
	char *sudo =
		geteuid() != 0 && !options->user && tracefs_error() ? find_program("sudo") : NULL;
	bool found = sudo;

	free(sudo);
	return found;
}

/* PROGRAM with the options that were typed, for execvp(). */
static text_list sudo_words(const char *program, const char *command,
			    const struct record_options *options)
{
	text_list words = { 0 };

	*vector_push(&words) = "sudo";
	*vector_push(&words) = program;
	*vector_push(&words) = command;
	for (char **word = options->words + 1; *word && word != options->command; word++)
		*vector_push(&words) = *word;
	*vector_push(&words) = NULL;
	return words;
}

int exec_through_sudo(const struct record_options *options)
{
	char *self = sibling_program(RECORDER_PROGRAM);
	text_list words = sudo_words(self, "why", options);

	execvp(words.at[0], (char **)words.at);
	log_error("cannot run sudo: %m");
	free(words.at);
	free(self);
	return STATUS_FAILED;
}

/* With END as its stdin and stdout; sudo asks for a password on the terminal. 0 on failure. */
static pid_t spawn_recorder(const struct record_options *options, int end, const sigset_t *mask)
{
	char *self = sibling_program(RECORDER_PROGRAM);
	text_list words = sudo_words(self, RECORD_FOR_CALLER, options);
	pid_t pid = spawn(&(struct spawn){ words.at[0], words.at, end, end, .mask = mask });

	if (!pid)
		log_error("cannot run sudo: %m");
	free(words.at);
	free(self);
	return pid;
}

static void send_notes(int socket_fd, struct bytes *notes)
{
	send(socket_fd, notes->data, notes->size, MSG_NOSIGNAL);
	bytes_free(notes);
}

static void introduce(int socket_fd, const struct record_options *options, pid_t command)
{
	struct bytes title = { 0 }, notes = { 0 };

	title_of_command(options->command, options->with_args, &title);
	note_add(&notes, "command", note_int(command), note_text(bytes_text(&title)),
		 note_text(options->output));
	send_notes(socket_fd, &notes);
	bytes_free(&title);
}

/* COMMAND runs only if the recorder has begun. False unless that ends well. */
static bool run_beside_recorder(struct main_loop *loop, pid_t *sudo)
{
	const struct record_options *options = loop->options;
	char status = STATUS_FAILED;
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
		return fail("cannot make a socket pair: %m");

	pid_t pid = spawn_recorder(options, ends[1], &loop->original_mask);

	close(ends[1]);
	introduce(ends[0], options, loop->workload->pid);
	if (main_loop_await_byte(loop, ends[0])) {
		*sudo = pid;
		main_loop_run(loop, ends[0], NULL);
		note_add(&loop->notes, "own", note_int(getpid()));
		note_add(&loop->notes, "own", note_int(pid));
		send_notes(ends[0], &loop->notes);
		shutdown(ends[0], SHUT_WR);
		(void)!read(ends[0], &status, 1);
	} else if (pid) {
		log_error("'%s' was not run: recording needs root, and did not begin under sudo",
			  options->command[0]);
	}
	close(ends[0]);
	return status == STATUS_OK;
}

struct recorded record_through_sudo(const struct record_options *options)
{
	struct recorded recorded = { .status = STATUS_RECORDER_FAILED };
	struct workload workload = { 0 };
	struct targets targets = { 0 };
	struct main_loop loop;

	int status = workload_prepare(&workload, options->command, NULL);

	if (status != STATUS_OK)
		return (struct recorded){ .status = status };

	bool ok = main_loop_init(&loop, options, &workload, &targets) &&
		  workload_fork(&workload, NULL, &loop.original_mask, NULL);

	targets.command = workload.pid;
	ok = ok && run_beside_recorder(&loop, &recorded.sudo);
	recorded.exists = workload.released;
	main_loop_end_command(&loop);
	if (workload.released)
		status = main_loop_await_command(&loop);
	if (ok)
		recorded.status = status;
	main_loop_destroy(&loop);
	workload_free(&workload);
	return recorded;
}

/* The rest of stdin is for the main loop, so this reads no further. */
static char *read_line(struct bytes *line)
{
	char byte = 0;

	while (byte != '\n' && read(STDIN_FILENO, &byte, 1) == 1)
		bytes_append(line, &byte, 1);
	return bytes_text(line);
}

int cmd_record_for_caller(const struct global_options *global, int argc, char **argv)
{
	struct bytes line = { 0 };
	char *text = read_line(&line);
	text_list words = { 0 };
	struct record_options options = { 0 };
	struct note note;
	int status = STATUS_RECORDER_FAILED;

	if (!note_next(&text, &note) || note_number(&note, 0) <= 0) {
		log_error(RECORD_FOR_CALLER " is only for 'lrec why' to run");
		bytes_free(&line);
		return STATUS_USAGE;
	}
	for (int i = 0; i < argc; i++)
		*vector_push(&words) = i ? argv[i] : "why";
	*vector_push(&words) = note.field[1];
	*vector_push(&words) = NULL;
	if (why_options_parse(&options, global, argc + 1, (char **)words.at) == OPTS_PARSED) {
		options.callers_command = (int32_t)note_number(&note, 0);
		options.output = note.field[2];
		options.duration_ns = 0;

		struct recorded recorded = record_with(&options);

		if (recorded.exists)
			(void)!write(STDOUT_FILENO, &(char){ (char)recorded.status }, 1);
		status = recorded_finish(recorded);
	}
	record_options_free(&options);
	free(words.at);
	bytes_free(&line);
	return status;
}
