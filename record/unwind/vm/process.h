/* A process that has a virtual machine, and what has been learnt from its memory. */
#pragma once

#include "common/bytes.h"
#include "common/map.h"
#include "record/unwind/stack_copy.h"
#include "record/unwind/target.h"
#include "record/unwind/vm/plan.h"

struct vm_process {
	struct vm_plan plan; /* its kind is 0 until the machine is understood */
	const struct vm *vm;
	void *layout; /* what else the machine's reader has to know */

	struct map known;
	size_t memory; /* of that */

	struct bytes text; /* what plan_keep_text() got, as UTF-8 */
	bool has_bad_text;
};

/* For the code that takes witnesses. A plan is the start of its process. */
void plan_keep_text(struct vm_plan *plan, const void *data, size_t size, size_t width);
void plan_end_text(struct vm_plan *plan);

/* False unless a string of fewer than SIZE bytes is there. */
bool vm_read_string(char *to, size_t size, uint64_t address);

/* What is known of the thing at ADDRESS with that IDENTITY; or NULL. KIND is below 4. */
void *vm_recall(const struct vm_process *process, unsigned kind, uint64_t address,
		uint64_t identity);
/* Returns a copy of FACT followed by REST, which lasts until vm_forget(). */
void *vm_remember(struct vm_process *process, unsigned kind, uint64_t address, uint64_t identity,
		  const void *fact, size_t size, const struct bytes *rest);
void vm_forget(struct vm_process *process);
void vm_process_free(struct vm_process *process);

typedef __u64 witness_taker(struct vm_plan *plan, struct witness *witness);

/* What lay at KEY when the stack was copied. For a thread that still waits, TAKE looks now. */
struct witness vm_witness(struct vm_process *process, const struct stack_copy *copy, uint64_t key,
			  witness_taker *take);
