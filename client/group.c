// SPDX-License-Identifier: GPL-2.0
/*
 * The client's half of a group: what a link says in its handshake, whether the answer will do,
 * and the roster Calls. The caller holds transport->lock, except where a comment says otherwise.
 */
#include <nfsrdma/internals.h>

#include "client.h"

#define DRAIN_POLL	(HZ / 10)
#define IDLE_PING	(60 * HZ)

/*
 * Whether a connection on @path may stand for the mount by itself. The server judges a new group
 * by its first address, so if ours has forgotten the old one, the mounted path gets a head start.
 */
static bool may_found(const struct client_path *path)
{
	const struct transport *transport = path->transport;

	if (path->origins & ORIGIN_MOUNTED)
		return true;
	return path->origins & ORIGIN_ADDED && !path->left_behind &&
	       (!transport->grouped ||
		(transport->doubted && time_after(jiffies, transport->doubted +
						  2 * transport->tunables.connect_timeout * HZ)));
}

/* For an attempt that has yet to start. */
void group_prepare(struct link *link)
{
	struct transport *transport = link->path->transport;
	bool founds = !transport_has_link(transport) && may_found(link->path);

	link->serial = ++transport->serial;
	link->key = transport->key;
	link->first = transport->first;
	link->may_detour = !transport->doubted;
	if (transport->grouped)
		link->join = founds ? NFSRDMA_JOIN_REQUEST_OR_FOUND : NFSRDMA_JOIN_REQUEST;
	else if (founds && transport->multipath)
		link->join = NFSRDMA_JOIN_FOUND;
}

static bool asked_to_join(const struct link *link)
{
	return link->join == NFSRDMA_JOIN_REQUEST || link->join == NFSRDMA_JOIN_REQUEST_OR_FOUND;
}

static u64 proof_of(const struct link *link, enum nfsrdma_join_type type)
{
	struct nfsrdma_join join = { .type = type, .serial = link->serial, .key.id = link->key.id };

	return nfsrdma_join_proof(&join, &link->key, &link->conn.local, &link->conn.peer);
}

/* Whether @link is on the group's first path, for which routing has now chosen another source. */
static bool has_other_source(const struct link *link)
{
	return !link->source.ss_family && nfsrdma_ip_is(&link->first.peer, &link->conn.peer) &&
	       !nfsrdma_ip_is(&link->first.source, &link->conn.local);
}

static bool host_has_first_address(const struct link *link)
{
	return nfsrdma_host_has_address(link->conn.net, &link->first.source, link->first.ifindex);
}

/*
 * The server answers NFSRDMA_JOIN_REQUEST_OR_FOUND from another source with a new group, so that
 * nfsd sees the host's new address. But routing may only have chosen another port while the first
 * one is down, and a dead first rail must cost nothing.
 */
static bool is_detour(const struct link *link)
{
	return link->may_detour && has_other_source(link) &&
	       link->conn.ifindex != link->first.ifindex && host_has_first_address(link);
}

/* Whether the group's first port has a new address in place of the one that nfsd sees. */
static bool shows_renumbering(const struct link *link)
{
	return has_other_source(link) && link->conn.ifindex == link->first.ifindex &&
	       !host_has_first_address(link);
}

/* In the link's setup work, without the lock. */
void group_introduce(struct nfsrdma_conn *conn, struct nfsrdma_join *join)
{
	struct link *link = to_link(conn);

	if (link->join == NFSRDMA_JOIN_REQUEST_OR_FOUND && is_detour(link))
		link->join = NFSRDMA_JOIN_REQUEST;
	join->type = link->join;
	join->serial = link->serial;
	if (!asked_to_join(link))
		return;
	join->key.id = link->key.id;
	join->proof = proof_of(link, link->join);
}

void group_forget(struct transport *transport)
{
	transport->grouped = false;
	WRITE_ONCE(transport->group_state, GROUP_PLAIN);
	transport->founded_insecurely = false;
	set_bit(EVENT_ADDRESSES, &transport->events);
}

/* The first link of a transport decides whether it has a group. */
static void start_afresh(struct transport *transport, const struct link *link)
{
	transport->grouped = link->join && link->conn.answer.type == NFSRDMA_JOIN_FOUNDED;
	WRITE_ONCE(transport->group_state, transport->grouped && link->conn.answer.keeps_replies ?
					   GROUP_KEEPS_REPLIES : GROUP_PLAIN);
	transport->key = link->conn.answer.key;
	transport->first = (struct first_path){
		nfsrdma_ip_of(&link->conn.local), nfsrdma_ip_of(&link->conn.peer), link->conn.ifindex
	};
	WRITE_ONCE(transport->has_result, false);
	set_bit(EVENT_ADDRESSES, &transport->events);
}

/*
 * For an attempt that is established. Returns why no RPC may go to that host, or NFSRDMA_CLOSED
 * if only another attempt has come first, with another group.
 */
enum nfsrdma_reason group_accept(struct link *link)
{
	const struct nfsrdma_join *answer = &link->conn.answer;
	struct transport *transport = link->path->transport;

	if (asked_to_join(link) && answer->type == NFSRDMA_JOIN_ADMITTED) {
		if (answer->proof != proof_of(link, NFSRDMA_JOIN_ADMITTED))
			return NFSRDMA_WRONG_PROOF;
		if (!transport->grouped || transport->key.id != link->key.id)
			return NFSRDMA_CLOSED;
		if (shows_renumbering(link))
			WRITE_ONCE(transport->group_state, GROUP_LEAVING);
		return NFSRDMA_OK;
	}
	if (link->join == NFSRDMA_JOIN_REQUEST || link->path->left_behind)
		return NFSRDMA_OTHER_SERVER;
	if (transport_has_link(transport))
		return transport->grouped || answer->type ? NFSRDMA_CLOSED : NFSRDMA_OK;
	if (!may_found(link->path))
		return NFSRDMA_CLOSED;
	start_afresh(transport, link);
	return NFSRDMA_OK;
}

/* Returns the time until the next look. */
static unsigned long leave_once_drained(struct transport *transport)
{
	struct link *link;

	for_each_live_link(link, transport)
		if (request_any_could_run_twice(link))
			return DRAIN_POLL;
	group_forget(transport);
	for_each_live_link(link, transport)
		nfsrdma_conn_fail(&link->conn, NFSRDMA_ADDRESS_REMOVED);
	return MAX_JIFFY_OFFSET;
}

/*
 * The server forgets a group that has no connection, and only the first path can found another.
 * sunrpc closes a connection after five minutes without an RPC, and nfsd after six without a Call.
 */
static unsigned long keep_alive(struct transport *transport)
{
	struct link *link = transport->main;

	nfsrdma_restart_idle_timer(&transport->xprt);
	if (jiffies - READ_ONCE(link->last_reply) >= IDLE_PING && nfsrdma_conn_enter(&link->conn)) {
		call_send_null(link);
		nfsrdma_conn_leave(&link->conn);
	}
	return IDLE_PING;
}

/* In the upkeep of a transport that has a main link. */
void group_upkeep(struct transport *transport)
{
	if (transport->group_state == GROUP_LEAVING)
		upkeep_within(transport, leave_once_drained(transport));
	else if (transport->grouped && transport->mounted->down)
		upkeep_within(transport, keep_alive(transport));
}

static void list_member(struct nfsrdma_members *members, struct link *link)
{
	if (link && !nfsrdma_conn_failed(&link->conn) &&
	    !WARN_ON_ONCE(members->count == ARRAY_SIZE(members->serials)))
		members->serials[members->count++] = link->serial;
}

/* With @link entered. Returns as call_send(). */
int group_send_roster(struct link *link)
{
	struct transport *transport = link->transport;
	struct nfsrdma_roster roster = { .newest = transport->serial };
	/* Read first, as a link that fails meanwhile calls for another. */
	unsigned int losses = READ_ONCE(transport->losses);
	__be32 call[(NFSRDMA_MIN_CALL + sizeof(roster)) / XDR_UNIT];
	struct link *each;
	struct client_path *path;
	int error;

	/* Pairs with the lock under which a failed link's Calls are counted as lost. */
	smp_rmb();
	list_for_each_entry(each, &transport->links, node)
		list_member(&roster.members, each);
	list_for_each_entry(path, &transport->paths, node) {
		list_member(&roster.members, path->attempt);
		list_member(&roster.members, path->parallel);
	}

	error = call_send_own(link, REQUEST_ROSTER, call, nfsrdma_roster_encode(&roster, 0, call));
	if (error)
		return error;
	link->losses_told = losses;
	WRITE_ONCE(link->wants_roster, false);
	WRITE_ONCE(transport->roster_sent, jiffies);
	WRITE_ONCE(transport->used, false);
	return 0;
}

/*
 * Before each Call, with @link entered. If another link has ended with Calls unanswered, the
 * server must end it too, before it can see a copy of one, or anything newer.
 */
int group_fence(struct link *link)
{
	struct transport *transport = link->transport;

	if (likely(link->losses_told == READ_ONCE(transport->losses)) || !transport->grouped)
		return 0;
	return group_send_roster(link);
}

/* From the completion handler, without the lock. Returns false if @body is malformed. */
bool group_take_result(const struct client_request *roster, const struct nfsrdma_body *body)
{
	struct transport *transport = roster->link->transport;
	struct nfsrdma_roster_result *result = &transport->result;
	struct link *link;
	bool sound;

	spin_lock(&transport->xprt.queue_lock);
	sound = nfsrdma_roster_result_decode(result, body);
	if (!sound)
		memset(result, 0, sizeof(*result));
	WRITE_ONCE(transport->has_result, true);
	timeout_vouch(roster, result->held_calls);
	list_for_each_entry(link, &transport->links, node)
		if (nfsrdma_is_member(&result->lost, link->serial))
			nfsrdma_conn_fail(&link->conn, NFSRDMA_PEER_LEFT_PATH);
	spin_unlock(&transport->xprt.queue_lock);

	set_bit(EVENT_ADDRESSES, &transport->events);
	upkeep_now(transport);
	return sound;
}

/*
 * From the completion handler, without the lock, for the Reply to an RPC. If the server has been
 * withholding its rails, nfsd may now have accepted us.
 */
void group_note_reply(struct transport *transport)
{
	if (likely(!(READ_ONCE(transport->result.flags) & NFSRDMA_RAILS_WITHHELD)))
		return;
	transport_demand_roster(transport);
	upkeep_now(transport);
}
