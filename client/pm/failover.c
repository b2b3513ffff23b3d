// SPDX-License-Identifier: GPL-2.0
/*
 * Gives a silent path up within rdma_path_timeout, long before its peer would count as dead, but
 * only on the word of another: a witness. A server or a host that merely stands still silences
 * every path alike, and the last path keeps all its patience. So does a connection whose Calls
 * could run twice if they were resent. The caller holds transport->lock.
 */
#include "xprtrdma.h"

#define POLL	DIV_ROUND_UP(HZ, 50)

static bool is_witness(struct xprtrdma_conn *conn, const struct xprtrdma_conn *suspect)
{
	bool answers = false;

	if (conn->path == suspect->path || nfsrdma_conn_port_down(&conn->core) ||
	    !nfsrdma_conn_enter(&conn->core))
		return false;
	/* Our server says at once if its own port is down. */
	if (conn->transport->trunked && time_before_eq(conn->transport->roster_sent,
						       suspect->suspected) && !conn->suspected)
		xprtrdma_trunk_send_roster(conn);
	answers = nfsrdma_conn_acked_since(&conn->core, suspect->suspected);
	nfsrdma_conn_leave(&conn->core);
	return answers;
}

static bool has_witness(struct xprtrdma_conn *suspect)
{
	bool found = false;
	struct xprtrdma_conn *conn;

	for_each_live_conn(conn, suspect->transport)
		found |= is_witness(conn, suspect);
	return found;
}

static void give_up(struct xprtrdma_path *path, enum nfsrdma_reason reason)
{
	struct xprtrdma_conn *conn;

	for_each_live_conn(conn, path->transport)
		if (conn->path == path && !xprtrdma_request_any_could_run_twice(conn))
			nfsrdma_conn_fail(&conn->core, reason);
}

/* It gets half the timeout to answer after the witness has, as both may have been held up. */
static void judge(struct xprtrdma_conn *conn, unsigned long timeout)
{
	if (!conn->witnessed && has_witness(conn))
		conn->witnessed = jiffies ?: 1;
	if (!conn->witnessed)
		return;
	if (nfsrdma_conn_port_down(&conn->core))
		give_up(conn->path, NFSRDMA_PORT_DOWN);
	else if (jiffies - conn->witnessed >= timeout / 2 &&
		 nfsrdma_conn_silence(&conn->core) >= timeout)
		give_up(conn->path, NFSRDMA_PATH_SILENT);
}

static void update_suspicion(struct xprtrdma_conn *conn, unsigned long timeout)
{
	if (nfsrdma_conn_port_down(&conn->core) || nfsrdma_conn_silence(&conn->core) >= timeout / 4) {
		conn->suspected = conn->suspected ?: jiffies ?: 1;
	} else {
		conn->suspected = 0;
		conn->witnessed = 0;
	}
}

/* Whether a connection on another path than @suspect's could be a witness. */
static bool has_alternative(struct xprtrdma_conn *suspect)
{
	struct xprtrdma_conn *conn;

	for_each_live_conn(conn, suspect->transport)
		if (conn->path != suspect->path && !conn->suspected)
			return true;
	return false;
}

enum unrest xprtrdma_failover_check(struct xprtrdma_xprt *transport)
{
	unsigned long timeout = msecs_to_jiffies(READ_ONCE(xprtrdma_path_timeout_ms));
	enum unrest unrest = UNREST_NONE;
	struct xprtrdma_conn *conn;

	if (transport->path_count == 1)
		return unrest;
	for_each_live_conn(conn, transport)
		update_suspicion(conn, timeout);
	for_each_live_conn(conn, transport) {
		if (!conn->suspected)
			continue;
		judge(conn, timeout);
		if (!has_alternative(conn))
			unrest = UNREST_NO_WITNESS;
		else if (!unrest)
			unrest = UNREST_SUSPECT;
		upkeep_within(transport, POLL);
	}
	return unrest;
}
