// SPDX-License-Identifier: GPL-2.0
/*
 * Makes file system objects of many sizes on one host, and checks them on
 * another. These are the NFS payloads other than file data. See usage below.
 */
#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "check.h"
#include "pattern.h"

#define MAX_NAMES_SIZE	MIB
#define MAX_NAMES	(MAX_NAMES_SIZE / 64)
#define ACL_WIRE_ENTRY	12	/* bytes that an entry takes in an NFSv3 ACL */
#define ACL_MAX_USERS	1020
#define USER_PREFIX	"user."

static const char usage[] =
"usage: metacheck make|check KIND DIR MAX [STEP THRESHOLD...]\n"
"\n"
"DIR gets an object for each of a range of sizes up to MAX bytes, and for\n"
"every STEPth size near each inline THRESHOLD. KIND is one of:\n"
"\n"
"  symlink      the size is that of the target\n"
"  directory    ... of all the names in it\n"
"  acl          ... of its access and default ACLs together, on the wire\n"
"  xattr        ... of the value\n"
"  xattr-list   ... of all the names\n"
"\n"
"Prints objects=N. Exit status: 0 all is well, 1 wrong data, 2 bad usage,\n"
"3 an I/O error.\n";

static uint8_t want[XATTR_SIZE_MAX + 1], got[XATTR_SIZE_MAX + 1];

static ssize_t must(ssize_t result, const char *call, const char *path)
{
	if (result < 0)
		err(EXIT_IO_ERROR, "%s on object %s", call, path);
	return result;
}

static void compare(const char *path, size_t got_len, size_t want_len)
{
	size_t same = first_difference(got, want, want_len);

	if (got_len != want_len)
		errx(EXIT_WRONG_DATA, "object %s has %zu bytes, expected %zu",
		     path, got_len, want_len);
	if (same != want_len)
		errx(EXIT_WRONG_DATA, "object %s: wrong byte at offset %zu: 0x%02x, expected 0x%02x",
		     path, same, got[same], want[same]);
}

static void fill_letters(char *text, size_t len, uint64_t seed)
{
	size_t i;

	pattern_fill((uint8_t *)text, len, pattern_key(seed), 0);
	for (i = 0; i < len; i++)
		text[i] = 'a' + (uint8_t)text[i] % 26;
	text[len] = '\0';
}

static void make_file(int dir, const char *path)
{
	must(mknodat(dir, path, S_IFREG | 0644, 0), "mknod", path);
}

/* The size of the buffer decides whether the client offers a Reply chunk, so vary it. */
static size_t buffer_size(size_t needed)
{
	return pattern_key(needed) % 2 ? needed : XATTR_SIZE_MAX;
}

static void make_symlink(const char *path, size_t size)
{
	fill_letters((char *)want, size, size);
	must(symlink((char *)want, path), "symlink", path);
}

static void check_symlink(const char *path, size_t size)
{
	fill_letters((char *)want, size, size);
	compare(path, must(readlink(path, (char *)got, sizeof(got)), "readlink", path), size);
}

static void make_xattr(const char *path, size_t size)
{
	make_file(AT_FDCWD, path);
	pattern_fill(want, size, pattern_key(size), 0);
	must(setxattr(path, USER_PREFIX "value", want, size, 0), "setxattr", path);
}

static void check_xattr(const char *path, size_t size)
{
	ssize_t len = getxattr(path, USER_PREFIX "value", got, buffer_size(size));

	pattern_fill(want, size, pattern_key(size), 0);
	compare(path, must(len, "getxattr", path), size);
}

/* A set of names, for a directory or a list of xattrs. Each starts with its index. */
static struct {
	char name[MAX_NAMES][NAME_MAX + 1];
	bool seen[MAX_NAMES];
	size_t count;
} names;

static void choose_names(size_t size, size_t longest)
{
	uint64_t state = size;
	size_t len;

	for (names.count = 0; size && names.count < MAX_NAMES; size -= len) {
		char *name = names.name[names.count];
		size_t digits = sprintf(name, "%zu", names.count);

		len = next_random(&state) % longest + 1;
		len = MIN(MAX(len, digits), size);
		if (len > digits)
			fill_letters(name + digits, len - digits, next_random(&state));
		names.seen[names.count++] = false;
	}
}

static void see_name(const char *path, const char *name)
{
	size_t index = strtoul(name, NULL, 10);

	if (index >= names.count || strcmp(name, names.name[index]) || names.seen[index])
		errx(EXIT_WRONG_DATA, "object %s: wrong or repeated name %s", path, name);
	names.seen[index] = true;
}

static void expect_all_names_seen(const char *path)
{
	size_t i;

	for (i = 0; i < names.count; i++)
		if (!names.seen[i])
			errx(EXIT_WRONG_DATA, "object %s lacks the name %s", path, names.name[i]);
}

static void make_directory(const char *path, size_t size)
{
	size_t i;
	int dir;

	choose_names(size, NAME_MAX);
	must(mkdir(path, 0755), "mkdir", path);
	dir = must(open(path, O_RDONLY | O_DIRECTORY), "open", path);
	for (i = 0; i < names.count; i++)
		make_file(dir, names.name[i]);
	close(dir);
}

static void check_directory(const char *path, size_t size)
{
	DIR *dir = opendir(path);
	struct dirent *entry;

	must(dir ? 0 : -1, "opendir", path);
	choose_names(size, NAME_MAX);
	for (errno = 0; (entry = readdir(dir)); errno = 0)
		if (strcmp(entry->d_name, ".") && strcmp(entry->d_name, ".."))
			see_name(path, entry->d_name);
	must(-errno, "readdir", path);
	closedir(dir);
	expect_all_names_seen(path);
}

static void make_xattr_list(const char *path, size_t size)
{
	char name[sizeof(USER_PREFIX) + NAME_MAX];
	size_t i;

	choose_names(size, XATTR_NAME_MAX - strlen(USER_PREFIX));
	make_file(AT_FDCWD, path);
	for (i = 0; i < names.count; i++) {
		stpcpy(stpcpy(name, USER_PREFIX), names.name[i]);
		must(setxattr(path, name, "", 0, 0), "setxattr", path);
	}
}

static void check_xattr_list(const char *path, size_t size)
{
	char *name, *list = (char *)got;
	size_t len;

	choose_names(size, XATTR_NAME_MAX - strlen(USER_PREFIX));
	/* The slack is for names that the file system adds, such as system.nfs4_acl. */
	len = MIN(size + names.count * sizeof(USER_PREFIX) + 128, XATTR_LIST_MAX);
	len = must(listxattr(path, list, buffer_size(len)), "listxattr", path);
	list[len] = '\0';
	for (name = list; name < list + len; name += strlen(name) + 1)
		if (!strncmp(name, USER_PREFIX, strlen(USER_PREFIX)))
			see_name(path, name + strlen(USER_PREFIX));
	expect_all_names_seen(path);
}

static const char * const acl_names[] = { "system.posix_acl_access", "system.posix_acl_default" };

static size_t add_acl_entry(size_t len, uint16_t tag, uint16_t permissions, uint32_t id)
{
	struct posix_acl_xattr_entry entry = { htole16(tag), htole16(permissions), htole32(id) };

	memcpy(want + len, &entry, sizeof(entry));
	return len + sizeof(entry);
}

/* Builds one of the two ACLs in want[], and returns its length. */
static size_t build_acl(size_t size, size_t which)
{
	struct posix_acl_xattr_header header = { htole32(POSIX_ACL_XATTR_VERSION) };
	size_t len = sizeof(header), users = (size / ACL_WIRE_ENTRY + which) / 2 ?: 1;
	uint64_t state = size * 2 + which;
	uint32_t uid = 1000;

	memcpy(want, &header, len);
	len = add_acl_entry(len, ACL_USER_OBJ, 07, ACL_UNDEFINED_ID);
	while (users--) {
		uid += 1 + next_random(&state) % 1000;
		len = add_acl_entry(len, ACL_USER, next_random(&state) % 010, uid);
	}
	len = add_acl_entry(len, ACL_GROUP_OBJ, 05, ACL_UNDEFINED_ID);
	len = add_acl_entry(len, ACL_MASK, 07, ACL_UNDEFINED_ID);
	return add_acl_entry(len, ACL_OTHER, 05, ACL_UNDEFINED_ID);
}

static void make_acl(const char *path, size_t size)
{
	size_t i;

	must(mkdir(path, 0755), "mkdir", path);
	for (i = 0; i < ARRAY_SIZE(acl_names); i++)
		must(setxattr(path, acl_names[i], want, build_acl(size, i), 0), "setting an ACL",
		     path);
}

static void check_acl(const char *path, size_t size)
{
	size_t i;

	for (i = 0; i < ARRAY_SIZE(acl_names); i++) {
		ssize_t len = getxattr(path, acl_names[i], got, XATTR_SIZE_MAX);

		must(len, "getting an ACL", path);
		compare(path, len, build_acl(size, i));
	}
}

typedef void (*action_fn)(const char *path, size_t size);

static const struct kind {
	const char *name;
	action_fn make, check;
	size_t limit;
} kinds[] = {
	{ "symlink",	make_symlink,	 check_symlink,	   PATH_MAX - 1 },
	{ "directory",	make_directory,	 check_directory,  MAX_NAMES_SIZE },
	{ "acl",	make_acl,	 check_acl,	   2 * ACL_MAX_USERS * ACL_WIRE_ENTRY },
	{ "xattr",	make_xattr,	 check_xattr,	   XATTR_SIZE_MAX },
	{ "xattr-list",	make_xattr_list, check_xattr_list, XATTR_LIST_MAX },
};

static const struct kind *find_kind(const char *name)
{
	size_t i;

	for (i = 0; i < ARRAY_SIZE(kinds); i++)
		if (!strcmp(name, kinds[i].name))
			return &kinds[i];
	errx(EXIT_USAGE, "unknown kind '%s'; see metacheck --help", name);
}

/* Returns a flag for each size up to @max. @args is empty, or the step and the thresholds. */
static bool *choose_sizes(size_t max, char **args)
{
	bool *chosen = zalloc(max + 1);
	size_t size, step, threshold;

	/* These need every length of XDR pad. */
	for (size = 1; size < max; size = size * 5 + 1)
		chosen[size] = true;
	chosen[max - 1] = true;
	chosen[max] = true;
	if (!*args)
		return chosen;
	step = parse_number("STEP", *args++, 1, HEADER_ROOM);
	while (*args) {
		threshold = parse_number("THRESHOLD", *args++, KIB, 256 * KIB);
		for (size = threshold - HEADER_ROOM; size <= MIN(threshold + WORD, max); size += step)
			chosen[size] = true;
	}
	return chosen;
}

int main(int argc, char **argv)
{
	size_t size, max, objects = 0;
	const struct kind *kind;
	bool make, *chosen;
	char path[24];

	if (argc == 2 && !strcmp(argv[1], "--help"))
		return fputs(usage, stdout) == EOF;
	if (argc < 5 || (strcmp(argv[1], "make") && strcmp(argv[1], "check"))) {
		fputs(usage, stderr);
		return EXIT_USAGE;
	}
	make = !strcmp(argv[1], "make");
	kind = find_kind(argv[2]);
	max = parse_number("MAX", argv[4], 2, kind->limit);
	chosen = choose_sizes(max, argv + 5);
	if ((make && mkdir(argv[3], 0755)) || chdir(argv[3]))
		err(EXIT_IO_ERROR, "%s", argv[3]);

	for (size = 1; size <= max; size++) {
		if (!chosen[size])
			continue;
		snprintf(path, sizeof(path), "%zu", size);
		(make ? kind->make : kind->check)(path, size);
		objects++;
	}
	free(chosen);
	printf("objects=%zu\n", objects);
	return 0;
}
