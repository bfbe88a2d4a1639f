/* What HotSpot's code cache holds. Each is NULL unless it was described, or its witness holds. */
#pragma once

#include "record/unwind/epilogue.h"
#include "record/unwind/vm/hotspot/describe.h"
#include "record/unwind/vm/hotspot/method.h"
#include "record/unwind/vm/vm.h"

/* One address in a blob. */
struct code_place {
	struct epilogue epilogue; /* only if it was asked for */
	size_t names_size; /* 0 unless it is a safepoint, whose methods and lines are known */
	char names[];
};

const struct code_blob *hotspot_blob(const struct vm_walk *walk, const struct witness *witness);
/* Of the witness's key. Unless that is a safepoint that a call returns to, it has an epilogue. */
const struct code_place *hotspot_place(const struct vm_walk *walk, const struct witness *witness,
				       const struct code_blob *blob, bool is_return);
/* That of an interpreted frame, which has its ADDRESS. */
const struct java_method *hotspot_method(const struct vm_walk *walk, uint64_t address);

static inline const char *hotspot_blob_name(const struct code_blob *blob)
{
	return (const char *)(blob + 1);
}
