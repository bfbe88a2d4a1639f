/* The search for a return address, against the call frame information of real code. */
#include <dlfcn.h>
#include <dwarf.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "record/unwind/binary.h"
#include "record/unwind/x86.h"
#include "tests/support/unit.h"

struct tally {
	size_t right, wrong, unknown;
};

/* How far above the stack pointer the return address is. -1 if the rules say it otherwise. */
static int64_t true_offset(struct binary *binary, uint64_t address)
{
	Dwarf_Frame *rules = binary_site(binary, address)->rules;
	Dwarf_Op *ops;
	size_t count;

	if (!rules || dwarf_frame_cfa(rules, &ops, &count) != 0 || count != 1 ||
	    ops->atom != DW_OP_bregx || ops->number != (binary->is_32_bit ? 4 : 7))
		return -1;
	return (int64_t)ops->number2 - (binary->is_32_bit ? 4 : 8);
}

static void compare(struct binary *binary, int fd, uint64_t pc, bool after_call,
		    struct tally *tally)
{
	int64_t truth = true_offset(binary, pc - after_call);

	if (truth < 0)
		return;

	struct slot found = binary_epilogue(binary, fd, pc, after_call).return_address;

	if (found.base != SLOT_FROM_SP)
		tally->unknown++;
	else if (found.offset == truth)
		tally->right++;
	else
		tally->wrong++;
}

/* At every return address, and at each 16th of the other instructions, as a sample would be. */
static void compare_function(struct binary *binary, int fd, const struct symbol *function,
			     struct tally *tally)
{
	const GElf_Phdr *segment = segment_at_address(&binary->segments, function->address);
	uint8_t *code = xcalloc(function->size + 2 * X86_LONGEST, 1);
	struct x86_instruction it;

	assert_int_equal(pread(fd, code, function->size,
			       (off_t)(function->address - segment->p_vaddr + segment->p_offset)),
			 function->size);
	for (uint64_t at = 0, i = 0;
	     at < function->size && x86_decode(code + at, binary->is_32_bit, &it);
	     at += it.length) {
		bool is_padding = it.opcode == 0x90 || it.opcode == X86_TWO_BYTES + 0x1f ||
				  (binary->is_32_bit && it.opcode == 0x8d);

		if (it.opcode == 0xe8)
			compare(binary, fd, function->address + at + it.length, true, tally);
		else if (++i % 16 == 0 && !is_padding)
			compare(binary, fd, function->address + at, false, tally);
	}
	free(code);
}

/* A wrong slot seldom holds an address in code, and the unwinder takes no other. */
static void check_library(const char *path, size_t right_for_each_wrong)
{
	int fd = open(path, O_RDONLY);
	struct binary *binary = binary_read(fd);
	struct tally tally = { 0 };

	if (!binary || !binary->is_x86) {
		print_message("# SKIP no x86 code in %s\n", path);
		return;
	}
	for (size_t i = 0; i < binary->symbols.table.all.count; i += 2)
		compare_function(binary, fd, &binary->symbols.table.all.at[i], &tally);
	print_message("# %s: %zu right, %zu wrong, %zu unknown\n", path, tally.right, tally.wrong,
		      tally.unknown);
	assert_true(tally.right > 1000 && tally.right > 5 * tally.unknown);
	assert_true(tally.wrong * right_for_each_wrong < tally.right);
	binary_free(binary);
	close(fd);
}

static void in_the_c_library(void **state)
{
	Dl_info library;

	(void)state;
	assert_true(dladdr(dlsym(RTLD_DEFAULT, "gnu_get_libc_version"), &library));
	check_library(library.dli_fname, 500);
}

static void in_32_bit_code(void **state)
{
	(void)state;
	check_library("/usr/lib32/libc.so.6", 30);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(in_the_c_library),
		cmocka_unit_test(in_32_bit_code),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
