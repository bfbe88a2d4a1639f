#include "analyze/symbols/debuginfod.h"

#include <stdlib.h>
#include <unistd.h>

#include "common/build_id.h"
#include "common/lazy_library.h"

/* Of <elfutils/debuginfod.h>. */
struct client_library {
	void *(*begin)(void);
	int (*find_debuginfo)(void *client, const char *build_id, int length, char **path);
	void (*end)(void *client);
};

static const struct lazy_function functions[] = {
	{ "debuginfod_begin", offsetof(struct client_library, begin) },
	{ "debuginfod_find_debuginfo", offsetof(struct client_library, find_debuginfo) },
	{ "debuginfod_end", offsetof(struct client_library, end) },
};

char *debuginfod_download(const char *build_id)
{
	const char *servers = getenv("DEBUGINFOD_URLS");
	struct client_library library;
	char *path = NULL;

	if (!servers || !*servers || !build_id_is_valid(build_id) ||
	    lazy_library_load("libdebuginfod.so.1", functions, ARRAY_SIZE(functions), &library))
		return NULL;

	void *client = library.begin();
	/* A length of 0 says that the id is in hexadecimal. */
	int fd = client ? library.find_debuginfo(client, build_id, 0, &path) : -1;

	library.end(client);
	if (fd < 0)
		return NULL;
	close(fd);
	return path;
}
