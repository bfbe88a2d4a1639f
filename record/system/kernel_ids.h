/*
 * In a pid namespace, /proc and perf events give a thread's local id, and the kernel traces it by
 * another. The recorder keeps to local ids, and a recording to the kernel's.
 *
 * Any thread may call these. IDS is NULL outside a namespace, where the two are the same.
 */
#pragma once

#include <pthread.h>

#include "common/map.h"
#include "common/opts.h"

struct id_pair {
	int32_t local, kernel;
};

/* It remembers threads that have ended, until their ids are used again. */
struct kernel_ids {
	pthread_mutex_t lock;
	struct map by_local, by_kernel;
	/* Appends a struct id_pair for each thread in the namespace. May be NULL. */
	void (*list)(void *context, struct bytes *pairs);
	void *context;
};

struct kernel_ids *kernel_ids_new(void);
void kernel_ids_free(struct kernel_ids *ids);
void kernel_ids_add(struct kernel_ids *ids, struct id_pair pair);
/* Learns of the threads that exist now. */
void kernel_ids_update(struct kernel_ids *ids);

/* 0 if it is unknown. */
int32_t kernel_id_of(struct kernel_ids *ids, int32_t local);
/* These drop the ids that are unknown. */
void ids_to_kernel(struct kernel_ids *ids, id_list *list);
void ids_to_local(struct kernel_ids *ids, id_list *list);
/* Appends NOTES to OUT with the kernel's ids, but none that is about an unknown thread. */
void notes_to_kernel_ids(struct kernel_ids *ids, const struct bytes *notes, struct bytes *out);
