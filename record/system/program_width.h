/* 32-bit programs on a 64-bit kernel, whose system calls have other numbers. */
#pragma once

#include "common/bytes.h"

/* Whether NUMBER is that of futex() for this thread. */
bool is_futex_call(int32_t tid, long number);
/* Appends a note for each thread, if PID is such a program. */
void note_32_bit_threads(int32_t pid, struct bytes *notes);
