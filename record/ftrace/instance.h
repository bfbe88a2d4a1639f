/*
 * The private tracefs instances of a recorder. A recorder has a tag, "PID_RANDOM", which is unique
 * across pid namespaces. It names the instances (lrec-TAG, lrec-TAG-target) and the group of the
 * probes (lrec_TAG). The recorder is alive for as long as it holds a lock on lrec-TAG.
 */
#pragma once

#include <tracefs.h>

#include "common/base.h"

#define INSTANCE_PREFIX "lrec-"
#define PROBE_GROUP_PREFIX "lrec_"

enum scope {
	SCOPE_SYSTEM, /* every thread */
	SCOPE_TARGET, /* behind a pid filter, which covers a whole instance */
	SCOPE_COUNT,
};

extern const char *const scope_names[SCOPE_COUNT];

struct tag {
	char text[32];
};

/* Mounts tracefs if need be, and says what is wrong if this user cannot trace. */
bool tracefs_ready(void);
/* The same without a message: 0, or an errno. */
int tracefs_error(void);

struct tag tag_new(void);
/* False unless NAME is PREFIX, a tag, and then nothing that could be part of one. */
bool tag_parse(const char *name, const char *prefix, struct tag *tag);

/* The caller frees these. */
char *instance_name(const struct tag *tag, enum scope scope);
char *instance_directory(const struct tag *tag, enum scope scope);

/* A descriptor that holds the lock. -1 with EWOULDBLOCK if it is held, ENOENT with no instance. */
int instance_lock(const struct tag *tag);
/* Making the system instance also sets *LOCK_FD. NULL after an error message. */
struct tracefs_instance *instance_create(const struct tag *tag, enum scope scope, int *lock_fd);

/* Writes a file of the instance; on failure, says so. */
bool instance_set(struct tracefs_instance *instance, const char *file, const char *value);
/* These take an event's FILE. INSTANCE may be NULL, for the top level. Failure sets errno. */
char *event_file_read(struct tracefs_instance *instance, const char *system, const char *name,
		      const char *file);
/* It appends, since truncating a trigger's file would remove the others. */
bool event_file_write(struct tracefs_instance *instance, const char *system, const char *name,
		      const char *file, const char *value);
/* The kernel's explanation of the last refused write, or ERROR's. The caller frees it. */
char *instance_refusal(struct tracefs_instance *instance, int error);
