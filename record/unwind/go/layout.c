#include "record/unwind/go/layout.h"

#include "record/unwind/target.h"

enum {
	CHUNK = 64 << 10,
	MOST_SCANNED = 128 << 20,
	MOST_TRIED = 1 << 16,
	LONGEST_LIST = 1 << 28,
	/* The description of a struct has a slice of its fields, which lie just after it. */
	TYPE_FIELDS = 56,
	FARTHEST_FIELDS = 64,
	FEWEST_FIELDS_OF_G = 24,
	LONGEST_NAME = 30,
};

struct slice {
	uint64_t data, length, capacity;
};

struct field {
	uint64_t name, type, offset;
};

/* A field of `runtime.g`, or one within that. */
static const struct {
	const char *outer, *inner;
} names[G_FIELDS] = {
	[G_STACK_LOW] = { "stack", "lo" },
	[G_STACK_HIGH] = { "stack", "hi" },
	[G_SP] = { "sched", "sp" },
	[G_PC] = { "sched", "pc" },
	[G_SELF] = { "sched", "g" },
	[G_CALL_SP] = { "syscallsp" },
	[G_CALL_PC] = { "syscallpc" },
	[G_STATUS] = { "atomicstatus" },
	[G_ID] = { "goid" },
	[G_TURNS] = { "trackingSeq" },
};

struct search {
	const struct go_program *program;
	struct go_layout *layout;
	bool (*test)(struct search *search, uint64_t address, struct slice slice);
	uint64_t scanned, tried;
};

static bool read_all(struct search *search, void *to, size_t size, uint64_t address)
{
	return search->tried++ < MOST_TRIED &&
	       memory_read(search->program->pid, to, size, address) == size;
}

/* A name is a byte of flags, its length and its text. */
static bool find_field(struct search *search, struct slice fields, const char *name,
		       struct field *found)
{
	uint8_t text[2 + LONGEST_NAME];
	size_t length = strlen(name);

	for (uint64_t i = 0; i < fields.length; i++) {
		if (!read_all(search, found, sizeof(*found), fields.data + i * sizeof(*found)) ||
		    !read_all(search, text, 2 + length, found->name))
			return false;
		if (text[1] == length && memcmp(text + 2, name, length) == 0)
			return found->offset < LARGEST_G;
	}
	return false;
}

/* Up to Go 1.18 an offset has a flag in it, and so `stackguard0` seems to lie elsewhere. */
static bool describes_g(struct search *search, uint64_t address, struct slice fields)
{
	struct go_layout found = { 0 };
	struct field outer, inner;
	struct slice within;

	if (fields.data - address > FARTHEST_FIELDS || fields.length < FEWEST_FIELDS_OF_G ||
	    !find_field(search, (struct slice){ fields.data, 2, 2 }, "stackguard0", &outer) ||
	    outer.offset != 2 * sizeof(uint64_t))
		return false;
	for (size_t i = 0; i < G_FIELDS; i++) {
		inner.offset = 0;
		if (!find_field(search, fields, names[i].outer, &outer) ||
		    (names[i].inner &&
		     (!read_all(search, &within, sizeof(within), outer.type + TYPE_FIELDS) ||
		      !find_field(search, within, names[i].inner, &inner))))
			return false;
		found.at[i] = (uint16_t)(outer.offset + inner.offset);
		found.size = (uint16_t)MAX(found.size, found.at[i] + sizeof(uint64_t));
	}
	if (found.size <= LARGEST_G)
		*search->layout = found;
	return search->layout->size;
}

static bool lists_goroutines(struct search *search, uint64_t address, struct slice list)
{
	struct go_layout *layout = search->layout;
	uint8_t g[LARGEST_G];
	uint64_t first;

	if (read_all(search, &first, sizeof(first), list.data) &&
	    read_all(search, g, layout->size, first) && g_word(layout, g, G_SELF) == first &&
	    g_word(layout, g, G_ID) == 1)
		layout->list = address;
	return layout->list;
}

/* Tests whatever looks like a slice. */
static bool scan(struct search *search, uint64_t start, uint64_t size)
{
	uint8_t *chunk = xmalloc(CHUNK + sizeof(struct slice));
	bool is_found = false;

	for (uint64_t done = 0; done < size && search->scanned < MOST_SCANNED && !is_found;
	     done += CHUNK, search->scanned += CHUNK) {
		uint64_t address = (search->program->bias + start + done) & ~UINT64_C(7);
		size_t got = memory_read(search->program->pid, chunk,
					 (size_t)MIN(size - done, CHUNK + sizeof(struct slice)),
					 address);
		struct slice slice;

		if (!got)
			break;
		for (size_t at = 0; at + sizeof(slice) <= got && !is_found;
		     at += sizeof(uint64_t)) {
			memcpy(&slice, chunk + at, sizeof(slice));
			is_found = slice.length && slice.length <= slice.capacity &&
				   slice.capacity < LONGEST_LIST && slice.data >= CHUNK &&
				   search->test(search, address + at, slice);
		}
	}
	free(chunk);
	return is_found;
}

/* Types lie with the constants, which lie with the code only if they lack a segment. */
static bool find_type(const struct go_program *program, struct go_layout *layout)
{
	const segment_list *segments = program->segments;
	struct search search = { program, layout, .test = describes_g };

	for (unsigned code = 0; code <= PF_X; code++)
		for (const GElf_Phdr *at = segments->at; at < vector_end(segments); at++)
			if ((at->p_flags & PF_X) == code &&
			    scan(&search, at->p_vaddr, at->p_filesz))
				return true;
	return false;
}

bool go_layout_find(const struct go_program *program, struct go_layout *layout)
{
	const segment_list *segments = program->segments;
	struct search search = { program, layout, .test = lists_goroutines };

	if (!layout->size && !find_type(program, layout))
		return false;
	for (const GElf_Phdr *at = segments->at; at < vector_end(segments) && !layout->list; at++)
		if (at->p_memsz > at->p_filesz)
			scan(&search, at->p_vaddr + at->p_filesz, at->p_memsz - at->p_filesz);
	return layout->list;
}
