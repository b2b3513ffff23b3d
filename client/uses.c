// SPDX-License-Identifier: GPL-2.0
/*
 * What each link is for. The main link is the one that an idle transport keeps. Under load each
 * further path has a link for data, and one more link takes all the other RPCs. The rest are
 * spare, and close once they are empty. The caller holds transport->lock.
 */
#include "client.h"

/* A spare link stays this long, for the RPCs that may have been waiting for it. */
#define SPARE_LIFE	HZ

/* Where the main link should be. With nconnect, each transport has another. */
struct client_path *uses_home(struct transport *transport)
{
	struct client_path *path;
	u32 count = 0, index;

	list_for_each_entry(path, &transport->paths, node)
		count += path_is_usable(path);
	if (!count || transport_binds_explicitly(transport))
		return NULL;
	index = transport->sibling % count;
	list_for_each_entry(path, &transport->paths, node)
		if (path_is_usable(path) && !index--)
			break;
	return path;
}

static u32 rank(const struct link *link, const struct client_path *home)
{
	return 8 * !!READ_ONCE(link->replies) + 4 * path_is_usable(link->path) +
	       2 * (link->path == home) + (link->use == USE_MAIN);
}

static struct link *choose_main(struct transport *transport)
{
	struct client_path *home = uses_home(transport);
	struct link *link, *best = NULL;

	for_each_live_link(link, transport)
		if (!best || rank(link, home) > rank(best, home))
			best = link;
	return best;
}

static bool path_has_data_link(const struct client_path *path)
{
	struct link *link;

	for_each_live_link(link, path->transport)
		if (link->path == path && link_carries_data(link))
			return true;
	return false;
}

/* A link that has no Reply yet has one credit, and is of no use. */
static void employ(struct transport *transport, struct link *link)
{
	if (link->use != USE_SPARE || !READ_ONCE(link->replies) || !path_is_usable(link->path))
		return;
	if (!path_has_data_link(link->path)) {
		link->use = USE_DATA;
		transport->data_links++;
	} else if (!transport->control) {
		link->use = USE_CONTROL;
		transport->control = link;
	}
}

static void close_if_empty(struct link *link)
{
	/* Its first Reply brings the upkeep back. */
	if (!READ_ONCE(link->replies))
		return;
	if (jiffies - link->born < SPARE_LIFE || READ_ONCE(link->rpcs) ||
	    atomic_read(&link->callbacks))
		upkeep_within(link->transport, SPARE_LIFE / 4);
	else
		nfsrdma_conn_fail(&link->conn, NFSRDMA_CLOSED);
}

/* Spare links stay during @unrest, as witnesses. */
void uses_assign(struct transport *transport, bool striping, enum unrest unrest)
{
	struct link *link, *main = choose_main(transport);

	list_for_each_entry(link, &transport->links, node)
		link->use = link == main ? USE_MAIN : USE_SPARE;
	transport->main = main;
	transport->control = NULL;
	transport->data_links = !!main;

	for_each_live_link(link, transport) {
		if (striping)
			employ(transport, link);
		if (link->use == USE_SPARE && !unrest)
			close_if_empty(link);
	}
	slots_resize(transport);
}
