/* Finds the file behind a mapping, and keeps those that were read lately. */
#pragma once

#include <sys/stat.h>

#include "record/unwind/address_spaces.h"
#include "record/unwind/binary.h"
#include "record/unwind/suspects.h"

/* Starts as { SUSPECTS }. */
struct binaries {
	struct suspects *suspects;
	struct map by_key;
};

/* MAPPING has a file, and is one of process PID's. -1 if that cannot be found. */
int mapping_open(int32_t pid, const struct mapping *mapping, struct stat *status);
/* NULL if the file cannot be found or read. */
struct binary *binaries_find(struct binaries *binaries, int32_t pid, struct mapping *mapping,
			     int64_t now_ns);
/* Frees those not used since BEFORE_NS, and the oldest of the rest if they take too much memory. */
void binaries_expire(struct binaries *binaries, int64_t before_ns);
