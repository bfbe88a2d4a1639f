/* A perf.data has no symbols. perf keeps the kernel's in a cache, on the machine that recorded. */
#include "analyze/input/perf/file.h"

#include <sys/utsname.h>

#include "analyze/input/kallsyms.h"

static bool read_text(const char *path, struct bytes *text)
{
	FILE *file = fopen(path, "re");
	char part[BUFSIZ];

	for (size_t size;
	     file && text->size < MAX_SECTION_SIZE && (size = fread(part, 1, sizeof(part), file));)
		bytes_append(text, part, size);
	if (file)
		fclose(file);
	return text->size;
}

static bool read_cached(struct perf_file *file)
{
	char *path = xasprintf("%s/.debug/[kernel.kallsyms]/%s/kallsyms",
			       getenv("HOME") ? getenv("HOME") : "", file->build_id);
	bool found = *file->build_id && read_text(path, &file->kallsyms);

	free(path);
	return found;
}

static bool is_this_kernel(const struct trace *trace)
{
	struct utsname names;

	return uname(&names) == 0 && trace->kernel && strcmp(trace->kernel, names.release) == 0 &&
	       (!trace->host || strcmp(trace->host, names.nodename) == 0);
}

/* The kernel lies elsewhere after each boot. Modules move on their own, and are not corrected. */
static uint64_t shift_of(struct perf_file *file)
{
	char *name = xasprintf(" %s\n", file->anchor);
	char *text = bytes_text(&file->kallsyms), *line = strstr(text, name);

	free(name);
	while (line && line > text && line[-1] != '\n')
		line--;
	return line && file->anchor_address ? file->anchor_address - strtoull(line, NULL, 16) : 0;
}

void perf_load_symbols(void *context)
{
	struct perf_file *file = context;

	if (file->kallsyms.size || read_cached(file) ||
	    (is_this_kernel(file->trace) && read_text("/proc/kallsyms", &file->kallsyms))) {
		uint64_t shift = shift_of(file);

		kallsyms_add(file->trace, bytes_text(&file->kallsyms), shift);
	}
}
