// SPDX-License-Identifier: GPL-2.0
/*
 * namecheck DIR LOG: makes, renames and removes names in DIR until SIGTERM, for a day at most.
 * Each step fails if the server runs it twice, or runs an old copy late. LOG is as iocheck's.
 */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <unistd.h>

#include "check.h"

#define MOST_SECONDS	86400
#define PAUSE_US	20000

static volatile sig_atomic_t stopped;

static void stop(int number)
{
	stopped = number;
}

static int must(int result, const char *call, uint64_t round)
{
	if (result < 0)
		err(EXIT_IO_ERROR, "%s, in round %ju", call, (uintmax_t)round);
	return result;
}

/* The names are the same in each round, so that a late copy disturbs a later one. */
static void go_round(uint64_t round)
{
	must(mkdir("made", 0755), "mkdir", round);
	must(rename("made", "moved"), "rename of a folder", round);
	close(must(open("moved/file", O_WRONLY | O_CREAT | O_EXCL, 0644), "exclusive create", round));
	must(rename("moved/file", "file"), "rename of a file", round);
	must(rmdir("moved"), "rmdir", round);
	must(unlink("file"), "unlink", round);
}

int main(int argc, char **argv)
{
	FILE *log = argc == 3 ? fopen(argv[2], "w") : NULL;
	uint64_t rounds = 0;
	struct timeval now;

	if (!log || chdir(argv[1]))
		errx(EXIT_USAGE, "usage: namecheck DIR LOG");
	signal(SIGTERM, stop);
	signal(SIGALRM, stop);
	alarm(MOST_SECONDS);
	while (!stopped) {
		go_round(rounds++);
		gettimeofday(&now, NULL);
		fprintf(log, "%jd%06jd %ju\n", (intmax_t)now.tv_sec, (intmax_t)now.tv_usec,
			(uintmax_t)rounds);
		fflush(log);
		usleep(PAUSE_US);
	}
	printf("rounds=%ju\n", (uintmax_t)rounds);
	return 0;
}
