/* go_lines FILE: copies payloads, with a line "FUNCTION FILE:LINE" for each function of a frame. */
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>

#include "common/go/module.h"

int main(int argc, char **argv)
{
	elf_version(EV_CURRENT);

	Elf *elf = elf_begin(argc == 2 ? open(argv[1], O_RDONLY) : -1, ELF_C_READ_MMAP, NULL);
	segment_list segments = segments_read(elf);
	struct go_table table = go_module_table(elf, &segments, SIZE_MAX);
	struct go_line found[64];
	char text[4096];

	go_module_find_trees(elf, &segments, &table);
	while (fgets(text, sizeof(text), stdin)) {
		size_t count =
			strncmp(text, "frame\t", strlen("frame\t")) == 0
				? go_table_lines(&table,
						 strtoull(text + strlen("frame\t"), NULL, 16),
						 found, ARRAY_SIZE(found))
				: 0;

		if (!count)
			fputs(text, stdout);
		for (size_t i = 0; i < count; i++)
			printf("%s %s:%" PRId64 "\n", found[i].function,
			       found[i].file ? found[i].file : "?", found[i].line);
	}
	free(segments.at);
	elf_end(elf);
	return !table.count;
}
