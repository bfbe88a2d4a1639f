/* What a descriptor refers to. Files are counted references, so a closed one takes no memory. */
#pragma once

#include "analyze/trace/trace.h"

enum socket_role {
	ROLE_NONE, /* no socket that could carry requests */
	ROLE_UNKNOWN,
	ROLE_IN,  /* accepted, or the listener itself */
	ROLE_OUT, /* connected */
};

struct file {
	int64_t references;
	int64_t descriptors;  /* 0 once no process has it open */
	const char *interned; /* the path, until the sweep after `interned_in` */
	uint64_t interned_in;
	enum fd_class class;
	enum socket_role role;
	const char *endpoint;          /* of a socket: the server's address, interned; or NULL */
	struct connection *connection; /* of a socket, while that is open; or NULL */
	bool cut;                      /* `path` is only the start of the name, and ends in "..." */
	char path[];                   /* or a description, such as "pipe" or "socket:inet" */
};

/* Each of these returns a new reference. */
struct file *file_new(const char *path, enum fd_class class);
/* For the name given to open(). NULL if the kernel could not read it. DIRECTORY may be NULL. */
struct file *file_opened(const struct trace *trace, const struct file *directory, const char *name,
			 size_t length);
struct file *file_socket(uint64_t family);
/* NULL if LISTENER is. */
struct file *file_accepted(struct file *listener);

/* These take NULL too. The first gives a transient string. */
const char *file_interned_path(struct trace *trace, struct file *file);

static inline struct file *file_hold(struct file *file)
{
	if (file)
		file->references++;
	return file;
}

static inline void file_release(struct file *file)
{
	if (file && !--file->references)
		free(file);
}

static inline void file_assign(struct file **holder, struct file *file)
{
	file_hold(file);
	file_release(*holder);
	*holder = file;
}

static inline const char *file_path(const struct file *file)
{
	return file ? file->path : NULL;
}
