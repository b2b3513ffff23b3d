// SPDX-License-Identifier: GPL-2.0
/*
 * Reads what the kernel has really mounted. The kernel may give a mount another transport than it
 * asked for, without any message.
 */
#include "helper.h"

static struct strbuf option_of(struct libmnt_fs *fs, const char *name)
{
	size_t length;
	char *value;

	if (mnt_fs_get_option(fs, name, &value, &length) || !value)
		return strf("%s", "");
	return strf("%.*s", (int)length, value);
}

static bool agree_on(const char *name, struct libmnt_fs *a, struct libmnt_fs *b)
{
	return streq(option_of(a, name).text, option_of(b, name).text);
}

/*
 * Finds the earlier mount whose connection ours may share. Linux keeps one connection for each
 * NFSv4 server and minor version, whatever later mounts ask for.
 */
static void find_sharer(struct mounted *mounted, struct libmnt_table *table, struct libmnt_fs *ours)
{
	struct libmnt_iter *iterator = need(mnt_new_iter(MNT_ITER_FORWARD));
	struct libmnt_fs *fs;

	while (!*mounted->sharer && !mnt_table_next_fs(table, iterator, &fs))
		if (fs != ours && mnt_fs_match_fstype(fs, "nfs4") && agree_on("addr", fs, ours) &&
		    agree_on("vers", fs, ours) && agree_on("proto", fs, ours))
			snprintf(mounted->sharer, sizeof(mounted->sharer), "%s",
				 mnt_fs_get_target(fs));
	mnt_free_iter(iterator);
}

struct mounted table_find(const struct request *request)
{
	struct libmnt_table *table = mnt_new_table_from_file("/proc/self/mountinfo");
	struct mounted mounted = {};
	struct libmnt_fs *fs;

	if (!table)
		die(MNT_EX_SYSERR, "cannot read /proc/self/mountinfo: %m");
	fs = mnt_table_find_target(table, request->folder, MNT_ITER_BACKWARD);
	if (fs && mnt_fs_match_fstype(fs, "nfs,nfs4")) {
		mounted.id = mnt_fs_get_id(fs);
		mounted.same_source = mnt_fs_streq_srcpath(fs, request->source);
		mounted.netid = option_of(fs, "proto");
		mounted.version = option_of(fs, "vers");
		mounted.address = option_of(fs, "addr");
		mounted.over_rdma = !strncmp(mounted.netid.text, "rdma", 4);
		find_sharer(&mounted, table, fs);
	}
	mnt_unref_table(table);
	return mounted;
}
