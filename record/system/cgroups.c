#include "record/system/cgroups.h"

#include <ctype.h>
#include <fts.h>
#include <mntent.h>
#include <unistd.h>

#include "common/cgroup_path.h"
#include "common/format/notes.h"
#include "record/system/files.h"
#include "record/system/namespace.h"

/* Each line is "NUMBER:CONTROLLERS:PATH". */
static int number_of_cpu_hierarchy(void)
{
	struct bytes file = { 0 };
	int number = 0;

	for (char *rest = read_file(&file, "/proc/self/cgroup"); rest && *rest;) {
		char *line = strsep(&rest, "\n");
		int own = (int)strtol(strsep(&line, ":"), NULL, 10);

		for (char *controllers = strsep(&line, ":"); controllers;)
			if (strcmp(strsep(&controllers, ","), "cpu") == 0)
				number = own;
	}
	bytes_free(&file);
	return number;
}

void cgroups_visit(const struct cgroup_hierarchy *hierarchy, const char *path,
		   cgroup_visitor *visit, void *context)
{
	if (!hierarchy->mount)
		return;

	char *root = xasprintf("%s%s", hierarchy->mount, path[1] ? path : "");
	FTS *tree =
		fts_open((char *[]){ root, NULL }, FTS_PHYSICAL | FTS_NOCHDIR | FTS_NOSTAT, NULL);

	for (const FTSENT *entry; tree && (entry = fts_read(tree));) {
		const char *within = entry->fts_path + strlen(hierarchy->mount);

		if (entry->fts_info == FTS_D)
			visit(context, entry->fts_path, *within ? within : "/");
	}
	if (tree)
		fts_close(tree);
	free(root);
}

void cgroup_read_processes(const char *directory, id_list *pids)
{
	char *list = xasprintf("%s/cgroup.procs", directory);

	read_ids(list, pids);
	free(list);
}

/* As /proc gives it: from the root of the cgroup namespace, with "/.." for each step above that. */
static const char *relative_cgroup(int number, int32_t pid, struct bytes *file)
{
	for (char *rest = read_file(file, "/proc/%d/cgroup", pid); rest && *rest;) {
		char *line = strsep(&rest, "\n");

		if (strtol(strsep(&line, ":"), NULL, 10) == number && strsep(&line, ":"))
			return line;
	}
	return NULL;
}

const char *cgroup_resolve(const char *root, const char *relative, struct bytes *out)
{
	size_t kept = strlen(root);

	for (; cgroup_contains("/..", relative); relative += strlen("/.."))
		while (kept && root[--kept] != '/')
			;

	char *path = xasprintf("%.*s%s", (int)kept, root, strcmp(relative, "/") ? relative : "");

	out->size = 0;
	bytes_puts(out, *path ? path : "/");
	free(path);
	return bytes_text(out);
}

const char *cgroup_of(const struct cgroup_hierarchy *hierarchy, int32_t pid, struct bytes *file)
{
	const char *path = relative_cgroup(hierarchy->number, pid, file);

	return path && hierarchy->namespace_root
		       ? cgroup_resolve(hierarchy->namespace_root, path, file)
		       : path;
}

/* The recorder's own cgroup has both a path in the mount and one in the namespace. */
static void find_namespace_root(void *context, const char *directory, const char *path)
{
	struct cgroup_hierarchy *hierarchy = context;
	struct bytes file = { 0 };
	id_list pids = { 0 };

	if (!hierarchy->namespace_root)
		cgroup_read_processes(directory, &pids);

	const char *relative = id_list_has(&pids, getpid())
				       ? relative_cgroup(hierarchy->number, getpid(), &file)
				       : NULL;
	size_t below = relative && relative[1] ? strlen(relative) : 0, length = strlen(path);

	if (relative && below <= length)
		hierarchy->namespace_root = xstrndup(path, path[1] ? length - below : 0);
	free(pids.at);
	bytes_free(&file);
}

static char *find_mount(const char *root, const char *list, int number)
{
	FILE *mounts = setmntent(list, "re");
	char *found = NULL;

	for (const struct mntent *entry; mounts && !found && (entry = getmntent(mounts));)
		if (number ? strcmp(entry->mnt_type, "cgroup") == 0 && hasmntopt(entry, "cpu")
			   : strcmp(entry->mnt_type, "cgroup2") == 0)
			found = xasprintf("%s%s", root, entry->mnt_dir);
	if (mounts)
		endmntent(mounts);
	return found;
}

struct cgroup_hierarchy cgroups_find(void)
{
	struct cgroup_hierarchy found = { .number = number_of_cpu_hierarchy() };
	const char *host = host_root();

	if (host)
		found.mount = find_mount(host, "/proc/1/mounts", found.number);
	if (!found.mount)
		found.mount = find_mount("", "/proc/self/mounts", found.number);
	if (in_cgroup_namespace())
		cgroups_visit(&found, "/", find_namespace_root, &found);
	return found;
}

void cgroups_free(struct cgroup_hierarchy *hierarchy)
{
	free(hierarchy->mount);
	free(hierarchy->namespace_root);
}

static void add_members(void *pids, const char *directory, const char *path)
{
	(void)path;
	cgroup_read_processes(directory, pids);
}

void cgroup_list_processes(const struct cgroup_hierarchy *hierarchy, const char *path,
			   id_list *pids)
{
	cgroups_visit(hierarchy, path, add_members, pids);
}

/* Without a quota, the file starts with "max" in version 2, and with -1 in version 1. */
static void note_quota(void *notes, const char *directory, const char *path)
{
	struct bytes file = { 0 };
	const char *quota = read_file(&file, "%s/cpu.max", directory);

	if (!quota)
		quota = read_file(&file, "%s/cpu.cfs_quota_us", directory);

	bool has_quota = quota && isdigit((unsigned char)*quota);
	long throttled = quota ? number_after(read_file(&file, "%s/cpu.stat", directory),
					      "nr_throttled ", 10)
			       : 0;

	if (has_quota || throttled)
		note_add(notes, "quota", note_text(path), note_int(has_quota), note_int(throttled));
	bytes_free(&file);
}

void note_cgroup_quotas(const struct cgroup_hierarchy *hierarchy, struct bytes *notes)
{
	if (!hierarchy->mount)
		return;
	note_add(notes, "cgroups", note_int(hierarchy->number));
	cgroups_visit(hierarchy, "/", note_quota, notes);
}
