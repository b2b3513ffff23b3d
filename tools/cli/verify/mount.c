// SPDX-License-Identifier: GPL-2.0
/* The worker's mounts, which no other process sees and which end with it. */
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "worker.h"

#define HELPER		"/sbin/mount.nfs"
/*
 * The worker covers this folder with an empty file system in its own namespace, so that no mount
 * point is made on the host.
 */
#define COVERED		"/tmp"
#define NOT_RUN		127

static struct strbuf first_mount;

/*
 * Enters a new mount namespace. It is a slave of the host's, so that it does not hold on to what
 * the host unmounts meanwhile.
 */
void enter_namespace(void)
{
	if (chdir("/") || unshare(CLONE_NEWNS) || mount(NULL, "/", NULL, MS_REC | MS_SLAVE, NULL) ||
	    mount("nfsrdma", COVERED, "tmpfs", 0, "mode=700"))
		give_up(UNKNOWN, "no_namespace", "run it as root on the host, not in a container",
			"cannot make a private mount namespace: %m");
}

static pid_t start_helper(const struct verify_target *target, const char *mount_point, int output)
{
	pid_t helper = fork();

	if (helper)
		return must(helper, "start a process");
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	dup2(output, STDERR_FILENO);
	/* -n keeps the mount out of the host's /run/mount/utab. */
	execl(HELPER, "mount.nfs", target->options->host, mount_point, "-n", "-o",
	      target->mount_options, NULL);
	_exit(NOT_RUN);
}

/* Runs mount.nfs. Returns its exit status, and gives its messages joined into one line. */
static int run_helper(const struct verify_target *target, const char *mount_point, char *said,
		      size_t size)
{
	int ends[2], status;
	ssize_t length;
	pid_t helper;

	must(pipe2(ends, O_CLOEXEC | O_NONBLOCK), "make a pipe");
	helper = start_helper(target, mount_point, ends[1]);
	while (waitpid(helper, &status, 0) < 0)
		progress();
	progress();

	length = read(ends[0], said, size - 1);
	while (length > 0 && said[length - 1] == '\n')
		length--;
	said[max(length, 0)] = 0;
	for (char *c = said; (c = strchr(c, '\n'));)
		*c = ' ';
	close(ends[0]);
	close(ends[1]);
	return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

/* Mounts the export, with a cache that no other mount shares. Returns the mount point. */
struct strbuf mount_export(const struct verify_target *target)
{
	static u32 count;
	struct strbuf mount_point = strf(COVERED "/%s.%u", target->scratch.text, count++);
	char said[400];
	int status;

	must(mkdir(mount_point.text, 0700), "make a mount point");
	status = run_helper(target, mount_point.text, said, sizeof(said));
	if (status == NOT_RUN)
		give_up(UNKNOWN, "no_mount_nfs", "install nfs-common or nfs-utils",
			"cannot run " HELPER);
	if (status)
		give_up(FAIL, "mount_failed", "run 'nfsrdma doctor HOST', and check the path and the "
			"server's exports", "%s", *said ? said : "mount.nfs failed");
	if (!*first_mount.text)
		first_mount = mount_point;
	return mount_point;
}

void read_own_stats(struct mount_stats *stats)
{
	mountstats_read(stats, first_mount.text);
}

/*
 * Returns whether the mount uses krb5i or krb5p. Messages then travel whole, so data has no Read or
 * Write chunk of its own.
 */
bool wraps_messages(void)
{
	return streq(journal->mount.security.text, "krb5i") ||
	       streq(journal->mount.security.text, "krb5p");
}
