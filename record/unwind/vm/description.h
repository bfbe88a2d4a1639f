/*
 * All that is needed to name what a witness stands for: a head, which the machine defines, and then
 * parts of the target's memory. The BPF program includes this too.
 */
#pragma once

#include "record/unwind/target.h"

#define LONGEST_PART 4096 /* nor does one begin further into a description */
#define DESCRIPTION_HEAD __attribute__((may_alias))

/* Its bytes follow, and then zeros up to a whole word. */
struct __attribute__((may_alias)) part {
	__u32 size, tag;
};

struct description {
	__u64 size; /* a whole number of words */
	__u8 bytes[2 * (LONGEST_PART + sizeof(struct part))];
};

TARGET_INLINE __u64 description_word(const struct description *description, __u64 offset)
{
	__u64 word;

	__builtin_memcpy(&word, __builtin_assume_aligned(description->bytes + offset, 8),
			 sizeof(word));
	return word;
}

TARGET_INLINE __u64 part_length(__u64 size)
{
	return sizeof(struct part) + (size + 7) / 8 * 8;
}

/* False if it does not fit, or cannot be read. */
TARGET_STEP __u64 description_add(struct description *out, __u64 address, __u64 size, __u64 tag)
{
	if (!out)
		return false;

	__u64 at = out->size;

	TARGET_PIN(at);
	TARGET_PIN(size);
	if (at > LONGEST_PART || size > LONGEST_PART)
		return false;

	struct part *part = (struct part *)(out->bytes + at);

	part[1 + size / sizeof(*part)] = (struct part){ 0 };
	*part = (struct part){ (__u32)size, (__u32)tag };
	if (size && !target_read(part + 1, (__u32)size, address))
		return false;
	out->size = at + part_length(size);
	return true;
}

/* The part at *OFFSET, which moves past it; or NULL at the end. */
TARGET_INLINE const struct part *description_next(const struct description *description,
						  __u64 *offset)
{
	if (*offset >= description->size)
		return 0;

	const struct part *part = (const struct part *)(description->bytes + *offset);

	*offset += part_length(part->size);
	return *offset <= description->size ? part : 0;
}
