/* code_payloads FILE...: prints every payload of the user stacks' streams, as it is stored. */
#include <stdio.h>

#include "common/format/chunk.h"
#include "common/format/codec.h"
#include "record/system/files.h"

static bool print_file(const struct bytes *file, struct unpacker *unpacker,
		       struct decoded_chunk *content)
{
	struct chunk chunk;

	for (size_t at = 0; at < file->size; at += CHUNK_HEADER_SIZE + chunk.body_size) {
		if (file->size - at < CHUNK_HEADER_SIZE ||
		    !chunk_parse_header(file->data + at, &chunk) ||
		    chunk.body_size > file->size - at - CHUNK_HEADER_SIZE)
			return false;
		if (chunk.type != CHUNK_SOURCE_EVENTS || !chunk.count)
			continue;
		if (!unpack_events(unpacker, file->data + at + CHUNK_HEADER_SIZE, chunk.body_size,
				   chunk.count, chunk.start_ns, content))
			return false;
		for (size_t i = 0; i < content->refs.count; i++) {
			const struct payload *payload = &content->payloads.at[content->refs.at[i]];

			/* Those of the other sources are not text. */
			if (!memchr(payload->data, 0, payload->size))
				fwrite(payload->data, 1, payload->size, stdout);
		}
	}
	return true;
}

int main(int argc, char **argv)
{
	struct unpacker *unpacker = unpacker_new();
	struct decoded_chunk content = { 0 };
	struct bytes file = { 0 };
	bool ok = true;

	for (int i = 1; ok && i < argc; i++)
		ok = read_file(&file, "%s", argv[i]) && print_file(&file, unpacker, &content);
	bytes_free(&file);
	decoded_chunk_free(&content);
	unpacker_free(unpacker);
	return !ok;
}
