#include "record/unwind/vm/hotspot/hotspot.h"

#include "record/unwind/vm/hotspot/code.h"
#include "record/unwind/vm/hotspot/layout.h"

enum {
	WORD = sizeof(uint64_t),
	BYTECODE_REGISTER = 13, /* the interpreter's */
	LONGEST_OPERAND_STACK = 256 * WORD,
};

static struct witness code_witness(const struct vm_walk *walk, uint64_t pc)
{
	if (hotspot_is_interpreter(&walk->process->plan, pc))
		return hotspot_layout(walk->process)->interpreter;
	return vm_witness(walk->process, walk->copy, WITNESS_CODE, pc, hotspot_code_witness);
}

/* It is cut to size once it has been made, which is before any method is named. */
static void spare_interpreter(struct vm_process *process, const struct witness *witness,
			      const struct code_blob *blob)
{
	((struct hotspot_layout *)process->layout)->interpreter = *witness;
	process->plan.hotspot.interpreter_start = blob->code;
	process->plan.hotspot.interpreter_size = blob->code_end - blob->code;
}

static void add_blob_name(struct vm_walk *walk, const struct code_blob *blob)
{
	const char *name = hotspot_blob_name(blob);

	bytes_append(&walk->names, name, strlen(name) + 1);
}

/* 0 if it is not in the copy. */
static uint64_t slot_of(const struct vm_walk *walk, uint64_t address, int slot)
{
	uint64_t word;

	return stack_word(walk->copy, address + (uint64_t)(slot * WORD), &word) ? word : 0;
}

/*
 * While the interpreter enters or leaves a method, the frame pointer is the caller's. If that
 * caller is compiled, it is what an outer frame has left there, and a return address lies in
 * between.
 */
static bool is_innermost(const struct vm_walk *walk, uint64_t sp, uint64_t fp)
{
	const struct hotspot_plan *plan = &walk->process->plan.hotspot;

	if (fp - sp > LONGEST_OPERAND_STACK)
		return false;
	for (; sp < fp; sp += WORD) {
		uint64_t word = slot_of(walk, sp, 0);

		if (word - plan->code_start >= plan->code_size)
			continue;

		struct witness witness = code_witness(walk, word);
		const struct code_blob *blob = hotspot_blob(walk, &witness);

		if (!blob || blob->kind != BLOB_INTERPRETER)
			return false;
	}
	return true;
}

static bool name_interpreted(struct vm_walk *walk, const struct registers *registers)
{
	uint64_t fp = registers->at[REGISTER_FP], sp = registers->at[REGISTER_SP];
	const struct java_method *method =
		hotspot_method(walk, slot_of(walk, fp, HOTSPOT_METHOD_SLOT));

	if (!method)
		return false;

	/* The position is saved in the frame only for a call. */
	uint64_t position = registers->at[BYTECODE_REGISTER] - method->bytecode;
	uint64_t saved = slot_of(walk, fp, HOTSPOT_BYTECODE_SLOT) - method->bytecode;

	if (method->bytecode_size && saved >= method->bytecode_size)
		return false;
	if (position >= method->bytecode_size) {
		bool is_in_call = walk->callee == CALLEE_MANAGED || walk->callee == CALLEE_NATIVE;

		if (!is_in_call && !is_innermost(walk, sp, fp))
			return false;
		position = is_in_call ? saved : UINT64_MAX;
	}
	java_method_name(&walk->process->plan, method, position, &walk->names);
	return true;
}

/* The arguments may have moved the caller's stack pointer, so the frame has the one before that. */
static enum step_result leave_interpreted(struct vm_walk *walk, struct registers *registers)
{
	uint64_t fp = registers->at[REGISTER_FP], sp = registers->at[REGISTER_SP];
	uint64_t caller_sp = slot_of(walk, fp, HOTSPOT_SENDER_SP_SLOT);
	bool is_complete = fp - sp >= (uint64_t)-HOTSPOT_LAST_SLOT * WORD;

	if (fp <= sp || caller_sp <= fp ||
	    !(is_complete ? name_interpreted(walk, registers) : walk->callee == CALLEE_NONE) ||
	    step_by_frame_pointer(walk->copy, registers) != STEP_TO_CALLER)
		return STEP_FAILED;
	registers->at[REGISTER_SP] = caller_sp;
	return STEP_TO_CALLER;
}

static enum step_result leave_by_size(const struct vm_walk *walk, const struct code_blob *blob,
				      struct registers *registers)
{
	int64_t size = (int64_t)blob->frame_size;
	const struct epilogue epilogue = { { SLOT_FROM_SP, size - WORD },
					   { SLOT_FROM_SP, size - WORD - WORD } };

	return size ? step_by_epilogue(walk->copy, &epilogue, registers) : STEP_FAILED;
}

/*
 * Only at a safepoint is it known which inlined method runs. The nearest one may well be another
 * method's, so anywhere else the frame is named after the method that was compiled.
 */
static enum step_result leave_compiled(struct vm_walk *walk, const struct witness *witness,
				       const struct code_blob *blob, struct registers *registers)
{
	uint64_t pc = registers->at[REGISTER_PC];
	bool is_return = walk->callee != CALLEE_NONE;
	struct witness original = *witness;

	if (is_return && (pc == blob->deopt_handlers[0] || pc == blob->deopt_handlers[1]))
		original.key = pc =
			slot_of(walk, registers->at[REGISTER_SP] + blob->original_pc, 0);

	const struct code_place *place = hotspot_place(walk, &original, blob, is_return);

	/* Java code is called at a safepoint, so the last step has gone wrong. */
	if (walk->callee == CALLEE_MANAGED &&
	    (!place || (blob->kind == BLOB_COMPILED && !place->names_size)))
		return STEP_FAILED;
	if (place && place->names_size)
		bytes_append(&walk->names, place->names, place->names_size);
	else
		add_blob_name(walk, blob);
	if (!place)
		return STEP_FAILED;
	if (place->epilogue.return_address.base && walk->callee != CALLEE_MANAGED)
		return step_by_epilogue(walk->copy, &place->epilogue, registers);
	return is_return || pc >= blob->frame_complete ? leave_by_size(walk, blob, registers)
						       : STEP_FAILED;
}

static enum step_result leave_stub(struct vm_walk *walk, const struct witness *witness,
				   const struct code_blob *blob, struct registers *registers)
{
	uint64_t pc = registers->at[REGISTER_PC];
	bool is_return = walk->callee != CALLEE_NONE;
	bool is_entry = pc == hotspot_layout(walk->process)->call_stub_return;

	if (walk->callee == CALLEE_MANAGED && !is_entry)
		return STEP_FAILED;
	add_blob_name(walk, blob);
	if (is_entry)
		return step_by_frame_pointer(walk->copy, registers);
	if (blob->kind == BLOB_DEOPTIMIZER || (blob->kind != BLOB_STUB && !is_return))
		return blob->kind == BLOB_DISPATCH ? step_without_frame(walk->copy, 0, registers)
						   : STEP_FAILED;

	const struct code_place *place = hotspot_place(walk, witness, blob, is_return);

	if (place && place->epilogue.return_address.base && blob->kind == BLOB_STUB)
		return step_by_epilogue(walk->copy, &place->epilogue, registers);
	return place && is_return ? leave_by_size(walk, blob, registers) : STEP_FAILED;
}

static enum step_result step(struct vm_walk *walk, struct registers *registers)
{
	struct witness witness = code_witness(walk, registers->at[REGISTER_PC]);
	const struct code_blob *blob = hotspot_blob(walk, &witness);

	if (!blob)
		return STEP_FAILED;

	enum step_result result =
		blob->kind == BLOB_INTERPRETER  ? leave_interpreted(walk, registers)
		: blob->kind > BLOB_INTERPRETER ? leave_compiled(walk, &witness, blob, registers)
						: leave_stub(walk, &witness, blob, registers);

	if (blob->kind == BLOB_INTERPRETER && walk->names.size)
		spare_interpreter(walk->process, &witness, blob);
	walk->left = blob->kind >= BLOB_INTERPRETER ? CALLEE_MANAGED : CALLEE_STUB;
	registers->at[BYTECODE_REGISTER] = 0;
	return result;
}

const struct vm hotspot_vm = { "libjvm.so", "JNI_CreateJavaVM", "gHotSpotVM", hotspot_understand,
			       step };
