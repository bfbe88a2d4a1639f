#include "record/system/program_width.h"

#include <sys/syscall.h>

#include "common/format/notes.h"
#include "record/system/files.h"
#include "record/system/procfs.h"

/* The same on i386 and on arm. */
enum {
	FUTEX_IN_32_BITS = 240,
	FUTEX_TIME64 = 422,
};

/*
 * Its auxiliary vector begins with a small type and a value that is not 0, which in 32 bits share
 * one of our words. Unlike the program's file, that can be read without waiting for a disk.
 */
static bool is_32_bit(int32_t tid)
{
	struct bytes file = { 0 };
	unsigned long first = 0;

	if (read_file(&file, "/proc/%d/auxv", tid) && file.size >= sizeof(first))
		memcpy(&first, file.data, sizeof(first));
	bytes_free(&file);
	return first >> 16 >> 16;
}

bool is_futex_call(int32_t tid, long number)
{
	bool is_narrow = number == FUTEX_IN_32_BITS || number == FUTEX_TIME64;

	return (is_narrow || number == SYS_futex) &&
	       (is_32_bit(tid) ? is_narrow : number == SYS_futex);
}

void note_32_bit_threads(int32_t pid, struct bytes *notes)
{
	id_list tids = { 0 };

	if (is_32_bit(pid))
		list_threads(pid, &tids);
	for (size_t i = 0; i < tids.count; i++)
		note_add(notes, "32_bit", note_int(tids.at[i]));
	free(tids.at);
}
