/* The names and lines of Java methods. */
#pragma once

#include "record/unwind/vm/process.h"

/* Its name follows, as "java::CLASS.METHOD\tFILE", and then its table of lines. */
struct java_method {
	uint64_t bytecode, bytecode_size;
	size_t name_size, lines_size;
	uint8_t rest[];
};

/* Appends that rest to REST. False if a name fails a check. */
bool java_method_parse(const struct description *description, struct java_method *method,
		       struct bytes *rest);
/* Appends a frame's name and a NUL. It gets no line unless POSITION is within the bytecode. */
void java_method_name(struct vm_plan *plan, const struct java_method *method, uint64_t position,
		      struct bytes *names);
