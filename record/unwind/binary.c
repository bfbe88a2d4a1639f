#include "record/unwind/binary.h"

#include <fcntl.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "common/bytes.h"
#include "common/pattern.h"
#include "record/unwind/x86.h"

enum {
	LARGEST_SECTION = 64 << 20,
	MOST_SITES = 4096,
	BYTES_PER_SITE = 512,
};

static bool can_afford(struct binary *binary, uint64_t size)
{
	if (size > LARGEST_SECTION)
		return false;
	binary->memory += (size_t)size;
	return true;
}

/* libdw reads every section that it knows, so the others are hidden from it. */
static void read_debug_frame(struct binary *binary, Elf *elf)
{
	GElf_Shdr header;
	GElf_Chdr packed;
	Elf_Scn *frame = elf_section_named(elf, ".debug_frame", &header);
	size_t names;

	if (!frame || binary->debug_frame || binary->go.count ||
	    !can_afford(binary, header.sh_size) ||
	    (gelf_getchdr(frame, &packed) && !can_afford(binary, packed.ch_size)) ||
	    elf_getshdrstrndx(elf, &names) < 0)
		return;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		const char *name = gelf_getshdr(section, &header)
					   ? elf_strptr(elf, names, header.sh_name)
					   : NULL;

		if (section != frame && text_starts_with_any(name, ".debug_ .zdebug_")) {
			header.sh_type = SHT_NOBITS;
			gelf_update_shdr(section, &header);
		}
	}
	binary->debug_frame = dwarf_begin_elf(elf, DWARF_C_READ, NULL);
}

/* False if no debug package has its symbols. */
static bool read_debug_file(struct binary *binary)
{
	char *path = xasprintf("/usr/lib/debug/.build-id/%.2s/%s.debug", binary->id.text,
			       binary->id.text + strnlen(binary->id.text, 2));
	int fd = open(path, O_RDONLY | O_CLOEXEC);

	free(path);
	if (fd < 0)
		return false;
	binary->debug_elf = elf_begin(fd, ELF_C_READ, NULL);

	bool ok = elf_symbols_read_full(&binary->symbols, binary->debug_elf);

	read_debug_frame(binary, binary->debug_elf);
	elf_cntl(binary->debug_elf, ELF_C_FDDONE);
	close(fd);
	return ok;
}

static bool is_for_this_machine(const GElf_Ehdr *header)
{
	const Elf64_Ehdr *vdso = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
	unsigned machine = header->e_machine == EM_386 ? EM_X86_64 : header->e_machine;

	return (header->e_ident[EI_CLASS] == ELFCLASS32) == (header->e_machine == EM_386) &&
	       (!vdso || machine == vdso->e_machine);
}

/* Takes over ELF. */
static struct binary *binary_new(Elf *elf, int fd)
{
	GElf_Ehdr file;
	GElf_Shdr header;

	if (!gelf_getehdr(elf, &file) || !is_for_this_machine(&file)) {
		elf_end(elf);
		return NULL;
	}

	struct binary *binary = xcalloc(1, sizeof(*binary));

	binary->elf = elf;
	binary->id = build_id_of(elf, fd);
	binary->entry = file.e_entry;
	binary->is_32_bit = file.e_machine == EM_386;
	binary->is_x86 = binary->is_32_bit || file.e_machine == EM_X86_64;
	binary->segments = segments_read(elf);
	binary->go = go_module_table(elf, &binary->segments, LARGEST_SECTION);
	if (!elf_section_named(elf, ".eh_frame", &header) || can_afford(binary, header.sh_size))
		binary->eh_frame = dwarf_getcfi_elf(elf);
	read_debug_frame(binary, elf);
	binary->symbols.largest_section = LARGEST_SECTION;
	if (!elf_symbols_read_full(&binary->symbols, elf) && !read_debug_file(binary))
		elf_symbols_read_stripped(&binary->symbols, elf);
	binary->interpreter = interpreter_of(&binary->symbols, &binary->interpreter_version);
	binary->vm = vm_of(elf, &binary->symbols, &binary->exports);
	binary->memory += binary->symbols.memory + binary->go.size;
	elf_cntl(elf, ELF_C_FDDONE);
	return binary;
}

/* It is read, not mapped: its owner may cut it short at any time. */
struct binary *binary_read(int fd)
{
	elf_version(EV_CURRENT);
	return binary_new(elf_begin(fd, ELF_C_READ, NULL), fd);
}

/* Every 64-bit process has the same one. */
struct binary *binary_of_vdso(void)
{
	const Elf64_Ehdr *image = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);

	elf_version(EV_CURRENT);
	if (!image)
		return NULL;

	size_t size = (size_t)(image->e_shoff + (uint64_t)image->e_shnum * image->e_shentsize);
	char *copy = memcpy(xmalloc(size), image, size);
	struct binary *binary = binary_new(elf_memory(copy, size), -1);

	if (binary)
		binary->image = copy;
	else
		free(copy);
	return binary;
}

static void free_site(void *site)
{
	free(((struct code_site *)site)->rules);
	free(site);
}

void binary_free(void *pointer)
{
	struct binary *binary = pointer;

	map_clear(&binary->sites, free_site);
	elf_symbols_free(&binary->symbols);
	free(binary->segments.at);
	free(binary->exports.all.at);
	dwarf_cfi_end(binary->eh_frame);
	dwarf_end(binary->debug_frame);
	elf_end(binary->debug_elf);
	elf_end(binary->elf);
	free(binary->image);
	free(binary);
}

uint64_t binary_address(const struct binary *binary, uint64_t offset)
{
	const GElf_Phdr *segment = segment_at_offset(&binary->segments, offset);

	return segment ? offset - segment->p_offset + segment->p_vaddr : offset;
}

struct code_site *binary_site(struct binary *binary, uint64_t address)
{
	struct code_site *site = map_get(&binary->sites, address, 0);
	struct go_function go;

	if (site)
		return site;
	if (binary->sites.count == MOST_SITES) {
		binary->memory -= (size_t)MOST_SITES * BYTES_PER_SITE;
		map_clear(&binary->sites, free_site);
	}
	map_put(&binary->sites, address, 0, site = xcalloc(1, sizeof(*site)));
	binary->memory += BYTES_PER_SITE;
	if (go_table_find(&binary->go, address, &go)) {
		*site = (struct code_site){ go.name, .is_go = true, .go = go };
		return site;
	}
	site->name = elf_symbols_name(&binary->symbols, address);
	if (dwarf_cfi_addrframe(binary->eh_frame, address, &site->rules) != 0 &&
	    dwarf_cfi_addrframe(dwarf_getcfi(binary->debug_frame), address, &site->rules) != 0)
		site->rules = NULL;
	return site;
}

/* Code is needed seldom, and little of it, so it is not kept. */
struct code_window {
	struct code_reader reader;
	const segment_list *segments;
	int fd;
	uint64_t offset, size;
	uint8_t bytes[1024];
};

static const uint8_t *read_code(struct code_reader *reader, uint64_t address)
{
	struct code_window *window = (struct code_window *)reader;
	const GElf_Phdr *segment = segment_at_address(window->segments, address);

	if (!segment || !(segment->p_flags & PF_X))
		return NULL;

	uint64_t offset = address - segment->p_vaddr + segment->p_offset;

	if (offset - window->offset >= window->size) {
		ssize_t got =
			pread(window->fd, window->bytes, sizeof(window->bytes), (off_t)offset);

		window->offset = offset;
		window->size = (uint64_t)MAX(got - 2 * X86_LONGEST, 0);
	}
	return window->size ? window->bytes + (offset - window->offset) : NULL;
}

struct epilogue binary_epilogue(const struct binary *binary, int fd, uint64_t pc, bool after_call)
{
	struct code_window window = { { read_code, binary->is_32_bit },
				      &binary->segments,
				      .fd = fd };

	return epilogue_find(&window.reader, pc, after_call);
}
