#include "analyze/symbols/mapped_paths.h"

#include <dirent.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "common/live_thread.h"

/* Only root may follow these links. A deleted file's has a remark after the name. */
static char *find_mapping(int32_t tid, const char *path)
{
	char *folder = xasprintf("/proc/%d/map_files", tid), *found = NULL, target[PATH_MAX];
	DIR *links = opendir(folder);
	size_t length = strlen(path);

	for (struct dirent *link; links && !found && (link = readdir(links));) {
		ssize_t size = readlinkat(dirfd(links), link->d_name, target, sizeof(target));

		if (size >= (ssize_t)length && memcmp(target, path, length) == 0 &&
		    ((size_t)size == length || target[length] == ' '))
			found = xasprintf("%s/%s", folder, link->d_name);
	}
	if (links)
		closedir(links);
	free(folder);
	return found;
}

text_list mapped_paths(int32_t pid, const char *path, char **root)
{
	int32_t tid = pid > 0 ? live_thread_of(pid) : 0;
	text_list paths = { 0 };

	if (!tid)
		return paths;
	*root = xasprintf("/proc/%d/root", tid);
	*vector_push(&paths) = xasprintf("%s%s", *root, path);
	*vector_push(&paths) = xasprintf("/proc/%d/exe", tid);

	char *mapping = find_mapping(tid, path);

	if (mapping)
		*vector_push(&paths) = mapping;
	return paths;
}
