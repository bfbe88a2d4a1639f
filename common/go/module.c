#include "common/go/module.h"

#include "common/bytes.h"
#include "common/elf_symbols.h"

/* The words at the start of moduledata, from Go 1.18 on. A slice has three. */
enum {
	MODULE_HEADER = 0,
	MODULE_NAMES = 1,
	MODULE_FUNCTIONS = 13,
	MODULE_FUNCTIONS_SIZE = 14,
	MODULE_LOWEST_PC = 20,
	MODULE_HIGHEST_PC = 21,
	MODULE_TEXT = 22,
	MODULE_LATER = 38,
	MODULE_WORDS = MODULE_LATER + GO_LATER_WORDS,
};

enum {
	LARGEST_HEADER = 4096
};

/* A linker may leave the pointers of a position-independent program for the loader to fill in. */
static void relocate(Elf *elf, const GElf_Shdr *of, uint64_t *words, uint64_t largest_section)
{
	GElf_Shdr header;
	GElf_Rela entry;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		if (!gelf_getshdr(section, &header) || header.sh_type != SHT_RELA ||
		    !(header.sh_flags & SHF_ALLOC) || header.sh_size > largest_section)
			continue;

		Elf_Data *data = elf_getdata(section, NULL);

		for (int i = 0; gelf_getrela(data, i, &entry); i++)
			if (!GELF_R_SYM(entry.r_info) && entry.r_offset - of->sh_addr < of->sh_size)
				words[(entry.r_offset - of->sh_addr) / sizeof(*words)] =
					(uint64_t)entry.r_addend;
	}
}

static struct go_table table_of(Elf *elf, const segment_list *segments, const uint64_t *module,
				uint64_t largest_section)
{
	uint64_t start = module[MODULE_HEADER];
	uint64_t size = module[MODULE_FUNCTIONS] + module[MODULE_FUNCTIONS_SIZE] - start;
	const GElf_Phdr *segment = segment_at_address(segments, start);

	if (!segment || module[MODULE_NAMES] - start - 1 >= LARGEST_HEADER ||
	    module[MODULE_NAMES + 1] != module[MODULE_NAMES + 2] ||
	    module[MODULE_NAMES + 1] >= size || size > largest_section)
		return (struct go_table){ 0 };

	Elf_Data *data =
		elf_getdata_rawchunk(elf, (int64_t)(start - segment->p_vaddr + segment->p_offset),
				     (size_t)size, ELF_T_BYTE);
	struct go_table table = data ? go_table_open(data->d_buf, data->d_size, module[MODULE_TEXT])
				     : (struct go_table){ 0 };

	memcpy(table.later_words, module + MODULE_LATER, sizeof(table.later_words));
	return go_table_spans(&table, module[MODULE_LOWEST_PC], module[MODULE_HIGHEST_PC])
		       ? table
		       : (struct go_table){ 0 };
}

struct go_table go_module_table(Elf *elf, const segment_list *segments, uint64_t largest_section)
{
	struct go_table table = { 0 };
	GElf_Shdr header;
	Elf_Scn *section = elf_section_named(elf, ".go.module", &header);

	section = section ? section : elf_section_named(elf, ".noptrdata", &header);

	Elf_Data *data =
		section && header.sh_size <= largest_section ? elf_rawdata(section, NULL) : NULL;

	if (!data || !data->d_buf)
		return table;

	size_t word = gelf_fsize(elf, ELF_T_ADDR, 1, EV_CURRENT), count = data->d_size / word;
	uint64_t *words = xcalloc((size_t)header.sh_size / word + 1, sizeof(*words));

	for (size_t i = 0; i < count; i++)
		words[i] = go_word((const uint8_t *)data->d_buf + i * word, word);
	relocate(elf, &header, words, largest_section);
	for (size_t i = 0; i + MODULE_WORDS <= count && !table.count; i++)
		table = table_of(elf, segments, words + i, largest_section);
	free(words);
	return table;
}

void go_module_find_trees(Elf *elf, const segment_list *segments, struct go_table *table)
{
	size_t size = 0;
	const uint8_t *file = table->count ? (const uint8_t *)elf_rawfile(elf, &size) : NULL;

	for (size_t i = 0; file && i < GO_LATER_WORDS; i++) {
		const GElf_Phdr *segment = segment_at_address(segments, table->later_words[i]);
		uint64_t offset =
			segment ? table->later_words[i] - segment->p_vaddr + segment->p_offset
				: size;

		if (offset < size &&
		    go_table_try_trees(table, file + offset, size - (size_t)offset))
			return;
	}
}
