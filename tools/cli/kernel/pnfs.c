// SPDX-License-Identifier: GPL-2.0
/*
 * Finds the data servers of pNFS mounts. The kernel does not list them. But it lists each server
 * that its NFS client talks to, and each file system of those, and a data server has none.
 *
 * Nothing shows which mount a data server belongs to, so each counts for every pNFS mount.
 */
#include <arpa/inet.h>
#include <libmount/libmount.h>
#include <stdlib.h>
#include <sys/sysmacros.h>

#include "pnfs.h"

/* Marks each mount that has a layout driver, and returns whether there is one. */
static bool mark_mounts(struct mounts *mounts)
{
	FILE *stats = fopen("/proc/self/mountstats", "re");
	char *line = NULL, *folder = NULL, *escaped;
	bool found = false;
	size_t size;

	while (stats && getline(&line, &size, stats) > 0) {
		if (sscanf(line, "device %*s mounted on %ms", &escaped) == 1) {
			free(folder);
			folder = mnt_unmangle(escaped);
			free(escaped);
		} else if (folder && *line == '\t' && strstr(line, ",pnfs=LAYOUT_")) {
			for (size_t i = 0; i < mounts->nfs_count; i++)
				mounts->nfs[i].uses_pnfs |= streq(mounts->nfs[i].folder, folder);
			found = true;
		}
	}
	free(folder);
	free(line);
	if (stats)
		fclose(stats);
	return found;
}

/* The kernel's tables have an address as 8 or 32 hexadecimal digits. */
static struct strbuf address_of(const char *hex)
{
	u8 bytes[sizeof(struct in6_addr)] = {};
	struct strbuf address = {};
	size_t count = 0;

	while (count < sizeof(bytes) && sscanf(hex + 2 * count, "%2hhx", &bytes[count]) == 1)
		count++;
	inet_ntop(count == sizeof(bytes) ? AF_INET6 : AF_INET, bytes, address.text,
		  sizeof(address.text));
	return address;
}

static bool is_mounted_here(const struct mounts *mounts, dev_t device)
{
	for (size_t i = 0; i < mounts->nfs_count; i++)
		if (mounts->nfs[i].device == device)
			return true;
	return false;
}

/* Returns the entry for a server, which is added if it is new. */
static struct nfs_server *server_for(struct mounts *mounts, struct nfs_server key)
{
	for (size_t i = 0; i < mounts->server_count; i++) {
		struct nfs_server *each = &mounts->servers[i];

		if (each->version == key.version && each->port == key.port &&
		    streq(each->address.text, key.address.text))
			return each;
	}
	mounts->servers = need(reallocarray(mounts->servers, mounts->server_count + 1, sizeof(key)));
	mounts->servers[mounts->server_count] = key;
	return &mounts->servers[mounts->server_count++];
}

/* Both tables begin with the same three columns. Only that of volumes has a device next. */
static void read_table(struct mounts *mounts, const char *path)
{
	FILE *table = fopen(path, "re");
	char line[BUFSIZ], hex[33];

	while (table && fgets(line, sizeof(line), table)) {
		struct nfs_server key = {}, *server;
		unsigned int major, minor;
		int count = sscanf(line, "v%u %32s %x %u:%u", &key.version, hex, &key.port, &major,
				   &minor);

		if (count < 3)
			continue;
		key.address = address_of(hex);
		server = server_for(mounts, key);
		if (count < 5)
			continue;
		server->has_volume = true;
		server->is_mounted_elsewhere |= !is_mounted_here(mounts, makedev(major, minor));
	}
	if (table)
		fclose(table);
}

/* Fills in the list of servers, if any of @mounts uses pNFS. */
void pnfs_read(struct mounts *mounts)
{
	if (!mounts->nfs_count || !mark_mounts(mounts))
		return;
	read_table(mounts, "/proc/net/nfsfs/servers");
	read_table(mounts, "/proc/net/nfsfs/volumes");
}

/*
 * Returns whether the transport @xprt leads to a data server. That server need not be in the
 * kernel's list, which leaves it out until it has answered once.
 */
bool pnfs_is_data_server(const struct mounts *mounts, const struct record *xprt)
{
	struct strbuf address = format_ip(record_text(xprt, SERVER));

	for_each_nfs_server(server, mounts)
		if (server->is_mounted_elsewhere && streq(server->address.text, address.text))
			return false;
	return mounts->server_count && !next_mount(mounts, xprt, NULL);
}
