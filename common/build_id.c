#include "common/build_id.h"

#include <elfutils/libdwelf.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "common/hash.h"
#include "common/mem.h"

enum {
	HASHED_BYTES = 1 << 20
};

struct build_id build_id_from(const void *bits, ssize_t size)
{
	struct build_id id = { "" };

	for (ssize_t i = 0; i < size && (size_t)size <= sizeof(id.text) / 2; i++)
		snprintf(id.text + 2 * i, 3, "%02x", ((const uint8_t *)bits)[i]);
	return id;
}

bool build_id_is_valid(const char *text)
{
	size_t length = strlen(text), mark = *text == CONTENT_ID_MARK;

	return length >= 4 && length < sizeof(struct build_id) &&
	       mark + strspn(text + mark, "0123456789abcdef") == length;
}

struct build_id build_id_of(Elf *elf, int fd)
{
	const void *bits = NULL;
	ssize_t size = dwelf_elf_gnu_build_id(elf, &bits);
	struct build_id id = build_id_from(bits, size);

	if (*id.text)
		return id;

	uint8_t *start = xmalloc(HASHED_BYTES);

	size = pread(fd, start, HASHED_BYTES, 0);
	if (size > 0)
		snprintf(id.text, sizeof(id.text), "%c%016" PRIx64, CONTENT_ID_MARK,
			 (uint64_t)XXH3_64bits(start, (size_t)size));
	free(start);
	return id;
}
