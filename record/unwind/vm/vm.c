#include "record/unwind/vm/vm.h"

#include "common/pattern.h"
#include "record/unwind/vm/hotspot/hotspot.h"
#include "record/unwind/vm/v8/v8.h"

static const struct vm *const vms[] = { &hotspot_vm, &v8_vm };

/* Frames are known as they are on x86-64. */
const struct vm *vm_of(Elf *elf, const struct elf_symbols *symbols, struct exports *exports)
{
	const struct symbol_table *table = &symbols->table;
	GElf_Ehdr header;

	if (!gelf_getehdr(elf, &header) || header.e_machine != EM_X86_64)
		return NULL;
	for (size_t row = 0; row < ARRAY_SIZE(vms); row++)
		for (size_t i = 0; i < table->all.count; i++)
			if (strcmp(table->all.at[i].name, vms[row]->function) == 0 &&
			    exports_read(exports, elf, vms[row]->variables,
					 symbols->largest_section))
				return vms[row];
	return NULL;
}

bool vm_may_be_in(const char *path)
{
	const char *slash = strrchr(path, '/');

	for (size_t row = 0; slash && row < ARRAY_SIZE(vms); row++)
		if (text_starts_with_any(slash + 1, vms[row]->files))
			return true;
	return false;
}
