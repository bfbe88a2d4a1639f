/*
 * The thread that appends to the notes file. It also looks up kernel symbols, so neither the main
 * thread nor a writer ever waits for that file or for kallsyms.
 */
#pragma once

#include "record/system/kallsyms.h"
#include "record/system/kernel_ids.h"
#include "record/write/sink.h"
#include "record/write/thread_control.h"

struct notes_writer;

/* NULL after an error message. Symbols come from PROC/kallsyms. IDS translates the notes. */
struct notes_writer *notes_writer_start(struct sink *sink, struct control *control,
					const char *proc, struct kernel_ids *ids);

/* Any thread may call these. */
void notes_writer_add(struct notes_writer *notes_writer, const struct bytes *notes);
/* False while the file is so far behind that notes that can wait should. */
bool notes_writer_keeps_up(struct notes_writer *notes_writer);
/* True if all that it was given so far is written. */
bool notes_writer_is_idle(struct notes_writer *notes_writer);
/* Notes every symbol again, for readers who will not have the earlier notes. */
void notes_writer_repeat_symbols(struct notes_writer *notes_writer);
/* False if too many are waiting; the caller should ask again later. */
bool notes_writer_want_symbols(struct notes_writer *notes_writer, const address_list *addresses);

/* Asks the thread to write what is waiting, then LAST_NOTES, and to end. */
void notes_writer_close(struct notes_writer *notes_writer, const struct bytes *last_notes);
/* Waits for that and frees the writer, unless it is stuck. *ERROR gets 0 or a write's errno. */
bool notes_writer_join(struct notes_writer *notes_writer, int *error);
