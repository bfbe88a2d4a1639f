#include "analyze/input/archive.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analyze/input/extract.h"
#include "analyze/input/input.h"
#include "analyze/input/walk_order.h"
#include "common/log.h"

enum {
	MOST_NAMED = 8
};

typedef VECTOR(char *) path_list;

struct found_traces {
	path_list paths;
	bool are_doubtful, has_ctf;
};

static void drop_paths(path_list *paths)
{
	while (paths->count)
		free(paths->at[--paths->count]);
}

static void ignore_message(const char *text)
{
	(void)text;
}

static const struct input *input_at(const char *path)
{
	struct input_file file;
	log_sink *sink = log_set_sink(ignore_message);
	const struct input *input = input_file_open(&file, path) ? input_for(&file) : NULL;

	log_set_sink(sink);
	input_file_close(&file);
	return input;
}

/* Returns whether there may be more below it. */
static bool consider(struct found_traces *found, const char *path)
{
	const struct input *input = input_at(path);
	/* That input takes the topmost folder, and chooses among the traces below it itself. */
	bool is_ctf = input && strcmp(input->name, "ctf") == 0;

	if (!input || (is_ctf && found->has_ctf) ||
	    (input->is_doubtful && found->paths.count && !found->are_doubtful))
		return true;
	if (found->are_doubtful && !input->is_doubtful)
		drop_paths(&found->paths);
	found->are_doubtful = input->is_doubtful;
	found->has_ctf |= is_ctf;
	*vector_push(&found->paths) = xstrdup(path);
	return is_ctf;
}

static struct found_traces find_traces(char *top)
{
	struct found_traces found = { 0 };
	struct map seen = { 0 };
	FTS *walk = fts_open((char *[]){ top, NULL }, FTS_PHYSICAL | FTS_NOCHDIR, fts_by_name);

	/* A file with two names is one trace. */
	for (FTSENT *entry; walk && (entry = fts_read(walk));)
		if ((entry->fts_info == FTS_F || entry->fts_info == FTS_D) &&
		    !map_put(&seen, entry->fts_statp->st_ino, 0, top) &&
		    !consider(&found, entry->fts_path))
			fts_set(walk, entry, FTS_SKIP);
	map_clear(&seen, NULL);
	if (walk)
		fts_close(walk);
	return found;
}

static bool refuse_several(const struct unpacked_archive *archive, const char *name,
			   const path_list *paths)
{
	size_t skipped = strlen(archive->folder.path);
	struct bytes list = { 0 };

	for (size_t i = 0; i < MIN(paths->count, MOST_NAMED); i++)
		bytes_printf(&list, "%s%s", i ? ", " : "",
			     paths->at[i][skipped] ? paths->at[i] + skipped + 1 : ".");
	log_error("%s holds %zu traces: %s%s. Name one after the archive, as in %s%s", name,
		  paths->count, bytes_text(&list), paths->count > MOST_NAMED ? ", ..." : "",
		  archive->archive_path, paths->at[paths->count - 1] + skipped);
	bytes_free(&list);
	return false;
}

/* MEMBER is empty, or starts with a slash. */
static bool choose(struct unpacked_archive *archive, const char *name, const char *member)
{
	char *top = xasprintf("%s%s", archive->folder.path, member);
	struct found_traces found =
		leaves_folder(member) ? (struct found_traces){ 0 } : find_traces(top);

	/* A file that was named says for itself why it is no trace. */
	if (found.paths.count == 1 ||
	    (!found.paths.count && *member && !leaves_folder(member) && access(top, F_OK) == 0))
		archive->location = xstrdup(found.paths.count ? found.paths.at[0] : top);
	else if (found.paths.count)
		refuse_several(archive, name, &found.paths);
	else if (*member)
		log_error("%s has no member '%s'. Name the archive alone to see its traces.",
			  archive->archive_path, member + 1);
	else
		log_error("%s is an archive that holds no trace. If it holds another archive, "
			  "unpack it first.",
			  name);
	drop_paths(&found.paths);
	free(found.paths.at);
	free(top);
	return archive->location;
}

/* How much of PATH names a file, if more follows; or else all of it. */
static size_t archive_length(const char *path)
{
	char *start = xstrdup(path), *slash;
	struct stat status;
	int result;

	while ((result = stat(start, &status)) < 0 && errno == ENOTDIR &&
	       (slash = strrchr(start, '/')))
		*slash = '\0';

	size_t length = strlen(result == 0 ? start : path);

	free(start);
	return length;
}

bool open_through_archive(struct input_file *file, const char *path,
			  struct unpacked_archive *archive)
{
	size_t length = archive_length(path);

	archive->archive_path = xstrndup(path, length);
	if (!input_file_open(file, archive->archive_path))
		return false;
	if (!is_archive(&file->head))
		return !path[length] ||
		       fail("cannot open %s: %s is no folder and no archive", path, file->path);

	const char *name = path[length] ? path : file->path;
	bool is_cut;

	if (!temporary_folder_new(&archive->folder, name) ||
	    !extract_archive(file, archive->folder.path, &is_cut) ||
	    !choose(archive, name, path + length))
		return false;
	input_file_close(file);

	bool ok = input_file_open_as(file, archive->location, name);

	file->cut_short |= is_cut;
	return ok;
}

void unpacked_archive_free(struct unpacked_archive *archive)
{
	temporary_folder_free(&archive->folder);
	free(archive->archive_path);
	free(archive->location);
}
