#include "analyze/model/syscalls/names.h"

#include <errno.h>
#include <fnmatch.h>
#include <seccomp.h>

enum {
	O_CLOEXEC_FLAG = 02000000,
	/* Absurd numbers share one name, so that they cannot fill the memory. */
	MAX_CALL_NUMBER = 1 << 20,
};

#define FLAGS_IN(arg) .flags_arg = (arg), .cloexec_flag = O_CLOEXEC_FLAG
#define ANONYMOUS(name) CALL_OPEN, EFFECT_CREATE, .creates = "anon_inode:" name

/* `name` lists the calls that are alike. */
static const struct call_type known_calls[] = {
	{ "read readv pread64 preadv preadv2", CALL_READ, .fd_arg = 1 },
	{ "recv recvfrom", CALL_READ, .fd_arg = 1, .message_flags_arg = 4 },
	{ "recvmsg", CALL_READ, .fd_arg = 1, .message_flags_arg = 3 },
	{ "recvmmsg recvmmsg_time64", CALL_READ, .fd_arg = 1, .counts_messages = true },
	{ "write writev pwrite64 pwritev pwritev2 send sendto sendmsg vmsplice", CALL_WRITE,
	  .fd_arg = 1 },
	{ "sendmmsg", CALL_WRITE, .fd_arg = 1, .counts_messages = true },
	{ "splice copy_file_range", CALL_COPY, .fd_arg = 3, .source_arg = 1 },
	{ "tee", CALL_COPY, .fd_arg = 2, .source_arg = 1 },
	{ "sendfile sendfile64", CALL_COPY, .fd_arg = 1, .source_arg = 2 },
	{ "fsync fdatasync syncfs sync_file_range sync_file_range2 arm_sync_file_range", CALL_SYNC,
	  .fd_arg = 1 },
	{ "sync msync", CALL_SYNC, .fd_arg = 0 },

	{ "open", CALL_OPEN, EFFECT_OPEN, FLAGS_IN(2) },
	{ "creat", CALL_OPEN, EFFECT_OPEN, .cloexec = CLOEXEC_NO },
	{ "openat", CALL_OPEN, EFFECT_OPEN_AT, .fd_arg = 1, FLAGS_IN(3) },
	{ "openat2", CALL_OPEN, EFFECT_OPEN_AT, .fd_arg = 1, .cloexec = CLOEXEC_UNKNOWN },
	{ "open_by_handle_at", CALL_OPEN, EFFECT_CREATE, FLAGS_IN(3) },
	{ "pidfd_getfd", CALL_OPEN, EFFECT_CREATE, .cloexec = CLOEXEC_YES },
	{ "socket", CALL_OPEN, EFFECT_SOCKET, FLAGS_IN(2) },
	{ "socketpair", CALL_OPEN, EFFECT_SOCKET_PAIR, FLAGS_IN(2) },
	{ "accept", CALL_OPEN, EFFECT_ACCEPT, .fd_arg = 1 },
	{ "accept4", CALL_OPEN, EFFECT_ACCEPT, .fd_arg = 1, FLAGS_IN(4) },
	{ "pipe", CALL_OPEN, EFFECT_PIPE, .creates = "pipe" },
	{ "pipe2", CALL_OPEN, EFFECT_PIPE, .creates = "pipe", FLAGS_IN(2) },
	{ "dup", CALL_OPEN, EFFECT_DUP, .fd_arg = 1 },
	{ "dup2", CALL_OPEN, EFFECT_DUP_TO, .fd_arg = 1 },
	{ "dup3", CALL_OPEN, EFFECT_DUP_TO, .fd_arg = 1, FLAGS_IN(3) },
	{ "eventfd", ANONYMOUS("[eventfd]") },
	{ "eventfd2", ANONYMOUS("[eventfd]"), FLAGS_IN(2) },
	{ "epoll_create", ANONYMOUS("[eventpoll]") },
	{ "epoll_create1", ANONYMOUS("[eventpoll]"), FLAGS_IN(1) },
	{ "timerfd_create", ANONYMOUS("[timerfd]"), FLAGS_IN(2) },
	{ "inotify_init", ANONYMOUS("inotify") },
	{ "inotify_init1", ANONYMOUS("inotify"), FLAGS_IN(1) },
	{ "fanotify_init", ANONYMOUS("[fanotify]"), .flags_arg = 1, .cloexec_flag = 1 },
	{ "userfaultfd", ANONYMOUS("[userfaultfd]"), FLAGS_IN(1) },
	{ "perf_event_open", ANONYMOUS("[perf_event]"), .flags_arg = 5, .cloexec_flag = 8 },
	{ "pidfd_open", ANONYMOUS("[pidfd]"), .cloexec = CLOEXEC_YES },
	{ "io_uring_setup", ANONYMOUS("[io_uring]"), .cloexec = CLOEXEC_YES },
	{ "signalfd", CALL_OPEN, EFFECT_SIGNALFD, .creates = "anon_inode:[signalfd]" },
	{ "signalfd4", CALL_OPEN, EFFECT_SIGNALFD, .creates = "anon_inode:[signalfd]",
	  FLAGS_IN(4) },
	{ "memfd_create", CALL_OPEN, EFFECT_CREATE, .creates = "memfd", .flags_arg = 2,
	  .cloexec_flag = 1 },
	{ "memfd_secret", CALL_OPEN, EFFECT_CREATE, .creates = "memfd", FLAGS_IN(1) },
	{ "mq_open", CALL_OPEN, EFFECT_CREATE, .creates = "mqueue", .cloexec = CLOEXEC_YES },

	{ "close", CALL_CLOSE, EFFECT_CLOSE, .fd_arg = 1 },
	{ "close_range", CALL_CLOSE, EFFECT_CLOSE_RANGE, .fd_arg = 0 },
	{ "fcntl fcntl64", CALL_OTHER, EFFECT_FCNTL, .fd_arg = 1 },
	{ "ioctl", CALL_OTHER, EFFECT_IOCTL, .fd_arg = 1 },
	{ "unshare", CALL_OTHER, EFFECT_UNSHARE, .fd_arg = 0 },
	{ "connect", CALL_OTHER, EFFECT_CONNECT, .fd_arg = 1 },
	{ "epoll_wait epoll_pwait epoll_pwait2", CALL_OTHER, .wait = WAITS_IN_EPOLL, .fd_arg = 1 },
	{ "poll ppoll ppoll_time64 select _newselect pselect6 pselect6_time64", CALL_OTHER,
	  .wait = WAITS_IN_POLL },
	{ "futex futex_time64", CALL_OTHER, .wait = WAITS_ON_FUTEX },
	{ "bind listen shutdown flock fallocate ftruncate ftruncate64 getdents getdents64 "
	  "fstat fstat64 lseek fadvise64 readahead",
	  CALL_OTHER, .fd_arg = 1 },
};

/* The kernel's own names for some calls, which its named events carry. */
static const char *const aliases[][2] = {
	{ "newstat", "stat" },   { "newlstat", "lstat" }, { "newfstat", "fstat" },
	{ "newuname", "uname" }, { "pread", "pread64" },  { "pwrite", "pwrite64" },
};

/* Calls that libseccomp may be too old for. All architectures but MIPS number them alike. */
enum {
	FIRST_RECENT_CALL = 451
};
static const char *const recent_calls[] = {
	"cachestat",         "fchmodat2",         "map_shadow_stack", "futex_wake",
	"futex_wait",        "futex_requeue",     "statmount",        "listmount",
	"lsm_get_self_attr", "lsm_set_self_attr", "lsm_list_modules", "mseal",
	"setxattrat",        "getxattrat",        "listxattrat",      "removexattrat",
	"open_tree_attr",    "file_getattr",      "file_setattr",
};

/* The first match counts. */
static const struct {
	const char *pattern;
	uint32_t token;
} architectures[] = {
	{ "x86_64", SCMP_ARCH_X86_64 },
	{ "amd64", SCMP_ARCH_X86_64 },
	{ "i[3-6]86", SCMP_ARCH_X86 },
	{ "x86", SCMP_ARCH_X86 },
	{ "aarch64*", SCMP_ARCH_AARCH64 },
	{ "arm64", SCMP_ARCH_AARCH64 },
	{ "arm*", SCMP_ARCH_ARM },
	{ "ppc64*", SCMP_ARCH_PPC64 },
	{ "ppc*", SCMP_ARCH_PPC },
	{ "s390x", SCMP_ARCH_S390X },
	{ "s390", SCMP_ARCH_S390 },
	{ "riscv64", SCMP_ARCH_RISCV64 },
	{ "mips64*", SCMP_ARCH_MIPS64 },
	{ "mips*", SCMP_ARCH_MIPS },
	{ "loongarch64", SCMP_ARCH_AARCH64 }, /* both use the kernel's generic table */
};

/* 0 if it is unknown. */
static uint32_t architecture_token(const char *name)
{
	for (size_t i = 0; name && i < ARRAY_SIZE(architectures); i++)
		if (fnmatch(architectures[i].pattern, name, 0) == 0)
			return architectures[i].token;
	return 0;
}

const char *opt_architecture(void *field, const char *text)
{
	*(const char **)field = text;
	return architecture_token(text) ? NULL
					: "one of x86_64, i686, aarch64, arm, ppc64, ppc, s390x, "
					  "s390, riscv64, loongarch64, mips64 and mips";
}

static bool lists_word(const char *list, const char *word)
{
	for (size_t length = strlen(word); *list; list += *list == ' ') {
		size_t size = strcspn(list, " ");

		if (size == length && memcmp(list, word, length) == 0)
			return true;
		list += size;
	}
	return false;
}

static struct call_type *type_named(struct call_names *names, const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(aliases); i++)
		if (strcmp(aliases[i][0], name) == 0)
			name = aliases[i][1];
	name = trace_string(names->trace, name);

	struct call_type *type = map_get(&names->by_name, (uintptr_t)name, 0);

	if (type)
		return type;
	type = xmalloc(sizeof(*type));
	*type = (struct call_type){ .class = CALL_OTHER };
	for (size_t i = 0; i < ARRAY_SIZE(known_calls); i++)
		if (lists_word(known_calls[i].name, name))
			*type = known_calls[i];
	type->name = name;
	map_put(&names->by_name, (uintptr_t)name, 0, type);
	return type;
}

static struct call_type *type_numbered(struct call_names *names, uint32_t token, int32_t number)
{
	uint32_t recent = (uint32_t)(number - FIRST_RECENT_CALL);
	char *name = token && number >= 0 ? seccomp_syscall_resolve_num_arch(token, number) : NULL;

	if (!name && token && recent < ARRAY_SIZE(recent_calls))
		name = xstrdup(recent_calls[recent]);

	bool unnamed = !name;

	if (unnamed)
		name = number >= 0 ? xasprintf("syscall_%d", number) : xstrdup("syscall_invalid");

	struct call_type *type = type_named(names, name);

	type->unnamed = unnamed;
	names->lacks_architecture |= !token;
	free(name);
	return type;
}

const struct call_type *call_type_of(struct call_names *names, const char *name, int32_t number)
{
	number = number >= 0 && number < MAX_CALL_NUMBER ? number : -1;

	if (!name && (uint32_t)number < ARRAY_SIZE(names->by_low_number)) {
		if (unlikely(!names->by_low_number[number]))
			names->by_low_number[number] = type_numbered(
				names, architecture_token(names->trace->architecture), number);
		return names->by_low_number[number];
	}

	struct map *cache = name ? &names->by_text : &names->by_number;
	uint64_t key = name ? (uintptr_t)name : (uint64_t)number;
	struct call_type *type = map_get(cache, key, 0);

	if (unlikely(!type)) {
		type = name ? type_named(names, name)
			    : type_numbered(names, architecture_token(names->trace->architecture),
					    number);
		map_put(cache, key, 0, type);
	}
	return type;
}

static uint32_t token_in_32_bits(uint32_t token)
{
	static const uint32_t pairs[][2] = { { SCMP_ARCH_X86_64, SCMP_ARCH_X86 },
					     { SCMP_ARCH_AARCH64, SCMP_ARCH_ARM },
					     { SCMP_ARCH_PPC64, SCMP_ARCH_PPC },
					     { SCMP_ARCH_S390X, SCMP_ARCH_S390 },
					     { SCMP_ARCH_MIPS64, SCMP_ARCH_MIPS } };

	for (size_t i = 0; i < ARRAY_SIZE(pairs); i++)
		if (pairs[i][0] == token)
			return pairs[i][1];
	return token;
}

const struct call_type *call_type_in_32_bits(struct call_names *names, int32_t number)
{
	number = number >= 0 && number < MAX_CALL_NUMBER ? number : -1;

	struct call_type *type = map_get(&names->by_number, (uint64_t)number, 32);

	if (!type) {
		type = type_numbered(
			names, token_in_32_bits(architecture_token(names->trace->architecture)),
			number);
		map_put(&names->by_number, (uint64_t)number, 32, type);
	}
	return type;
}

bool call_names_are_x86_64(const struct call_names *names)
{
	return architecture_token(names->trace->architecture) == SCMP_ARCH_X86_64;
}

void call_names_free(struct call_names *names)
{
	map_clear(&names->by_number, NULL);
	map_clear(&names->by_text, NULL);
	map_clear(&names->by_name, free);
}

const char *error_name(const struct trace *trace, int error)
{
	/* The kernel turns these into a restart or EINTR, but only after the call was traced. */
	static const char *const internal[] = { "ERESTARTSYS", "ERESTARTNOINTR", "ERESTARTNOHAND",
						"ENOIOCTLCMD", "ERESTART_RESTARTBLOCK" };
	enum {
		FIRST_INTERNAL = 512
	};
	uint32_t token = architecture_token(trace->architecture);

	if ((size_t)(error - FIRST_INTERNAL) < ARRAY_SIZE(internal))
		return internal[error - FIRST_INTERNAL];
	/* MIPS has numbers of its own after the oldest ones. */
	if (error > ERANGE && (token == SCMP_ARCH_MIPS || token == SCMP_ARCH_MIPS64))
		return NULL;
	return strerrorname_np(error);
}
