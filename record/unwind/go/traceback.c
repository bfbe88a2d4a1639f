#include "record/unwind/go/traceback.h"

#include "common/format/notes.h"

enum {
	LONGEST_NAME = 1024,
	LARGEST_TEXT = 32 << 10,
	/* A goroutine's first frame lies within this of the end of its stack. */
	TOP_SLACK = 64,
};

enum site_kind {
	SITE_NONE,
	SITE_ORDINARY,
	SITE_INJECTED, /* by a signal, so its caller's address is no return address */
	SITE_LEAVES_STACK,
	SITE_OUTERMOST,
};

static const struct cached_site *site_at(const struct go_table *table, struct site_cache *cache,
					 uint32_t offset)
{
	struct cached_site *site = &cache->at[offset * 0x9e3779b1U >> (32 - SITE_BITS)];
	struct go_function function;

	if (site->kind && site->offset == offset)
		return site;
	if (!go_table_find(table, table->text + offset, &function))
		return NULL;
	*site = (struct cached_site){ offset, (uint32_t)MIN(function.frame_size, UINT32_MAX),
				      strcmp(function.name, "runtime.goexit") == 0 ? SITE_OUTERMOST
				      : function.leaves_stack ? SITE_LEAVES_STACK
				      : strcmp(function.name, "runtime.asyncPreempt") == 0 ||
						      strcmp(function.name, "runtime.sigpanic") == 0
					      ? SITE_INJECTED
					      : SITE_ORDINARY };
	return site;
}

/* x86 pushes the return address above a frame. arm64 saves it at the bottom, if there is one. */
void traceback_take(const struct go_program *program, struct site_cache *cache, uint64_t pc,
		    const uint8_t *stack, size_t size, uint64_t height, struct traceback *out)
{
	bool is_exact = false;

	out->depth = out->is_complete = 0;
	for (uint64_t sp = 0; out->depth < DEEPEST_TRACEBACK;) {
		uint64_t offset = pc - !is_exact - program->bias - program->table->text;
		const struct cached_site *site =
			offset <= UINT32_MAX ? site_at(program->table, cache, (uint32_t)offset)
					     : NULL;

		if (!site || (site->kind == SITE_OUTERMOST && height - sp > TOP_SLACK))
			return;
		out->frames[out->depth++] = site->offset;
		out->is_complete = site->kind == SITE_OUTERMOST;
		is_exact = site->kind == SITE_INJECTED;

		uint64_t saved = program->is_x86 ? sp + site->frame_size : sp;

		if (site->kind >= SITE_LEAVES_STACK || saved + sizeof(pc) > size ||
		    (!program->is_x86 && (is_exact || !site->frame_size)))
			return;
		pc = load_le64(stack + saved);
		sp += site->frame_size + (program->is_x86 ? sizeof(pc) : 0);
	}
}

void traceback_note(const struct go_program *program, const struct traceback *traceback,
		    struct bytes *payload)
{
	size_t start = payload->size;
	struct go_function function;

	note_add(payload, "module", note_text(program->build_id), note_text(program->path),
		 note_int(program->pid));
	for (uint32_t i = 0; i < traceback->depth; i++) {
		uint64_t address = program->table->text + traceback->frames[i];

		if (payload->size - start > LARGEST_TEXT ||
		    !go_table_find(program->table, address, &function))
			return;
		note_add(payload, "frame", note_hex(address),
			 note_text(strnlen(function.name, LONGEST_NAME) < LONGEST_NAME
					   ? function.name
					   : ""));
	}
	if (traceback->is_complete)
		bytes_puts(payload, "outermost\n");
}
