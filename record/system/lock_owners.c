#include "record/system/lock_owners.h"

#include <inttypes.h>
#include <linux/futex.h>
#include <sys/uio.h>

#include "common/format/notes.h"
#include "record/system/files.h"
#include "record/system/program_width.h"

/* What glibc's locks wait on, and how far the owner's id lies after that word. */
enum {
	MUTEX_CONTENDED = 2,
	MUTEX_OWNER = 8,
	RWLOCK_WRITTEN = 3,
	RWLOCK_OWNER_FOR_READERS = 16,
	RWLOCK_OWNER_FOR_WRITERS = 12,
};

/* "1: POSIX  ADVISORY  WRITE 4711 fe:01:1234 0 EOF". A waiter's line has "->" after the number. */
void note_listed_file_locks(char *text, struct bytes *notes)
{
	while (text) {
		char kind[8], type[8], pid[12], major[9], minor[9], inode[21], first[21], last[21];

		if (sscanf(strsep(&text, "\n"),
			   "%*s %7s %*s %7s %11[0-9] %8[0-9a-f]:%8[0-9a-f]:%20s %20s %20s", kind,
			   type, pid, major, minor, inode, first, last) == 8 &&
		    (strcmp(kind, "POSIX") == 0 || strcmp(kind, "FLOCK") == 0))
			note_add(notes, "file_lock", note_text(pid), note_text(kind),
				 note_text(type), note_int(strtol(major, NULL, 16)),
				 note_int(strtol(minor, NULL, 16)), note_text(inode),
				 note_text(first), note_text(last));
	}
}

void note_file_locks(struct bytes *notes)
{
	struct bytes file = { 0 };

	note_listed_file_locks(read_file(&file, "/proc/locks"), notes);
	bytes_free(&file);
}

/* -1 if this is no wait for a lock. */
static int owner_offset(uint64_t address, uint32_t operation, uint32_t value)
{
	bool waits = operation == FUTEX_WAIT || operation == FUTEX_WAIT_BITSET;

	if (operation == FUTEX_LOCK_PI || operation == FUTEX_LOCK_PI2 ||
	    (waits && value > FUTEX_WAITERS))
		return 0;
	if (waits && value == MUTEX_CONTENDED)
		return MUTEX_OWNER;
	if (operation == FUTEX_WAIT_BITSET && value == RWLOCK_WRITTEN)
		return address % 8 ? RWLOCK_OWNER_FOR_WRITERS : RWLOCK_OWNER_FOR_READERS;
	return -1;
}

/* The id by which a thread knows itself, which in a container is another than ours. */
static long own_id(int32_t tid, struct bytes *file)
{
	int32_t inner = inner_id_in(read_file(file, "/proc/%d/status", tid));

	return inner ? inner : tid;
}

/* The thread in WAITER's process that calls itself ID, or 0. */
static int32_t sibling_with_id(int32_t waiter, int32_t id, struct bytes *file)
{
	if (own_id(waiter, file) == waiter)
		return read_file(file, "/proc/%d/task/%d/comm", waiter, id) ? id : 0;

	id_list siblings = { 0 };
	int32_t found = 0;

	list_threads(waiter, &siblings);
	for (size_t i = 0; !found && i < siblings.count; i++)
		found = own_id(siblings.at[i], file) == id ? siblings.at[i] : 0;
	free(siblings.at);
	return found;
}

/* The file has the number of the call and its arguments, or "running". */
static void note_owner(int32_t tid, struct bytes *file, struct bytes *notes)
{
	char *at = read_file(file, "/proc/%d/syscall", tid);

	if (!at || !is_futex_call(tid, strtol(at, &at, 10)))
		return;

	uint64_t address = strtoull(at, &at, 16);
	uint32_t operation = (uint32_t)strtoul(at, &at, 16) & (uint32_t)FUTEX_CMD_MASK, word = 0;
	int offset = owner_offset(address, operation, (uint32_t)strtoul(at, &at, 16));
	struct iovec to = { &word, sizeof(word) }, from = { .iov_len = sizeof(word) };

	if (offset < 0)
		return;
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): it is an address in another process. */
	from.iov_base = (void *)(uintptr_t)(address + (uint64_t)offset);
	if (process_vm_readv(tid, &to, 1, &from, 1, 0) != sizeof(word) || !(word &= FUTEX_TID_MASK))
		return;

	int32_t owner = sibling_with_id(tid, (int32_t)word, file);

	if (owner)
		note_add(notes, "futex_owner", note_int(tid), note_hex(address), note_int(owner));
}

void note_futex_owners(const id_list *tids, struct bytes *notes)
{
	struct bytes file = { 0 };

	for (size_t i = 0; i < tids->count; i++)
		note_owner(tids->at[i], &file, notes);
	bytes_free(&file);
}
