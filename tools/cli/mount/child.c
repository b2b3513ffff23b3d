// SPDX-License-Identifier: GPL-2.0
/* Runs child processes, which are killed at a deadline or when this process ends. */
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "helper.h"
#include "util/clock.h"

#define POLL_MS		10
#define DYING_SECONDS	2

pid_t child_start(void)
{
	pid_t child;

	/*
	 * The caller may have left SIGCHLD ignored, and then the child's exit status would be lost.
	 */
	signal(SIGCHLD, SIG_DFL);
	fflush(stdout);
	child = fork();
	if (child < 0)
		die(MNT_EX_SYSERR, "cannot start a process: %m");
	if (!child)
		prctl(PR_SET_PDEATHSIG, SIGKILL);
	return child;
}

static bool ends_within(pid_t child, double seconds, int *status)
{
	double deadline = now() + seconds;

	while (waitpid(child, status, seconds ? WNOHANG : 0) != child) {
		if (now() > deadline)
			return false;
		poll(NULL, 0, POLL_MS);
	}
	return true;
}

/*
 * Waits for @child to end, and kills it after @seconds. Returns false if it had to be killed. With
 * zero @seconds, there is no limit.
 */
bool child_wait(pid_t child, double seconds, int *status)
{
	if (ends_within(child, seconds, status))
		return true;
	kill(child, SIGKILL);
	ends_within(child, DYING_SECONDS, status);
	return false;
}

static void read_as_one_line(int fd, struct objection *said)
{
	ssize_t length = pread(fd, said->text, sizeof(said->text) - 1, 0);

	while (length > 0 && said->text[length - 1] == '\n')
		length--;
	said->text[max(length, 0)] = 0;
	for (char *c = said->text; (c = strchr(c, '\n'));)
		*c = ' ';
}

/*
 * Runs a program and returns its exit status, with its error messages in @said. Those are collected
 * in a file, since a daemon that mount.nfs starts would keep a pipe open.
 */
int child_run(char *const *arguments, double seconds, struct objection *said)
{
	int output = memfd_create("complaints", MFD_CLOEXEC), status;
	pid_t child;
	bool ended;

	if (output < 0)
		die(MNT_EX_SYSERR, "cannot make a file in memory: %m");
	child = child_start();
	if (!child) {
		dup2(output, STDERR_FILENO);
		execv(*arguments, arguments);
		fprintf(stderr, "cannot run %s: %m", *arguments);
		_exit(MNT_EX_SYSERR);
	}
	ended = child_wait(child, seconds, &status);
	read_as_one_line(output, said);
	close(output);
	if (!ended)
		object(said, "%s did not finish in %g s", *arguments, seconds);
	else if (WIFSIGNALED(status))
		object(said, "%s died of signal %d", *arguments, WTERMSIG(status));
	return ended && WIFEXITED(status) ? WEXITSTATUS(status) : MNT_EX_FAIL;
}
