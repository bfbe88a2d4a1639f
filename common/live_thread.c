#include "common/live_thread.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int32_t live_thread_of(int32_t pid)
{
	char path[64], byte;
	int32_t found = 0;

	snprintf(path, sizeof(path), "/proc/%d/task", pid);

	DIR *threads = opendir(path);

	if (!threads)
		return 0;
	for (struct dirent *entry; !found && (entry = readdir(threads));) {
		int32_t tid = (int32_t)strtol(entry->d_name, NULL, 10);

		snprintf(path, sizeof(path), "%d/exe", tid);
		if (readlinkat(dirfd(threads), path, &byte, 1) > 0)
			found = tid;
	}
	closedir(threads);
	return found;
}
