/* What HotSpot's code cache holds. Each of these is NULL unless its witness holds. */
#pragma once

#include "record/unwind/epilogue.h"
#include "record/unwind/vm/hotspot/method.h"

struct code_blob {
	enum {
		BLOB_STUB,
		BLOB_DISPATCH,    /* a stub that has no frame */
		BLOB_SAFEPOINT,   /* one that gets its return address only from its callee */
		BLOB_DEOPTIMIZER, /* one that rewrites the frames of its callers */
		BLOB_INTERPRETER,
		BLOB_COMPILED,
		BLOB_WRAPPER, /* of a native method */
	} kind;
	uint64_t address, method;
	uint64_t code, code_end, frame_complete;
	uint64_t frame_size;        /* with the return address; or 0 */
	uint64_t deopt_handlers[2]; /* the return addresses of frames that are to be deoptimized */
	uint64_t original_pc;       /* where such a frame keeps the real one */
	char name[];
};

/* One address in a blob. */
struct code_place {
	struct epilogue epilogue; /* only if it was asked for */
	size_t names_size; /* 0 unless it is a safepoint, whose methods and lines are known */
	char names[];
};

const struct code_blob *hotspot_blob(struct vm_process *process, const struct witness *witness);
/* Unless PC is a safepoint that a call returns to, it has an epilogue. */
const struct code_place *hotspot_place(struct vm_process *process, const struct witness *witness,
				       const struct code_blob *blob, uint64_t pc, bool is_return);
const struct java_method *hotspot_method(struct vm_process *process, const struct witness *witness);
