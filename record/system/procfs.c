#include "record/system/procfs.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "common/format/notes.h"
#include "common/pattern.h"
#include "common/units.h"
#include "record/system/clock.h"
#include "record/system/files.h"

enum {
	PF_KTHREAD = 0x00200000
};

struct task_stat {
	const char *name;
	int32_t parent;
	bool in_kernel;
	char state[2];
};

bool id_list_has(const id_list *ids, int32_t id)
{
	for (size_t i = 0; i < ids->count; i++)
		if (ids->at[i] == id)
			return true;
	return false;
}

static int compare_ids(const void *a, const void *b)
{
	return *(const int32_t *)a - *(const int32_t *)b;
}

void id_list_sort(id_list *ids)
{
	size_t kept = 0;

	if (ids->count)
		qsort(ids->at, ids->count, sizeof(*ids->at), compare_ids);
	for (size_t i = 0; i < ids->count; i++)
		if (!kept || ids->at[i] != ids->at[kept - 1])
			ids->at[kept++] = ids->at[i];
	ids->count = kept;
}

bool sorted_ids_have(const id_list *ids, int32_t id)
{
	return ids->count && bsearch(&id, ids->at, ids->count, sizeof(*ids->at), compare_ids);
}

/* Appends the entries of a directory that are numbers. Frees PATH. */
static void list_numbers(char *path, id_list *numbers)
{
	DIR *directory = opendir(path);
	int64_t number;

	free(path);
	if (!directory)
		return;
	for (const struct dirent *entry; (entry = readdir(directory));)
		if (parse_integer(entry->d_name, &number))
			*vector_push(numbers) = (int32_t)number;
	closedir(directory);
}

void list_processes(id_list *pids)
{
	list_numbers(xstrdup("/proc"), pids);
}

void list_threads(int32_t pid, id_list *tids)
{
	list_numbers(xasprintf("/proc/%d/task", pid), tids);
}

void read_ids(const char *path, id_list *ids)
{
	struct bytes file = { 0 };

	for (char *at = read_file(&file, "%s", path), *end; at; at = end == at ? NULL : end) {
		long id = strtol(at, &end, 10);

		if (id > 0)
			*vector_push(ids) = (int32_t)id;
	}
	bytes_free(&file);
}

long number_after(const char *text, const char *label, int base)
{
	const char *at = text ? strstr(text, label) : NULL;

	return at ? strtol(at + strlen(label), NULL, base) : 0;
}

int32_t process_of(int32_t tid)
{
	struct bytes file = { 0 };
	long pid = number_after(read_file(&file, "/proc/%d/status", tid), "\nTgid:", 10);

	bytes_free(&file);
	return (int32_t)pid;
}

int32_t inner_id_in(const char *status)
{
	static const char label[] = "\nNSpid:\t";
	const char *ids = status ? strstr(status, label) : NULL;

	if (!ids)
		return 0;
	ids += strlen(label);
	return (int32_t)number_after(memrchr(ids, '\t', strcspn(ids, "\n")), "\t", 10);
}

/* "TID (NAME) STATE PARENT GROUP SESSION TTY TTY_GROUP FLAGS ...", where NAME can be anything. */
static bool read_stat(int32_t pid, int32_t tid, struct bytes *file, struct task_stat *stat)
{
	char *text = read_file(file, "/proc/%d/task/%d/stat", pid, tid);
	char *open = text ? strchr(text, '(') : NULL, *at = text ? strrchr(text, ')') : NULL;
	long long fields[6];

	if (!open || !at || strnlen(at, 3) < 3)
		return false;

	char state = at[2];

	*at = '\0';
	at += 3;
	for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
		fields[i] = strtoll(at, &at, 10);
	*stat = (struct task_stat){
		open + 1, (int32_t)fields[0], fields[5] & PF_KTHREAD, { state }
	};
	return true;
}

int32_t parent_of(int32_t pid, struct bytes *file)
{
	struct task_stat stat;

	return read_stat(pid, pid, file, &stat) ? stat.parent : -1;
}

void add_descendants(id_list *pids)
{
	id_list all = { 0 }, parents = { 0 };
	struct bytes file = { 0 };
	size_t roots = pids->count;
	int32_t self = getpid();

	list_processes(&all);
	for (size_t i = 0; i < all.count; i++) {
		bool wanted = all.at[i] != self &&
			      !id_list_has(&(id_list){ pids->at, roots, 0 }, all.at[i]);

		*vector_push(&parents) = wanted ? parent_of(all.at[i], &file) : -1;
	}
	for (size_t next = 0; next < pids->count; next++)
		for (size_t i = 0; i < parents.count; i++)
			if (parents.at[i] == pids->at[next])
				*vector_push(pids) = all.at[i];
	free(all.at);
	free(parents.at);
	bytes_free(&file);
}

void note_tasks(struct bytes *notes)
{
	id_list pids = { 0 }, tids = { 0 };
	struct bytes file = { 0 };
	struct task_stat stat;

	list_processes(&pids);
	for (size_t p = 0; p < pids.count; p++) {
		yield_every_millisecond();
		tids.count = 0;
		list_threads(pids.at[p], &tids);
		for (size_t t = 0; t < tids.count; t++)
			if (read_stat(pids.at[p], tids.at[t], &file, &stat))
				note_add(notes, "task", note_int(tids.at[t]), note_int(pids.at[p]),
					 note_text(stat.name), note_int(stat.in_kernel),
					 note_text(stat.state));
	}
	free(pids.at);
	free(tids.at);
	bytes_free(&file);
}

/* LINK is the entry in /proc, and TARGET where it points. */
static const char *descriptor_kind(const char *link, const char *target)
{
	static const char *const in_memory[] = { "/proc/", "/sys/", "/dev/shm/", "/memfd:" };
	char protocol[32] = "";

	if (text_starts_with(target, "socket:")) {
		getxattr(link, "system.sockprotoname", protocol, sizeof(protocol) - 1);
		return text_starts_with(protocol, "UNIX") || text_starts_with(protocol, "NETLINK")
			       ? "other"
			       : "network";
	}
	for (size_t i = 0; i < ARRAY_SIZE(in_memory); i++)
		if (text_starts_with(target, in_memory[i]))
			return "other";

	mode_t type = target[0] == '/' ? file_type(link) : 0;

	return S_ISREG(type) || S_ISBLK(type) || S_ISDIR(type) ? "disk" : "other";
}

void list_descriptors(int32_t pid, id_list *fds)
{
	list_numbers(xasprintf("/proc/%d/fd", pid), fds);
}

void note_descriptors(int32_t pid, struct socket_tables *sockets, struct bytes *notes)
{
	struct bytes file = { 0 };
	id_list fds = { 0 };

	list_descriptors(pid, &fds);
	for (size_t i = 0; i < fds.count; i++) {
		char *link = xasprintf("/proc/%d/fd/%d", pid, fds.at[i]), target[PATH_MAX];
		ssize_t length = readlink(link, target, sizeof(target) - 1);

		if (length > 0) {
			const char *info = read_file(&file, "/proc/%d/fdinfo/%d", pid, fds.at[i]);

			target[length] = '\0';
			note_add(notes, "fd", note_int(pid), note_int(fds.at[i]), note_text(target),
				 note_int((number_after(info, "flags:", 8) & O_CLOEXEC) != 0),
				 note_text(descriptor_kind(link, target)));
			if (sockets && text_starts_with(target, "socket:["))
				note_socket(sockets, pid, fds.at[i],
					    strtoull(target + strlen("socket:["), NULL, 10), notes);
		}
		free(link);
	}
	free(fds.at);
	bytes_free(&file);
}

/* Each line starts with "MAJOR MINOR NAME". Partitions are listed too. */
void note_disks(struct bytes *notes)
{
	struct bytes file = { 0 };

	for (char *rest = read_file(&file, "/proc/diskstats"); rest && *rest;) {
		char *line = strsep(&rest, "\n");
		long major = strtol(line, &line, 10), minor = strtol(line, &line, 10);

		line += strspn(line, " ");
		note_add(notes, "disk", note_int((int)major), note_int((int)minor),
			 note_text(strsep(&line, " ")));
	}
	bytes_free(&file);
}

bool process_is_hidden(int32_t pid)
{
	struct bytes file = { 0 };
	bool is_hidden =
		!read_file(&file, "/proc/%d/syscall", pid) && (errno == EACCES || errno == EPERM);

	bytes_free(&file);
	return is_hidden;
}

bool process_is_alive(int32_t pid)
{
	struct bytes file = { 0 };
	const char *status = read_file(&file, "/proc/%d/status", pid);
	bool is_alive =
		status && !(strstr(status, "\nState:\tZ") && strstr(status, "\nThreads:\t1\n"));

	bytes_free(&file);
	return is_alive;
}

/* The last field of its stat, until its parent has waited for it. */
static int status_of_zombie(int32_t pid)
{
	enum {
		EXIT_CODE_FIELD = 52
	};
	struct bytes file = { 0 };
	const char *text = read_file(&file, "/proc/%d/stat", pid);
	const char *at = text ? strrchr(text, ')') : NULL;

	if (at && !text_starts_with(at, ") Z"))
		at = NULL;
	for (int field = 2; at && field < EXIT_CODE_FIELD; field++)
		at = strchr(at + 1, ' ');

	int status = at ? (int)strtol(at, NULL, 10) : -1;

	bytes_free(&file);
	return status;
}

/* PIDFD_GET_INFO. Since Linux 6.15 it has the status of a process that has been waited for. Its
 * number does not fit the int of musl's ioctl(). */
static int status_of_pidfd(int pidfd)
{
	enum {
		INFO_EXIT = 1 << 3
	};
	struct {
		uint64_t mask, cgroup;
		uint32_t ids[11];
		int32_t exit_code;
	} info = { .mask = INFO_EXIT };

	return syscall(SYS_ioctl, pidfd, _IOWR(0xff, 11, info), &info) == 0 && info.mask & INFO_EXIT
		       ? info.exit_code
		       : -1;
}

int process_exit_status(int32_t pid, int pidfd)
{
	int status = status_of_zombie(pid);

	return status >= 0 ? status : status_of_pidfd(pidfd);
}
