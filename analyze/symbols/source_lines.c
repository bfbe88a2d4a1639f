#include "analyze/symbols/source_lines.h"

#include <dwarf.h>

#include "analyze/symbols/demangle.h"
#include "common/elf_symbols.h"
#include "common/format/notes.h"
#include "common/go/module.h"
#include "common/mem.h"

enum {
	DEEPEST_NESTING = 64,
	LONGEST_NAME = 1000,
};

/* A unit's code, or a function's. */
struct extent {
	Dwarf_Addr start, end;
	Dwarf_Die die;
	struct extents *functions; /* of a unit, once it was needed */
};

struct extents {
	VECTOR(struct extent) all;
};

struct source_lines {
	Elf *unread; /* whose symbols have not been needed yet */
	struct elf_symbols symbols;
	struct extents units; /* .debug_aranges would do, but clang and Go leave it out */
	struct go_table go;
};

static void add_extents(struct extents *extents, Dwarf_Die *code, const Dwarf_Die *die)
{
	Dwarf_Addr base, start, end;

	/* What the linker has discarded starts at 0. */
	for (ptrdiff_t at = 0; (at = dwarf_ranges(code, at, &base, &start, &end)) > 0;)
		if (start)
			*vector_push(&extents->all) = (struct extent){ start, end, .die = *die };
}

static struct extent *extent_at(const struct extents *extents, Dwarf_Addr address)
{
	for (size_t i = 0; i < extents->all.count; i++)
		if (address >= extents->all.at[i].start && address < extents->all.at[i].end)
			return &extents->all.at[i];
	return NULL;
}

static const char *text_of(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

/* With -gsplit-dwarf, a unit's functions are in a file beside the module or its source. */
static Dwarf_Die split_unit(const struct module_files *files, Dwarf_CU *unit, Dwarf_Die *skeleton)
{
	const char *name = text_of(skeleton, DW_AT_dwo_name),
		   *folder = text_of(skeleton, DW_AT_comp_dir);
	Dwarf_Die split = { 0 };

	name = name ? name : text_of(skeleton, DW_AT_GNU_dwo_name);
	if (!name)
		return *skeleton;

	char *in_source = xasprintf("%s/%s", folder ? folder : ".", name);
	char *package = xasprintf("%s.dwp", files->path);

	if (!is_special_file(files->path, name) && !is_special_file(files->path, in_source) &&
	    !is_special_file("", package))
		dwarf_cu_info(unit, NULL, NULL, NULL, &split, NULL, NULL, NULL);
	free(in_source);
	free(package);
	return split.addr ? split : *skeleton;
}

struct source_lines *source_lines_new(const struct module_files *files)
{
	struct source_lines *lines = xmalloc(sizeof(*lines));
	Dwarf_Die unit;
	uint8_t type;

	*lines = (struct source_lines){ files->elf, .symbols.largest_section = UINT64_MAX };
	for (Dwarf_CU *at = NULL;
	     dwarf_get_units(files->dwarf, at, &at, NULL, &type, &unit, NULL) == 0;) {
		Dwarf_Die functions = type == DW_UT_skeleton ? split_unit(files, at, &unit) : unit;

		add_extents(&lines->units, &unit, &functions);
	}

	segment_list segments = segments_read(files->elf);

	lines->go = go_module_table(files->elf, &segments, SIZE_MAX);
	go_module_find_trees(files->elf, &segments, &lines->go);
	free(segments.at);
	return lines;
}

bool source_lines_exist(const struct source_lines *lines)
{
	return lines->units.all.count || lines->go.count;
}

/*
 * Functions lie in namespaces, in types and in each other. libdw's own search misses some of those.
 */
static void add_functions(struct extents *functions, Dwarf_Die *parent, int depth)
{
	Dwarf_Die die;

	if (depth == DEEPEST_NESTING || dwarf_child(parent, &die) != 0)
		return;
	do {
		if (dwarf_tag(&die) == DW_TAG_subprogram)
			add_extents(functions, &die, &die);
		add_functions(functions, &die, depth + 1);
	} while (dwarf_siblingof(&die, &die) == 0);
}

/* Fills CALLS from the outermost function inwards, and returns their number. */
static size_t find_calls(struct extent *unit, Dwarf_Addr address, Dwarf_Die *calls)
{
	if (!unit->functions)
		add_functions(unit->functions = xcalloc(1, sizeof(*unit->functions)), &unit->die,
			      0);

	const struct extent *function = extent_at(unit->functions, address);
	size_t count = 0;

	if (!function)
		return 0;

	Dwarf_Die die = calls[count++] = function->die;

	for (int status = dwarf_child(&die, &die); status == 0 && count < DEEPEST_NESTING;) {
		bool holds = dwarf_haspc(&die, address) == 1;

		if (holds && dwarf_tag(&die) == DW_TAG_inlined_subroutine)
			calls[count++] = die;
		status = holds ? dwarf_child(&die, &die) : dwarf_siblingof(&die, &die);
	}
	return count;
}

static Dwarf_Word number_of(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;
	Dwarf_Word number;

	return dwarf_formudata(dwarf_attr(die, name, &attribute), &number) == 0 ? number : 0;
}

/* A compiler's copy or part of a function is that function. */
static void note_place(const char *name, const char *file, Dwarf_Word line, struct bytes *notes)
{
	static const char *const suffixes[] = { ".cold",      ".part.", ".isra.", ".constprop.",
						".lto_priv.", ".llvm.", "@" };
	char *plain = xstrdup(name ? name : "");

	for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++) {
		char *suffix = strstr(plain, suffixes[i]),
		     *after = suffix ? suffix + strlen(suffixes[i]) : NULL;

		if (suffix && (*suffixes[i] == '@' ? !strchr(plain, '/')
						   : strspn(after, ".0123456789") || !*after))
			*suffix = '\0';
	}

	char *demangled = demangle(plain), *shown = demangled ? demangled : plain;

	shown[strnlen(shown, LONGEST_NAME)] = '\0';
	note_add(notes, "place", note_text(shown), note_text(file && line ? file : ""),
		 note_int((int64_t)line));
	free(demangled);
	free(plain);
}

/* RECORDED may be empty. */
static const char *symbol_at(struct source_lines *lines, uint64_t address, const char *recorded)
{
	if (*recorded || !lines)
		return recorded;
	if (lines->unread && !elf_symbols_read_full(&lines->symbols, lines->unread))
		elf_symbols_read_stripped(&lines->symbols, lines->unread);
	lines->unread = NULL;
	return elf_symbols_name(&lines->symbols, address);
}

/* Every Go program has its lines, stripped or not. False for any other code. */
static bool note_go_places(const struct go_table *table, uint64_t address, struct bytes *notes)
{
	struct go_line found[DEEPEST_NESTING];
	size_t count = go_table_lines(table, address, found, ARRAY_SIZE(found));

	for (size_t i = 0; i < count; i++)
		note_place(found[i].function, found[i].file, (Dwarf_Word)found[i].line, notes);
	return count;
}

void source_lines_note(struct source_lines *lines, uint64_t address, const char *symbol,
		       struct bytes *notes)
{
	if (lines && note_go_places(&lines->go, address, notes))
		return;

	struct extent *unit = lines ? extent_at(&lines->units, address) : NULL;
	Dwarf_Die calls[DEEPEST_NESTING];
	size_t count = unit ? find_calls(unit, address, calls) : 0;
	Dwarf_Line *row = unit ? dwarf_getsrc_die(&unit->die, address) : NULL;
	const char *file = dwarf_linesrc(row, NULL, NULL);
	Dwarf_Files *files = NULL;
	int first_line = 0;

	dwarf_lineno(row, &first_line);
	if (unit)
		dwarf_getsrcfiles(&unit->die, &files, NULL);

	Dwarf_Word line = (Dwarf_Word)MAX(first_line, 0);

	if (!count)
		note_place(symbol_at(lines, address, symbol), file, line, notes);
	while (count--) {
		Dwarf_Die *call = &calls[count];
		const char *name = text_of(call, DW_AT_linkage_name);

		/* A function that is private to a C++ file has its scope only in its symbol. */
		if (!count && strncmp(symbol, "_Z", 2) == 0)
			name = symbol;
		name = name ? name : text_of(call, DW_AT_name);
		/* Names are missing when the file that dwz moved them to is. */
		if (name || !count)
			note_place(name ? name : symbol_at(lines, address, symbol), file, line,
				   notes);
		file = dwarf_filesrc(files, (size_t)number_of(call, DW_AT_call_file), NULL, NULL);
		line = number_of(call, DW_AT_call_line);
	}
}
