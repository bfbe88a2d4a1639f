/* Unpacking, and naming a file that is no trace. A second reading must give the same bytes. */
#include <assert.h>
#include <unistd.h>

#include "analyze/input/foreign.h"
#include "common/log.h"
#include "tests/support/memory_file.h"

enum {
	ENOUGH = 1 << 20
};

static void ignore_message(const char *text)
{
	(void)text;
}

static void read_twice(struct source *source)
{
	static uint8_t first[ENOUGH], second[ENOUGH];
	ssize_t size = source_read(source, first, ENOUGH);

	if (size < 0)
		return;

	ssize_t again = source_rewind(source) ? source_read(source, second, ENOUGH) : -1;

	assert(again == size && memcmp(first, second, (size_t)size) == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct memory_file file = memory_file_of(data, size);
	struct source source;

	log_set_sink(ignore_message);
	if (source_open(&source, file.path)) {
		if (!refuse_by_signature(&source))
			refuse_by_looks(&source);
		read_twice(&source);
	}
	source_close(&source);
	close(file.fd);
	return 0;
}
