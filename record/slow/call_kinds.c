#include "record/slow/call_kinds.h"

#include <seccomp.h>
#include <string.h>

#include "common/mem.h"

/* A name that this architecture lacks is passed over. */
static const char *const names[] = {
	[KIND_OTHER] = "sync msync splice copy_file_range tee",
	[KIND_PAUSE] = ("wait4 waitid pause rt_sigsuspend rt_sigtimedwait io_getevents "
			"io_pgetevents io_uring_enter"),
	[KIND_SLEEP] = "nanosleep clock_nanosleep",
	[KIND_OPEN] = "open openat openat2 creat",
	[KIND_LOCK] = "fcntl fcntl64 flock",
	[KIND_FILE] = "fsync fdatasync syncfs sync_file_range fallocate ftruncate readahead",
	[KIND_CLOSE] = "close",
	[KIND_CONNECT] = "connect",
	[KIND_ACCEPT] = "accept accept4",
	[KIND_WRITE] =
		"write writev pwrite64 pwritev pwritev2 sendto sendmsg sendmmsg sendfile vmsplice",
	[KIND_READ] = "read readv pread64 preadv preadv2 recvmmsg",
	[KIND_RECVFROM] = "recvfrom",
	[KIND_RECVMSG] = "recvmsg",
	[KIND_EPOLL] = "epoll_wait epoll_pwait epoll_pwait2",
	[KIND_POLL] = "poll ppoll ppoll_time64 select _newselect pselect6 pselect6_time64",
	[KIND_FUTEX] = "futex futex_time64",
};

static void fill(uint8_t *kinds, uint32_t architecture)
{
	for (size_t kind = KIND_OTHER; kind < ARRAY_SIZE(names); kind++) {
		char *list = xstrdup(names[kind]);

		for (char *rest = list; rest;) {
			int number =
				seccomp_syscall_resolve_name_arch(architecture, strsep(&rest, " "));

			if (number >= 0 && number < MOST_CALLS)
				kinds[number] = (uint8_t)kind;
		}
		free(list);
	}
}

void call_kinds_fill(struct slow_shared *shared)
{
	fill(shared->kinds, SCMP_ARCH_NATIVE);
	fill(shared->kinds_in_32_bits,
	     seccomp_arch_native() == SCMP_ARCH_X86_64 ? SCMP_ARCH_X86 : SCMP_ARCH_ARM);
}
