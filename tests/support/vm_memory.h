/*
 * Walks a stack in a virtual machine whose memory is a fuzzer's bytes: the registers, and then
 * pieces that each have an address, a size of 16 bits, and data. Any other low address holds
 * garbage.
 */
#pragma once

#include "record/unwind/vm/vm.h"

#define EXPORTS_AT 0x1000

struct vm_memory {
	const uint8_t *data;
	size_t size;
	struct map pieces; /* each points at its size */
};

static size_t piece_size(const uint8_t *piece)
{
	return piece[0] | (size_t)piece[1] << 8;
}

static bool read_vm_memory(void *target, void *to, size_t size, uint64_t address)
{
	const struct vm_memory *memory = target;
	const uint8_t *piece = map_get(&memory->pieces, address, 0);
	size_t offset = (size_t)(address % memory->size);

	memset(to, 0, size);
	if (piece)
		memcpy(to, piece + 2, MIN(size, piece_size(piece)));
	else
		memcpy(to, memory->data + offset, MIN(size, memory->size - offset));
	return !(address >> 47);
}

static void walk_vm_stack(struct vm_process *process, struct registers registers)
{
	static struct stack_copy copy = { .thread.role = STACK_WAITING, .stack_size = COPY_STEP };
	struct vm_walk walk = { &copy, process, .left = CALLEE_NONE };

	copy.stack_address = registers.at[REGISTER_SP];
	target_read(copy.stack, copy.stack_size, copy.stack_address);
	for (int depth = 0; depth < 32; depth++) {
		walk.callee = walk.left;
		walk.left = CALLEE_NATIVE;
		if (vm_step(&walk, &registers) != STEP_TO_CALLER)
			break;
	}
	if (walk.names.size && walk.names.data[walk.names.size - 1])
		abort();
	bytes_free(&walk.names);
}

/* The variables that are exported as NAMES lie at EXPORTS_AT, a word apart. */
static int fuzz_vm(const struct vm *vm, const char *const *names, size_t count, const uint8_t *data,
		   size_t size)
{
	struct vm_memory memory = { data, .size = size };
	struct vm_process process = { .vm = vm };
	struct exports exports = { 0 };
	struct registers registers;

	if (size < sizeof(registers))
		return 0;
	target_choose_reader(read_vm_memory, &memory);
	memcpy(&registers, data, sizeof(registers));
	for (size_t at = sizeof(registers);
	     at + 10 <= size && at + 10 + piece_size(data + at + 8) <= size;
	     at += 10 + piece_size(data + at + 8))
		map_put(&memory.pieces, load_le64(data + at), 0, (void *)(data + at + 8));
	for (size_t i = 0; i < count; i++)
		*vector_push(&exports.all) =
			(struct symbol){ EXPORTS_AT + 8 * i, .name = names[i] };
	/* The second walk finds what the first has remembered. */
	if (vm->understand(&process, &exports, 0))
		for (int walks = 0; walks < 2; walks++)
			walk_vm_stack(&process, registers);
	vm_process_free(&process);
	free(exports.all.at);
	map_clear(&memory.pieces, NULL);
	return 0;
}
