// SPDX-License-Identifier: GPL-2.0
/*
 * Finds out early that the server has forgotten a link, as it has if it could not say goodbye.
 *
 * Silence alone must last the whole peer timeout. But after a quarter of that, each keepalive
 * tick starts a parallel connect attempt, and drops the last. If the server completes a whole
 * handshake within one tick and the link is still silent, no slow path explains it.
 *
 * All but stale_confirm() runs in the silent link's watch.
 */
#include "client.h"

static bool is_suspect(struct link *link)
{
	return nfsrdma_conn_silence(&link->conn) >= link->conn.tunables.peer_timeout * HZ / 4;
}

/*
 * Over TCP an attempt cannot be cut short. And where the last reconnect has not yet helped,
 * another might only interrupt the same slow transfer again.
 */
static bool may_scout(struct link *link)
{
	return !link->conn.limits.iwarp && !READ_ONCE(link->open_resends);
}

void stale_stop(struct link *link)
{
	if (!link->scout)
		return;
	link_drop(link->scout);
	link->scout = NULL;
	connect_end_scouting();
}

void stale_look(struct link *link)
{
	if (link->scout && nfsrdma_conn_setting_up(&link->scout->conn))
		return;
	stale_stop(link);
	if (!may_scout(link) || !is_suspect(link) || !connect_begin_scouting())
		return;
	link->scout = link_open_beside(link);
	if (!link->scout)
		connect_end_scouting();
}

/* The attempt beside @link is established. */
void stale_confirm(struct link *link)
{
	if (is_suspect(link))
		nfsrdma_conn_fail(&link->conn, NFSRDMA_STALE);
}
