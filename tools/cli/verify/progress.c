// SPDX-License-Identifier: GPL-2.0
/* Between two operations the worker shows that it lives, and stops if it must. */
#include <signal.h>
#include <unistd.h>

#include "worker.h"

static volatile sig_atomic_t stopping;
static unsigned int grace_period;

/*
 * Handles the signal to stop. The alarm ends the worker if its clean-up hangs, even if the command
 * is gone.
 */
static void on_stop(int number)
{
	if (!stopping)
		alarm(grace_period);
	stopping = number;
}

void catch_stop(unsigned int grace)
{
	struct sigaction action = { .sa_handler = on_stop };
	sigset_t none;

	grace_period = grace;
	sigaction(SIGTERM, &action, NULL);
	sigaction(SIGINT, &action, NULL);
	sigaction(SIGHUP, &action, NULL);
	signal(SIGALRM, SIG_DFL);
	/*
	 * With this signal ignored, a write beyond 'ulimit -f' fails and does not kill the worker.
	 */
	signal(SIGXFSZ, SIG_IGN);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
}

void progress(void)
{
	journal->beats++;
	if (stopping)
		exit(0);
}

/*
 * Returns a system call's @result, or ends the run if it is an error. Only errors that the
 * transport can cause count as its fault.
 */
long must(long result, const char *action)
{
	progress();
	if (result >= 0)
		return result;

	switch (errno) {
	case ENOSPC:
	case EDQUOT:
	case EFBIG:
		give_up(UNKNOWN, "no_space",
			strf("make room for %u MiB", DATA_LIMIT / MIB + 1).text, "cannot %s: %s",
			action, strerror(errno));
	case EROFS:
		give_up(UNKNOWN, "read_only", "export it with 'rw', or name another export",
			"cannot %s, as the export is read-only", action);
	case EACCES:
	case EPERM:
		give_up(UNKNOWN, "not_writable", "under root_squash, root counts as nobody: name a "
			"folder that anybody may write with --folder", "cannot %s: %m", action);
	default:
		give_up(FAIL, "io_error", "see the kernel log of both hosts", "cannot %s: %m",
			action);
	}
}
