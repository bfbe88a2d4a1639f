#include "record/ftrace/ring_counters.h"

#include <stdlib.h>
#include <string.h>

#include "record/system/files.h"

static bool find_counter(const char *text, const char *label, uint64_t *value)
{
	const char *line = strstr(text, label);

	if (line)
		*value = strtoull(line + strlen(label), NULL, 10);
	return line;
}

bool ring_counters_read(const char *directory, struct ring_counters *counters)
{
	struct bytes file = { 0 };
	const char *text = read_file(&file, "%s/stats", directory);
	bool ok = text && find_counter(text, "entries: ", &counters->entries) &&
		  find_counter(text, "\noverrun: ", &counters->overrun) &&
		  find_counter(text, "\nbytes: ", &counters->bytes);

	if (ok)
		find_counter(text, "\nread events: ", &counters->read);

	bytes_free(&file);
	return ok;
}
