// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>

#include "view.h"

/* The mounts of this host say nothing about a saved copy of the status file. */
static void read_mounts(struct mounts *mounts, const struct options *options)
{
	*mounts = (struct mounts){};
	if (!options->file)
		mounts_read(mounts, "/proc/self/mountinfo", "/sys");
}

/* By its name alone, as any look at the folder would wait for a server that is down. */
static void parse_folder(struct filter *filter, const struct options *options)
{
	struct mounts mounts;
	size_t length;

	filter->folder = need(strdup(options->host));
	for (length = strlen(filter->folder); length > 1 && filter->folder[length - 1] == '/';)
		filter->folder[--length] = 0;
	read_mounts(&mounts, options);
	for (size_t i = 0; i < mounts.nfs_count; i++)
		if (streq(mounts.nfs[i].folder, filter->folder))
			hosts_add(&filter->hosts, mounts.nfs[i].server.text);
	mounts_free(&mounts);
	if (!filter->hosts.count)
		die(EXIT_USAGE, "no NFS file system is mounted on %s", filter->folder);
}

void filter_parse(struct filter *filter, const struct options *options)
{
	*filter = (struct filter){};
	if (options->host && *options->host == '/')
		parse_folder(filter, options);
	else if (options->host)
		hosts_parse(&filter->hosts, options->host);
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

static void narrow_snapshot(struct snapshot *snapshot, const struct mounts *mounts,
			    struct hosts *hosts)
{
	hosts_follow_rails(hosts, snapshot);
	/* With trunking, a mount has transports to other addresses too. */
	for_each_record(xprt, snapshot, XPRT_RECORD)
		for_each_mount(mount, mounts, xprt)
			if (hosts_have(hosts, mounts->nfs[mount->index].server.text))
				hosts_add(hosts, record_host(xprt));
	for (enum record_type type = 0; type < RECORD_TYPES; type++)
		if (type != LISTENER)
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

/* @filter learns the first address of each host whose other rail it names. */
void view_take(struct view *view, const struct options *options, struct filter *filter)
{
	/* The mounts come first, since each had its transport before it was in the table. */
	read_mounts(&view->mounts, options);
	view->loaded = snapshot_try(&view->snapshot, options->file);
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
