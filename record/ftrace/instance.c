#include "record/ftrace/instance.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/random.h>
#include <unistd.h>

#include "common/log.h"
#include "common/mem.h"
#include "record/system/capabilities.h"

enum {
	TAG_HEX_DIGITS = 8
};

const char *const scope_names[SCOPE_COUNT] = { "system", "target" };

int tracefs_error(void)
{
	const char *directory = tracefs_tracing_dir();
	char *instances = directory ? xasprintf("%s/instances", directory) : NULL;
	int error = !instances ? ENOENT : eaccess(instances, W_OK) < 0 ? errno : 0;

	free(instances);
	return error;
}

bool tracefs_ready(void)
{
	int error = tracefs_error();

	if (!error)
		return true;
	if (geteuid() != 0)
		return fail("no permission to trace: run lrec as root, as in 'sudo lrec record'");

	char *missing = missing_privileges(false);

	if (error == ENOENT)
		log_error("there is no tracefs, and lrec cannot mount it. Either the kernel has no "
			  "CONFIG_FTRACE, or lrec is confined: %s",
			  missing);
	else
		log_error("no permission to trace in %s/instances (%s). lrec is confined: %s",
			  tracefs_tracing_dir(), strerror(error), missing);
	free(missing);
	return false;
}

struct tag tag_new(void)
{
	uint32_t random;
	struct tag tag;

	if (getrandom(&random, sizeof(random), GRND_NONBLOCK) < 0)
		random = (uint32_t)monotonic_ns();
	snprintf(tag.text, sizeof(tag.text), "%d_%0*x", getpid(), TAG_HEX_DIGITS, random);
	return tag;
}

bool tag_parse(const char *name, const char *prefix, struct tag *tag)
{
	if (strncmp(name, prefix, strlen(prefix)) != 0)
		return false;
	name += strlen(prefix);

	size_t digits = strspn(name, "0123456789"), length = digits + 1 + TAG_HEX_DIGITS;

	if (!digits || length >= sizeof(tag->text) || name[digits] != '_' ||
	    strspn(name + digits + 1, "0123456789abcdef") != TAG_HEX_DIGITS ||
	    !strchr("-/", name[length]))
		return false;
	snprintf(tag->text, sizeof(tag->text), "%.*s", (int)length, name);
	return true;
}

char *instance_name(const struct tag *tag, enum scope scope)
{
	return xasprintf(INSTANCE_PREFIX "%s%s", tag->text, scope == SCOPE_TARGET ? "-target" : "");
}

char *instance_directory(const struct tag *tag, enum scope scope)
{
	char *name = instance_name(tag, scope);
	char *directory = xasprintf("%s/instances/%s", tracefs_tracing_dir(), name);

	free(name);
	return directory;
}

int instance_lock(const struct tag *tag)
{
	char *directory = instance_directory(tag, SCOPE_SYSTEM);
	int fd = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	free(directory);
	/* Whoever had the lock before may have removed the instance. */
	if (fd < 0 ||
	    (flock(fd, LOCK_EX | LOCK_NB) == 0 && faccessat(fd, "tracing_on", F_OK, 0) == 0))
		return fd;

	int error = errno;

	close(fd);
	errno = error;
	return -1;
}

/* Until it is locked, a new instance looks like a leftover, and another lrec may remove it. */
static struct tracefs_instance *create_locked(const char *name, const struct tag *tag, int *lock_fd)
{
	enum {
		ATTEMPTS = 500,
		PAUSE_US = 10000
	};

	for (int i = 0; i < ATTEMPTS; i++) {
		struct tracefs_instance *instance = tracefs_instance_create(name);

		if (!instance || (*lock_fd = instance_lock(tag)) >= 0)
			return instance;
		tracefs_instance_free(instance);
		usleep(PAUSE_US);
	}
	errno = EBUSY;
	return NULL;
}

struct tracefs_instance *instance_create(const struct tag *tag, enum scope scope, int *lock_fd)
{
	char *name = instance_name(tag, scope);
	struct tracefs_instance *instance = scope == SCOPE_SYSTEM
						    ? create_locked(name, tag, lock_fd)
						    : tracefs_instance_create(name);

	if (!instance)
		log_error("cannot make a trace instance in %s/instances: %s", tracefs_tracing_dir(),
			  strerror(errno));
	free(name);
	return instance;
}

bool instance_set(struct tracefs_instance *instance, const char *file, const char *value)
{
	return tracefs_instance_file_write(instance, file, value) >= 0 ||
	       fail("the kernel refuses to set %s to '%s': %s", file, value, strerror(errno));
}

/* libtracefs has such calls only from 1.3 on. */
char *event_file_read(struct tracefs_instance *instance, const char *system, const char *name,
		      const char *file)
{
	char *path = xasprintf("events/%s/%s/%s", system, name, file);
	char *text = tracefs_instance_file_read(instance, path, NULL);

	free(path);
	return text;
}

bool event_file_write(struct tracefs_instance *instance, const char *system, const char *name,
		      const char *file, const char *value)
{
	char *path = xasprintf("events/%s/%s/%s", system, name, file);
	bool ok = tracefs_instance_file_append(instance, path, value) >= 0;

	free(path);
	return ok;
}

char *instance_refusal(struct tracefs_instance *instance, int error)
{
	static const char label[] = "error: ";
	char *log =
		error == EINVAL ? tracefs_instance_file_read(instance, "error_log", NULL) : NULL;
	const char *entry = log;

	/* Each entry starts with its time, in brackets. */
	for (const char *at = log; at && (at = strstr(at, "\n[")); at++)
		entry = at;

	const char *reason = entry ? strstr(entry, label) : NULL;
	char *text =
		reason ? xstrndup(reason + strlen(label), strcspn(reason + strlen(label), "\n"))
		       : xstrdup(strerror(error));

	free(log);
	return text;
}
