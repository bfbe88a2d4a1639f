#include "common/sandbox.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <linux/capability.h>
#include <seccomp.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/base.h"

/* Not "nobody", whose services could then signal it. Distributions give this id to no one. */
#define UNUSED_ID 65533

#define BIT(capability) (UINT64_C(1) << (capability))
/* To read any file, to enter /proc/PID/root, and to follow /proc/PID/map_files. */
#define KEPT (BIT(CAP_DAC_READ_SEARCH) | BIT(CAP_SYS_PTRACE) | BIT(CAP_CHECKPOINT_RESTORE))

static bool become_unused_user(void)
{
	if (prctl(PR_SET_KEEPCAPS, 1) == 0 && setgroups(0, NULL) == 0 &&
	    setresgid(UNUSED_ID, UNUSED_ID, UNUSED_ID) == 0 &&
	    setresuid(UNUSED_ID, UNUSED_ID, UNUSED_ID) == 0)
		return true;
	/* The root of a user namespace or a container may have no other user to become. */
	return errno == EPERM || errno == EINVAL;
}

int sandbox_drop_privileges(void)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3, 0 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3];

	if (syscall(SYS_capget, &header, sets) < 0)
		return errno;

	/* A container's root often lacks the first, and reads by the second. */
	bool reads_all = sets[0].permitted & BIT(CAP_DAC_READ_SEARCH);
	uint64_t kept = KEPT | (reads_all ? 0 : BIT(CAP_DAC_OVERRIDE));

	if (geteuid() == 0 &&
	    (sets[0].permitted & (BIT(CAP_DAC_READ_SEARCH) | BIT(CAP_DAC_OVERRIDE))) &&
	    !become_unused_user())
		return errno;
	for (size_t i = 0; i < ARRAY_SIZE(sets); i++) {
		sets[i].effective = sets[i].permitted &= (uint32_t)(kept >> 32 * i);
		sets[i].inheritable = 0;
	}
	return syscall(SYS_capset, &header, sets) < 0 ? errno : 0;
}

/* A name that this architecture lacks is passed over. */
static const char allowed[] =
	"read readv pread64 process_vm_readv lseek _llseek close getdents64 getcwd "
	"readlink readlinkat stat lstat fstat newfstatat statx stat64 fstat64 fstatat64 fstatfs "
	"poll ppoll recv recvfrom recvmsg send sendto sendmsg "
	"mmap mmap2 munmap mremap mprotect madvise brk futex getrandom sysinfo "
	"clock_gettime clock_gettime64 clock_getres clock_getres_time64 alarm setitimer "
	"rt_sigprocmask rt_sigreturn restart_syscall exit_group";

/* A rule that cannot be added only leaves its call refused. */
int sandbox_filter_calls(void)
{
	const scmp_datum_t changing = O_ACCMODE | O_CREAT | O_TRUNC;
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(EPERM));
	char names[sizeof(allowed)];

	if (!filter)
		return ENOSYS;
	seccomp_attr_set(filter, SCMP_FLTATR_API_SYSRAWRC, true);
	memcpy(names, allowed, sizeof(allowed));
	for (char *rest = names; rest;)
		seccomp_rule_add(filter, SCMP_ACT_ALLOW,
				 seccomp_syscall_resolve_name(strsep(&rest, " ")), 0);
	seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(open), 1,
			 SCMP_A1(SCMP_CMP_MASKED_EQ, changing, 0));
	seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(openat), 1,
			 SCMP_A2(SCMP_CMP_MASKED_EQ, changing, 0));
	seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(fcntl), 1,
			 SCMP_A1(SCMP_CMP_EQ, F_GETFD, 0));
	seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(fcntl64), 1,
			 SCMP_A1(SCMP_CMP_EQ, F_GETFD, 0));

	int error = -seccomp_load(filter);

	seccomp_release(filter);
	return error;
}
