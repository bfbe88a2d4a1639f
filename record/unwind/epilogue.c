#include "record/unwind/epilogue.h"

#include "common/map.h"
#include "common/mem.h"
#include "record/unwind/x86.h"

enum {
	MOST_INSTRUCTIONS = 4096
};

/* One way through the code. */
struct path {
	uint64_t pc;
	struct slot sp, fp;
	struct slot saved_fp;
	struct slot pushed, pushed_fp; /* what the path itself last wrote, which the stack lacks */
	struct slot called_at;         /* the highest stack pointer at a call */
};

typedef VECTOR(struct path) path_list;

struct search {
	struct code_reader *reader;
	int64_t word;
	/* A call may never return, so the paths through fewer calls go first. */
	path_list paths, after_calls;
	struct map seen;
};

enum outcome {
	GOES_ON,
	ENDS,
	RETURNS,
};

static bool is_same(struct slot a, struct slot b)
{
	return a.base == b.base && a.offset == b.offset;
}

static bool is_above(struct slot a, struct slot b)
{
	return a.base != b.base || a.offset > b.offset;
}

static struct slot value_of(const struct path *path, unsigned number, int64_t offset)
{
	struct slot value = number == X86_SP   ? path->sp
			    : number == X86_BP ? path->fp
					       : (struct slot){ 0 };

	return (struct slot){ value.base, value.offset + offset };
}

static void assign(struct path *path, unsigned number, struct slot value)
{
	if (number == X86_SP)
		path->sp = value;
	else if (number == X86_BP)
		path->fp = value;
}

static void push(const struct search *search, struct path *path, unsigned number)
{
	path->sp.offset -= search->word;
	path->pushed = path->sp;
	if (number == X86_BP && !path->pushed_fp.base)
		path->pushed_fp = path->sp;
}

static void pop(const struct search *search, struct path *path, unsigned number)
{
	if (number == X86_BP && !is_same(path->sp, path->pushed_fp))
		path->saved_fp = path->sp;
	path->sp.offset += search->word;
	assign(path, number, (struct slot){ 0 });
}

/*
 * Only code that keeps a frame pointer ends so. If it has loaded that register from memory, it was
 * restoring them all, as HotSpot's barrier at the entry of a method does.
 */
static void leave(const struct search *search, struct path *path)
{
	bool was_restored = !path->fp.base && !path->pushed_fp.base && !path->saved_fp.base;

	path->sp = was_restored ? (struct slot){ SLOT_FROM_FP, 0 } : path->fp;
	pop(search, path, X86_BP);
}

static void move_pointers(const struct search *search, struct path *path,
			  const struct x86_instruction *it)
{
	enum {
		ADD = 0,
		SUB = 5,
		CMP = 7,
		PUSH = 6
	};
	const struct slot unknown = { 0 };
	unsigned opcode = it->opcode;

	if ((opcode & ~7U) == 0x50)
		push(search, path, it->rm);
	else if (opcode == 0x68 || opcode == 0x6a || (opcode == 0xff && it->reg == PUSH))
		push(search, path, X86_NO_REGISTER);
	else if ((opcode & ~7U) == 0x58)
		pop(search, path, it->rm);
	else if (opcode == 0xc9)
		leave(search, path);
	else if (opcode == 0x89) /* mov */
		assign(path, it->rm, value_of(path, it->reg, 0));
	else if (opcode == 0x8b)
		assign(path, it->reg, value_of(path, it->rm, 0));
	else if (opcode == 0x8d) /* lea */
		assign(path, it->reg, value_of(path, it->base, it->displacement));
	else if ((opcode == 0x81 || opcode == 0x83) && (it->reg == ADD || it->reg == SUB))
		assign(path, it->rm,
		       value_of(path, it->rm, it->reg == ADD ? it->immediate : -it->immediate));
	else if ((opcode == 0x81 || opcode == 0x83) && it->reg != CMP)
		assign(path, it->rm, unknown);
	else if (opcode < CMP * 8 && (opcode % 8 == 1 || opcode % 8 == 3)) /* with a register */
		assign(path, opcode % 8 == 1 ? it->rm : it->reg, unknown);
}

/*
 * After a call that never returns comes the next function, whose own return finds the stack pointer
 * where it was at that call.
 */
static enum outcome take_return(const struct path *path)
{
	return path->sp.base && is_above(path->sp, path->called_at) &&
			       !is_same(path->sp, path->pushed)
		       ? RETURNS
		       : ENDS;
}

static enum outcome take_instruction(struct search *search, struct path *path,
				     const struct x86_instruction *it)
{
	enum {
		CALL = 2,
		JUMP = 4
	};
	unsigned opcode = it->opcode;

	path->pc += it->length;
	if (opcode == 0xc3 || opcode == 0xc2)
		return take_return(path);
	/* One through a fixed address is a tail call into a library. */
	if (opcode == 0xff && it->reg == JUMP)
		return it->is_absolute ? take_return(path) : ENDS;
	if (opcode == 0xe8 && !it->immediate) { /* how 32-bit code reads its own address */
		push(search, path, X86_NO_REGISTER);
	} else if (opcode == 0xe8 || (opcode == 0xff && it->reg == CALL)) {
		if (!path->called_at.base || is_above(path->sp, path->called_at))
			path->called_at = path->sp;
		*vector_push(&search->after_calls) = *path;
		return ENDS;
	} else if (opcode == 0xe9 || opcode == 0xeb) {
		path->pc += (uint64_t)it->immediate;
	} else if (opcode >> 4 == 7 || opcode >> 4 == (X86_TWO_BYTES + 0x80) >> 4) {
		struct path *taken = vector_push(&search->paths);

		*taken = *path;
		taken->pc += (uint64_t)it->immediate;
	} else {
		move_pointers(search, path, it);
	}
	return GOES_ON;
}

static enum outcome follow(struct search *search, struct path *path)
{
	enum outcome outcome = GOES_ON;
	struct x86_instruction instruction;
	const uint8_t *code;

	while (outcome == GOES_ON && search->seen.count < MOST_INSTRUCTIONS &&
	       !map_put(&search->seen, path->pc, 0, search) &&
	       (code = search->reader->read(search->reader, path->pc)) &&
	       x86_decode(code, search->reader->is_32_bit, &instruction))
		outcome = take_instruction(search, path, &instruction);
	return outcome;
}

struct epilogue epilogue_find(struct code_reader *reader, uint64_t pc, bool after_call)
{
	struct search search = { reader, .word = reader->is_32_bit ? 4 : 8 };
	struct path path = { pc, .sp.base = SLOT_FROM_SP, .fp.base = SLOT_FROM_FP,
			     .called_at.base = after_call ? SLOT_FROM_SP : SLOT_UNKNOWN };
	enum outcome outcome;

	while ((outcome = follow(&search, &path)) != RETURNS &&
	       search.paths.count + search.after_calls.count) {
		if (!search.paths.count) {
			path_list empty = search.paths;

			search.paths = search.after_calls;
			search.after_calls = empty;
		}
		path = search.paths.at[--search.paths.count];
	}
	free(search.paths.at);
	free(search.after_calls.at);
	map_clear(&search.seen, NULL);
	return outcome == RETURNS ? (struct epilogue){ path.sp, path.saved_fp }
				  : (struct epilogue){ 0 };
}
