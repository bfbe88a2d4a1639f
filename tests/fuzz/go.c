/* The bytes are a Go program's table and its memory. Some of them change between the looks. */
#include <sys/mman.h>
#include <unistd.h>

#include "record/unwind/go/census.h"
#include "record/unwind/protocol.h"

/* The seeds have pointers to this address, which ASan leaves free. */
#define BASE 0x10000000
#define SIZE (64 << 10)

static void check_payload(void *context, const struct bytes *payload)
{
	(void)context;
	if (payload->size > LARGEST_ANSWER || payload->data[payload->size - 1] != '\n')
		abort();
}

static void read_lines(struct go_table table)
{
	struct go_line lines[8];

	go_table_try_trees(&table, table.data, table.size);
	for (uint64_t offset = 0; offset < 256; offset += 7)
		for (size_t count = go_table_lines(&table, table.text + offset, lines, 8); count--;)
			if (strlen(lines[count].function) >= table.size ||
			    (lines[count].file && strlen(lines[count].file) >= table.size))
				abort();
}

/* The last bytes say which others change. */
static void look(const struct go_program *program, uint8_t *memory, size_t size)
{
	struct census *census = xcalloc(1, sizeof(*census));
	struct bytes buffer = { 0 };

	census->cohorts.sink = check_payload;
	for (size_t round = 1; round <= 5 && go_layout_find(program, &census->layout); round++) {
		while (census_step(census, program, 600, &buffer) == CENSUS_UNDER_WAY)
			;
		if (!census->next && !census->newcomers)
			census_repeat(census, program);
		memory[load_le32(memory + size - 4 * round) % size]++;
	}
	census_free(census);
	free(census);
	bytes_free(&buffer);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static uint8_t *memory;

	if (size < 64 || size > SIZE)
		return 0;
	if (!memory)
		memory = mmap((void *)BASE, SIZE, PROT_READ | PROT_WRITE,
			      MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
	memset(memory, 0, SIZE);
	memcpy(memory, data, size);

	struct go_table table = go_table_open(data, size, 0x1000);
	GElf_Phdr segment = { .p_vaddr = BASE, .p_filesz = size / 2, .p_memsz = size };
	segment_list segments = { &segment, 1, 1 };

	read_lines(table);
	look(&(struct go_program){ getpid(), 0, !(data[size - 1] & 0x80), &table, &segments, "id",
				   "path" },
	     memory, size);
	return 0;
}
