// SPDX-License-Identifier: GPL-2.0
/*
 * Makes the server fail READs. The client checks permission only at open, but
 * the server does for each READ, so this opens a file as an ordinary user and
 * then takes that user's access away. A good READ follows each failed one.
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "checked_file.h"

#define ORDINARY_USER	4242
#define FILL_SEED	1

static void set_mode(const char *path, mode_t mode)
{
	if (chmod(path, mode))
		err(EXIT_IO_ERROR, "chmod %s", path);
}

static int open_as_user(const char *path)
{
	int fd;

	if (seteuid(ORDINARY_USER))
		err(EXIT_USAGE, "this needs root");
	fd = open(path, O_RDONLY | O_DIRECT);
	if (fd < 0 || seteuid(0))
		err(EXIT_IO_ERROR, "%s", path);
	return fd;
}

static int64_t read_once(int fd, struct contents *file, const struct transfer *io)
{
	ssize_t result;

	transfer_prepare(file, io);
	result = pread(fd, io->data, io->len, io->offset);
	return result < 0 ? -errno : result;
}

int main(int argc, char **argv)
{
	static const size_t lengths[] = { 1, 1021, 4096, 8190, 65537, MIB };
	struct transfer io = { .kind = "direct", .offset = 3 };
	struct contents file;
	size_t i;
	int fd;

	if (argc != 2 || argv[1][0] == '-')
		errx(EXIT_USAGE, "usage: deniedread FILE, where FILE is from iocheck fill --size 2M");
	contents_init(&file, FILL_SEED, 2 * MIB);
	io.data = alloc_transfer_buffer(MIB) + 1;
	set_mode(argv[1], 0644);
	fd = open_as_user(argv[1]);

	for (i = 0; i < ARRAY_SIZE(lengths); i++) {
		io.len = lengths[i];
		set_mode(argv[1], 0600);
		if (read_once(fd, &file, &io) != -EACCES) {
			transfer_describe(&io);
			errx(EXIT_WRONG_DATA, "did not fail with EACCES");
		}
		set_mode(argv[1], 0644);
		transfer_check(&file, &io, io.len, read_once(fd, &file, &io));
	}
	printf("denied=%zu\n", i);
	return 0;
}
