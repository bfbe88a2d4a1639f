/* What the BPF program takes of a thread. It is never stored. That program includes this too. */
#pragma once

#include <linux/types.h>

#include "record/unwind/python_frame.h"

#define COPY_STEP 4096 /* a read that leaves the stack fails whole, so it goes page by page */
#define COPY_STEPS 7
#define STACK_BYTES (COPY_STEPS * COPY_STEP)
#define SCRIPT_BYTES (20 << 10) /* no interpreted frame begins beyond this */
#define SCRIPT_ROOM (SCRIPT_BYTES + 2 * PYTHON_LONGEST_LINES)
#define COPIED_REGISTERS 34
#define COPIED_KERNEL_FRAMES 48
#define COPIED_FRAME_LINKS 48

enum stack_role {
	STACK_SAMPLE,  /* it was running */
	STACK_WAIT,    /* it has just come back on a CPU */
	STACK_WAKER,   /* it is ending the wait of `wakee` */
	STACK_WAITING, /* it is still off the CPU, so the unwinder reads its stack in place */
	STACK_ROLES,
};

/* The two words that a frame pointer points at. */
struct frame_link {
	__u64 address;
	__u64 words[2]; /* the caller's frame pointer, and the return address */
};

struct thread_state {
	__u64 time_ns;
	__u64 since_ns; /* when the wait began */
	__u64 switches; /* so far; only for STACK_WAITING */
	/* `pid` and `local_tid` are as /proc has them, and 0 outside the recorder's namespace. */
	__s32 tid, pid, wakee;
	__u32 role, uid;
	__s32 local_tid, kernel_pid, unused;
	__u64 thread_pointer;              /* 0 but on x86-64 */
	__u64 registers[COPIED_REGISTERS]; /* the start of the kernel's struct pt_regs */
};

struct stack_copy {
	struct thread_state thread;
	__u64 stack_address;
	__u32 stack_size, script_size;
	struct python_cursor python;
	__u32 copying_ns;
	__u16 kernel_depth, link_count, witnesses_size;
	__u16 has_young_code;
	__u64 kernel_frames[COPIED_KERNEL_FRAMES];
	/* They reach beyond the copy, and from one stack to another. */
	struct frame_link links[COPIED_FRAME_LINKS];
	/* After `stack_size` come `script_size` bytes of interpreted frames, and the witnesses. */
	__u8 stack[STACK_BYTES + SCRIPT_ROOM];
};
