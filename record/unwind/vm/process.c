#include "record/unwind/vm/process.h"

#include "common/mem.h"
#include "record/unwind/wide_text.h"

void plan_keep_text(struct vm_plan *plan, const void *data, size_t size, size_t width)
{
	struct vm_process *process = (struct vm_process *)plan;
	size_t start = process->text.size;

	process->has_bad_text |= !wide_text_append(&process->text, data, size, width);
	for (size_t i = start; i < process->text.size; i++)
		process->has_bad_text |= process->text.data[i] < ' ';
}

void plan_end_text(struct vm_plan *plan)
{
	bytes_puts(&((struct vm_process *)plan)->text, "\t");
}

/* The next page may not be there. */
bool vm_read_string(char *to, size_t size, uint64_t address)
{
	for (size_t done = 0, part; done < size; done += part) {
		part = (size_t)MIN(size - done, COPY_STEP - (address + done) % COPY_STEP);
		if (!target_read(to + done, part, address + done))
			return false;
		if (memchr(to + done, '\0', part))
			return true;
	}
	return false;
}

void *vm_recall(const struct vm_process *process, unsigned kind, uint64_t address,
		uint64_t identity)
{
	return map_get(&process->known, address, identity << 2 | kind);
}

void *vm_remember(struct vm_process *process, unsigned kind, uint64_t address, uint64_t identity,
		  const void *fact, size_t size, const struct bytes *rest)
{
	struct bytes copy = { xmalloc(size + rest->size), .capacity = size + rest->size };

	bytes_append(&copy, fact, size);
	bytes_append(&copy, rest->data, rest->size);
	free(map_put(&process->known, address, identity << 2 | kind, copy.data));
	process->memory += copy.size + 3 * sizeof(struct map_slot);
	return copy.data;
}

void vm_forget(struct vm_process *process)
{
	map_clear(&process->known, free);
	process->memory = 0;
}

void vm_process_free(struct vm_process *process)
{
	vm_forget(process);
	bytes_free(&process->text);
	free(process->layout);
}

struct witness vm_witness(struct vm_process *process, const struct stack_copy *copy, uint64_t key,
			  witness_taker *take)
{
	const uint8_t *all = copy->stack + copy->stack_size + copy->script_size;
	struct witness witness = { .key = key };

	if (copy->thread.role == STACK_WAITING) {
		take(&process->plan, &witness);
		return witness;
	}
	for (size_t i = 0; i < copy->witness_count; i++) {
		memcpy(&witness, all + i * sizeof(witness), sizeof(witness));
		if (witness.key == key && witness.identity)
			return witness;
	}
	return (struct witness){ .key = key };
}
