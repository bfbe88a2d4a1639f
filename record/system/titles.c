#include "record/system/titles.h"

#include <limits.h>
#include <unistd.h>

#include "common/mem.h"
#include "record/system/files.h"

enum {
	LONGEST_TITLE = 1024,
	MOST_LOOKUPS = 256, /* for one title; a linker can have thousands of arguments */
};

/* As the process PID sees it, or this one for 0. */
static bool names_file(int32_t pid, const char *word)
{
	char *path = pid ? xasprintf("/proc/%d/%s/%s", pid, *word == '/' ? "root" : "cwd", word)
			 : xstrdup(word);
	bool exists = *word && file_type(path);

	free(path);
	return exists;
}

/* A compiler is given its source file twice. */
static bool is_repeat(char *const *words, size_t index)
{
	for (size_t i = 0; i < index; i++)
		if (strcmp(words[i], words[index]) == 0)
			return true;
	return false;
}

/* OMISSION stands for each run of words that is left out. */
static void append_arguments(int32_t pid, char *const *words, bool with_args, const char *omission,
			     struct bytes *out)
{
	size_t end = out->size + LONGEST_TITLE;
	bool is_kept = true;

	for (size_t i = 0; words[i] && i < MOST_LOOKUPS; i++) {
		bool follows_kept = is_kept;

		is_kept = *words[i] && out->size + strlen(words[i]) < end &&
			  (with_args || (!is_repeat(words, i) && names_file(pid, words[i])));
		if (is_kept)
			bytes_printf(out, " %s", words[i]);
		else if (follows_kept)
			bytes_puts(out, omission);
	}
}

/* What is left of a command must not read as another: "cargo ... target" is no "cargo target". */
void title_of_command(char *const *command, bool with_args, struct bytes *out)
{
	bytes_puts(out, command[0]);
	append_arguments(0, command + 1, with_args, " ...", out);
}

static const char *last_part(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

static bool is_thread_name(int32_t pid, const char *name)
{
	struct bytes file = { 0 };
	char *comm = read_file(&file, "/proc/%d/comm", pid);
	bool is_same = comm && strcmp(strsep(&comm, "\n"), name) == 0;

	bytes_free(&file);
	return is_same;
}

/* A process can write anything over its first word. Then its executable gives the name. */
static void append_program(int32_t pid, const char *first, struct bytes *out)
{
	const char *name = last_part(first);
	char *link = xasprintf("/proc/%d/exe", pid), path[PATH_MAX] = "";

	if ((name != first && names_file(pid, first)) ||
	    (!strchr(name, ' ') && is_thread_name(pid, name)))
		bytes_puts(out, name);
	else if (readlink(link, path, sizeof(path) - 1) > 0)
		bytes_printf(out, "%.*s", (int)strcspn(last_part(path), " "), last_part(path));
	free(link);
}

void title_of_process(int32_t pid, bool with_args, struct bytes *out)
{
	struct bytes file = { 0 };
	char *text = read_file(&file, "/proc/%d/cmdline", pid);
	VECTOR(char *) words = { 0 };
	size_t start = out->size;

	for (size_t at = 0; text && at < file.size; at += strlen(text + at) + 1)
		*vector_push(&words) = text + at;
	*vector_push(&words) = NULL;
	if (words.at[0] && with_args)
		bytes_printf(out, "%.*s", LONGEST_TITLE, words.at[0]);
	else if (words.at[0])
		append_program(pid, words.at[0], out);
	/* A title that shrank is padded. */
	while (out->size > start && out->data[out->size - 1] == ' ')
		out->size--;
	if (out->size > start)
		append_arguments(pid, words.at + 1, with_args, "", out);
	free(words.at);
	bytes_free(&file);
}
