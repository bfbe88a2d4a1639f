#include "record/flight/snapshots.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "common/format/notes.h"
#include "common/log.h"
#include "common/printable.h"
#include "common/sibling.h"
#include "common/units.h"
#include "record/flight/spawn_analyzer.h"
#include "record/system/clock.h"
#include "record/system/files.h"

#define UNFINISHED_SUMMARY ".summary"
#define UPLOADED_MARK ".uploaded" /* of lrec-upload */
#define DIGITS3 "[0-9][0-9][0-9]"
#define NAME_PATTERN SNAPSHOT_PREFIX DIGITS3 DIGITS3 "[0-9][0-9]T" DIGITS3 DIGITS3 "." DIGITS3 "Z"

enum {
	SUMMARY_NICE = 10
};

bool snapshots_check(const char *path)
{
	char *inside = xasprintf("%s/.", path);
	bool usable = *path && access(inside, W_OK | X_OK) == 0;

	if (!usable)
		log_error("--snapshot-dir: cannot write in '%s': %s. It must be a directory that "
			  "exists.",
			  path, strerror(*path ? errno : ENOENT));
	free(inside);
	return usable;
}

bool snapshots_open(struct snapshots *snapshots, const struct directory *output, const char *path,
		    int64_t limit)
{
	*snapshots = (struct snapshots){
		.output = output,
		.path = path ? path : output->path,
		.fd = openat(path ? AT_FDCWD : output->fd, path ? path : ".",
			     O_PATH | O_DIRECTORY | O_CLOEXEC),
		.is_elsewhere = path,
		.limit = limit,
		.step = SUMMARY_DONE,
		.summary_fd = -1,
	};
	return snapshots->fd >= 0 || fail("cannot open %s: %s", snapshots->path, strerror(errno));
}

static int open_snapshot(const struct snapshots *snapshots, const char *name)
{
	return openat(snapshots->fd, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

/* Whatever else someone has put there stays, and so does the directory then. */
static void remove_snapshot(const struct snapshots *snapshots, const char *name)
{
	int fd = open_snapshot(snapshots, name);

	if (fd < 0)
		return;
	directory_remove_files(fd);
	unlinkat(fd, SNAPSHOT_SUMMARY, 0);
	unlinkat(fd, UNFINISHED_SUMMARY, 0);
	unlinkat(fd, UPLOADED_MARK, 0);
	close(fd);
	unlinkat(snapshots->fd, name, AT_REMOVEDIR);
}

static int is_snapshot(const struct dirent *entry)
{
	return fnmatch(NAME_PATTERN, entry->d_name, 0) == 0;
}

/* The newest is spared by name, since the wall clock can step back. */
static void enforce_limit(const struct snapshots *snapshots, const char *newest)
{
	struct dirent **entries = NULL;
	char path[32];

	snprintf(path, sizeof(path), "/proc/self/fd/%d", snapshots->fd);

	int count = scandir(path, &entries, is_snapshot, alphasort);
	int64_t excess = snapshots->limit ? count - snapshots->limit : 0;

	for (int i = 0; i < count; i++) {
		if (strcmp(entries[i]->d_name, newest) != 0 && excess-- > 0) {
			remove_snapshot(snapshots, entries[i]->d_name);
			log_info("deleted %s/%s, to stay within --max-snapshots", snapshots->path,
				 entries[i]->d_name);
		}
		free(entries[i]);
	}
	free(entries);
}

/* These return 0 or an errno. A file that was not written to during a segment does not exist. */
static int take_file(const struct segments *segments, const char *stem, int64_t number,
		     int directory)
{
	char *name = segment_file_name(stem, number);
	int error = directory_link_file(segments->output, segments->output->fd, name, directory);

	free(name);
	return error == ENOENT ? 0 : error;
}

static int write_end(const struct segments *segments, int64_t number, int directory,
		     const struct snapshot_request *request)
{
	char *name = segment_file_name(RECORDING_NOTES_FILE, number);
	int fd = directory_create_in(segments->output, directory, name), error = errno;
	struct bytes notes = { 0 }, file = { 0 };

	free(name);
	if (fd < 0)
		return error;
	note_add(&notes, "snapshot", note_int(request->end_ns), note_text(request->reason));
	note_add(&notes, "end", note_int(request->end_ns), note_text(""));
	bytes_append(&file, segments->header.data, segments->header.size);
	notes_pack(&notes, CHUNK_NOTES, &file);
	error = write_whole_file(fd, &file);
	bytes_free(&notes);
	bytes_free(&file);
	return error;
}

static int fill(const struct snapshots *snapshots, const char *name,
		const struct segments *segments, int64_t last,
		const struct snapshot_request *request)
{
	int directory = open_snapshot(snapshots, name), error = 0;

	if (directory < 0)
		return errno;
	for (int64_t number = segments->kept.at[0].number; !error && number <= last; number++)
		for (size_t i = 0; !error && i < segments->files.count; i++)
			error = take_file(segments, segments->files.at[i]->stem, number, directory);
	if (!error)
		error = write_end(segments, last + 1, directory, request);
	directory_chown(snapshots->output, directory);
	close(directory);
	return error;
}

/* After the time in UTC, so that names sort by age. */
static char *name_for(const struct snapshots *snapshots, int64_t time_ns)
{
	for (int64_t wall_ns = wall_clock_at(time_ns);; wall_ns += NS_PER_MS) {
		time_t seconds = (time_t)(wall_ns / NS_PER_S);
		struct tm parts;
		char date[32];

		strftime(date, sizeof(date), "%Y%m%dT%H%M%S", gmtime_r(&seconds, &parts));

		char *name = xasprintf(SNAPSHOT_PREFIX "%s.%03dZ", date,
				       (int)(wall_ns % NS_PER_S / NS_PER_MS));

		if (faccessat(snapshots->fd, name, F_OK, 0) < 0)
			return name;
		free(name);
	}
}

static void end_summary(struct snapshots *snapshots)
{
	int directory = snapshots->name ? open_snapshot(snapshots, snapshots->name) : -1;

	analyzer_end(&snapshots->analyzer);
	if (directory >= 0)
		renameat(directory, UNFINISHED_SUMMARY, directory, SNAPSHOT_SUMMARY);
	close_fd(&directory);
	close_fd(&snapshots->summary_fd);
	free(snapshots->name);
	snapshots->name = NULL;
	snapshots->step = SUMMARY_DONE;
}

/* What the analyzer has to complain of goes into the summary too. */
static void run_step(struct snapshots *snapshots)
{
	const struct snapshot_request *subject = &snapshots->subject;
	struct short_text begin = format_seconds(subject->start_ns);
	struct short_text middle = format_seconds((subject->start_ns + subject->time_ns) / 2);
	struct short_text end = format_seconds(subject->time_ns);
	char tid[16];
	const char *const overall[] = { ANALYZER_PROGRAM, "summary", snapshots->name, NULL };
	const char *const one_stall[] = { ANALYZER_PROGRAM, "explain", snapshots->name,
					  "--tid",          tid,       "--at",
					  middle.text,      NULL };
	const char *const all_stalls[] = {
		ANALYZER_PROGRAM, "explain",  snapshots->name, "--tid",  tid,
		"--begin",        begin.text, "--end",         end.text, NULL
	};
	const char *const *explain = subject->is_one_stall ? one_stall : all_stalls;

	snprintf(tid, sizeof(tid), "%d", subject->tid);
	dprintf(snapshots->summary_fd, "\n");
	snapshots->analyzer = analyzer_spawn(snapshots->step == SUMMARY_EXPLAIN ? explain : overall,
					     snapshots->fd, snapshots->summary_fd);
	if (snapshots->analyzer) {
		setpriority(PRIO_PROCESS, (id_t)snapshots->analyzer, SUMMARY_NICE);
		return;
	}
	dprintf(snapshots->summary_fd, "Cannot run " ANALYZER_PROGRAM ": %s\n", strerror(errno));
	end_summary(snapshots);
}

/* Takes over NAME. */
static void begin_summary(struct snapshots *snapshots, char *name,
			  const struct snapshot_request *request)
{
	int directory = open_snapshot(snapshots, name);
	struct bytes reason = { 0 };

	snapshots->name = name;
	snapshots->subject = *request;
	snapshots->subject.reason = NULL;
	snapshots->summary_fd =
		directory_create_in(snapshots->output, directory, UNFINISHED_SUMMARY);
	close_fd(&directory);
	printable_append(&reason, request->reason);
	snapshots->step = request->tid > 0 ? SUMMARY_EXPLAIN : SUMMARY_OVERALL;
	if (dprintf(snapshots->summary_fd, "Saved at %s because of %s\n",
		    format_seconds(request->time_ns).text, bytes_text(&reason)) > 0) {
		run_step(snapshots);
	} else {
		log_warning("cannot write a summary in %s/%s", snapshots->path, name);
		end_summary(snapshots);
	}
	bytes_free(&reason);
}

bool snapshots_summarize(struct snapshots *snapshots)
{
	if (snapshots->analyzer && waitpid(snapshots->analyzer, NULL, WNOHANG) != 0) {
		snapshots->analyzer = 0;
		if (++snapshots->step == SUMMARY_DONE)
			end_summary(snapshots);
		else
			run_step(snapshots);
	}
	return snapshots->step != SUMMARY_DONE;
}

/* The directory may have been replaced. If its name leads nowhere, the old one is all there is. */
static void follow_path(struct snapshots *snapshots)
{
	int fd = snapshots->is_elsewhere ? directory_open_other(snapshots->output, snapshots->path)
					 : -1;

	if (fd < 0)
		return;
	close(snapshots->fd);
	snapshots->fd = fd;
}

/* It gets its name only when it is whole. */
void snapshots_save(struct snapshots *snapshots, const struct segments *segments, int64_t last,
		    const struct snapshot_request *request)
{
	end_summary(snapshots);
	follow_path(snapshots);

	char *name = name_for(snapshots, request->time_ns), *unfinished = xasprintf(".%s", name);
	int error = mkdirat(snapshots->fd, unfinished, S_IRWXU) < 0 ? errno : 0;
	bool made = !error;

	if (made)
		error = fill(snapshots, unfinished, segments, last, request);
	if (!error && renameat(snapshots->fd, unfinished, snapshots->fd, name) < 0)
		error = errno;
	if (error) {
		log_warning("cannot save a snapshot in %s: %s. %sRecording goes on. It was for %s",
			    snapshots->path, strerror(error),
			    error == ENOENT ? "Make that directory again. " : "", request->reason);
		if (made)
			remove_snapshot(snapshots, unfinished);
		snapshots->failed++;
		free(name);
	} else {
		log_info("saved %s/%s because of %s", snapshots->path, name, request->reason);
		snapshots->saved++;
		enforce_limit(snapshots, name);
		begin_summary(snapshots, name, request);
	}
	free(unfinished);
}

void snapshots_close(struct snapshots *snapshots)
{
	end_summary(snapshots);
	close_fd(&snapshots->fd);
}
