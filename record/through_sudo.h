/*
 * `lrec why` for a user who may not trace. Only the recorder runs under sudo. COMMAND stays a child
 * of the caller's own process, so its user, environment, files and terminal are untouched, and its
 * arguments stay out of sudo's log.
 *
 * The two talk over the recorder's stdin and stdout, which sudo leaves open. The caller sends a
 * note that names COMMAND. The recorder answers with a byte once it is tracing. The caller sends
 * the notes on how COMMAND ended, and closes, which ends the recording. The recorder sends a
 * second byte, its status, when the files are whole.
 */
#pragma once

#include "record/commands.h"

/* The command of lrec that sudo is asked to run. It is not for users. */
#define RECORD_FOR_CALLER "record-for-why"

/* True if this user may not trace, and there is a sudo to ask. */
bool needs_sudo(const struct record_options *options);
/* Without a COMMAND, all of `lrec why` runs under sudo. Returns only if it cannot. */
int exec_through_sudo(const struct record_options *options);
/* As record_with(), into an output that exists and is empty. */
struct recorded record_through_sudo(const struct record_options *options);
int cmd_record_for_caller(const struct global_options *global, int argc, char **argv);
