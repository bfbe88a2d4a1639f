#include "common/elf_segments.h"

enum {
	MOST_SEGMENTS = 64
};

segment_list segments_read(Elf *elf)
{
	segment_list segments = { 0 };
	GElf_Phdr segment;

	for (int i = 0; i < MOST_SEGMENTS && gelf_getphdr(elf, i, &segment); i++)
		if (segment.p_type == PT_LOAD)
			*vector_push(&segments) = segment;
	return segments;
}

const GElf_Phdr *segment_at_offset(const segment_list *segments, uint64_t offset)
{
	for (const GElf_Phdr *at = segments->at; at < vector_end(segments); at++)
		if (offset - at->p_offset < at->p_filesz)
			return at;
	return NULL;
}

const GElf_Phdr *segment_at_address(const segment_list *segments, uint64_t address)
{
	for (const GElf_Phdr *at = segments->at; at < vector_end(segments); at++)
		if (address - at->p_vaddr < at->p_filesz)
			return at;
	return NULL;
}
