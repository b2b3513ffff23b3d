// SPDX-License-Identifier: GPL-2.0
/*
 * The client's half of a trunk: what a connection says in its handshake, whether the answer will
 * do, and the roster Calls. The caller holds transport->lock, except where a comment says
 * otherwise.
 */
#include <nfsrdma/internals.h>

#include "xprtrdma.h"

#define DRAIN_POLL	(HZ / 10)
#define IDLE_PING	(60 * HZ)

/*
 * Whether a connection on @path may stand for the mount by itself. The server judges a new trunk
 * by its first address, so if ours has forgotten the old one, the mounted path gets a head start.
 */
static bool may_found(const struct xprtrdma_path *path)
{
	const struct xprtrdma_xprt *transport = path->transport;

	if (path->origins & ORIGIN_MOUNTED)
		return true;
	return path->origins & ORIGIN_ADDED && !path->left_behind &&
	       (!transport->trunked ||
		(transport->doubted && time_after(jiffies, transport->doubted +
						  2 * transport->tunables.connect_timeout * HZ)));
}

/* For an attempt that has yet to start. */
void xprtrdma_trunk_prepare(struct xprtrdma_conn *conn)
{
	struct xprtrdma_xprt *transport = conn->path->transport;
	bool founds = !transport_has_conn(transport) && may_found(conn->path);

	conn->serial = ++transport->serial;
	conn->key = transport->key;
	conn->first = transport->first;
	conn->may_detour = !transport->doubted;
	if (transport->trunked)
		conn->join = founds ? NFSRDMA_JOIN_REQUEST_OR_FOUND : NFSRDMA_JOIN_REQUEST;
	else if (founds && transport->multipath)
		conn->join = NFSRDMA_JOIN_FOUND;
}

static bool asked_to_join(const struct xprtrdma_conn *conn)
{
	return conn->join == NFSRDMA_JOIN_REQUEST || conn->join == NFSRDMA_JOIN_REQUEST_OR_FOUND;
}

static u64 proof_of(const struct xprtrdma_conn *conn, enum nfsrdma_join_type type)
{
	struct nfsrdma_join join = { .type = type, .serial = conn->serial, .key.id = conn->key.id };

	return nfsrdma_join_proof(&join, &conn->key, &conn->core.local, &conn->core.peer);
}

/* Whether @conn is on the trunk's first path, for which routing has now chosen another source. */
static bool has_other_source(const struct xprtrdma_conn *conn)
{
	return !conn->source.ss_family && nfsrdma_ip_is(&conn->first.peer, &conn->core.peer) &&
	       !nfsrdma_ip_is(&conn->first.source, &conn->core.local);
}

static bool host_has_first_address(const struct xprtrdma_conn *conn)
{
	return nfsrdma_host_has_address(conn->core.net, &conn->first.source, conn->first.ifindex);
}

/*
 * The server answers NFSRDMA_JOIN_REQUEST_OR_FOUND from another source with a new trunk, so that
 * nfsd sees the host's new address. But routing may only have chosen another port while the first
 * one is down, and a dead first rail must cost nothing.
 */
static bool is_detour(const struct xprtrdma_conn *conn)
{
	return conn->may_detour && has_other_source(conn) &&
	       conn->core.ifindex != conn->first.ifindex && host_has_first_address(conn);
}

/* Whether the trunk's first port has a new address in place of the one that nfsd sees. */
static bool shows_renumbering(const struct xprtrdma_conn *conn)
{
	return has_other_source(conn) && conn->core.ifindex == conn->first.ifindex &&
	       !host_has_first_address(conn);
}

/* In the connection's setup work, without the lock. */
void xprtrdma_trunk_introduce(struct nfsrdma_conn *core, struct nfsrdma_join *join)
{
	struct xprtrdma_conn *conn = to_conn(core);

	if (conn->join == NFSRDMA_JOIN_REQUEST_OR_FOUND && is_detour(conn))
		conn->join = NFSRDMA_JOIN_REQUEST;
	join->type = conn->join;
	join->serial = conn->serial;
	if (!asked_to_join(conn))
		return;
	join->key.id = conn->key.id;
	join->proof = proof_of(conn, conn->join);
}

void xprtrdma_trunk_forget(struct xprtrdma_xprt *transport)
{
	transport->trunked = false;
	WRITE_ONCE(transport->group_state, GROUP_PLAIN);
	transport->founded_insecurely = false;
	set_bit(EVENT_ADDRESSES, &transport->events);
}

/* The first connection of a transport decides whether it has a trunk. */
static void start_afresh(struct xprtrdma_xprt *transport, const struct xprtrdma_conn *conn)
{
	transport->trunked = conn->join && conn->core.answer.type == NFSRDMA_JOIN_FOUNDED;
	WRITE_ONCE(transport->group_state, transport->trunked && conn->core.answer.keeps_replies ?
					   GROUP_KEEPS_REPLIES : GROUP_PLAIN);
	transport->key = conn->core.answer.key;
	transport->first = (struct first_path){
		nfsrdma_ip_of(&conn->core.local), nfsrdma_ip_of(&conn->core.peer), conn->core.ifindex
	};
	WRITE_ONCE(transport->has_result, false);
	set_bit(EVENT_ADDRESSES, &transport->events);
}

/*
 * For an attempt that is established. Returns why no RPC may go to that host, or NFSRDMA_CLOSED
 * if only another attempt has come first, with another trunk.
 */
enum nfsrdma_reason xprtrdma_trunk_accept(struct xprtrdma_conn *conn)
{
	const struct nfsrdma_join *answer = &conn->core.answer;
	struct xprtrdma_xprt *transport = conn->path->transport;

	if (asked_to_join(conn) && answer->type == NFSRDMA_JOIN_ADMITTED) {
		if (answer->proof != proof_of(conn, NFSRDMA_JOIN_ADMITTED))
			return NFSRDMA_WRONG_PROOF;
		if (!transport->trunked || transport->key.id != conn->key.id)
			return NFSRDMA_CLOSED;
		if (shows_renumbering(conn))
			WRITE_ONCE(transport->group_state, GROUP_LEAVING);
		return NFSRDMA_OK;
	}
	if (conn->join == NFSRDMA_JOIN_REQUEST || conn->path->left_behind)
		return NFSRDMA_OTHER_SERVER;
	if (transport_has_conn(transport))
		return transport->trunked || answer->type ? NFSRDMA_CLOSED : NFSRDMA_OK;
	if (!may_found(conn->path))
		return NFSRDMA_CLOSED;
	start_afresh(transport, conn);
	return NFSRDMA_OK;
}

/* Returns the time until the next look. */
static unsigned long leave_once_drained(struct xprtrdma_xprt *transport)
{
	struct xprtrdma_conn *conn;

	for_each_live_conn(conn, transport)
		if (xprtrdma_request_any_could_run_twice(conn))
			return DRAIN_POLL;
	xprtrdma_trunk_forget(transport);
	for_each_live_conn(conn, transport)
		nfsrdma_conn_fail(&conn->core, NFSRDMA_ADDRESS_REMOVED);
	return MAX_JIFFY_OFFSET;
}

/*
 * The server forgets a trunk that has no connection, and only the first path can found another.
 * sunrpc closes a connection after five minutes without an RPC, and nfsd after six without a Call.
 */
static unsigned long keep_alive(struct xprtrdma_xprt *transport)
{
	struct xprtrdma_conn *conn = transport->main;

	nfsrdma_restart_idle_timer(&transport->xprt);
	if (jiffies - READ_ONCE(conn->last_reply) >= IDLE_PING && nfsrdma_conn_enter(&conn->core)) {
		xprtrdma_call_send_null(conn);
		nfsrdma_conn_leave(&conn->core);
	}
	return IDLE_PING;
}

/* In the upkeep of a transport that has a main connection. */
void xprtrdma_trunk_upkeep(struct xprtrdma_xprt *transport)
{
	if (transport->group_state == GROUP_LEAVING)
		upkeep_within(transport, leave_once_drained(transport));
	else if (transport->trunked && transport->mounted->down)
		upkeep_within(transport, keep_alive(transport));
}

static void list_member(struct nfsrdma_members *members, struct xprtrdma_conn *conn)
{
	if (conn && !nfsrdma_conn_failed(&conn->core) &&
	    !WARN_ON_ONCE(members->count == ARRAY_SIZE(members->serials)))
		members->serials[members->count++] = conn->serial;
}

/* With @conn entered. Returns as xprtrdma_call_send(). */
int xprtrdma_trunk_send_roster(struct xprtrdma_conn *conn)
{
	struct xprtrdma_xprt *transport = conn->transport;
	struct nfsrdma_roster roster = { .newest = transport->serial };
	/* Read first, as a connection that fails meanwhile calls for another. */
	unsigned int losses = READ_ONCE(transport->losses);
	__be32 call[(NFSRDMA_MIN_CALL + sizeof(roster)) / XDR_UNIT];
	struct xprtrdma_conn *each;
	struct xprtrdma_path *path;
	int error;

	/* Pairs with the lock under which a failed connection's Calls are counted as lost. */
	smp_rmb();
	list_for_each_entry(each, &transport->conns, node)
		list_member(&roster.members, each);
	list_for_each_entry(path, &transport->paths, node) {
		list_member(&roster.members, path->attempt);
		list_member(&roster.members, path->parallel);
	}

	error = xprtrdma_call_send_own(conn, REQUEST_ROSTER, call, nfsrdma_roster_encode(&roster, 0, call));
	if (error)
		return error;
	conn->losses_told = losses;
	WRITE_ONCE(conn->wants_roster, false);
	WRITE_ONCE(transport->roster_sent, jiffies);
	WRITE_ONCE(transport->used, false);
	return 0;
}

/*
 * Before each Call, with @conn entered. If another connection has ended with Calls unanswered, the
 * server must end it too, before it can see a copy of one, or anything newer.
 */
int xprtrdma_trunk_fence(struct xprtrdma_conn *conn)
{
	struct xprtrdma_xprt *transport = conn->transport;

	if (likely(conn->losses_told == READ_ONCE(transport->losses)) || !transport->trunked)
		return 0;
	return xprtrdma_trunk_send_roster(conn);
}

/* From the completion handler, without the lock. Returns false if @body is malformed. */
bool xprtrdma_trunk_take_result(const struct xprtrdma_request *roster, const struct nfsrdma_body *body)
{
	struct xprtrdma_xprt *transport = roster->conn->transport;
	struct nfsrdma_roster_result *result = &transport->result;
	struct xprtrdma_conn *conn;
	bool sound;

	spin_lock(&transport->xprt.queue_lock);
	sound = nfsrdma_roster_result_decode(result, body);
	if (!sound)
		memset(result, 0, sizeof(*result));
	WRITE_ONCE(transport->has_result, true);
	xprtrdma_deadline_vouch(roster, result->held_calls);
	list_for_each_entry(conn, &transport->conns, node)
		if (nfsrdma_is_member(&result->lost, conn->serial))
			nfsrdma_conn_fail(&conn->core, NFSRDMA_PEER_LEFT_PATH);
	spin_unlock(&transport->xprt.queue_lock);

	set_bit(EVENT_ADDRESSES, &transport->events);
	upkeep_now(transport);
	return sound;
}

/*
 * From the completion handler, without the lock, for the Reply to an RPC. If the server has been
 * withholding its rails, nfsd may now have accepted us.
 */
void xprtrdma_trunk_note_reply(struct xprtrdma_xprt *transport)
{
	if (likely(!(READ_ONCE(transport->result.flags) & NFSRDMA_RAILS_WITHHELD)))
		return;
	transport_demand_roster(transport);
	upkeep_now(transport);
}
