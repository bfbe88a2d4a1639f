/* Takes bytes apart. Reading past the end gives zeros and sets `failed`. */
#pragma once

#include "analyze/trace/tracedat_format.h"
#include "common/mem.h"

struct scan {
	const uint8_t *at, *end;
	bool big_endian, failed;
};

static inline const uint8_t *scan_bytes(struct scan *scan, uint64_t size)
{
	const uint8_t *bytes = scan->at;

	scan->failed |= size > (uint64_t)(scan->end - scan->at);
	scan->at = scan->failed ? scan->end : scan->at + size;
	return scan->failed ? NULL : bytes;
}

static inline uint64_t scan_number(struct scan *scan, size_t size)
{
	const uint8_t *bytes = scan_bytes(scan, size);

	return bytes ? load_number(bytes, size, scan->big_endian) : 0;
}

static inline const char *scan_string(struct scan *scan)
{
	size_t length = strnlen((const char *)scan->at, (size_t)(scan->end - scan->at));
	const uint8_t *text = scan_bytes(scan, length + 1);

	return text ? (const char *)text : "";
}

static inline size_t scan_left(const struct scan *scan)
{
	return (size_t)(scan->end - scan->at);
}

/* The bytes that follow their count, which is WIDTH bytes wide. */
static inline struct scan scan_counted(struct scan *scan, size_t width)
{
	const uint8_t *start = scan_bytes(scan, scan_number(scan, width));

	return (struct scan){ start ? start : scan->at, scan->at, scan->big_endian, scan->failed };
}

/* A terminated copy of all that is left. */
static inline char *scan_copy(const struct scan *scan)
{
	return xstrndup((const char *)scan->at, scan_left(scan));
}
