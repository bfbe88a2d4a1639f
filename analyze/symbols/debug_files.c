#include "analyze/symbols/debug_files.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <fts.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "analyze/symbols/mapped_paths.h"
#include "common/build_id.h"
#include "common/elf_symbols.h"
#include "common/hash.h"

#define SYSTEM_FOLDER "/usr/lib/debug"

enum {
	MOST_FILES = 100000
};

/* How much a file can tell. */
enum worth {
	WORTH_NOTHING,
	WORTH_EXPORTS,
	WORTH_SYMBOLS,
	WORTH_LINES,
};

struct candidate {
	Elf *elf;
	int fd;
	struct build_id id; /* empty if it is no ELF file */
	enum worth worth;
};

/* The best file so far. */
struct search {
	const char *build_id;
	struct candidate best;
	char *path;
};

/* A path from a trace may lead anywhere. Opening a device could have effects, and a FIFO blocks. */
static struct candidate examine(const char *path)
{
	struct stat status;
	GElf_Shdr header;
	int fd = path && stat(path, &status) == 0 && S_ISREG(status.st_mode)
			 ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)
			 : -1;
	Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);

	if (elf_kind(elf) != ELF_K_ELF)
		return (struct candidate){ elf, .fd = fd };
	return (struct candidate){ elf, fd, build_id_of(elf, fd),
				   elf_section_named(elf, ".debug_info", &header) ||
						   elf_section_named(elf, ".zdebug_info", &header)
					   ? WORTH_LINES
				   : elf_section_named(elf, ".symtab", &header) ? WORTH_SYMBOLS
										: WORTH_EXPORTS };
}

static void dismiss(const struct candidate *candidate)
{
	elf_end(candidate->elf);
	if (candidate->fd >= 0)
		close(candidate->fd);
}

/* All that a debug link knows of a file without a build id is its checksum. */
static bool has_checksum(Elf *elf, const GElf_Word *checksum)
{
	size_t size;
	const char *content = checksum ? elf_rawfile(elf, &size) : NULL;

	return content && crc32_z(0, (const Bytef *)content, size) == *checksum;
}

/* Takes over PATH, which may be NULL. True if it was read, and belongs to the module. */
static bool offer_linked(struct search *search, char *path, const GElf_Word *checksum)
{
	struct candidate candidate = examine(search->best.worth < WORTH_LINES ? path : NULL);
	bool belongs = candidate.worth && (strcmp(candidate.id.text, search->build_id) == 0 ||
					   has_checksum(candidate.elf, checksum));

	if (belongs && candidate.worth > search->best.worth) {
		dismiss(&search->best);
		free(search->path);
		*search = (struct search){ search->build_id, candidate, path };
	} else {
		dismiss(&candidate);
		free(path);
	}
	return belongs;
}

static bool offer(struct search *search, char *path)
{
	return offer_linked(search, path, NULL);
}

static uint64_t key_of(const char *build_id)
{
	return XXH3_64bits(build_id, strlen(build_id));
}

/* Whatever the layout of a directory: a build tree, a copy of a root, or one of build ids. */
static void index_directory(struct debug_files *files, const char *directory)
{
	FTS *tree =
		fts_open((char *[]){ (char *)directory, NULL }, FTS_LOGICAL | FTS_NOCHDIR, NULL);
	const FTSENT *entry;

	for (size_t count = 0; tree && count < MOST_FILES && (entry = fts_read(tree)); count++) {
		struct candidate file = examine(entry->fts_info == FTS_F ? entry->fts_path : NULL);
		uint64_t key = key_of(file.id.text);

		if (file.worth == WORTH_LINES || (file.worth && !map_get(&files->index, key, 0)))
			free(map_put(&files->index, key, 0, xstrdup(entry->fts_path)));
		dismiss(&file);
	}
	if (tree)
		fts_close(tree);
}

static void offer_by_id(struct debug_files *files, struct search *search, const char *root)
{
	const char *id = search->build_id, *indexed = map_get(&files->index, key_of(id), 0);

	offer(search, indexed ? xstrdup(indexed) : NULL);
	offer(search, xasprintf(SYSTEM_FOLDER "/.build-id/%.2s/%s.debug", id, id + 2));
	if (root)
		offer(search,
		      xasprintf("%s" SYSTEM_FOLDER "/.build-id/%.2s/%s.debug", root, id, id + 2));
}

static int folder_length(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? (int)(slash + 1 - path) : 0;
}

/* These are the places where gdb looks. */
static void offer_by_link(struct search *search, const char *root, const char *path)
{
	GElf_Word checksum;
	const char *link =
		search->best.elf ? dwelf_elf_gnu_debuglink(search->best.elf, &checksum) : NULL;
	int length = folder_length(path);

	if (!link)
		return;

	char *places[] = { xasprintf("%s%.*s%s", root, length, path, link),
			   xasprintf("%s%.*s.debug/%s", root, length, path, link),
			   xasprintf("%s" SYSTEM_FOLDER "%.*s%s", root, length, path, link) };

	for (size_t i = 0; i < ARRAY_SIZE(places); i++)
		offer_linked(search, places[i],
			     *search->build_id == CONTENT_ID_MARK ? &checksum : NULL);
}

static char *path_beside(const char *beside, const char *name)
{
	return xasprintf("%.*s%s", *name == '/' ? 0 : folder_length(beside), beside, name);
}

bool is_special_file(const char *beside, const char *name)
{
	char *path = path_beside(beside, name);
	struct stat status;
	bool is_special = stat(path, &status) == 0 && !S_ISREG(status.st_mode);

	free(path);
	return is_special;
}

static char *real_path(const char *path)
{
	char *real = realpath(path, NULL);

	return real ? real : xstrdup(path);
}

/* dwz moves what several files have in common to another. False if DWARF must not be used. */
static bool add_common_file(struct debug_files *files, const struct module_files *module,
			    const char *root)
{
	const char *name;
	const void *bits;
	ssize_t size = dwelf_dwarf_gnu_debugaltlink(module->dwarf, &name, &bits);
	struct build_id id = build_id_from(bits, size);
	struct search search = { id.text, .best.fd = -1 };

	if (!*id.text)
		return !size;
	offer(&search, path_beside(module->path, name));
	offer_by_id(files, &search, root);
	if (!search.best.worth)
		offer(&search, files->download(id.text));

	Dwarf *common =
		search.best.elf ? dwarf_begin_elf(search.best.elf, DWARF_C_READ, NULL) : NULL;

	if (common)
		dwarf_setalt(module->dwarf, common);
	return common || !is_special_file(module->path, name);
}

struct module_files debug_files_open(struct debug_files *files, const char *build_id,
				     const char *path, int32_t pid, bool with_lines)
{
	struct search search = { build_id, .best.fd = -1 };
	struct module_files module = { 0 };
	char *root = NULL;

	if (!build_id_is_valid(build_id))
		return module;
	elf_version(EV_CURRENT);
	for (size_t i = 0;
	     !files->is_indexed && files->directories && i < files->directories->count; i++)
		index_directory(files, files->directories->at[i]);
	files->is_indexed = true;
	module.is_installed = offer(&search, xstrdup(path));

	text_list others = mapped_paths(module.is_installed ? 0 : pid, path, &root);

	for (size_t i = 0; i < others.count; i++)
		offer(&search, (char *)others.at[i]);
	free(others.at);
	offer_by_link(&search, root ? root : "", path);
	offer_by_id(files, &search, root);
	if (search.best.worth < WORTH_LINES && *build_id != CONTENT_ID_MARK)
		offer(&search, files->download(build_id));
	module.elf = search.best.elf;
	module.is_stripped = search.best.worth < WORTH_SYMBOLS;
	module.path = search.best.worth == WORTH_LINES ? real_path(search.path) : NULL;
	if (module.path && with_lines)
		module.dwarf = dwarf_begin_elf(module.elf, DWARF_C_READ, NULL);
	if (module.dwarf && !add_common_file(files, &module, root))
		module.dwarf = NULL;
	/* It is mapped, and a build may have more modules than a process has descriptors. */
	if (module.elf && elf_cntl(module.elf, ELF_C_FDDONE) == 0)
		close(search.best.fd);
	free(search.path);
	free(root);
	return module;
}
