/*
 * Allocation that cannot fail. Sizes that come from a file are checked against a limit first, so
 * running out means that the machine is out of memory, and the process aborts with a message.
 */
#pragma once

#include <stdarg.h>
#include <stdlib.h>

#include "common/base.h"

void *xmalloc(size_t size) __attribute__((returns_nonnull));
/* Starts at a cache line. */
void *xmalloc_lines(size_t size) __attribute__((returns_nonnull));
void *xcalloc(size_t count, size_t size) __attribute__((returns_nonnull));
void *xrealloc(void *old, size_t count, size_t size) __attribute__((returns_nonnull));
char *xstrdup(const char *text) __attribute__((returns_nonnull));
char *xstrndup(const char *text, size_t length) __attribute__((returns_nonnull));
/* Frees *KEPT and makes it a copy of TEXT, unless that is NULL. */
void text_replace(char **kept, const char *text);
char *xasprintf(const char *format, ...) PRINTF_LIKE(1) __attribute__((returns_nonnull));
char *xvasprintf(const char *format, va_list args) __attribute__((returns_nonnull));

/* Zeros, of which only the pages in use take memory or time. A step off either end faults. */
void *sparse_new(size_t size) __attribute__((returns_nonnull));
void sparse_free(void *memory, size_t size);

/*
 * For a process that will reach all over a large heap, and so spend much of its time translating
 * addresses. What threads allocate from now on lies in huge pages, if the system offers them.
 * It changes malloc() for the whole process, so it is for main() to call.
 */
void heap_prefer_huge_pages(void);

/* Returns ARRAY with room for NEEDED elements. New elements are zero. */
void *array_reserve(void *array, size_t *capacity, size_t needed, size_t size)
	__attribute__((returns_nonnull));

/* The same, but the elements are unspecified, and there is little more room than is needed. */
void *array_renew(void *array, size_t *capacity, size_t needed, size_t size)
	__attribute__((returns_nonnull));

/* A growing array: `VECTOR(int) numbers = { 0 }; *vector_push(&numbers) = 7; free(numbers.at);` */
#define VECTOR(type)                                                                               \
	struct {                                                                                   \
		__typeof__(type) *at;                                                              \
		size_t count, capacity;                                                            \
	}

#define vector_push(vector)                                                                        \
	((vector)->at = array_reserve((vector)->at, &(vector)->capacity, (vector)->count + 1,      \
				      sizeof(*(vector)->at)),                                      \
	 &(vector)->at[(vector)->count++])

/* An empty vector may have no array, and C allows no sum with a null pointer. */
#define vector_from(vector, index) ((index) ? (vector)->at + (index) : (vector)->at)
#define vector_end(vector) vector_from(vector, (vector)->count)

/* Gives it SIZE elements, which are all to be filled in. */
#define vector_renew(vector, size)                                                                 \
	((vector)->at = array_renew((vector)->at, &(vector)->capacity, (vector)->count = (size),   \
				    sizeof(*(vector)->at)))
