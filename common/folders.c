#include "common/folders.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>

enum {
	NFTW_DESCRIPTORS = 8
};

const char *temporary_root(void)
{
	const char *chosen = getenv("TMPDIR");

	return chosen && *chosen ? chosen : "/tmp";
}

static int remove_entry(const char *path, const struct stat *file, int type, struct FTW *walk)
{
	(void)file, (void)type, (void)walk;
	remove(path);
	return 0;
}

void remove_tree(const char *path)
{
	nftw(path, remove_entry, NFTW_DESCRIPTORS, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}
