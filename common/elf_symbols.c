#include "common/elf_symbols.h"

#include <lzma.h>
#include <string.h>

enum {
	LARGEST_MINI = 64 << 20,
	XZ_MEMORY = 128 << 20,
};

Elf_Scn *elf_section_named(Elf *elf, const char *name, GElf_Shdr *header)
{
	size_t names;

	if (elf_getshdrstrndx(elf, &names) < 0)
		return NULL;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		const char *its = gelf_getshdr(section, header)
					  ? elf_strptr(elf, names, header->sh_name)
					  : NULL;

		if (its && strcmp(its, name) == 0 && header->sh_type != SHT_NOBITS)
			return section;
	}
	return NULL;
}

/* Of aliases, the public and plain one: "read" rather than "__libc_read". */
static int plainer_last(const char *a, const char *b)
{
	size_t hidden_a = strspn(a, "_"), hidden_b = strspn(b, "_");

	if (hidden_a != hidden_b)
		return hidden_a < hidden_b ? 1 : -1;
	return strlen(a) != strlen(b) ? (strlen(a) < strlen(b) ? 1 : -1) : strcmp(b, a);
}

/* One without a size is left out, or it would name the static functions that follow it. */
static bool read_table(struct elf_symbols *symbols, Elf *elf, const char *section_name)
{
	GElf_Shdr header, strings;
	Elf_Scn *section = elf_section_named(elf, section_name, &header);
	size_t before = symbols->table.all.count;
	GElf_Sym symbol;

	if (!section || !gelf_getshdr(elf_getscn(elf, header.sh_link), &strings) ||
	    MAX(header.sh_size, strings.sh_size) > symbols->largest_section)
		return false;

	Elf_Data *data = elf_getdata(section, NULL);

	for (int i = 0; gelf_getsym(data, i, &symbol); i++) {
		int type = GELF_ST_TYPE(symbol.st_info);
		const char *name = elf_strptr(elf, header.sh_link, symbol.st_name);

		if ((type == STT_FUNC || type == STT_GNU_IFUNC) && symbol.st_size && name &&
		    symbol.st_shndx != SHN_UNDEF)
			symbol_table_add(&symbols->table, symbol.st_value, symbol.st_size, name);
	}
	symbol_table_sort(&symbols->table, plainer_last);
	symbols->memory += (size_t)(header.sh_size + strings.sh_size) +
			   (symbols->table.all.count - before) * sizeof(struct symbol);
	return symbols->table.all.count > before;
}

bool elf_symbols_read_full(struct elf_symbols *symbols, Elf *elf)
{
	return read_table(symbols, elf, ".symtab");
}

/* Only the pages that are filled take memory. */
static void read_mini(struct elf_symbols *symbols, Elf *elf)
{
	GElf_Shdr header;
	Elf_Scn *section = elf_section_named(elf, ".gnu_debugdata", &header);
	Elf_Data *xz =
		section && header.sh_size <= LARGEST_MINI ? elf_rawdata(section, NULL) : NULL;
	size_t size = 0;

	if (!xz || !xz->d_buf)
		return;
	symbols->mini_image = sparse_new(LARGEST_MINI);
	if (lzma_stream_buffer_decode(&(uint64_t){ XZ_MEMORY }, 0, NULL, xz->d_buf, &(size_t){ 0 },
				      xz->d_size, (uint8_t *)symbols->mini_image, &size,
				      LARGEST_MINI) == LZMA_OK)
		elf_symbols_read_full(symbols,
				      symbols->mini = elf_memory(symbols->mini_image, size));
}

void elf_symbols_read_stripped(struct elf_symbols *symbols, Elf *elf)
{
	read_table(symbols, elf, ".dynsym");
	read_mini(symbols, elf);
}

const char *elf_symbols_name(const struct elf_symbols *symbols, uint64_t address)
{
	const struct symbol *symbol = symbol_table_find(&symbols->table, address);

	return symbol ? symbol->name : NULL;
}

void elf_symbols_free(struct elf_symbols *symbols)
{
	symbol_table_free(&symbols->table);
	elf_end(symbols->mini);
	if (symbols->mini_image)
		sparse_free(symbols->mini_image, LARGEST_MINI);
}
