// SPDX-License-Identifier: GPL-2.0
/*
 * rpcloop OPERATION DIR MILLISECONDS [PAUSE_MICROSECONDS]
 *
 * Repeats one operation in an NFS folder, with as little work of its own as it can, and prints how
 * many it made and how long they took. The pauses do not count.
 *
 *	stat		one GETATTR of the file bench.0
 *	create		makes a new, empty file in the folder "created"
 *	readdir		lists the folder "listed" afresh
 *	mmap		touches one random page of bench.data, which it has mapped
 *	compute		makes no RPC, and keeps a CPU busy
 */
#define _GNU_SOURCE
#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "check.h"

static uint64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000ULL + now.tv_nsec;
}

static int open_or_die(const char *name, int flags)
{
	int fd = open(name, flags, 0644);

	if (fd < 0)
		err(EXIT_IO_ERROR, "%s", name);
	return fd;
}

static void stat_file(void)
{
	struct statx result;

	if (statx(AT_FDCWD, "bench.0", AT_STATX_FORCE_SYNC, STATX_BASIC_STATS, &result))
		err(EXIT_IO_ERROR, "bench.0");
}

static void create_file(void)
{
	static unsigned long count;
	static int process;
	char name[64];

	process = process ?: getpid();
	snprintf(name, sizeof(name), "created/%d.%lu", process, count++);
	if (mknod(name, S_IFREG | 0644, 0))
		err(EXIT_IO_ERROR, "%s", name);
}

static void list_folder(void)
{
	int fd = open_or_die("listed", O_RDONLY | O_DIRECTORY);
	static char entries[1 << 16];
	ssize_t length;

	posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
	while ((length = getdents64(fd, entries, sizeof(entries))))
		if (length < 0)
			err(EXIT_IO_ERROR, "listed");
	close(fd);
}

static void touch_page(void)
{
	static const volatile char *bytes;
	static off_t size;

	if (!bytes) {
		int fd = open_or_die("bench.data", O_RDONLY);

		size = lseek(fd, 0, SEEK_END);
		posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
		bytes = mmap(NULL, size, PROT_READ, MAP_SHARED, fd, 0);
		if (bytes == MAP_FAILED)
			err(EXIT_IO_ERROR, "bench.data");
	}
	(void)bytes[(off_t)(drand48() * size)];
}

/* On x86, the pause makes an emulator that runs one CPU at a time go on to the next. */
static void compute(void)
{
	for (int i = 0; i < 20; i++)
		drand48();
#ifdef __x86_64__
	__builtin_ia32_pause();
#endif
}

static const struct {
	const char *name;
	void (*run)(void);
} operations[] = {
	{ "stat", stat_file }, { "create", create_file }, { "readdir", list_folder },
	{ "mmap", touch_page }, { "compute", compute },
};

int main(int argc, char **argv)
{
	uint64_t count = 0, paused = 0, start, end, now;
	void (*run)(void) = NULL;
	unsigned long pause_us;

	for (size_t i = 0; argc > 3 && i < ARRAY_SIZE(operations); i++)
		if (!strcmp(argv[1], operations[i].name))
			run = operations[i].run;
	if (!run)
		errx(EXIT_USAGE, "usage: rpcloop stat|create|readdir|mmap|compute DIR MS [PAUSE_US]");
	if (chdir(argv[2]))
		err(EXIT_IO_ERROR, "%s", argv[2]);
	pause_us = argc > 4 ? parse_number("the pause", argv[4], 0, 999999) : 0;

	start = now_ns();
	end = start + parse_number("the time", argv[3], 1, 1000000000) * 1000000;
	do {
		run();
		count++;
		now = now_ns();
		if (pause_us) {
			usleep(pause_us);
			paused += now_ns() - now;
		}
	} while (now < end);
	printf("ios=%ju iops=%.3f\n", (uintmax_t)count,
	       1e9 * count / (now_ns() - start - paused));
	return 0;
}
