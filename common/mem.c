#include "common/mem.h"

#include <malloc.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

static void *checked(void *memory)
{
	if (!memory) {
		fputs("lrec: out of memory\n", stderr);
		abort();
	}
	return memory;
}

void *xmalloc(size_t size)
{
	return checked(malloc(size ? size : 1));
}

void *xmalloc_lines(size_t size)
{
	return checked(
		aligned_alloc(CACHE_LINE, (size + CACHE_LINE - 1) / CACHE_LINE * CACHE_LINE));
}

void *xcalloc(size_t count, size_t size)
{
	return checked(calloc(count ? count : 1, size));
}

void *xrealloc(void *old, size_t count, size_t size)
{
	return checked(reallocarray(old, count ? count : 1, size));
}

char *xstrdup(const char *text)
{
	return checked(strdup(text));
}

void text_replace(char **kept, const char *text)
{
	if (!text || (*kept && strcmp(*kept, text) == 0))
		return;
	free(*kept);
	*kept = xstrdup(text);
}

char *xstrndup(const char *text, size_t length)
{
	return checked(strndup(text, length));
}

char *xvasprintf(const char *format, va_list args)
{
	char *text;

	return checked(vasprintf(&text, format, args) < 0 ? NULL : text);
}

char *xasprintf(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	char *text = xvasprintf(format, args);
	va_end(args);
	return text;
}

/* At least a page, on any machine. */
#define GUARD_SIZE ((size_t)64 << 10)

void *sparse_new(size_t size)
{
	char *all =
		mmap(NULL, size + 2 * GUARD_SIZE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	bool ok =
		all != MAP_FAILED && mprotect(all + GUARD_SIZE, size, PROT_READ | PROT_WRITE) == 0;

	return checked(ok ? all + GUARD_SIZE : NULL);
}

void sparse_free(void *memory, size_t size)
{
	munmap((char *)memory - GUARD_SIZE, size + 2 * GUARD_SIZE);
}

/* Grows the heap at once, by addresses that take no memory until they are used, and marks those. */
static void mark_heap(void)
{
#ifdef M_ARENA_MAX
	const size_t size = (size_t)512 << 20, huge_page = 2 << 20;

	if (sizeof(size) < 8 || !mallopt(M_TRIM_THRESHOLD, -1) || !mallopt(M_ARENA_MAX, 1) ||
	    !mallopt(M_MMAP_MAX, 0))
		return;

	char *block = malloc(size + huge_page);

	if (block)
		madvise(block + (huge_page - (uintptr_t)block % huge_page), size, MADV_HUGEPAGE);
	free(block);
#endif
}

void heap_prefer_huge_pages(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, mark_heap);
}

void *array_reserve(void *array, size_t *capacity, size_t needed, size_t size)
{
	if (array && needed <= *capacity)
		return array;

	size_t grown = MAX(MAX(needed, *capacity * 2), 4);
	char *larger = xrealloc(array, grown, size);

	memset(larger + *capacity * size, 0, (grown - *capacity) * size);
	*capacity = grown;
	return larger;
}

void *array_renew(void *array, size_t *capacity, size_t needed, size_t size)
{
	if (array && needed <= *capacity)
		return array;
	free(array);
	*capacity = needed + needed / 16;
	return xrealloc(NULL, *capacity, size);
}
