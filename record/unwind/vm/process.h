/* A process that has a virtual machine, and what has been learnt from its memory. */
#pragma once

#include "common/bytes.h"
#include "common/map.h"
#include "record/unwind/stack_copy.h"
#include "record/unwind/vm/description.h"
#include "record/unwind/vm/plan.h"

struct vm_process {
	struct vm_plan plan; /* its kind is 0 until the machine is understood */
	const struct vm *vm;
	void *layout; /* what else the machine's reader has to know */

	struct map known;
	size_t memory; /* of that */
};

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
struct witness vm_witness(struct vm_process *process, const struct stack_copy *copy,
			  enum witness_kind kind, uint64_t key, witness_taker *take);
/* False unless the BPF program has described what WITNESS stands for. */
bool vm_description(const struct stack_copy *copy, const struct witness *witness,
		    struct description *out);
