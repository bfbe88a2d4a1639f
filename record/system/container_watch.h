/* Notes the containers that start during a recording, and the processes that are new in any. */
#pragma once

#include "record/system/state_dump.h"

/* Starts as { 0 }. */
struct container_watch {
	/* By container and process, at the last scan. Process 0 is the container. */
	struct map seen;
	bool has_scanned;
};

/* As of TIME_NS. It may append nothing. False if there is no container, and never was. */
bool container_watch_scan(struct container_watch *watch, const struct state_dump *state_dump,
			  int64_t time_ns, struct bytes *notes);
void container_watch_free(struct container_watch *watch);
