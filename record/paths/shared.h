/* What the recorder shares with its BPF program, which includes this too. */
#pragma once

#include "record/bpf/wanted.h"

/* It is no id of ftrace's or of the light source. */
#define PATH_EVENT_ID 64999
#define PATH_SIZE 4096
#define NO_CALL (-1)

/* The payload starts at `id`, is laid out as ftrace's are, and ends with the name. */
struct path_event {
	__u64 time_ns;
	__u16 id, unused;
	__s32 tid;
	__u16 path_at, path_size;
	char path[PATH_SIZE];
};

struct paths_shared {
	struct wanted wanted;
	/* The calls whose first argument is a name, and those whose second is. */
	__s32 opens[2], opens_at[2];
};
