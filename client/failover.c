// SPDX-License-Identifier: GPL-2.0
/*
 * Gives a silent path up within rdma_path_timeout, long before its peer would count as dead, but
 * only on the word of another: a witness. A server or a host that merely stands still silences
 * every path alike, and the last path keeps all its patience. So does a link whose Calls could run
 * twice if they were resent. The caller holds transport->lock.
 */
#include "client.h"

#define POLL	DIV_ROUND_UP(HZ, 50)

static bool is_witness(struct link *link, const struct link *suspect)
{
	bool answers = false;

	if (link->path == suspect->path || nfsrdma_conn_port_down(&link->conn) ||
	    !nfsrdma_conn_enter(&link->conn))
		return false;
	/* Our server says at once if its own port is down. */
	if (link->transport->grouped && time_before_eq(link->transport->roster_sent,
						       suspect->suspected) && !link->suspected)
		group_send_roster(link);
	answers = nfsrdma_conn_acked_since(&link->conn, suspect->suspected);
	nfsrdma_conn_leave(&link->conn);
	return answers;
}

static bool has_witness(struct link *suspect)
{
	bool found = false;
	struct link *link;

	for_each_live_link(link, suspect->transport)
		found |= is_witness(link, suspect);
	return found;
}

static void give_up(struct client_path *path, enum nfsrdma_reason reason)
{
	struct link *link;

	for_each_live_link(link, path->transport)
		if (link->path == path && !request_any_could_run_twice(link))
			nfsrdma_conn_fail(&link->conn, reason);
}

/* It gets half the timeout to answer after the witness has, as both may have been held up. */
static void judge(struct link *link, unsigned long timeout)
{
	if (!link->witnessed && has_witness(link))
		link->witnessed = jiffies ?: 1;
	if (!link->witnessed)
		return;
	if (nfsrdma_conn_port_down(&link->conn))
		give_up(link->path, NFSRDMA_PORT_DOWN);
	else if (jiffies - link->witnessed >= timeout / 2 &&
		 nfsrdma_conn_silence(&link->conn) >= timeout)
		give_up(link->path, NFSRDMA_PATH_SILENT);
}

static void update_suspicion(struct link *link, unsigned long timeout)
{
	if (nfsrdma_conn_port_down(&link->conn) || nfsrdma_conn_silence(&link->conn) >= timeout / 4) {
		link->suspected = link->suspected ?: jiffies ?: 1;
	} else {
		link->suspected = 0;
		link->witnessed = 0;
	}
}

/* Whether a link on another path than @suspect's could be a witness. */
static bool has_alternative(struct link *suspect)
{
	struct link *link;

	for_each_live_link(link, suspect->transport)
		if (link->path != suspect->path && !link->suspected)
			return true;
	return false;
}

enum unrest failover_check(struct transport *transport)
{
	unsigned long timeout = msecs_to_jiffies(READ_ONCE(client_path_timeout_ms));
	enum unrest unrest = UNREST_NONE;
	struct link *link;

	if (transport->path_count == 1)
		return unrest;
	for_each_live_link(link, transport)
		update_suspicion(link, timeout);
	for_each_live_link(link, transport) {
		if (!link->suspected)
			continue;
		judge(link, timeout);
		if (!has_alternative(link))
			unrest = UNREST_NO_WITNESS;
		else if (!unrest)
			unrest = UNREST_SUSPECT;
		upkeep_within(transport, POLL);
	}
	return unrest;
}
