#include "record/unwind/target.h"

#include <errno.h>
#include <sys/uio.h>

#include "common/live_thread.h"

/* The BPF program's helper has no argument for these, so the code that it shares has none. */
static target_reader *reader;
static void *reader_context;

size_t memory_read(int32_t pid, void *to, size_t size, uint64_t address)
{
	ssize_t got = process_vm_readv(pid, &(struct iovec){ to, size }, 1,
				       &(struct iovec){ (void *)(uintptr_t)address, size }, 1, 0);

	return (size_t)MAX(got, 0);
}

/* A process may outlive its first thread. */
static bool read_process(void *context, void *to, size_t size, uint64_t address)
{
	int32_t *tid = context;

	errno = 0;
	if (*tid && memory_read(*tid, to, size, address) == size)
		return true;
	return errno == ESRCH && (*tid = live_thread_of(*tid)) &&
	       memory_read(*tid, to, size, address) == size;
}

void target_choose(int32_t pid)
{
	static int32_t tid;

	tid = pid;
	target_choose_reader(read_process, &tid);
}

void target_choose_reader(target_reader *read, void *context)
{
	reader = read;
	reader_context = context;
}

bool target_read(void *to, size_t size, uint64_t address)
{
	return address >= LOWEST_ADDRESS && reader(reader_context, to, size, address);
}
