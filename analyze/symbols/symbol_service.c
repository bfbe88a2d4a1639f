#include "analyze/symbols/symbol_service.h"

#include <sys/socket.h>

#include "analyze/symbols/source_lines.h"
#include "common/child.h"
#include "common/format/notes.h"

enum {
	LARGEST_MESSAGE = 128 << 10
};

struct opened {
	struct module_files files;
	struct source_lines *lines;
};

bool symbols_receive(int fd, struct bytes *message)
{
	message->size = 0;

	ssize_t size = recv(fd, bytes_extend(message, LARGEST_MESSAGE), LARGEST_MESSAGE, 0);

	message->size = (size_t)MAX(size, 0);
	return size > 0;
}

bool symbols_send(int fd, const struct bytes *message)
{
	return send(fd, message->data, MIN(message->size, LARGEST_MESSAGE), MSG_NOSIGNAL) > 0;
}

static bool receive_note(struct bytes *message, struct note *note)
{
	return symbols_receive(CHILD_SOCKET, message) &&
	       note_next(&(char *){ bytes_text(message) }, note);
}

static char *download(const char *build_id)
{
	struct bytes message = { 0 };
	struct note file;

	note_add(&message, "download", note_text(build_id));

	char *path = symbols_send(CHILD_SOCKET, &message) && receive_note(&message, &file)
			     ? xstrdup(file.field[0])
			     : NULL;

	bytes_free(&message);
	return path;
}

static void answer(struct debug_files *files, struct map *modules, const struct note *question,
		   struct bytes *out)
{
	uint64_t key = strtoull(question->field[0], NULL, 16);
	struct opened *opened = map_get(modules, key, 0);
	bool with_lines = note_number(question, 6) == 1;

	if (key && !opened) {
		map_put(modules, key, 0, opened = xmalloc(sizeof(*opened)));
		opened->files = debug_files_open(files, question->field[1], question->field[2],
						 (int32_t)note_number(question, 3), with_lines);
		opened->lines = source_lines_new(&opened->files);
	}
	if (opened)
		note_add(out, "module",
			 note_int(with_lines ? source_lines_exist(opened->lines)
					     : !!opened->files.path),
			 note_int(opened->files.is_installed), note_int(opened->files.elf != NULL),
			 note_int(opened->files.is_stripped));
	source_lines_note(opened ? opened->lines : NULL, strtoull(question->field[4], NULL, 16),
			  question->field[5], out);
}

void symbols_serve(const void *directories)
{
	struct debug_files files = { directories, .download = download };
	struct bytes in = { 0 }, out = { 0 };
	struct map modules = { 0 };
	struct note question;

	if (!child_confine("lrec-symbols"))
		return;
	for (; receive_note(&in, &question); out.size = 0) {
		answer(&files, &modules, &question, &out);
		symbols_send(CHILD_SOCKET, &out);
	}
}
