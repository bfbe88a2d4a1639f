/* The names and lines of Java methods. */
#pragma once

#include "record/unwind/vm/process.h"

/* Its name follows, as "java::CLASS.METHOD\tFILE", and then its table of lines. */
struct java_method {
	uint64_t bytecode, bytecode_size;
	size_t name_size, lines_size;
	uint8_t rest[];
};

/* Empties OUT and puts a struct java_method there. NULL if the Method at ADDRESS fails a check. */
const struct java_method *java_method_read(struct vm_process *process, uint64_t address,
					   struct bytes *out);
/* Appends a frame's name and a NUL. It gets no line unless POSITION is within the bytecode. */
void java_method_name(const struct vm_process *process, const struct java_method *method,
		      uint64_t position, struct bytes *names);

/* Numbers as HotSpot compresses them. */
struct number_stream {
	const uint8_t *at, *end;
	bool has_failed;
};

uint32_t hotspot_take_number(const struct vm_process *process, struct number_stream *stream);
