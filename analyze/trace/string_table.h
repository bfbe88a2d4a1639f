/*
 * Interned text: equal text has one address. A string is lasting, or else transient: a name that a
 * workload can make ever new. A follower sweeps those away unless their holders mark them.
 */
#pragma once

#include <pthread.h>

#include "common/map.h"

struct string_table {
	pthread_mutex_t lock; /* an input's own thread interns too; a follower has none */
	struct map by_hash;
	struct map marked; /* by address */
	size_t transient;  /* how many are */
	size_t sweep_at;
	uint64_t sweeps; /* a cached address holds while this stays the same */
};

void string_table_init(struct string_table *table);
void string_table_free(struct string_table *table);

/* A terminated copy. Text that was once interned as lasting stays so. */
const char *string_intern(struct string_table *table, const char *text, size_t length,
			  bool is_lasting);

static inline bool string_table_wants_sweep(const struct string_table *table)
{
	return table->transient >= table->sweep_at;
}

/* Spares TEXT in the next sweep. It may be any string, or NULL. */
void string_mark(struct string_table *table, const char *text);

static inline bool string_is_marked(const struct string_table *table, const char *text)
{
	return map_get(&table->marked, (uintptr_t)text, 0);
}

void string_table_sweep(struct string_table *table);
