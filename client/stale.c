// SPDX-License-Identifier: GPL-2.0
/*
 * Finds out early that the server has forgotten a link, having been unable to disconnect.
 *
 * Silence alone must last the whole peer timeout. But after a quarter of that, a parallel
 * connect attempt starts each twentieth of it, in place of the last. If the server completes a
 * whole handshake within that time and the link is still silent, no slow path explains it. The
 * link may only be waiting for its next retry, so it stays if a resent Call could run twice.
 *
 * All but stale_confirm() runs in the silent link's notify work.
 */
#include "client.h"

static bool is_suspect(struct link *link)
{
	return nfsrdma_conn_silence(&link->conn) >= link->transport->tunables.peer_timeout * HZ / 4 &&
	       !request_any_could_run_twice(link);
}

/*
 * On iWARP an attempt cannot be cut short, and on InfiniBand each asks the subnet manager. Where
 * the last reconnect has not yet helped, another might only interrupt the same slow transfer.
 */
static bool may_try_parallel(struct link *link)
{
	return !link->conn.iwarp && !link->conn.infiniband && !READ_ONCE(link->open_resends);
}

void stale_tick(struct link *link)
{
	const struct nfsrdma_tunables *tunables = &link->transport->tunables;

	/* A little less than a twentieth, which is how far apart the ticks usually are. */
	if (link->parallel && (nfsrdma_conn_setting_up(&link->parallel->conn) ||
			       jiffies - link->parallel->born < tunables->peer_timeout * HZ / 22))
		return;
	link_drop(link->parallel);
	link->parallel = NULL;
	if (may_try_parallel(link) && is_suspect(link))
		link->parallel = link_create(link->transport, link->conn.ops,
					     tunables->connect_timeout, true);
	if (!link->parallel)
		return;
	/* Having no owner, it is never adopted. */
	link->parallel->suspect = link;
	link->parallel->server = link->server;
	link->parallel->source = link->source;
	link->parallel->path_id = link->path_id;
	nfsrdma_connect(&link->parallel->conn, &link->conn.peer);
}

/* The parallel attempt of @link is established. */
void stale_confirm(struct link *link)
{
	if (is_suspect(link))
		nfsrdma_conn_fail(&link->conn, NFSRDMA_STALE);
}
