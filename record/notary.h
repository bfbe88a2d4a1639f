/*
 * The thread that appends to the notes file. It also looks up kernel symbols, so neither the main
 * thread nor a writer ever waits for that file or for kallsyms.
 */
#pragma once

#include "record/control.h"
#include "record/shapes.h"
#include "record/sink.h"

struct notary;

/* NULL after an error message. Symbols come from PROC/kallsyms. */
struct notary *notary_start(struct sink *sink, struct control *control, const char *proc);

/* Any thread may call these. */
void notary_add(struct notary *notary, const struct bytes *notes);
/* False while the file is so far behind that notes that can wait should. */
bool notary_keeps_up(struct notary *notary);
/* True if all that it was given so far is written. */
bool notary_is_idle(struct notary *notary);
/* Notes every symbol again, for readers who will not have the earlier notes. */
void notary_repeat_symbols(struct notary *notary);
/* False if too many are waiting; the caller should ask again later. */
bool notary_want_symbols(struct notary *notary, const address_list *addresses);

/* Asks the thread to write what is waiting, then LAST_NOTES, and to end. */
void notary_close(struct notary *notary, const struct bytes *last_notes);
/* Waits for that and frees the notary, unless it is stuck. *ERROR gets 0 or a write's errno. */
bool notary_join(struct notary *notary, int *error);
