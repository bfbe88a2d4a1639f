#include "common/format/notes.h"

#include <inttypes.h>

#include "common/format/zstd_frame.h"
#include "common/mem.h"
#include "common/units.h"

static void append_escaped(struct bytes *notes, const char *text)
{
	for (;; text++) {
		size_t plain = strcspn(text, "\\\t\n");

		bytes_append(notes, text, plain);
		text += plain;
		if (!*text)
			return;
		bytes_puts(notes, *text == '\t' ? "\\t" : *text == '\n' ? "\\n" : "\\\\");
	}
}

void note_add_fields(struct bytes *notes, const char *kind, const struct note_field *fields)
{
	bytes_puts(notes, kind);
	for (const struct note_field *field = fields; field->type != NOTE_END; field++) {
		bytes_puts(notes, "\t");
		if (field->type == NOTE_TEXT)
			append_escaped(notes, field->text);
		else if (field->type == NOTE_INT)
			bytes_printf(notes, "%" PRId64, (int64_t)field->number);
		else
			bytes_printf(notes, "%" PRIx64, field->number);
	}
	bytes_puts(notes, "\n");
}

void notes_pack(const struct bytes *notes, enum chunk_type type, struct bytes *out)
{
	enum {
		LEVEL = 5
	};
	struct frame_writer *writer = frame_writer_new(LEVEL);
	size_t start = chunk_begin(out);

	frame_write(writer, notes->data, &notes->size, 1, out);
	chunk_finish(out, start, &(struct chunk){ .type = (uint8_t)type });
	frame_writer_free(writer);
}

bool notes_unpack(const uint8_t *body, size_t size, struct bytes *notes)
{
	struct frame_reader *reader = frame_reader_new();
	bool ok = frame_read(reader, body, size, CHUNK_MAX_BODY, notes);

	frame_reader_free(reader);
	return ok;
}

static const char *unescape(char *field)
{
	char *to = strchr(field, '\\');

	if (!to)
		return field;
	for (const char *from = to; *from; from++) {
		if (*from == '\\' && from[1]) {
			from++;
			*to++ = (char)(*from == 't' ? '\t' : *from == 'n' ? '\n' : *from);
		} else {
			*to++ = *from;
		}
	}
	*to = '\0';
	return field;
}

bool note_next(char **cursor, struct note *note)
{
	if (!*cursor || !**cursor)
		return false;

	char *line = strsep(cursor, "\n");

	note->kind = strsep(&line, "\t");
	for (size_t i = 0; i < NOTE_MAX_FIELDS; i++)
		note->field[i] = line ? unescape(strsep(&line, "\t")) : "";
	return true;
}

struct note *note_copy(const struct note *note)
{
	size_t size = sizeof(*note) + strlen(note->kind) + 1;

	for (size_t i = 0; i < NOTE_MAX_FIELDS; i++)
		size += strlen(note->field[i]) + 1;

	struct note *copy = xmalloc(size);
	char *at = (char *)(copy + 1);

	copy->kind = at;
	at = stpcpy(at, note->kind) + 1;
	for (size_t i = 0; i < NOTE_MAX_FIELDS; i++) {
		copy->field[i] = at;
		at = stpcpy(at, note->field[i]) + 1;
	}
	return copy;
}

int64_t note_number(const struct note *note, size_t index)
{
	int64_t value;

	return parse_integer(note->field[index], &value) ? value : -1;
}

/* `slow` is the light profile of 1.1.0. */
bool source_has_formats(const char *source)
{
	return strcmp(source, "light") == 0 || strcmp(source, "slow") == 0 ||
	       strcmp(source, "paths") == 0;
}
