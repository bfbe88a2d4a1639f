#include "record/ftrace/uprobe.h"

#include <errno.h>
#include <fcntl.h>
#include <gelf.h>
#include <glob.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/bytes.h"
#include "common/log.h"
#include "common/mem.h"
#include "common/suggest.h"
#include "record/system/files.h"

struct search {
	Elf *elf;
	const char *function;
	GElf_Sym best;
	int best_rank; /* 0 while nothing is found */
	bool ambiguous, imported;
	struct suggestion suggestion;
};

/* Looks in the usual places for NAME, with or without its suffix and version. */
static char *find_library(const char *name)
{
	static const char *const places[] = { "/usr/local/lib", "/usr/lib/*-linux-*",
					      "/lib/*-linux-*", "/usr/lib64",
					      "/usr/lib",       "/lib" };
	static const char *const suffixes[] = { ".so.[0-9]*", ".[0-9]*", ".so", "" };
	size_t count = strncmp(name, "lib", 3) == 0 ? ARRAY_SIZE(places) * ARRAY_SIZE(suffixes) : 0;
	char *path = NULL;

	for (size_t i = 0; i < count && !path; i++) {
		char *pattern = xasprintf("%s/%s%s", places[i / ARRAY_SIZE(suffixes)], name,
					  suffixes[i % ARRAY_SIZE(suffixes)]);
		glob_t found = { 0 };

		if (glob(pattern, 0, NULL, &found) == 0)
			path = xstrdup(found.gl_pathv[0]);
		globfree(&found);
		free(pattern);
	}
	return path;
}

static char *find_binary(const char *name)
{
	struct stat file;

	if (strchr(name, '/') || (stat(name, &file) == 0 && S_ISREG(file.st_mode)))
		return xstrdup(name);

	char *path = find_program(name);

	if (!path)
		path = find_library(name);
	return path ? path : xstrdup(name);
}

/* A global symbol beats a local one, and a library's default version beats its older ones. */
static void consider(struct search *search, const GElf_Sym *symbol, const char *name, bool hidden)
{
	int type = GELF_ST_TYPE(symbol->st_info);
	size_t length = strcspn(name, "@");

	if (type != STT_FUNC && type != STT_GNU_IFUNC)
		return;
	if (length != strlen(search->function) || strncmp(name, search->function, length) != 0) {
		if (symbol->st_shndx != SHN_UNDEF)
			suggest_offer(&search->suggestion, name);
		return;
	}
	if (symbol->st_shndx == SHN_UNDEF) {
		search->imported = true;
		return;
	}

	bool old = hidden || (name[length] && name[length + 1] != '@');
	int rank = old ? 1 : GELF_ST_BIND(symbol->st_info) == STB_LOCAL ? 2 : 3;

	if (rank == search->best_rank && symbol->st_value != search->best.st_value)
		search->ambiguous = true;
	if (rank > search->best_rank) {
		search->best = *symbol;
		search->best_rank = rank;
		search->ambiguous = false;
	}
}

static Elf_Data *find_section(Elf *elf, GElf_Word type, GElf_Shdr *header)
{
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
		if (gelf_getshdr(section, header) && header->sh_type == type)
			return elf_getdata(section, NULL);
	return NULL;
}

static void search_table(struct search *search, GElf_Word type)
{
	enum {
		VERSION_HIDDEN = 0x8000
	};
	GElf_Shdr header;
	Elf_Data *versions =
		type == SHT_DYNSYM ? find_section(search->elf, SHT_GNU_versym, &header) : NULL;
	Elf_Data *symbols = find_section(search->elf, type, &header);
	GElf_Sym symbol;

	for (int i = 0; symbols && gelf_getsym(symbols, i, &symbol); i++) {
		const char *name = elf_strptr(search->elf, header.sh_link, symbol.st_name);
		GElf_Versym version = 0;

		if (versions)
			gelf_getversym(versions, i, &version);
		if (name)
			consider(search, &symbol, name, version & VERSION_HIDDEN);
	}
}

static bool find_offset(Elf *elf, uint64_t address, uint64_t *offset)
{
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
		if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X) &&
		    address - segment.p_vaddr < segment.p_filesz) {
			*offset = address - segment.p_vaddr + segment.p_offset;
			return true;
		}
	}
	return false;
}

/* The Go runtime walks its stacks, and dies at the address that a return probe plants there. */
static bool is_go(Elf *elf, const GElf_Ehdr *file)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		const char *name = gelf_getshdr(section, &header)
					   ? elf_strptr(elf, file->e_shstrndx, header.sh_name)
					   : NULL;

		if (name && strcmp(name, ".go.buildinfo") == 0)
			return true;
	}
	return false;
}

static bool locate(struct uprobe *uprobe, Elf *elf, const char *path)
{
	const char *name = uprobe->function;
	struct search search = { .elf = elf, .function = name, .suggestion.typed = name };
	GElf_Shdr header;
	GElf_Ehdr file;

	if (elf_kind(elf) != ELF_K_ELF || !gelf_getehdr(elf, &file))
		return fail("--span: %s is not an ELF program or library", path);
	if (is_go(elf, &file))
		return fail("--span: %s is a Go program, which a return probe would crash; write "
			    "markers to $LREC_MARKER instead",
			    path);
	search_table(&search, SHT_SYMTAB);
	search_table(&search, SHT_DYNSYM);
	if (!search.best_rank && search.imported)
		return fail("--span: %s only calls '%s'; name the library that defines it", path,
			    name);
	if (!search.best_rank)
		return fail(
			"--span: %s has no function '%s'.%s%s", path, name,
			suggest_hint(&search.suggestion, ""),
			find_section(elf, SHT_SYMTAB, &header)
				? " It may have been inlined; a C++ name must be mangled."
				: " The file is stripped, so only exported functions have names.");
	if (search.ambiguous)
		return fail("--span: %s has several functions called '%s'", path, name);
	if (GELF_ST_TYPE(search.best.st_info) == STT_GNU_IFUNC)
		return fail(
			"--span: '%s' only chooses an implementation when %s is loaded; name that "
			"implementation, or a caller",
			name, path);
	return find_offset(elf, search.best.st_value, &uprobe->offset) ||
	       fail("--span: %s does not hold the code of '%s'", path, name);
}

/* The first colon after the directories: a function's name may have colons too. */
static const char *find_separator(const char *request)
{
	const char *slash = strrchr(request, '/'), *colon = slash ? strchr(slash, ':') : NULL;

	return colon ? colon : strchr(request, ':');
}

bool uprobe_locate(struct uprobe *uprobe, const char *request)
{
	const char *colon = find_separator(request);
	char *name = xstrndup(request, (size_t)(colon - request)), *path = find_binary(name);
	bool ok;

	uprobe->function = colon + 1;
	uprobe->fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	if (uprobe->fd < 0) {
		ok = fail("--span: cannot open %s: %s", path, strerror(errno));
	} else {
		elf_version(EV_CURRENT);

		Elf *elf = elf_begin(uprobe->fd, ELF_C_READ_MMAP, NULL);

		ok = locate(uprobe, elf, path);
		elf_end(elf);
	}
	free(path);
	free(name);
	return ok;
}
