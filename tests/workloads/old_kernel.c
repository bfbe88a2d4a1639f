/*
 * old_kernel COMMAND...: runs it without pidfd_open(), as before Linux 5.3.
 */
#include "tests/workloads/refusing.h"

int main(int argc, char **argv)
{
	struct sock_filter rules[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_pidfd_open, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};

	run_under_filter(rules, sizeof(rules) / sizeof(*rules), argv + (argc > 0));
}
