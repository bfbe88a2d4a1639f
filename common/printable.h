/* Untrusted text (thread names, paths, markers) made safe to show. */
#pragma once

#include "common/bytes.h"

/* The length of the valid UTF-8 character at TEXT, whose value goes to CODE; 0 if it is invalid. */
size_t utf8_decode(const char *text, uint32_t *code);

/* True for control characters and direction overrides. */
bool steers_terminal(uint32_t code);

/*
 * Appends TEXT with invalid bytes, control characters and direction overrides spelt as \xNN.
 * The result is valid UTF-8 that cannot steer a terminal.
 */
void printable_append(struct bytes *out, const char *text);
/* Appends TEXT with each SPECIAL twice, which is how CSV and TSV escape it. */
void put_doubling(struct bytes *out, const char *text, char special);
/* Appends WORD as a shell reads it, in quotes unless it is plain. */
void put_for_shell(struct bytes *out, const char *word);
