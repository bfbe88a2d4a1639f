#include "record/unwind/vm/exports.h"

#include "common/elf_symbols.h"
#include "common/pattern.h"

bool exports_read(struct exports *exports, Elf *elf, const char *prefixes, uint64_t largest_section)
{
	GElf_Shdr header, strings;
	Elf_Scn *section = elf_section_named(elf, ".dynsym", &header);
	GElf_Sym symbol;

	if (!section || !gelf_getshdr(elf_getscn(elf, header.sh_link), &strings) ||
	    MAX(header.sh_size, strings.sh_size) > largest_section)
		return false;

	Elf_Data *data = elf_getdata(section, NULL);

	for (int i = 0; gelf_getsym(data, i, &symbol); i++) {
		const char *name = elf_strptr(elf, header.sh_link, symbol.st_name);

		if (GELF_ST_TYPE(symbol.st_info) == STT_OBJECT && symbol.st_shndx != SHN_UNDEF &&
		    text_starts_with_any(name, prefixes))
			*vector_push(&exports->all) =
				(struct symbol){ symbol.st_value, .name = name };
	}
	return exports->all.count;
}

uint64_t exports_find(const struct exports *exports, const char *prefixes)
{
	for (size_t i = 0; i < exports->all.count; i++)
		if (text_starts_with_any(exports->all.at[i].name, prefixes))
			return exports->all.at[i].address;
	return 0;
}
