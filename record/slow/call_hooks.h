/* Takes the hooks off system calls while those are so frequent that the machine would feel it. */
#pragma once

#include "record/bpf/program.h"
#include "record/slow/shared.h"

/* The main thread's. */
struct call_hooks {
	struct program *program;
	struct slow_shared *shared;
	bool can_infer;
	uint64_t *calls; /* of each CPU, when they were last counted */
	int64_t counted_ns, due_ns, pause_ns;
};

/* Sets errno if it fails. Free it in any case. */
bool call_hooks_attach(struct call_hooks *hooks, struct program *program,
		       struct slow_shared *shared);
void call_hooks_free(struct call_hooks *hooks);

/* Returns when to call again, or INT64_MAX. */
int64_t call_hooks_tend(struct call_hooks *hooks, int64_t now_ns);
