/*
 * Notes: everything in a recording that is not an event. A note is a line of tab-separated fields,
 * of which the first is its kind. docs/format.md lists the kinds.
 */
#pragma once

#include "common/format/chunk.h"

#define NOTE_MAX_FIELDS 16

struct note_field {
	enum {
		NOTE_END,
		NOTE_TEXT,
		NOTE_INT,
		NOTE_HEX
	} type;
	const char *text;
	uint64_t number;
};

static inline struct note_field note_text(const char *text)
{
	return (struct note_field){ NOTE_TEXT, .text = text };
}

static inline struct note_field note_int(int64_t number)
{
	return (struct note_field){ NOTE_INT, .number = (uint64_t)number };
}

static inline struct note_field note_hex(uint64_t number)
{
	return (struct note_field){ NOTE_HEX, .number = number };
}

/* Appends a note: note_add(notes, "disk", note_int(8), note_int(0), note_text("sda")). */
#define note_add(notes, ...) NOTE_ADD(notes, __VA_ARGS__, { .type = NOTE_END })
#define NOTE_ADD(notes, kind, ...)                                                                 \
	note_add_fields(notes, kind, (const struct note_field[]){ __VA_ARGS__ })
void note_add_fields(struct bytes *notes, const char *kind, const struct note_field *fields);

/* Appends NOTES to OUT as one chunk of TYPE. They must fit CHUNK_MAX_BODY. */
void notes_pack(const struct bytes *notes, enum chunk_type type, struct bytes *out);
/* Replaces NOTES with the text of a chunk's body. */
bool notes_unpack(const uint8_t *body, size_t size, struct bytes *notes);

struct note {
	const char *kind;
	const char *field[NOTE_MAX_FIELDS]; /* "" past the last */
};

/* Splits the next line at *CURSOR in place. False at the end. */
bool note_next(char **cursor, struct note *note);
/* A copy in one block, for free(). */
struct note *note_copy(const struct note *note);
/* The field as a decimal number; -1 if it is none. */
int64_t note_number(const struct note *note, size_t index);

/* Whether the payloads of a `stream` note's SOURCE are laid out as ftrace's, and so are events. */
bool source_has_formats(const char *source);
