/*
 * Walks a stack in a virtual machine whose memory is a fuzzer's bytes: the registers, and then
 * pieces that each have an address, a size of 16 bits, and data. Any other low address holds
 * garbage. A piece whose address has the top bit set is what lies there once a sample was taken.
 */
#pragma once

#include "record/unwind/vm/vm.h"

/* The BPF program's part runs here too. Each of its maps has one entry. */
#define __uint(name, value) int name
#define __type(name, type) type name
#define SEC(section)
#define bpf_map_lookup_elem(map, key) ((void)(key), &(map)->value)
#define bpf_probe_read_kernel(to, size, from) (memcpy(to, from, size), 0)
#include "record/unwind/vm/scan.bpf.h"

#define EXPORTS_AT 0x1000
#define LATER (1ULL << 63)

struct vm_memory {
	const uint8_t *data;
	size_t size;
	struct map pieces; /* each points at its size */
	bool is_later;
};

static size_t piece_size(const uint8_t *piece)
{
	return piece[0] | (size_t)piece[1] << 8;
}

static bool read_vm_memory(void *target, void *to, size_t size, uint64_t address)
{
	const struct vm_memory *memory = target;
	const uint8_t *piece =
		memory->is_later ? map_get(&memory->pieces, address | LATER, 0) : NULL;
	size_t offset = (size_t)(address % memory->size);

	piece = piece ? piece : map_get(&memory->pieces, address, 0);
	memset(to, 0, size);
	if (piece)
		memcpy(to, piece + 2, MIN(size, piece_size(piece)));
	else
		memcpy(to, memory->data + offset, MIN(size, memory->size - offset));
	return !(address >> 47);
}

static void walk_vm_stack(struct vm_process *process, const struct stack_copy *copy,
			  struct registers registers)
{
	struct vm_walk walk = { copy, process, .left = CALLEE_NONE, .is_generated = true };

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

/* As a thread that still waits, again with what that has remembered, and then as a sample. */
static void walk_vm_stacks(struct vm_process *process, struct vm_memory *memory,
			   struct registers registers)
{
	static struct stack_copy copy = { .stack_size = COPY_STEP };

	copy.thread.role = STACK_WAITING;
	copy.stack_address = registers.at[REGISTER_SP] - WORDS_BELOW * sizeof(uint64_t);
	copy.witnesses_size = 0;
	target_read(copy.stack + WORDS_BELOW * sizeof(uint64_t), COPY_STEP,
		    registers.at[REGISTER_SP]);
	for (int walks = 0; walks < 2; walks++)
		walk_vm_stack(process, &copy, registers);
	vm_forget(process);
	plans.value = process->plan;
	memset(scratches.value.taken, 0, sizeof(scratches.value.taken));
	copy.thread.role = STACK_SAMPLE;
	vm_add_witnesses(&copy, registers.at[REGISTER_SP], registers.at[REGISTER_PC]);
	memory->is_later = true;
	walk_vm_stack(process, &copy, registers);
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
	if (vm->understand(&process, &exports, 0))
		walk_vm_stacks(&process, &memory, registers);
	vm_process_free(&process);
	free(exports.all.at);
	map_clear(&memory.pieces, NULL);
	return 0;
}
