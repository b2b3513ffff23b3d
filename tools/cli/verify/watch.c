// SPDX-License-Identifier: GPL-2.0
/* Starts the worker, prints its findings as they come, and bounds its time. */
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "util/clock.h"
#include "verify.h"

#define TICK_SECONDS	0.1
/*
 * The command waits this long for a killed worker. One that waits for a dead server takes longer,
 * and is left to the kernel.
 */
#define REAP_SECONDS	2
/*
 * A run may last longer than --seconds, by this many times the time that a worker has to clean up.
 */
#define OVERRUN		4

struct watch {
	const struct verify_target *target;
	pid_t worker;
	int status;
	struct pollfd signals;
	u32 printed, beats;
	double last_beat;
	double deadline;
	bool stopping;
	int interruption;	/* The signal that ended the run, or zero if the time ran out. */
};

/* Catches the signals that end the run. SIGHUP is left alone if it is ignored, as under nohup. */
static int catch_signals(void)
{
	struct sigaction hangup;
	sigset_t set;
	int fd;

	signal(SIGCHLD, SIG_DFL);
	sigemptyset(&set);
	sigaddset(&set, SIGINT);
	sigaddset(&set, SIGTERM);
	if (!sigaction(SIGHUP, NULL, &hangup) && hangup.sa_handler != SIG_IGN)
		sigaddset(&set, SIGHUP);
	sigprocmask(SIG_BLOCK, &set, NULL);
	fd = signalfd(-1, &set, SFD_CLOEXEC);
	if (fd < 0)
		die(EXIT_UNKNOWN, "cannot catch signals: %m");
	return fd;
}

/*
 * Starts the process that does the test's I/O. In its own session, that worker outlives whatever
 * kills the command, and then cleans up. It holds none of our descriptors, so a reader of our
 * output never waits for it.
 */
static pid_t start_worker(const struct verify_target *target)
{
	pid_t command = getpid(), worker;
	int null;

	fflush(stdout);
	worker = fork();
	if (worker < 0)
		die(EXIT_UNKNOWN, "cannot start a process: %m");
	if (worker)
		return worker;

	null = open("/dev/null", O_RDWR);
	if (null < 0 || setsid() < 0 || prctl(PR_SET_PDEATHSIG, SIGTERM) || getppid() != command)
		_exit(EXIT_UNKNOWN);
	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		dup2(null, fd);
	closefrom(STDERR_FILENO + 1);
	work(target);
}

static void print_findings(struct watch *watch)
{
	while (watch->printed < journal->count) {
		const struct entry *entry = &journal->entries[watch->printed++];

		finding(entry->verdict, entry->check.text, entry->reason.text, "%s", entry->text);
		if (*entry->cure)
			cure("%s", entry->cure);
	}
}

static bool has_ended(struct watch *watch)
{
	return waitpid(watch->worker, &watch->status, WNOHANG) == watch->worker;
}

static void stop_worker(struct watch *watch, int interruption)
{
	if (watch->stopping)
		return;
	watch->stopping = true;
	watch->interruption = interruption;
	watch->deadline = now() + grace_seconds(watch->target);
	kill(watch->worker, SIGTERM);
}

/*
 * Waits for the worker process to end, and prints its findings meanwhile. Returns false if the
 * worker has stopped making progress, or did not stop when it was told to.
 */
static bool await_worker(struct watch *watch)
{
	struct signalfd_siginfo info;

	while (!has_ended(watch)) {
		if (journal->beats != watch->beats) {
			watch->beats = journal->beats;
			watch->last_beat = now();
		} else if (now() - watch->last_beat > watch->target->options->timeout) {
			return false;
		}
		if (now() > watch->deadline) {
			if (watch->stopping)
				return false;
			stop_worker(watch, 0);
		}
		print_findings(watch);
		if (poll_until(&watch->signals, 1, now() + TICK_SECONDS) > 0 &&
		    read(watch->signals.fd, &info, sizeof(info)) > 0)
			stop_worker(watch, info.ssi_signo);
	}
	return true;
}

static void kill_stuck_worker(struct watch *watch)
{
	double deadline = now() + REAP_SECONDS;

	kill(-watch->worker, SIGKILL);
	note(FAIL, "no_progress", "run 'nfsrdma doctor HOST'; if the server is only slow, or in "
	     "its grace period, raise --timeout", "the server has not answered in time");
	/*
	 * This runs before the worker is killed, since the end of its mount would close even a
	 * healthy connection.
	 */
	note_lost_conn();
	while (!has_ended(watch) && now() < deadline)
		poll_until(NULL, 0, now() + TICK_SECONDS);
}

static bool has_complained(void)
{
	for (u32 i = 0; i < journal->count; i++)
		if (journal->entries[i].verdict >= UNKNOWN)
			return true;
	return false;
}

/* Reports why the worker ended before its last check, since such a run must not pass. */
static void explain_early_end(const struct watch *watch)
{
	begin_check("run");
	if (watch->interruption)
		note(UNKNOWN, "interrupted", NULL, "SIG%s stopped it",
		     sigabbrev_np(watch->interruption));
	else if (watch->stopping)
		note(UNKNOWN, "too_slow", "raise --timeout", "it took far longer than planned");
	else if (!has_complained())
		note(UNKNOWN, "worker_died", NULL, "the process that does the I/O ended with %s %d",
		     WIFSIGNALED(watch->status) ? "signal" : "status",
		     WIFSIGNALED(watch->status) ? WTERMSIG(watch->status) :
						  WEXITSTATUS(watch->status));
}

void watch_worker(const struct verify_target *target)
{
	struct watch watch = {
		.target = target,
		.signals = { catch_signals(), POLLIN },
		.last_beat = now(),
		.deadline = now() + target->options->seconds + OVERRUN * grace_seconds(target),
	};

	begin_check("mount");
	watch.worker = start_worker(target);
	if (!await_worker(&watch))
		kill_stuck_worker(&watch);
	if (!journal->complete)
		explain_early_end(&watch);
	if (journal->scratch_exists)
		note_scratch_left(target, "the run could not remove it");
	print_findings(&watch);
	close(watch.signals.fd);
}
