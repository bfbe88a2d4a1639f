#include "record/config/io_calls.h"

#include <sys/syscall.h>

#include "common/mem.h"

/* clang-format off */
static const int calls[] = {
	SYS_openat, SYS_close, SYS_read, SYS_write, SYS_readv, SYS_writev, SYS_pread64,
	SYS_pwrite64, SYS_preadv, SYS_pwritev, SYS_preadv2, SYS_pwritev2, SYS_sendto,
	SYS_recvfrom, SYS_sendmsg, SYS_recvmsg, SYS_sendmmsg, SYS_recvmmsg, SYS_splice, SYS_tee,
	SYS_vmsplice, SYS_sendfile, SYS_copy_file_range, SYS_sync, SYS_syncfs, SYS_fsync,
	SYS_fdatasync, SYS_msync, SYS_dup, SYS_dup3, SYS_fcntl, SYS_pipe2, SYS_socket,
	SYS_socketpair, SYS_accept4, SYS_connect, SYS_eventfd2, SYS_epoll_create1,
	SYS_timerfd_create, SYS_memfd_create, SYS_inotify_init1, SYS_fanotify_init, SYS_signalfd4,
	SYS_userfaultfd, SYS_perf_event_open, SYS_open_by_handle_at, SYS_mq_open, SYS_pidfd_open,
	SYS_pidfd_getfd, SYS_io_uring_setup, SYS_unshare, SYS_futex, SYS_flock,
	SYS_fallocate, SYS_ftruncate, SYS_readahead, SYS_epoll_pwait, SYS_ppoll, SYS_pselect6,
#ifdef SYS_open
	SYS_open, SYS_creat, SYS_dup2, SYS_pipe, SYS_eventfd, SYS_epoll_create, SYS_inotify_init,
	SYS_signalfd, SYS_epoll_wait, SYS_poll,
#endif
	/* Lookups of names: a search path can make thousands fail. */
	SYS_statx, SYS_faccessat,
#ifdef SYS_faccessat2
	SYS_faccessat2,
#endif
#ifdef SYS_newfstatat
	SYS_newfstatat,
#endif
#ifdef SYS_stat
	SYS_stat, SYS_lstat, SYS_access,
#endif
#ifdef SYS_fstatat64
	SYS_fstatat64, SYS_stat64, SYS_lstat64,
#endif
#ifdef SYS_select
	SYS_select,
#endif
#ifdef SYS__newselect
	SYS__newselect,
#endif
#ifdef SYS_epoll_pwait2
	SYS_epoll_pwait2,
#endif
#ifdef SYS_accept
	SYS_accept,
#endif
#ifdef SYS_sync_file_range
	SYS_sync_file_range,
#endif
#ifdef SYS_sync_file_range2
	SYS_sync_file_range2,
#endif
#ifdef SYS_arm_sync_file_range
	SYS_arm_sync_file_range,
#endif
#ifdef SYS_send
	SYS_send, SYS_recv,
#endif
#ifdef SYS_ftruncate64
	SYS_ftruncate64,
#endif
#ifdef SYS_fcntl64
	SYS_fcntl64,
#endif
#ifdef SYS_sendfile64
	SYS_sendfile64,
#endif
#ifdef SYS_futex_time64
	SYS_futex_time64, SYS_recvmmsg_time64, SYS_ppoll_time64, SYS_pselect6_time64,
#endif
#ifdef __x86_64__
	/* An exec shows whether the program has 32 bits. If so, its futex calls are 240 and 422. */
	SYS_execve, SYS_execveat,
#endif
#ifdef __LP64__
	240, 422,
#endif
#ifdef SYS_openat2
	SYS_openat2,
#endif
#ifdef SYS_close_range
	SYS_close_range,
#endif
#ifdef SYS_memfd_secret
	SYS_memfd_secret,
#endif
#ifdef SYS_futex_waitv
	SYS_futex_waitv,
#endif
#ifdef SYS_futex_wait
	SYS_futex_wake, SYS_futex_wait, SYS_futex_requeue,
#elif !defined(__mips__) && !defined(__alpha__)
	/* The same three, for headers older than the kernel. Other architectures agree on them. */
	454, 455, 456,
#endif
};
/* clang-format on */

struct range {
	int first, last;
};

static int compare_calls(const void *a, const void *b)
{
	return *(const int *)a - *(const int *)b;
}

/* A binary search: the kernel runs the filter twice for every system call of a target. */
static void format_ranges(const struct range *ranges, size_t count, struct bytes *out)
{
	size_t half = count / 2;

	if (count == 1 && ranges->first == ranges->last) {
		bytes_printf(out, "id==%d", ranges->first);
	} else if (count == 1) {
		bytes_printf(out, "id>=%d&&id<=%d", ranges->first, ranges->last);
	} else {
		bytes_printf(out, "((id<%d&&", ranges[half].first);
		format_ranges(ranges, half, out);
		bytes_printf(out, ")||(id>=%d&&", ranges[half].first);
		format_ranges(ranges + half, count - half, out);
		bytes_puts(out, "))");
	}
}

char *io_calls_filter(void)
{
	int sorted[ARRAY_SIZE(calls)];
	struct range ranges[ARRAY_SIZE(calls)];
	struct bytes filter = { 0 };
	size_t count = 0;

	memcpy(sorted, calls, sizeof(calls));
	qsort(sorted, ARRAY_SIZE(sorted), sizeof(sorted[0]), compare_calls);
	for (size_t i = 0; i < ARRAY_SIZE(sorted); i++) {
		if (count && sorted[i] <= ranges[count - 1].last + 1)
			ranges[count - 1].last = sorted[i];
		else
			ranges[count++] = (struct range){ sorted[i], sorted[i] };
	}
	format_ranges(ranges, count, &filter);
	return bytes_text(&filter);
}
