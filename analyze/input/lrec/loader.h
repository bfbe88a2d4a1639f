/* Reads and unpacks chunks, on a second thread and one ahead where that pays. Private to this
 * folder. */
#pragma once

#include "analyze/input/lrec/recording.h"
#include "common/codec.h"

struct loader *loader_new(const struct recording *recording);
void loader_free(struct loader *loader);

/*
 * Replaces CHUNK with the content of the stream's PIECE; false if that is damaged. NEXT, which may
 * be NULL, is the piece that the stream is expected to ask for after it.
 */
bool loader_take(struct loader *loader, size_t stream, const struct piece *piece,
		 const struct piece *next, struct decoded_chunk *chunk);
