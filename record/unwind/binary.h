/* What unwinding needs of one ELF file, in memory, for all the processes that map it. */
#pragma once

#include <elfutils/libdw.h>

#include "common/build_id.h"
#include "common/elf_symbols.h"
#include "common/go/module.h"
#include "common/map.h"
#include "record/unwind/epilogue.h"
#include "record/unwind/interpreter.h"
#include "record/unwind/vm/vm.h"

/* What holds at one address. */
struct code_site {
	const char *name;   /* of its function, or NULL */
	Dwarf_Frame *rules; /* or NULL */
	bool is_go;
	struct go_function go;
	/* Without rules: from the instruction here, and from the one that a call here returns to.
	 */
	struct epilogue epilogues[2];
	bool is_searched[2];
};

struct binary {
	struct build_id id;
	size_t memory; /* roughly */
	int64_t used_ns;
	uint64_t entry;
	bool is_x86, is_32_bit;

	Elf *elf, *debug_elf;
	char *image; /* of the vDSO */
	Dwarf_CFI *eh_frame;
	Dwarf *debug_frame; /* it has no other section */
	segment_list segments;
	struct elf_symbols symbols;
	struct go_table go;
	const struct interpreter *interpreter; /* that it has, or NULL */
	unsigned interpreter_version;
	const struct vm *vm; /* that it has, or NULL */
	struct exports exports;
	struct map sites;
};

/* It keeps nothing of the file open. NULL unless it is a program or a library for this machine. */
struct binary *binary_read(int fd);
struct binary *binary_of_vdso(void);
void binary_free(void *binary);

/* The address that the file itself gives to the byte at OFFSET. */
uint64_t binary_address(const struct binary *binary, uint64_t offset);
/* It is valid until the next call. */
struct code_site *binary_site(struct binary *binary, uint64_t address);
/* epilogue_find() in the code of an x86 file, which is read from FD. */
struct epilogue binary_epilogue(const struct binary *binary, int fd, uint64_t pc, bool after_call);
