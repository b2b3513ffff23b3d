// SPDX-License-Identifier: GPL-2.0
/*
 * When mount.nfsrdma falls back to TCP, it gives its reason to the mount as an option. libmount
 * keeps an option that starts with "x-" in /run/mount/utab, for just as long as the mount lasts.
 */
#include <ctype.h>
#include <stdlib.h>

#include <nfsrdma/proto/wire.h>

#include "fallback.h"

#define OPTION		"x-nfsrdma.fallback"
#define LONGEST_CAUSE	300

/*
 * Returns the option that records @why, which the caller frees. Its value is encoded as in a URL.
 */
char *fallback_option(const char *why)
{
	char *option = need(malloc(sizeof(OPTION "=") + 3 * LONGEST_CAUSE));
	char *end = stpcpy(option, OPTION "=");

	for (const char *c = why; *c && c < why + LONGEST_CAUSE; c++)
		end += sprintf(end, isalnum((u8)*c) ? "%c" : "%%%02x", (u8)*c);
	return option;
}

static char *decode(const char *value, size_t length)
{
	char *text = need(strndup(value, length)), *to = text;

	for (const char *from = text; *from; to++) {
		bool escaped = *from == '%' && isxdigit((u8)from[1]) && isxdigit((u8)from[2]);

		*to = escaped ? strtoul((char[]){ from[1], from[2], 0 }, NULL, 16) : (u8)*from;
		from += escaped ? 3 : 1;
	}
	*to = 0;
	return text;
}

static int is_on_folder(struct libmnt_fs *fs, void *mount)
{
	return mnt_fs_streq_target(fs, ((const struct nfs_mount *)mount)->folder);
}

/* Returns the table's last line that @matches, or NULL. It does not look at the mount's folder. */
static struct libmnt_fs *find(struct libmnt_table *table, const struct nfs_mount *mount,
			      int (*matches)(struct libmnt_fs *, void *))
{
	struct libmnt_iter *iterator = need(mnt_new_iter(MNT_ITER_BACKWARD));
	struct libmnt_fs *fs;
	int none = mnt_table_find_next_fs(table, iterator, matches, (void *)mount, &fs);

	mnt_free_iter(iterator);
	return none ? NULL : fs;
}

/* Returns why mount.nfsrdma took TCP for @mount, which the caller frees, or NULL if it did not. */
char *fallback_cause(struct fallbacks *fallbacks, const struct nfs_mount *mount)
{
	struct libmnt_fs *fs;
	size_t length;
	char *value;

	if (is_over_rdma(mount))
		return NULL;
	if (!fallbacks->mounted) {
		fallbacks->mounted = need(mnt_new_table());
		mnt_table_parse_mtab(fallbacks->mounted, NULL);
	}
	fs = find(fallbacks->mounted, mount, is_on_folder);
	return fs && !mnt_fs_get_option(fs, OPTION, &value, &length) && value ?
	       decode(value, length) : NULL;
}

static int wants_rdma(struct libmnt_fs *line, void *mount)
{
	if (!is_on_folder(line, mount))
		return false;
	if (mnt_fs_match_fstype(line, "nfsrdma"))
		return !mnt_fs_match_options(line, "tcp") &&
		       !mnt_fs_match_options(line, "proto=tcp") &&
		       !mnt_fs_match_options(line, "proto=tcp6");
	return mnt_fs_match_options(line, "rdma") || mnt_fs_match_options(line, "proto=rdma") ||
	       mnt_fs_match_options(line, "proto=rdma6");
}

/*
 * Returns whether an NFSv4 mount over TCP was meant for RDMA, and so has got an earlier mount's
 * connection. The mount table shows the port that was asked for, unless the same export was mounted
 * before, so fstab is checked too.
 */
bool asked_for_rdma(struct fallbacks *fallbacks, const struct nfs_mount *mount)
{
	if (is_over_rdma(mount) || *mount->version.text != '4')
		return false;
	if (!fallbacks->fstab) {
		fallbacks->fstab = need(mnt_new_table());
		mnt_table_parse_fstab(fallbacks->fstab, NULL);
	}
	return mount->port == NFSRDMA_PORT || find(fallbacks->fstab, mount, wants_rdma);
}

void fallbacks_free(struct fallbacks *fallbacks)
{
	mnt_unref_table(fallbacks->fstab);
	mnt_unref_table(fallbacks->mounted);
}
