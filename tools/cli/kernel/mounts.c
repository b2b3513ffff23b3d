// SPDX-License-Identifier: GPL-2.0
#include <dirent.h>
#include <libmount/libmount.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/sysmacros.h>

#include <nfsrdma/proto/wire.h>

#include "mounts.h"

/* Records that the mount which was added last uses the transport @route. */
static void add_route(struct mounts *mounts, struct strbuf route)
{
	size_t index = mounts->nfs_count - 1;

	mounts->all = need(reallocarray(mounts->all, mounts->count + 1, sizeof(*mounts->all)));
	mounts->all[mounts->count++] = (struct mount){ mounts->nfs[index].folder, index, route };
}

/*
 * Finds the transports of the mount @fs in sysfs. Returns false on a kernel such as 6.1, which does
 * not link a superblock to its transports.
 */
static bool add_by_transport(struct mounts *mounts, struct libmnt_fs *fs, const char *sysfs)
{
	dev_t device = mnt_fs_get_devno(fs);
	char path[PATH_MAX];
	struct dirent *entry;
	unsigned int id;
	DIR *transports;

	snprintf(path, sizeof(path), "%s/fs/nfs/%u:%u/nfs_client/switch", sysfs, major(device),
		 minor(device));
	transports = opendir(path);
	if (!transports)
		return false;
	while ((entry = readdir(transports)))
		if (sscanf(entry->d_name, "xprt-%u-", &id) == 1)
			add_route(mounts, strf("%u", id));
	closedir(transports);
	return true;
}

static struct strbuf option_value(struct libmnt_fs *fs, const char *name)
{
	size_t length;
	char *value;

	if (mnt_fs_get_option(fs, name, &value, &length) || !value)
		return strf("%s", "");
	return strf("%.*s", (int)length, value);
}

static void add_mount(struct mounts *mounts, struct libmnt_fs *fs)
{
	struct nfs_mount mount = {
		.folder = need(strdup(mnt_fs_get_target(fs))),
		.source = need(strdup(mnt_fs_get_source(fs) ?: "")),
		.server = option_value(fs, "addr"),
		.proto = option_value(fs, "proto"),
		.version = option_value(fs, "vers"),
		.uses_lockd = streq(option_value(fs, "vers").text, "3") &&
			      !streq(option_value(fs, "local_lock").text, "all"),
		.security = option_value(fs, "sec"),
		.uses_kerberos = strstr(option_value(fs, "sec").text, "krb5"),
		.port = atoi(option_value(fs, "port").text),
		.device = mnt_fs_get_devno(fs),
	};

	mounts->nfs = need(reallocarray(mounts->nfs, mounts->nfs_count + 1, sizeof(mount)));
	mounts->nfs[mounts->nfs_count++] = mount;
}

static void add_by_address(struct mounts *mounts, const struct nfs_mount *mount)
{
	struct strbuf address = format_ip(mount->server.text);

	add_route(mounts, strf(strchr(address.text, ':') ? "[%s]:%d" : "%s:%d", address.text,
			       mount->port ?: NFSRDMA_PORT));
}

static int compare_mounts(const void *a, const void *b)
{
	const struct mount *first = a, *second = b;

	return strcmp(first->route.text, second->route.text) ?:
	       strcmp(first->folder, second->folder);
}

/*
 * Lists this host's NFS mounts. It reads only the kernel's tables, so it does not wait for a server
 * that is down.
 */
void mounts_read(struct mounts *mounts, const char *mountinfo, const char *sysfs)
{
	struct libmnt_table *table = mnt_new_table_from_file(mountinfo);
	struct libmnt_iter *iterator = need(mnt_new_iter(MNT_ITER_FORWARD));
	struct libmnt_fs *fs;

	*mounts = (struct mounts){};
	while (table && !mnt_table_next_fs(table, iterator, &fs)) {
		const struct nfs_mount *mount;

		if (!mnt_fs_match_fstype(fs, "nfs,nfs4"))
			continue;
		add_mount(mounts, fs);
		mount = &mounts->nfs[mounts->nfs_count - 1];
		if (is_over_rdma(mount) && !add_by_transport(mounts, fs, sysfs))
			add_by_address(mounts, mount);
	}
	mnt_free_iter(iterator);
	mnt_unref_table(table);
	if (mounts->count)
		qsort(mounts->all, mounts->count, sizeof(*mounts->all), compare_mounts);
}

void mounts_free(struct mounts *mounts)
{
	for (size_t i = 0; i < mounts->nfs_count; i++) {
		free(mounts->nfs[i].folder);
		free(mounts->nfs[i].source);
	}
	free(mounts->nfs);
	free(mounts->all);
	free(mounts->servers);
}

static const struct mount *first_on_route(const struct mounts *mounts, const char *route)
{
	size_t low = 0, high = mounts->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (strcmp(mounts->all[middle].route.text, route) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	if (low == mounts->count || !streq(mounts->all[low].route.text, route))
		return NULL;
	return &mounts->all[low];
}

const struct mount *next_mount(const struct mounts *mounts, const struct record *carrier,
			       const struct mount *previous)
{
	if (!carrier->values[XPRT])
		return NULL;
	if (!previous)
		return first_on_route(mounts, record_text(carrier, XPRT)) ?:
			       first_on_route(mounts, carrier->values[SERVER] ?:
							      record_text(carrier, PEER));
	if (previous + 1 < mounts->all + mounts->count &&
	    streq(previous[1].route.text, previous->route.text))
		return previous + 1;
	return NULL;
}
