#include "record/write/staging.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "common/folders.h"
#include "common/log.h"
#include "common/mem.h"
#include "record/system/files.h"
#include "record/write/directory.h"

char *staging_create(void)
{
	char *path = xasprintf("%s/lrec-why-XXXXXX", temporary_root());

	if (mkdtemp(path))
		return path;
	log_error("cannot make a folder in %s: %m. Set TMPDIR to another place.", temporary_root());
	free(path);
	return NULL;
}

static bool take_files(const char *staged, const struct directory *output)
{
	DIR *listing = opendir(staged);
	int error = listing ? 0 : errno;

	for (const struct dirent *entry; listing && !error && (entry = readdir(listing));)
		if (entry->d_name[0] != '.')
			error = directory_link_file(output, dirfd(listing), entry->d_name,
						    output->fd);
	if (listing)
		closedir(listing);
	if (!error)
		return true;
	directory_remove_files(output->fd);
	unlinkat(output->parent_fd, output->name, AT_REMOVEDIR);
	return fail("cannot move the recording to %s: %s", output->path, strerror(error));
}

bool staging_copy(const char *staged, const char *path, bool is_named)
{
	struct directory output;
	bool moved = directory_check(&output, path, is_named) && directory_create(&output) &&
		     take_files(staged, &output);

	directory_close(&output);
	return moved;
}

void staging_remove(const char *staged)
{
	int fd = open(staged, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

	if (fd >= 0)
		directory_remove_files(fd);
	close_fd(&fd);
	rmdir(staged);
}
