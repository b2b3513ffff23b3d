// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>

#include "pnfs.h"
#include "view.h"

/*
 * Reads this host's mounts, unless the status comes from a saved @file, to which they would not
 * belong.
 */
static void read_mounts(struct mounts *mounts, const char *file)
{
	*mounts = (struct mounts){};
	if (!file)
		mounts_read(mounts, "/proc/self/mountinfo", "/sys");
	pnfs_read(mounts);
}

/*
 * Makes @filter show only the mount that holds the folder @operand. The folder is matched by its
 * name alone, as looking at it would wait for a server that is down.
 */
static void parse_folder(struct filter *filter, const char *operand, const char *file)
{
	struct mounts mounts;
	size_t length;

	filter->folder = need(strdup(operand));
	for (length = strlen(filter->folder); length > 1 && filter->folder[length - 1] == '/';)
		filter->folder[--length] = 0;
	read_mounts(&mounts, file);
	for (size_t i = 0; i < mounts.nfs_count; i++)
		if (streq(mounts.nfs[i].folder, filter->folder))
			hosts_add(&filter->hosts, mounts.nfs[i].server.text);
	mounts_free(&mounts);
	if (!filter->hosts.count)
		die(EXIT_USAGE, "no NFS file system is mounted on %s", filter->folder);
}

void filter_parse(struct filter *filter, const char *operand, const char *file)
{
	*filter = (struct filter){};
	if (operand && *operand == '/')
		parse_folder(filter, operand, file);
	else if (operand)
		hosts_parse(&filter->hosts, operand);
}

void filter_free(struct filter *filter)
{
	hosts_free(&filter->hosts);
	free(filter->folder);
}

static bool is_of_hosts(const struct record *record, const void *hosts)
{
	return hosts_have(hosts, record_host(record));
}

/* A pNFS mount and the data servers are shown together, whichever of them @hosts names. */
static void follow_data_servers(struct hosts *hosts, const struct snapshot *snapshot,
				const struct mounts *mounts)
{
	bool named = false;

	for (size_t i = 0; i < mounts->nfs_count; i++)
		named |= mounts->nfs[i].uses_pnfs && hosts_have(hosts, mounts->nfs[i].server.text);
	for_each_record(xprt, snapshot, XPRT_RECORD)
		named |= pnfs_is_data_server(mounts, xprt) && is_of_hosts(xprt, hosts);
	if (!named)
		return;
	for (size_t i = 0; i < mounts->nfs_count; i++)
		if (mounts->nfs[i].uses_pnfs)
			hosts_add(hosts, mounts->nfs[i].server.text);
	for_each_record(xprt, snapshot, XPRT_RECORD)
		if (pnfs_is_data_server(mounts, xprt))
			hosts_add(hosts, record_host(xprt));
}

static void narrow_snapshot(struct snapshot *snapshot, const struct mounts *mounts,
			    struct hosts *hosts)
{
	follow_data_servers(hosts, snapshot, mounts);
	hosts_follow_rails(hosts, snapshot);
	/* With trunking, a mount has transports to other addresses too. */
	for_each_record(xprt, snapshot, XPRT_RECORD)
		for_each_mount(mount, mounts, xprt)
			if (hosts_have(hosts, mounts->nfs[mount->index].server.text))
				hosts_add(hosts, record_host(xprt));
	for (enum record_type type = 0; type < RECORD_TYPES; type++)
		if (type != LISTENER && type != RAIL_RECORD && type != NFSD_RECORD &&
		    type != THREAD_RECORD)
			snapshot_keep(snapshot, type, is_of_hosts, hosts);
}

static void narrow_healths(struct healths *healths, const struct filter *filter)
{
	size_t kept = 0;

	for_each_health(health, healths) {
		if (filter->folder ? health->mount && streq(health->mount->folder, filter->folder) :
				     hosts_have(&filter->hosts, health->server.text))
			healths->all[kept++] = *health;
		else
			free(health->xprts);
	}
	healths->count = kept;
}

/*
 * Reads all that the commands show. If @filter names a host's further rail, that host's first
 * address is added to @filter.
 */
void view_take(struct view *view, const char *file, struct filter *filter)
{
	/*
	 * The mounts are read before the status file. A mount has its transport before it is in the
	 * table, so each then finds its record.
	 */
	read_mounts(&view->mounts, file);
	view->loaded = snapshot_try(&view->snapshot, file);
	if (filter->hosts.count)
		narrow_snapshot(&view->snapshot, &view->mounts, &filter->hosts);
	healths_judge(&view->healths, &view->snapshot, &view->mounts);
	if (filter->hosts.count)
		narrow_healths(&view->healths, filter);
}

void view_free(struct view *view)
{
	healths_free(&view->healths);
	mounts_free(&view->mounts);
	snapshot_free(&view->snapshot);
}
