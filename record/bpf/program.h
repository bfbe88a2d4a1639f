/* One of the BPF programs that are built into lrec. All of it ends with its descriptors. */
#pragma once

#include "common/bytes.h"
#include "common/mem.h"

enum program_image {
	PROGRAM_STACKS, /* record/code/stacks.bpf.c */
	PROGRAM_LIGHT,  /* record/light/light.bpf.c */
	PROGRAM_PATHS,  /* record/paths/paths.bpf.c */
	PROGRAM_IDS,    /* record/bpf/id_pairs.bpf.c */
};

struct bpf_link;

struct mapped_memory {
	const struct bpf_map *map;
	void *start;
	size_t size;
};

struct attachment {
	const struct bpf_program *function;
	struct bpf_link *link;
};

/* Starts as { 0 }. */
struct program {
	struct bpf_object *object;
	VECTOR(struct attachment) attachments;
	VECTOR(struct mapped_memory) memories;
	bool has_ring;
};

/*
 * Returns NULL, or why it failed, for the caller to free. Close it in any case. An array without a
 * size gets an element for each CPU.
 */
char *program_load(struct program *program, enum program_image image);
/* The same without the functions whose names hold WORD, which this kernel may have no place for. It
 * sets errno to ESRCH if that is so of another. */
char *program_load_without(struct program *program, enum program_image image, const char *word);
void program_close(struct program *program);

/* These set errno if they fail. NAME is a function's or a map's. */
bool program_attach(struct program *program, const char *name);
bool program_attach_kprobe(struct program *program, const char *name, const char *function);
/* Takes over FD, a perf event or -1. */
bool program_attach_event(struct program *program, const char *name, int fd);
/* All elements of an array, which the program shares. Its variables are the array ".bss". */
void *program_memory(struct program *program, const char *name);
/* A new descriptor of an array, for another process to map. */
int program_open_map(const struct program *program, const char *name);
/* FD is a perf event of that CPU. */
bool program_send_to(struct program *program, const char *name, int cpu, int fd);

void program_detach(struct program *program, const char *name);

/* How often the kernel has passed over a function since it was already running on that CPU. */
uint64_t program_skipped_runs(const struct program *program);

/* Appends what an iterator writes, if it is attached. */
void program_iterate(const struct program *program, const char *name, struct bytes *out);
/* Runs a function on the calling thread, and returns its result, or 0. */
uint32_t program_run(const struct program *program, const char *name);
