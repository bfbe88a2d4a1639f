/* In a pid namespace, only BPF can tell by which ids the kernel traces other processes. */
#pragma once

#include "record/bpf/program.h"
#include "record/system/kernel_ids.h"

/* Has IDS ask PROGRAM from now on. Returns NULL, or why it failed, for the caller to free. */
char *id_lister_open(struct program *program, struct kernel_ids *ids);
