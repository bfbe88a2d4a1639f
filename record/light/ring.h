/* The ring of one CPU. It puts the events in order, since some are dated back. */
#pragma once

#include <pthread.h>

#include "record/bpf/output.h"
#include "record/light/histograms.h"

/* Events that the recorder makes itself. */
struct event_queue {
	pthread_mutex_t lock;
	struct bytes events;
};

/* One of the rings gets the last two, and frees HISTOGRAMS. NULL with errno set. */
struct ring *light_ring_open(struct program *program, int cpu, size_t size,
			     struct histograms *histograms, struct event_queue *queue);
/* Appends nothing if it is another kind of event. */
void light_stack_addresses(const struct light_stack *stack, address_list *addresses);
