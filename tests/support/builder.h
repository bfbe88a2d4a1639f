/* Writes a recording of made-up scheduler events, through the real codec and with no kernel. */
#pragma once

#include "common/bytes.h"

enum {
	STATE_RUNNING = 0,
	STATE_SLEEPING = 1,
	STATE_BLOCKED = 2,
	STATE_ZOMBIE = 0x20,
	STATE_PREEMPTED = 0x100,
};

struct built_thread {
	int32_t tid; /* 0 for idle */
	int32_t prio;
	char comm[16];
};

enum built_wakeup {
	BUILT_WAKING,
	BUILT_WAKEUP,
	BUILT_WAKEUP_NEW,
};

/* How every payload starts. */
struct common_fields {
	uint16_t type;
	uint8_t flags, preempt_count;
	int32_t tid;
};

#define IN_HARDIRQ 0x08
#define FIRST_FREE_FORMAT_ID 10
/* Lines of a format file. */
#define FIELD(declaration, offset, size)                                                           \
	"\tfield:" declaration ";\toffset:" #offset ";\tsize:" #size ";\tsigned:1;\n"
#define COMMON_FIELDS FIELD("unsigned short common_type", 0, 2) FIELD("int common_pid", 4, 4) "\n"

struct builder;

/* DIRECTORY exists. A chunk is closed after CHUNK_EVENTS events, or when full if that is 0. */
struct builder *builder_new(const char *directory, int cpus, int64_t start_ns,
			    uint32_t chunk_events);
/* The same with further notes in the header, such as formats. */
struct builder *builder_new_with(const char *directory, int cpus, int64_t start_ns,
				 uint32_t chunk_events, const struct bytes *header);
void builder_notes(struct builder *builder, const struct bytes *notes);
void builder_payload(struct builder *builder, int cpu, int64_t time_ns, const void *payload,
		     uint32_t size);
void builder_switch(struct builder *builder, int cpu, int64_t time_ns,
		    const struct built_thread *prev, int64_t state,
		    const struct built_thread *next);
/* WAKER_TID is whoever is on the CPU. */
void builder_wakeup(struct builder *builder, int cpu, int64_t time_ns, enum built_wakeup step,
		    int32_t waker_tid, bool in_irq, const struct built_thread *woken);
/* LOST events are missing on the CPU, from its latest event until END_NS. */
void builder_gap(struct builder *builder, int cpu, int64_t end_ns, uint64_t lost);
/* Writes the end, and frees the builder. */
void builder_finish(struct builder *builder, int64_t end_ns);

/* A new empty directory, and its removal with the files in it. */
char *scratch_directory(void);
void remove_scratch_directory(char *path);
