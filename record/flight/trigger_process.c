#include "record/flight/trigger_process.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/format/notes.h"
#include "common/log.h"
#include "common/sibling.h"
#include "common/units.h"
#include "record/flight/spawn_analyzer.h"
#include "record/system/files.h"

#define FIRST_PAUSE_NS NS_PER_S
#define LONGEST_PAUSE_NS (60 * NS_PER_S)
/* It is normally less than a second behind. */
#define BEHIND_NS (4 * NS_PER_S)
#define CAUGHT_UP_NS (2 * NS_PER_S)

static void plan_restart(struct trigger_process *process, const char *what_happened)
{
	int64_t now_ns = monotonic_ns();

	process->deaths++;
	process->pause_ns =
		now_ns - process->started_ns > LONGEST_PAUSE_NS
			? FIRST_PAUSE_NS
			: MIN(MAX(2 * process->pause_ns, FIRST_PAUSE_NS), LONGEST_PAUSE_NS);
	process->restart_ns = now_ns + process->pause_ns;
	if (what_happened)
		log_warning("the process that applies the triggers %s. Recording goes on, and it "
			    "starts again in %s.",
			    what_happened, format_duration(process->pause_ns).text);
}

static pid_t spawn(const struct trigger_process *process, int output)
{
	static const char *const words[] = { ANALYZER_PROGRAM, "watch",      ".",
					     "--follow",       "--interval", "250ms" };
	text_list argv = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		*vector_push(&argv) = words[i];
	for (size_t i = 0; i < process->triggers->count; i++) {
		*vector_push(&argv) = "--trigger";
		*vector_push(&argv) = process->triggers->at[i].text;
	}
	if (process->counts)
		*vector_push(&argv) = "--counts";
	*vector_push(&argv) = NULL;

	pid_t pid = analyzer_spawn(argv.at, process->directory, output);

	free(argv.at);
	return pid;
}

bool trigger_process_ensure(struct trigger_process *process, int64_t now_ns)
{
	int ends[2] = { -1, -1 };

	if (!(process->triggers->count || process->counts) || process->pid ||
	    now_ns < process->restart_ns)
		return false;
	process->started_ns = now_ns;
	if (pipe2(ends, O_CLOEXEC) == 0)
		process->pid = spawn(process, ends[1]);
	if (process->pid) {
		process->fd = ends[0];
		fcntl(process->fd, F_SETFL, O_NONBLOCK);
	} else {
		char *what = xasprintf("cannot be started (%s)", strerror(errno));

		plan_restart(process, what);
		free(what);
		close_fd(&ends[0]);
	}
	close_fd(&ends[1]);
	return process->pid;
}

static int64_t number(const char *text)
{
	int64_t value;

	return parse_integer(text, &value) ? value : -1;
}

/* A process that was started again reads what the last one has read already. */
static void take_firing(struct trigger_process *process, const char *const *field)
{
	struct firing firing = {
		.trigger = (size_t)number(field[0]),
		.count = number(field[1]),
		.start_ns = number(field[2]),
		.end_ns = number(field[3]),
		.tid = (int32_t)number(field[4]),
		.sentence = field[5],
	};

	if (firing.trigger < process->triggers->count && firing.end_ns >= process->until_ns)
		process->fired(process->context, &firing);
}

static void take_counts(struct trigger_process *process, const struct note *note)
{
	if (note_number(note, 0) > process->until_ns)
		counts_add(strcmp(note->kind, "stalls") == 0 ? &process->stalls
							     : &process->requests,
			   note);
}

/* Any other line is one of its messages. */
static void take_line(struct trigger_process *process, char *line)
{
	static const char prefix[] = "lrec: ";
	struct note note;

	if (!note_next(&line, &note))
		return;
	if (strcmp(note.kind, "fired") == 0)
		take_firing(process, note.field);
	else if (strcmp(note.kind, "stalls") == 0 || strcmp(note.kind, "requests") == 0)
		take_counts(process, &note);
	else if (strcmp(note.kind, "until") == 0)
		process->until_ns = MAX(process->until_ns, number(note.field[0]));
	else
		log_info("triggers: %s",
			 note.kind +
				 (strncmp(note.kind, prefix, strlen(prefix)) ? 0 : strlen(prefix)));
}

/* False once it has closed its end. */
static bool take_lines(struct trigger_process *process)
{
	struct bytes *unread = &process->unread;
	char block[4096];
	ssize_t got;

	while ((got = read(process->fd, block, sizeof(block))) > 0) {
		bytes_append(unread, block, (size_t)got);

		char *line = bytes_text(unread);

		for (char *end; (end = strchr(line, '\n')); line = end + 1) {
			*end = '\0';
			take_line(process, line);
		}
		unread->size = strlen(line);
		memmove(unread->data, line, unread->size);
	}
	return got < 0;
}

static void reap(struct trigger_process *process, bool recording)
{
	int status = analyzer_end(&process->pid);

	close_fd(&process->fd);
	process->unread.size = 0;
	if (!recording)
		return;

	char *what = WIFSIGNALED(status) ? xasprintf("died (%s)", strsignal(WTERMSIG(status)))
					 : xasprintf("ended with status %d", WEXITSTATUS(status));

	/* It ends well on a signal for the whole cgroup, which the recorder is about to get too. */
	plan_restart(process, status ? what : NULL);
	free(what);
}

static void check_lag(struct trigger_process *process)
{
	int64_t lag_ns = monotonic_ns() - process->until_ns;
	bool is_behind = lag_ns > (process->is_behind ? CAUGHT_UP_NS : BEHIND_NS);

	if (is_behind && !process->is_behind)
		log_warning("the triggers are %s behind. Recording goes on, but they fire late, or "
			    "not at all for events that are deleted meanwhile.",
			    format_duration(lag_ns).text);
	else if (!is_behind && process->is_behind)
		log_info("the triggers have caught up");
	process->is_behind = is_behind;
}

void trigger_process_read(struct trigger_process *process, bool recording)
{
	if (process->pid && !take_lines(process))
		reap(process, recording);
	if (process->pid && recording)
		check_lag(process);
}

void trigger_process_destroy(struct trigger_process *process)
{
	analyzer_end(&process->pid);
	close_fd(&process->fd);
	bytes_free(&process->unread);
	counts_free(&process->stalls);
	counts_free(&process->requests);
}
