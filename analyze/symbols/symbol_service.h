/*
 * The process that reads debug information. It answers each note "frame MODULE BUILD_ID PATH PID
 * ADDRESS SYMBOL WITH_LINES" with "module HAS_LINES IS_INSTALLED IS_FOUND IS_STRIPPED" and the
 * places of source_lines.h. A MODULE of 0 means to read no file. Before it answers, it may ask
 * "download BUILD_ID", and is told "file PATH".
 */
#pragma once

#include "common/bytes.h"

/* For child_fork(). DIRECTORIES is a text_list, or NULL. */
void symbols_serve(const void *directories);

/* For both sides. */
bool symbols_receive(int fd, struct bytes *message);
bool symbols_send(int fd, const struct bytes *message);
