/* The recorder's side of light.bpf.c: its hooks, its listings, and what it shows to be stuck. */
#pragma once

#include "record/light/ring.h"

struct watch {
	struct program program;
	struct light_shared *shared;
	const char *const *hooks; /* on what arrives and is sent, for this kernel */
	bool sees_requests;
	struct event_queue queue;
	pthread_mutex_t listing_lock;
};

/* Returns NULL, or why it failed, for the caller to free. Close it in any case. */
char *watch_open(struct watch *self, bool has_targets);
void watch_close(struct watch *self);

/* It finds the listeners, so call it once the targets are known. */
void watch_visit_sockets(struct watch *self);
/* Without its hooks, the watch counts nothing, and knows what is open only as of the last poll. */
void watch_unhook(struct watch *self);
void watch_poll(struct watch *self);
/* If it fails, it warns and stays without them. */
bool watch_hook(struct watch *self);
/* Whether the kernel stacks of long sleeps are taken. */
void watch_take_stacks(struct watch *self, bool takes);
/*
 * Turn it on after ftrace's calls, so that a name follows its call's entry, and off before them.
 * Returns from when that holds.
 */
int64_t watch_name_descriptors(struct watch *self, bool names);
/* Forgets the slow requests whose sockets are gone. */
void watch_forget_closed(struct watch *self, int64_t now_ns);
/* The age of the oldest request that is open, or 0. */
int64_t watch_oldest(const struct watch *self, int64_t now_ns);

/* These append events that are dated by when the thing began. */
void watch_list_threads(struct watch *self, int64_t recent_ns, struct bytes *events);
void watch_list_requests(struct watch *self, struct bytes *events);

#define for_each_event(event, events)                                                              \
	for (struct light_header * (event) = (void *)(events)->data;                               \
	     (event) && (uint8_t *)(event) < (events)->data + (events)->size;                      \
	     (event) = (void *)((uint8_t *)(event) + (event)->size))
