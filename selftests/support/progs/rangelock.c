// SPDX-License-Identifier: GPL-2.0
/* Takes or probes a byte-range write lock, which flock(1) cannot do. */
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "check.h"

#define LONGEST_HOLD_SECONDS	120

static const char usage[] =
"usage: rangelock hold|probe FILE START LENGTH\n"
"\n"
"  hold    wait for the lock, print \"held\", and keep it until killed\n"
"  probe   print \"free\", or the START and LENGTH of a lock in the way\n";

int main(int argc, char **argv)
{
	struct flock lock = { .l_type = F_WRLCK, .l_whence = SEEK_SET };
	int fd;

	if (argc != 5 || (strcmp(argv[1], "hold") && strcmp(argv[1], "probe"))) {
		fputs(usage, stderr);
		return EXIT_USAGE;
	}
	lock.l_start = parse_number("START", argv[3], 0, INT64_MAX);
	lock.l_len = parse_number("LENGTH", argv[4], 1, INT64_MAX);
	fd = open(argv[2], O_RDWR);
	if (fd < 0)
		err(EXIT_IO_ERROR, "%s", argv[2]);

	alarm(LONGEST_HOLD_SECONDS);
	if (fcntl(fd, strcmp(argv[1], "hold") ? F_GETLK : F_SETLKW, &lock))
		err(EXIT_IO_ERROR, "locking %s", argv[2]);
	if (!strcmp(argv[1], "hold")) {
		puts("held");
		fflush(stdout);
		pause();
	} else if (lock.l_type == F_UNLCK) {
		puts("free");
	} else {
		printf("%jd %jd\n", (intmax_t)lock.l_start, (intmax_t)lock.l_len);
	}
	return 0;
}
