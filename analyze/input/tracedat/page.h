/* Walks the entries of one page of the kernel's ring buffer. Private to this folder. */
#pragma once

#include "analyze/input/tracedat/file.h"

struct page {
	const uint8_t *at, *end;
	uint64_t time; /* of the last entry, as the kernel's clock counts */
	int64_t lost;  /* just before the page; -1 if unknown */
	bool big_endian;
	bool damaged; /* it is cut, or the rest of it makes no sense */
	/* The entry that page_next() found. */
	const uint8_t *payload;
	uint32_t size;
};

/* Takes the next page off PAGES. */
static inline struct page page_open(const struct dat_file *file, const struct dat_ring *ring,
				    struct scan *pages)
{
	size_t size = MIN(scan_left(pages), ring->page_size);
	size_t long_size = (size_t)file->trace->long_size;
	struct scan scan = { pages->at, pages->at + size, pages->big_endian, false };
	struct page page = { .time = scan_number(&scan, 8), .big_endian = scan.big_endian };
	uint64_t commit = scan_number(&scan, long_size);

	scan_bytes(pages, size);
	scan_bytes(&scan, file->page_header_size - 8 - long_size);
	page.at = scan.at;
	scan_bytes(&scan, commit & PAGE_SIZE_MASK);
	page.damaged = scan.failed;
	/* What is left of a cut page is good, but a whole one that overflows is garbage. */
	page.end = scan.failed && size == ring->page_size ? page.at : scan.at;
	if (commit & PAGE_FOLLOWS_LOSS) {
		int64_t lost = (int64_t)scan_number(&scan, long_size);

		page.lost = (commit & PAGE_HAS_LOST_COUNT) && lost > 0 ? lost : -1;
	}
	return page;
}

/* False at the end of the page. */
static inline bool page_next(struct page *page)
{
	const uint64_t high_bits = ~UINT64_C(0) << (32 + ENTRY_DELTA_BITS);

	while (page->end - page->at >= 8) {
		uint32_t head = (uint32_t)load_number(page->at, 4, page->big_endian);
		uint64_t word = load_number(page->at + 4, 4, page->big_endian);
		uint32_t type = page->big_endian ? head >> ENTRY_DELTA_BITS
						 : head & ((1U << ENTRY_TYPE_BITS) - 1);
		uint64_t delta = page->big_endian ? head & ((1U << ENTRY_DELTA_BITS) - 1)
						  : head >> ENTRY_TYPE_BITS;
		uint64_t start = 4, end = 4 + 4 * (uint64_t)type;

		if (unlikely(type >= ENTRY_LONG_DELTA)) {
			page->time &= type == ENTRY_ABSOLUTE_TIME ? high_bits : UINT64_MAX;
			page->time += word << ENTRY_DELTA_BITS | delta;
			page->at += 8;
			continue;
		}
		if (unlikely(type == ENTRY_LONG || type == ENTRY_PADDING)) {
			start = 8;
			end = 4 + ((word + 3) & ~UINT64_C(3));
		}
		if (unlikely(end > (uint64_t)(page->end - page->at) || end < start ||
			     (type == ENTRY_PADDING && !delta))) {
			page->damaged |= type != ENTRY_PADDING;
			break;
		}
		page->time += delta;
		page->payload = page->at + start;
		page->size = (uint32_t)(end - start);
		page->at += end;
		if (likely(type != ENTRY_PADDING))
			return true;
	}
	page->at = page->end;
	return false;
}

/* Of the last entry: converted to nanoseconds and moved, if the file says how. */
static inline int64_t page_time(const struct dat_file *file, const struct page *page)
{
	uint64_t time = page->time, multiplier = file->tsc_multiplier;

	if (multiplier)
		time = ((time >> 32) * multiplier << (32 - file->tsc_shift)) +
		       ((time & UINT32_MAX) * multiplier >> file->tsc_shift);

	int64_t moved = (int64_t)(time + (uint64_t)file->offset_ns);

	return MIN(MAX(moved, 0), MAX_TIME_NS - 2);
}
