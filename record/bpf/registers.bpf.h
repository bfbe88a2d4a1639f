/* The system call that a thread is in, by the registers that the kernel saved on entry. */
#pragma once

#include "record/bpf/kernel.bpf.h"

/* libbpf matches both with struct pt_regs, and only this machine's has its members. */
#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct pt_regs___x86 {
	unsigned long orig_ax, di, si, dx, r10, r8, r9, bx, cx, bp;
};

struct pt_regs___arm64 {
	__u64 regs[31], orig_x0;
	__s32 syscallno;
};

struct thread_info___x86 {
	__u32 status;
};

struct thread_info___arm64 {
	unsigned long flags;
};
#pragma clang attribute pop

#define X86_TS_COMPAT 2
#define ARM64_TIF_32BIT (1 << 22)

/* A 32-bit program's calls have other numbers. A task begins with its thread_info. */
static __always_inline bool calls_in_32_bits(const struct task_struct *task)
{
	return bpf_core_field_exists(((struct pt_regs___x86 *)0)->orig_ax)
		       ? BPF_CORE_READ((const struct thread_info___x86 *)task, status) &
				 X86_TS_COMPAT
		       : BPF_CORE_READ((const struct thread_info___arm64 *)task, flags) &
				 ARM64_TIF_32BIT;
}

/* Above any call's number if the thread entered the kernel by an interrupt or a fault. */
static __always_inline __u32 saved_call(struct task_struct *task)
{
	const struct pt_regs___x86 *x86 = (void *)bpf_task_pt_regs(task);
	const struct pt_regs___arm64 *arm64 = (const void *)x86;

	return bpf_core_field_exists(x86->orig_ax) ? (__u32)x86->orig_ax : (__u32)arm64->syscallno;
}

#define SAVED(task, on_x86, on_i386, on_arm64)                                                     \
	(bpf_core_field_exists(((struct pt_regs___x86 *)0)->orig_ax)                               \
		 ? calls_in_32_bits(task)                                                          \
			   ? (__u32)BPF_CORE_READ((struct pt_regs___x86 *)bpf_task_pt_regs(task),  \
						  on_i386)                                         \
			   : ((struct pt_regs___x86 *)bpf_task_pt_regs(task))->on_x86              \
		 : ((struct pt_regs___arm64 *)bpf_task_pt_regs(task))->on_arm64)

/* NUMBER is a constant. */
static __always_inline __u64 argument(struct task_struct *task, int number)
{
	switch (number) {
	case 0:
		return SAVED(task, di, bx, orig_x0);
	case 1:
		return SAVED(task, si, cx, regs[1]);
	case 2:
		return SAVED(task, dx, dx, regs[2]);
	case 3:
		return SAVED(task, r10, si, regs[3]);
	case 4:
		return SAVED(task, r8, di, regs[4]);
	default:
		return SAVED(task, r9, bp, regs[5]);
	}
}
