// SPDX-License-Identifier: GPL-2.0
/*
 * What each connection is for. The main connection is the one that an idle transport keeps. Under
 * load each further path has a connection for data, and one more connection takes all the other
 * RPCs. The rest are spare, and close once they are empty. The caller holds transport->lock.
 */
#include "xprtrdma.h"

/* A spare connection stays this long, for the RPCs that may have been waiting for it. */
#define SPARE_LIFE	HZ

/* Where the main connection should be. With nconnect, each transport has another. */
struct xprtrdma_path *xprtrdma_uses_home(struct xprtrdma_xprt *transport)
{
	struct xprtrdma_path *path;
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

static u32 rank(const struct xprtrdma_conn *conn, const struct xprtrdma_path *home)
{
	return 8 * !!READ_ONCE(conn->replies) + 4 * path_is_usable(conn->path) +
	       2 * (conn->path == home) + (conn->use == USE_MAIN);
}

static struct xprtrdma_conn *choose_main(struct xprtrdma_xprt *transport)
{
	struct xprtrdma_path *home = xprtrdma_uses_home(transport);
	struct xprtrdma_conn *conn, *best = NULL;

	for_each_live_conn(conn, transport)
		if (!best || rank(conn, home) > rank(best, home))
			best = conn;
	return best;
}

static bool path_has_data_conn(const struct xprtrdma_path *path)
{
	struct xprtrdma_conn *conn;

	for_each_live_conn(conn, path->transport)
		if (conn->path == path && conn_carries_data(conn))
			return true;
	return false;
}

/* A connection that has no Reply yet has one credit, and is of no use. */
static void employ(struct xprtrdma_xprt *transport, struct xprtrdma_conn *conn)
{
	if (conn->use != USE_SPARE || !READ_ONCE(conn->replies) || !path_is_usable(conn->path))
		return;
	if (!path_has_data_conn(conn->path)) {
		conn->use = USE_DATA;
		transport->data_conns++;
	} else if (!transport->control) {
		conn->use = USE_CONTROL;
		transport->control = conn;
	}
}

static void close_if_empty(struct xprtrdma_conn *conn)
{
	/* Its first Reply brings the upkeep back. */
	if (!READ_ONCE(conn->replies))
		return;
	if (jiffies - conn->born < SPARE_LIFE || READ_ONCE(conn->rpcs) ||
	    atomic_read(&conn->callbacks))
		upkeep_within(conn->transport, SPARE_LIFE / 4);
	else
		nfsrdma_conn_fail(&conn->core, NFSRDMA_CLOSED);
}

/* Spare connections stay during @unrest, as witnesses. */
void xprtrdma_uses_assign(struct xprtrdma_xprt *transport, bool striping, enum unrest unrest)
{
	struct xprtrdma_conn *conn, *main = choose_main(transport);

	list_for_each_entry(conn, &transport->conns, node)
		conn->use = conn == main ? USE_MAIN : USE_SPARE;
	transport->main = main;
	transport->control = NULL;
	transport->data_conns = !!main;

	for_each_live_conn(conn, transport) {
		if (striping)
			employ(transport, conn);
		if (conn->use == USE_SPARE && !unrest)
			close_if_empty(conn);
	}
	xprtrdma_slots_resize(transport);
}
