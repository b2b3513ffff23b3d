// SPDX-License-Identifier: GPL-2.0
/*
 * The scratch folder. Other users may write beside it, so no symbolic link is followed, as one
 * could lead out of the export.
 */
#include <dirent.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "util/clock.h"
#include "worker.h"

#define AS_FOLDER	(O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)
/*
 * Removing a folder is tried this often. NFS only renames a deleted file that it has not yet
 * closed, and removes it a moment later.
 */
#define REMOVE_TRIES	20
#define REMOVE_PAUSE	0.1

static const struct verify_target *target;
static int scratch;

static int open_parent(const char *mount_point)
{
	struct open_how how = {
		.flags = O_PATH | O_DIRECTORY | O_CLOEXEC,
		.resolve = RESOLVE_BENEATH | RESOLVE_NO_XDEV,
	};
	int root = must(open(mount_point, how.flags), "open the export");
	int parent = syscall(SYS_openat2, root, target->folder, &how, sizeof(how));

	if (parent < 0 && errno == EXDEV)
		give_up(UNKNOWN, "no_folder", "give that file system as the export",
			"'%s' leads out of the export", target->folder);
	if (parent < 0 && (errno == ENOENT || errno == ENOTDIR || errno == ELOOP ||
			   errno == ENAMETOOLONG))
		give_up(UNKNOWN, "no_folder", "name a folder that exists, relative to the export",
			"cannot open '%s': %m", target->folder);
	must(parent, "open the folder");
	close(root);
	return parent;
}

/*
 * Ends the run if the export is nearly full, so that the run does not fill it. A file system that
 * reports no size passes.
 */
static void check_room(void)
{
	struct statvfs room;
	double left;

	must(statvfs(".", &room), "ask for the export's size");
	left = (double)room.f_bavail * room.f_frsize;
	if (room.f_blocks && left < 2 * DATA_LIMIT)
		give_up(UNKNOWN, "no_space",
			strf("make room for %u MiB", 2 * DATA_LIMIT / MIB).text,
			"the export has only %s free", format_bytes(left).text);
}

/* Creates the scratch folder, and leaves the worker in its parent. */
void scratch_create(const struct verify_target *new_target, const char *mount_point)
{
	int result;

	target = new_target;
	must(fchdir(open_parent(mount_point)), "enter the folder");
	check_room();

	umask(077);
	journal->scratch_exists = true;
	result = mkdir(target->scratch.text, 0700);
	/*
	 * After these errors the server may still have made the folder, so it is assumed to exist.
	 */
	if (result && errno != EIO && errno != ETIMEDOUT && errno != EINTR)
		journal->scratch_exists = false;
	must(result, "make the scratch folder");
	scratch = must(open(target->scratch.text, AS_FOLDER), "open the scratch folder");
}

int scratch_fd(void)
{
	return scratch;
}

/* Opens the scratch folder through a new mount, which has cached nothing. */
int scratch_mount_again(void)
{
	return must(openat(open_parent(mount_export(target).text), target->scratch.text, AS_FOLDER),
		    "open the scratch folder");
}

static int is_child(const struct dirent *entry)
{
	return !streq(entry->d_name, ".") && !streq(entry->d_name, "..");
}

/* Removes @name with its files, and with folders down to @depth. Sets errno if it fails. */
static bool remove_folder(int parent, const char *name, u32 depth)
{
	int fd = openat(parent, name, AS_FOLDER), count;
	struct dirent **entries = NULL;

	if (fd < 0)
		return errno == ENOENT;
	count = scandirat(fd, ".", &entries, is_child, NULL);
	for (int i = 0; i < count; i++) {
		if (!unlinkat(fd, entries[i]->d_name, 0) ||
		    (errno == EISDIR && depth && remove_folder(fd, entries[i]->d_name, depth - 1)))
			journal->beats++;
		free(entries[i]);
	}
	free(entries);
	close(fd);
	return !unlinkat(parent, name, AT_REMOVEDIR);
}

/* Removes the scratch folder, after closing every descriptor. */
void scratch_remove(void)
{
	if (!journal->scratch_exists)
		return;
	begin_check("clean_up");
	closefrom(STDERR_FILENO + 1);
	for (u32 try = 1; !remove_folder(AT_FDCWD, target->scratch.text, 1); try++) {
		if (errno != ENOTEMPTY || try == REMOVE_TRIES) {
			note_scratch_left(target, strerror(errno));
			return;
		}
		poll_until(NULL, 0, now() + REMOVE_PAUSE);
	}
	journal->scratch_exists = false;
	note(GOOD, "ok", NULL, "the scratch folder is removed");
}
