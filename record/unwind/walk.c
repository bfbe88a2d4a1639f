#include "record/unwind/walk.h"

#include <unistd.h>

#include "common/format/notes.h"
#include "common/pattern.h"
#include "record/system/files.h"
#include "record/unwind/protocol.h"
#include "record/unwind/step.h"

#define KEEP_SPACES_NS (5 * NS_PER_S)
#define KEEP_FILES_NS (60 * NS_PER_S)

enum {
	MOST_FRAMES = 128,
	LONGEST_NAME = 4096,
	LONGEST_ENTRY_CODE = 96,
	/* With a name, a path and their escapes, one more frame still fits an answer. */
	FULL_PAYLOAD = LARGEST_ANSWER - (20 << 10),
};

struct walk {
	struct stack_walker *walker;
	const struct stack_copy *copy;
	int64_t time_ns;
	const struct address_space *space;
	struct registers registers;
	bool is_exact; /* the pc is no return address */
	bool is_locked_to_goroutine;
	const void *module; /* of the frame before */
	struct bytes *payload;
	struct script script;
	struct native_frame native;
	struct vm_walk vm; /* it has no process unless its frames can be named */
};

static bool is_32_bit(const struct walk *walk)
{
	return SAVED_IS_32_BIT(walk->copy->thread.registers);
}

static void note_module(struct walk *walk, const struct mapped_file *file, const char *build_id)
{
	if (walk->module != file)
		note_add(walk->payload, "module", note_text(build_id), note_text(file->path),
			 note_int(walk->copy->thread.pid));
	walk->module = file;
}

static void note_frame(struct walk *walk, uint64_t address, const char *name)
{
	note_add(walk->payload, "frame", note_hex(address),
		 note_text(name && strnlen(name, LONGEST_NAME) < LONGEST_NAME ? name : ""));
}

static void note_jit_frame(struct walk *walk, uint64_t address, const char *name)
{
	if (walk->module != walk)
		note_add(walk->payload, "jit", note_int(walk->copy->thread.pid));
	walk->module = walk;
	note_frame(walk, address, name);
}

/* Those that NATIVE was running, or if that is NULL, the rest. */
static void note_interpreted_frames(struct walk *walk, const struct native_frame *native)
{
	struct script *script = &walk->script;
	struct bytes name = { 0 };

	if (!script->interpreter)
		return;
	script->interpreter->reach(script, native);
	for (; walk->payload->size < FULL_PAYLOAD && script->interpreter->next(script, &name);
	     name.size = 0)
		note_jit_frame(walk, 0, bytes_text(&name));
	bytes_free(&name);
}

/* False if it has none. */
static bool note_vm_names(struct walk *walk)
{
	struct bytes *names = &walk->vm.names;
	bool has_any = names->size;

	for (size_t at = 0; at < names->size && walk->payload->size < FULL_PAYLOAD;
	     at += strlen((char *)names->data + at) + 1)
		note_jit_frame(walk, 0, (char *)names->data + at);
	names->size = 0;
	return has_any;
}

/* A stack grows down, so a frame pointer below it is only an ordinary register. */
static enum step_result step_if_frame_pointer(struct walk *walk)
{
	const uint64_t *at = walk->registers.at;

	return at[REGISTER_FP] >= at[REGISTER_SP]
		       ? step_by_frame_pointer(walk->copy, &walk->registers)
		       : STEP_FAILED;
}

/*
 * 64-bit Go keeps frame pointers, which lead from the scheduler's stack to that of the goroutine
 * that last ran. That goroutine may have gone on elsewhere, unless the thread is waiting for it
 * alone.
 */
static enum step_result step_in_go(struct walk *walk, const struct code_site *site)
{
	walk->is_locked_to_goroutine |= strcmp(site->name, "runtime.stoplockedm") == 0;
	if (strcmp(site->name, "runtime.goexit") == 0 ||
	    strcmp(site->name, "runtime.mstart") == 0 ||
	    (strcmp(site->name, "runtime.mcall") == 0 && !walk->is_locked_to_goroutine))
		return STEP_OUTERMOST;
	if (is_32_bit(walk) && site->go.leaves_stack)
		return STEP_FAILED;
	if ((walk->is_exact && !site->go.frame_size) || is_32_bit(walk))
		return step_without_frame(walk->copy, site->go.frame_size, &walk->registers);
	return walk->registers.at[REGISTER_FP] ? step_by_frame_pointer(walk->copy, &walk->registers)
					       : STEP_OUTERMOST;
}

static const struct epilogue *epilogue_at(const struct walk *walk, const struct mapping *mapping,
					  const struct binary *binary, struct code_site *site,
					  uint64_t address)
{
	bool after_call = !walk->is_exact;

	if (binary->is_x86 && !site->is_searched[after_call]) {
		int fd = mapping_open(walk->copy->thread.pid, mapping, &(struct stat){ 0 });

		site->epilogues[after_call] =
			binary_epilogue(binary, fd, address + after_call, after_call);
		site->is_searched[after_call] = fd >= 0;
		close_fd(&fd);
	}
	return &site->epilogues[after_call];
}

/* The frame pointer comes second: it may still be a caller's, and would skip that caller. */
static enum step_result step_without_rules(struct walk *walk, const struct epilogue *epilogue)
{
	struct registers caller = walk->registers;

	if (step_by_epilogue(walk->copy, epilogue, &caller) != STEP_TO_CALLER ||
	    caller.at[REGISTER_SP] <= walk->registers.at[REGISTER_SP] ||
	    !address_space_mapping(walk->space, caller.at[REGISTER_PC] - 1, walk->time_ns))
		return step_if_frame_pointer(walk);
	walk->registers = caller;
	return STEP_TO_CALLER;
}

static enum step_result take_binary_frame(struct walk *walk, const struct mapping *mapping,
					  struct binary *binary, uint64_t address)
{
	struct code_site *site = binary_site(binary, address);

	note_module(walk, mapping->file, binary->id.text);
	note_frame(walk, address, site->name);
	if (binary->interpreter && walk->copy->script_size) {
		walk->script.interpreter = binary->interpreter;
		walk->script.version = binary->interpreter_version;
		walk->native.symbols = &binary->symbols;
		walk->native.address = address;
	}
	if (binary->vm)
		vm_processes_meet(&walk->walker->vms, walk->space, mapping, binary);
	/* V8's interpreter and built-in functions lie in its binary. */
	if (binary->vm && !site->rules && walk->vm.process &&
	    vm_step(&walk->vm, &walk->registers) != STEP_FAILED) {
		note_vm_names(walk);
		return STEP_TO_CALLER;
	}
	if (site->is_go)
		return step_in_go(walk, site);
	if (site->rules)
		return step_by_rules(walk->copy, site->rules, &walk->registers);

	enum step_result result =
		step_without_rules(walk, epilogue_at(walk, mapping, binary, site, address));

	/* The dynamic linker's entry has no rule to say that it has no caller. */
	if (result == STEP_FAILED && address - binary->entry < LONGEST_ENTRY_CODE && !site->name)
		return STEP_OUTERMOST;
	bytes_puts(walk->payload, "no_cfi\n");
	return result;
}

/*
 * This process has no 32-bit vDSO to read. Its way into the kernel pushes three registers, of which
 * the frame pointer is the last, and its other functions keep frame pointers.
 */
static enum step_result take_32_bit_vdso_frame(struct walk *walk, const struct mapping *mapping,
					       uint64_t pc)
{
	const struct epilogue system_call = { { SLOT_FROM_SP, 3 * sizeof(uint32_t) },
					      { SLOT_FROM_SP, 0 } };
	bool is_in_call = !walk->module && SAVED_IS_IN_CALL(walk->copy->thread.registers);

	note_module(walk, mapping->file, "");
	note_frame(walk, pc - mapping->start, is_in_call ? "__kernel_vsyscall" : NULL);
	return step_without_rules(walk, is_in_call ? &system_call : &(struct epilogue){ 0 });
}

static const char *jit_name(struct walk *walk, uint64_t pc)
{
	struct stack_walker *walker = walk->walker;
	const struct thread_state *thread = &walk->copy->thread;
	struct perf_map *map =
		map_get(&walker->perf_maps, (uint64_t)thread->pid, (uint64_t)walk->space->since_ns);

	if (!suspects_admit(walker->binaries.suspects, ~(uint64_t)thread->pid))
		return NULL;
	if (!map)
		map_put(&walker->perf_maps, (uint64_t)thread->pid, (uint64_t)walk->space->since_ns,
			map = perf_map_new(thread->pid));
	map->user = thread->uid;
	return perf_map_name(map, pc, walk->time_ns);
}

/* Code that cannot be read any more may still have frame pointers, and a perf map. */
static enum step_result take_vm_frame(struct walk *walk, uint64_t pc)
{
	walk->vm.is_generated = true;

	enum step_result result = vm_step(&walk->vm, &walk->registers);

	if (!note_vm_names(walk))
		note_jit_frame(walk, pc, jit_name(walk, pc));
	if (result != STEP_FAILED || (walk->vm.left != CALLEE_NATIVE && !walk->space->until_ns))
		return result;
	walk->vm.process = NULL;
	walk->vm.left = CALLEE_NATIVE;
	return step_if_frame_pointer(walk);
}

static enum step_result take_jit_frame(struct walk *walk, uint64_t pc)
{
	if (walk->vm.process)
		return take_vm_frame(walk, pc);

	const char *name = jit_name(walk, pc);
	const uint64_t *at = walk->registers.at;
	bool is_trampoline = text_starts_with_any(name, "py::");

	/* It would repeat a frame that was read from the interpreter. */
	if (!is_trampoline || !walk->script.interpreter)
		note_jit_frame(walk, pc, name);
	/* On x86-64, Python's trampolines may only align the stack. */
	if (is_trampoline && at[REGISTER_FP] != at[REGISTER_SP])
		return step_without_frame(walk->copy, sizeof(uint64_t), &walk->registers);
	return step_if_frame_pointer(walk);
}

static struct binary *binary_of(struct walk *walk, struct mapping *mapping)
{
	return mapping->file ? binaries_find(&walk->walker->binaries, walk->copy->thread.pid,
					     mapping, walk->time_ns)
			     : NULL;
}

/*
 * Whether PC lies where BINARY, which MAPPING is a part of, has its code. Two segments may share a
 * page of the file, so each is tried.
 */
static bool is_moved_code(const struct binary *binary, const struct mapping *mapping, uint64_t pc,
			  uint64_t *address)
{
	const segment_list *segments = &binary->segments;
	uint64_t page = (uint64_t)getpagesize();

	for (const GElf_Phdr *at = segments->at; at < vector_end(segments); at++) {
		*address = pc - mapping->start + mapping->offset - at->p_offset + at->p_vaddr;

		const GElf_Phdr *code = segment_at_address(segments, *address);

		if (mapping->offset >= at->p_offset - at->p_offset % page &&
		    mapping->offset < at->p_offset + at->p_filesz && code && code->p_flags & PF_X)
			return true;
	}
	return false;
}

static enum step_result take_frame(struct walk *walk)
{
	/* After a call that never returns, the return address is already in the next function. */
	uint64_t pc = walk->registers.at[REGISTER_PC] - !walk->is_exact;
	struct mapping *mapping = address_space_mapping(walk->space, pc, walk->time_ns);

	if (!mapping || (mapping->file && walk->vm.callee == CALLEE_MANAGED))
		return STEP_FAILED;
	if (mapping_is_vdso(mapping) && is_32_bit(walk))
		return take_32_bit_vdso_frame(walk, mapping, pc);

	struct binary *binary = binary_of(walk, mapping);
	uint64_t offset = pc - mapping->start + mapping->offset, address;

	if (binary)
		return take_binary_frame(walk, mapping, binary, binary_address(binary, offset));
	if (mapping->has_file_above && (binary = binary_of(walk, mapping + 1)) &&
	    is_moved_code(binary, mapping + 1, pc, &address))
		return take_binary_frame(walk, mapping + 1, binary, address);
	/* .NET and others write their code to a file, so that no page is both written and run. */
	if (!mapping->file || text_starts_with_any(mapping->file->path, "/memfd:") ||
	    jit_name(walk, pc))
		return take_jit_frame(walk, pc);
	note_module(walk, mapping->file, "");
	note_frame(walk, offset, NULL);
	return step_if_frame_pointer(walk);
}

static void note_thread(const struct stack_copy *copy, struct bytes *payload)
{
	const struct thread_state *thread = &copy->thread;

	if (thread->role == STACK_SAMPLE)
		note_add(payload, "sample", note_int(thread->tid));
	else if (thread->role == STACK_WAKER)
		note_add(payload, "waker", note_int(thread->tid), note_int(thread->wakee));
	else
		note_add(payload, "wait", note_int(thread->tid),
			 note_int((int64_t)(thread->time_ns - thread->since_ns)));
	for (size_t i = 0; i < copy->kernel_depth; i++)
		note_add(payload, "kernel", note_hex(copy->kernel_frames[i]));
}

void walk_stack(struct stack_walker *walker, const struct stack_copy *copy, struct bytes *payload)
{
	const struct thread_state *thread = &copy->thread;
	struct walk walk = { walker,
			     copy,
			     (int64_t)thread->time_ns,
			     .is_exact = true,
			     .payload = payload,
			     .script = { copy },
			     .vm = { copy } };
	enum step_result result = STEP_TO_CALLER;

	note_thread(copy, payload);
	if (!copy->stack_size || !suspects_admit(walker->binaries.suspects, (uint64_t)thread->pid))
		return;
	walk.space = address_spaces_find(&walker->spaces, thread->pid, walk.time_ns);

	struct vm_process *process =
		vm_processes_find(&walker->vms, &walker->binaries, walk.space, walk.time_ns);

	if (copy->witnesses_size || thread->role == STACK_WAITING)
		walk.vm.process = process;
	for (size_t number = 0; number < REGISTER_COUNT; number++)
		walk.registers.at[number] = thread->registers[SAVED_AT(number)];
	for (int depth = 0;
	     depth < MOST_FRAMES && payload->size < FULL_PAYLOAD && result > STEP_OUTERMOST;
	     depth++) {
		struct registers before = walk.registers;

		walk.native = (struct native_frame){ .was_interrupted = walk.is_exact };
		walk.vm.callee = walk.is_exact ? CALLEE_NONE : walk.vm.left;
		walk.vm.left = CALLEE_NATIVE;
		walk.vm.is_generated = false;
		result = take_frame(&walk);
		walk.native.top = walk.registers.at[REGISTER_SP];
		note_interpreted_frames(&walk, &walk.native);
		walk.is_exact = result == STEP_TO_INTERRUPTED;
		if (result > STEP_OUTERMOST &&
		    memcmp(&before, &walk.registers, sizeof(before)) == 0)
			result = STEP_FAILED;
	}
	note_interpreted_frames(&walk, NULL);
	if (result == STEP_OUTERMOST)
		bytes_puts(payload, "outermost\n");
	bytes_free(&walk.vm.names);
}

void stack_walker_prepare(struct stack_walker *walker, int32_t pid, int64_t now_ns)
{
	vm_processes_find(&walker->vms, &walker->binaries,
			  address_spaces_find(&walker->spaces, pid, now_ns), now_ns);
}

void stack_walker_note_late_names(struct stack_walker *walker, struct bytes *notes)
{
	for (size_t i = 0; i < walker->perf_maps.capacity; i++) {
		struct perf_map *map = walker->perf_maps.slots[i].value;

		if (map && suspects_admit(walker->binaries.suspects, ~(uint64_t)map->pid))
			perf_map_note_late_names(map, FULL_PAYLOAD, notes);
	}
}

void stack_walker_expire(struct stack_walker *walker, int64_t now_ns)
{
	struct map old = walker->perf_maps;

	address_spaces_expire(&walker->spaces, now_ns - KEEP_SPACES_NS);
	vm_processes_expire(&walker->vms, &walker->spaces, now_ns - KEEP_FILES_NS);
	binaries_expire(&walker->binaries, now_ns - KEEP_FILES_NS);
	walker->perf_maps = (struct map){ 0 };
	for (size_t i = 0; i < old.capacity; i++) {
		struct perf_map *map = old.slots[i].value;

		if (map && map->used_ns < now_ns - KEEP_FILES_NS)
			perf_map_free(map);
		else if (map)
			map_put(&walker->perf_maps, old.slots[i].a, old.slots[i].b, map);
	}
	map_clear(&old, NULL);
}
