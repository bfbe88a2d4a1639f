#include "record/unwind/vm/process.h"

#include "common/mem.h"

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
	free(process->layout);
}

/* Replaces WITNESS by the one that has its kind and its key. Returns what follows that, or NULL. */
static const uint8_t *find_witness(const struct stack_copy *copy, struct witness *witness)
{
	const uint8_t *all = copy->stack + copy->stack_size + copy->script_size;
	struct witness each;

	for (size_t at = 0; at + sizeof(each) <= copy->witnesses_size;) {
		memcpy(&each, all + at, sizeof(each));
		at += sizeof(each);
		if (each.description_size > copy->witnesses_size - at)
			break;
		if (each.key == witness->key && each.kind == witness->kind) {
			*witness = each;
			return all + at;
		}
		at += each.description_size;
	}
	return NULL;
}

struct witness vm_witness(struct vm_process *process, const struct stack_copy *copy,
			  enum witness_kind kind, uint64_t key, witness_taker *take)
{
	struct witness witness = { .key = key, .kind = kind };

	if (copy->thread.role == STACK_WAITING)
		take(&process->plan, &witness);
	else
		find_witness(copy, &witness);
	return witness;
}

bool vm_description(const struct stack_copy *copy, const struct witness *witness,
		    struct description *out)
{
	struct witness found = *witness;
	const uint8_t *bytes = find_witness(copy, &found);

	if (!bytes || found.identity != witness->identity || found.object != witness->object ||
	    !found.description_size || found.description_size > sizeof(out->bytes))
		return false;
	out->size = found.description_size;
	memcpy(out->bytes, bytes, found.description_size);
	return true;
}
