// SPDX-License-Identifier: GPL-2.0
/*
 * Finds out early that the server has forgotten a connection, having been unable to disconnect.
 *
 * Silence alone must last the whole peer timeout. But after a quarter of that, a parallel connect
 * attempt starts each twentieth of it, in place of the last. If the server completes a whole
 * handshake within that time and the connection is still silent, no slow path explains it. The
 * connection may only be waiting for its next retry, so it stays if a resent Call could run twice.
 *
 * All but xprtrdma_stale_confirm() runs in the silent connection's notify work.
 */
#include "xprtrdma.h"

static bool is_suspect(struct xprtrdma_conn *conn)
{
	return nfsrdma_conn_silence(&conn->core) >= conn->transport->tunables.peer_timeout * HZ / 4 &&
	       !xprtrdma_request_any_could_run_twice(conn);
}

/*
 * On iWARP an attempt cannot be cut short, and on InfiniBand each asks the subnet manager. Where
 * the last reconnect has not yet helped, another might only interrupt the same slow transfer.
 */
static bool may_try_parallel(struct xprtrdma_conn *conn)
{
	return !conn->core.iwarp && !conn->core.infiniband && !READ_ONCE(conn->open_resends);
}

void xprtrdma_stale_tick(struct xprtrdma_conn *conn)
{
	const struct nfsrdma_tunables *tunables = &conn->transport->tunables;

	/* A little less than a twentieth, which is how far apart the ticks usually are. */
	if (conn->parallel && (nfsrdma_conn_setting_up(&conn->parallel->core) ||
			       jiffies - conn->parallel->born < tunables->peer_timeout * HZ / 22))
		return;
	xprtrdma_conn_drop(conn->parallel);
	conn->parallel = NULL;
	if (may_try_parallel(conn) && is_suspect(conn))
		conn->parallel = xprtrdma_conn_create(conn->transport, conn->core.ops,
						      tunables->connect_timeout, true);
	if (!conn->parallel)
		return;
	/* Having no owner, it is never adopted. */
	conn->parallel->suspect = conn;
	conn->parallel->server = conn->server;
	conn->parallel->source = conn->source;
	conn->parallel->path_id = conn->path_id;
	nfsrdma_connect(&conn->parallel->core, &conn->core.peer);
}

/* The parallel attempt of @conn is established. */
void xprtrdma_stale_confirm(struct xprtrdma_conn *conn)
{
	if (is_suspect(conn))
		nfsrdma_conn_fail(&conn->core, NFSRDMA_STALE);
}
