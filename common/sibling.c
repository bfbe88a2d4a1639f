#include "common/sibling.h"

#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "common/mem.h"

char *sibling_program(const char *name)
{
	char self[PATH_MAX];
	ssize_t length = readlink("/proc/self/exe", self, sizeof(self));
	const char *slash = length > 0 ? memrchr(self, '/', (size_t)length) : NULL;
	char *beside = slash ? xasprintf("%.*s/%s", (int)(slash - self), self, name) : NULL;

	if (beside && access(beside, X_OK) == 0)
		return beside;
	free(beside);
	return xstrdup(name);
}
