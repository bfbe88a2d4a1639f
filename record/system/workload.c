#include "record/system/workload.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <pwd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/log.h"
#include "common/mem.h"
#include "common/units.h"
#include "record/system/files.h"

static bool find_account(struct account *account, const char *user)
{
	int64_t id;
	bool numeric = parse_integer(user, &id) && id >= 0 && id < UINT32_MAX;
	const struct passwd *entry = getpwnam(user);

	if (!entry && numeric)
		entry = getpwuid((uid_t)id);
	if (entry)
		*account = (struct account){ xstrdup(entry->pw_name), xstrdup(entry->pw_dir),
					     entry->pw_uid, entry->pw_gid };
	else if (numeric)
		*account = (struct account){ NULL, NULL, (uid_t)id, (gid_t)id };
	else
		return fail("--user: there is no user '%s'", user);
	return true;
}

int workload_prepare(struct workload *workload, char **argv, const char *user)
{
	workload->argv = argv;
	workload->switches_user = user;
	if (user && !find_account(&workload->account, user))
		return STATUS_USAGE;
	workload->program = find_program(argv[0]);
	if (workload->program)
		return STATUS_OK;
	if (strchr(argv[0], '/') && access(argv[0], F_OK) == 0) {
		log_error("cannot run '%s': it is not an executable file", argv[0]);
		return STATUS_CANNOT_RUN;
	}
	log_error("cannot run '%s': command not found", argv[0]);
	return STATUS_NOT_FOUND;
}

/*
 * Only root may walk through tracefs, but a link in /proc leads straight to the file. An O_PATH
 * descriptor does not keep the instance busy, and a high number is not one that COMMAND reuses.
 */
static char *marker_for_user(const char *path, const struct account *account)
{
	enum {
		HIGH_FD = 1000
	};
	int low = open(path, O_PATH | O_CLOEXEC), high = fcntl(low, F_DUPFD, HIGH_FD);
	char self[32] = ""; /* not getpid(): /proc may be that of an outer pid namespace */

	close_fd(&low);
	if (high < 0 || chown(path, account->uid, account->gid) < 0 ||
	    readlink("/proc/self", self, sizeof(self) - 1) < 0)
		return xstrdup(path);
	return xasprintf("/proc/%s/fd/%d", self, high);
}

static bool become(const struct account *account)
{
	if ((account->name ? initgroups(account->name, account->gid) : setgroups(0, NULL)) < 0 ||
	    setgid(account->gid) < 0 || setuid(account->uid) < 0)
		return fail("--user: cannot become user %u: %s", account->uid, strerror(errno));
	if (account->name) {
		setenv("USER", account->name, true);
		setenv("LOGNAME", account->name, true);
		setenv("HOME", account->home, true);
	}
	return true;
}

static void export_marker(const struct workload *workload, const char *path)
{
	char *marker =
		workload->switches_user ? marker_for_user(path, &workload->account) : xstrdup(path);

	setenv("LREC_MARKER", marker, true);
	free(marker);
}

/* Returns the exit status if COMMAND does not start. */
static int run_child(const struct workload *workload, int release_fd, const char *marker_path,
		     const sigset_t *mask)
{
	char token = 0;

	if (marker_path)
		export_marker(workload, marker_path);
	if (workload->switches_user && !become(&workload->account))
		return STATUS_RECORDER_FAILED;
	if (write(release_fd, &token, 1) != 1 || read(release_fd, &token, 1) != 1)
		return STATUS_RECORDER_FAILED;
	sigprocmask(SIG_SETMASK, mask, NULL);
	execvp(workload->program, workload->argv);
	log_error("cannot run '%s': %s", workload->argv[0], strerror(errno));
	return STATUS_CANNOT_RUN;
}

bool workload_fork(struct workload *workload, const char *marker_path, const sigset_t *mask,
		   void (*announce)(const char *marker_path))
{
	int ends[2];
	char token;

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
		return fail("cannot make a socket pair: %s", strerror(errno));

	pid_t pid = fork();

	if (pid == 0) {
		close(ends[0]);
		if (announce)
			announce(marker_path);
		_exit(run_child(workload, ends[1], marker_path, mask));
	}
	close(ends[1]);
	if (pid < 0) {
		close(ends[0]);
		return fail("cannot fork: %s", strerror(errno));
	}
	workload->pid = pid;
	workload->release_fd = ends[0];
	return read(workload->release_fd, &token, 1) == 1;
}

void workload_release(struct workload *workload)
{
	if (!workload->pid)
		return;
	send(workload->release_fd, "", 1, MSG_NOSIGNAL);
	close_fd(&workload->release_fd);
	workload->released = true;
}

bool workload_reap(struct workload *workload)
{
	if (workload->pid && waitpid(workload->pid, &workload->wait_status, WNOHANG) != 0)
		workload->pid = 0;
	return !workload->pid;
}

void workload_free(struct workload *workload)
{
	if (workload->pid && !workload->released) {
		close_fd(&workload->release_fd);
		waitpid(workload->pid, NULL, 0);
	}
	free(workload->program);
	free(workload->account.name);
	free(workload->account.home);
}
