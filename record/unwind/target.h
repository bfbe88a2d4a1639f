/*
 * The memory of the process whose stack is at hand. What is written with this compiles both into
 * the BPF program, which reads the thread on its CPU, and into the unwinder.
 */
#pragma once

#include <linux/types.h>
#include <stdbool.h>

#define TARGET_INLINE static inline __attribute__((always_inline, unused))
/* Keeps the compiler from checking one copy of a value and using another. */
#define TARGET_PIN(value) __asm__ volatile("" : "+r"(value))
#define LOWEST_ADDRESS 4096

#ifdef __bpf__
/* The verifier checks such a function on its own. Older kernels let calls nest only eight deep. */
#define TARGET_STEP __noinline

TARGET_INLINE bool target_read(void *to, __u32 size, __u64 address)
{
	return !bpf_probe_read_user(to, size, (const void *)address);
}
#else
#include "common/base.h"

#define TARGET_STEP static inline __attribute__((unused))

typedef bool target_reader(void *context, void *to, size_t size, uint64_t address);

/* Each says where the reads that follow go. */
void target_choose(int32_t pid);
void target_choose_reader(target_reader *read, void *context);
bool target_read(void *to, size_t size, uint64_t address);

/* Of any process. Returns how much of it could be read. */
size_t memory_read(int32_t pid, void *to, size_t size, uint64_t address);
#endif

/* 0 if it cannot be read. */
TARGET_INLINE __u64 number_at(__u64 address, __u32 size)
{
	__u64 value = 0;

	return address >= LOWEST_ADDRESS && target_read(&value, size, address) ? value : 0;
}

TARGET_INLINE __u64 word_at(__u64 address)
{
	return number_at(address, sizeof(__u64));
}
