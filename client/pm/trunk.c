// SPDX-License-Identifier: GPL-2.0
/*
 * The client's half of a trunk: what a connection says in its handshake, whether the server's
 * answer is acceptable, and when the transport sends a membership Call. Each transport has a trunk
 * of its own.
 */
#include "conns.h"

/*
 * A mount that has several paths, or is busy, asks the server this often for its list of rails. It
 * has to leave a drained rail within five seconds, of which closing the connections takes up to
 * one.
 */
#define NEWS_PERIOD	(3 * HZ)
/*
 * A transport that does not ask for that list sends a membership Call this often, while it is in
 * use.
 */
#define MEMBERSHIP_PERIOD	(30 * HZ)
/*
 * An idle transport sends a NULL Call this often, as nfsd closes a connection that has brought it
 * no Call for six minutes.
 */
#define NULL_PERIOD	(60 * HZ)
/*
 * A membership Call that found no credit, or a trunk that has to end, is tried again after this
 * long.
 */
#define RETRY_DELAY	(HZ / 10)

static void set_state(struct xprtrdma_member *member, enum xprtrdma_trunk_state state)
{
	lockdep_assert_held(&member->pm->lock);
	WRITE_ONCE(member->transport->server.trunk, state);
}

static bool has_trunk(const struct xprtrdma_member *member)
{
	return transport_trunk(member->transport);
}

static bool has_connection(const struct xprtrdma_member *member)
{
	return next_live_conn(member->transport, NULL);
}

/*
 * Whether a connection on @path may create a trunk. nfsd checks its exports against the address
 * from which a trunk was created. So if the server has forgotten the old trunk, the mounted path is
 * given a moment to connect before any other may.
 */
static bool may_begin_trunk(const struct xprtrdma_member *member, const struct xprtrdma_path *path)
{
	unsigned long head_start = 2 * member->transport->tunables.connect_timeout * HZ;
	unsigned long doubted = member->trunk.doubted;

	if (path->origins & ORIGIN_MOUNTED)
		return true;
	return path->origins & ORIGIN_ADDED && !path->left_behind &&
	       (!has_trunk(member) || (doubted && time_after(jiffies, doubted + head_start)));
}

/* Decides what an attempt that has yet to start will say of the trunk in its handshake. */
void xprtrdma_trunk_prepare(struct managed_conn *managed, struct xprtrdma_member *member,
			    const struct xprtrdma_path *path)
{
	bool may_begin = !has_connection(member) && may_begin_trunk(member, path);

	managed->key = member->trunk.key;
	managed->first = member->trunk.first;
	managed->may_detour = !member->trunk.doubted;
	if (has_trunk(member))
		managed->join = may_begin ? NFSRDMA_JOIN_REQUEST_OR_CREATE : NFSRDMA_JOIN_REQUEST;
	else if (may_begin && member->trunk.allowed)
		managed->join = NFSRDMA_JOIN_CREATE;
}

static bool asked_to_join(const struct managed_conn *managed)
{
	return managed->join == NFSRDMA_JOIN_REQUEST ||
	       managed->join == NFSRDMA_JOIN_REQUEST_OR_CREATE;
}

static u64 proof_of(const struct managed_conn *managed, enum nfsrdma_join_type type)
{
	const struct xprtrdma_conn *conn = &managed->conn;
	struct nfsrdma_join join = {
		.type = type, .serial = conn->serial, .key.id = managed->key.id,
	};

	return nfsrdma_join_proof(&join, &managed->key, &conn->core.local, &conn->core.peer);
}

/*
 * Whether the attempt is on the trunk's first path, but routing has now chosen another source
 * address for that.
 */
static bool has_other_source(const struct managed_conn *managed)
{
	const struct nfsrdma_conn *core = &managed->conn.core;

	return !managed->source.ss_family && nfsrdma_ip_is(&managed->first.peer, &core->peer) &&
	       !nfsrdma_ip_is(&managed->first.source, &core->local);
}

static bool host_has_first_address(const struct managed_conn *managed)
{
	return nfsrdma_host_has_address(managed->conn.core.net, &managed->first.source,
					managed->first.ifindex);
}

/*
 * Whether routing has chosen another source port only because the trunk's first port is down. Such
 * an attempt must ask only to join. If it asked to join or create, the server would take the new
 * source for a renumbered client and create a new trunk, which the exports might refuse.
 */
static bool is_detour(const struct managed_conn *managed)
{
	return managed->may_detour && has_other_source(managed) &&
	       managed->conn.core.ifindex != managed->first.ifindex &&
	       host_has_first_address(managed);
}

/* Whether the trunk's first port has a new address in place of the one that nfsd sees. */
static bool shows_renumbering(const struct managed_conn *managed)
{
	return has_other_source(managed) && managed->conn.core.ifindex == managed->first.ifindex &&
	       !host_has_first_address(managed);
}

/*
 * Fills in the handshake's join. This runs in the connection's setup work, without the manager's
 * mutex.
 */
void xprtrdma_pm_introduce(struct nfsrdma_conn *core, struct nfsrdma_join *join)
{
	struct managed_conn *managed = managed_of(core);

	if (managed->join == NFSRDMA_JOIN_REQUEST_OR_CREATE && is_detour(managed))
		managed->join = NFSRDMA_JOIN_REQUEST;
	join->type = managed->join;
	join->serial = managed->conn.serial;
	if (!asked_to_join(managed))
		return;
	join->key.id = managed->key.id;
	join->proof = proof_of(managed, managed->join);
}

void xprtrdma_trunk_forget(struct xprtrdma_member *member)
{
	set_state(member, TRUNK_NONE);
	member->trunk.created_insecurely = false;
	set_bit(EVENT_ADDRESSES, &member->pm->events);
}

/*
 * Replaces the transport's trunk with whatever the server has answered to its first connection,
 * which may be no trunk.
 */
static void start_afresh(struct xprtrdma_member *member, const struct managed_conn *managed)
{
	const struct nfsrdma_conn *core = &managed->conn.core;

	if (!managed->join || core->answer.type != NFSRDMA_JOIN_CREATED)
		set_state(member, TRUNK_NONE);
	else
		set_state(member, core->answer.keeps_replies ? TRUNK_KEEPS_REPLIES : TRUNK_PLAIN);
	member->trunk.key = core->answer.key;
	member->trunk.first = (struct first_path){
		nfsrdma_ip_of(&core->local), nfsrdma_ip_of(&core->peer), core->ifindex
	};
	WRITE_ONCE(member->trunk.membership_due, jiffies + MEMBERSHIP_PERIOD);
	member->pm->has_offer = false;
	set_bit(EVENT_ADDRESSES, &member->pm->events);
}

/*
 * This host's address has changed, so each other transport of the mount whose trunk has the old
 * address must leave that trunk too.
 */
static void note_renumbering(struct xprtrdma_pm *pm, const struct first_path *old)
{
	struct xprtrdma_member *member;

	for_each_sibling(member, pm)
		if (has_trunk(member) && ipv6_addr_equal(&member->trunk.first.source, &old->source))
			set_state(member, TRUNK_LEAVING);
}

/*
 * Checks the server's answer to an attempt that is established. Returns NFSRDMA_OK if the transport
 * may adopt it, or else the reason why no RPC may go to that host. NFSRDMA_CLOSED only means that
 * another attempt has come first, with another trunk.
 */
enum nfsrdma_reason xprtrdma_trunk_accept(struct managed_conn *managed)
{
	const struct nfsrdma_join *answer = &managed->conn.core.answer;
	struct xprtrdma_member *member = to_member(managed->policy.member);
	struct xprtrdma_path *path = to_path(managed->policy.path);

	if (member->state == MEMBER_CLOSING)
		return NFSRDMA_CLOSED;
	if (asked_to_join(managed) && answer->type == NFSRDMA_JOIN_ADMITTED) {
		if (answer->proof != proof_of(managed, NFSRDMA_JOIN_ADMITTED))
			return NFSRDMA_WRONG_PROOF;
		if (!has_trunk(member) || member->trunk.key.id != managed->key.id)
			return NFSRDMA_CLOSED;
		if (shows_renumbering(managed))
			note_renumbering(member->pm, &managed->first);
		return NFSRDMA_OK;
	}
	if (managed->join == NFSRDMA_JOIN_REQUEST || path->left_behind)
		return NFSRDMA_OTHER_SERVER;
	if (has_connection(member))
		return has_trunk(member) || answer->type ? NFSRDMA_CLOSED : NFSRDMA_OK;
	if (!may_begin_trunk(member, path))
		return NFSRDMA_CLOSED;
	start_afresh(member, managed);
	return NFSRDMA_OK;
}

static void end_trunk(struct xprtrdma_member *member, enum nfsrdma_reason reason)
{
	struct xprtrdma_conn *conn;

	for_each_live_conn(conn, member->transport)
		nfsrdma_conn_fail(&conn->core, reason);
	/* A sender that finds the trunk gone must also find that its connection has failed. */
	spin_lock(&member->transport->xprt.queue_lock);
	xprtrdma_trunk_forget(member);
	spin_unlock(&member->transport->xprt.queue_lock);
}

/*
 * Whether a cluster has moved the mounted address, and with it the exports, to another server. That
 * shows when the address was silent, and a server that does not know the trunk now answers there.
 * The other paths still lead to the old server.
 */
static bool address_has_floated(const struct managed_conn *managed, enum nfsrdma_reason reason)
{
	const struct xprtrdma_member *member = to_member(managed->policy.member);
	const struct pm_path *path = managed->policy.path;

	return (reason == NFSRDMA_UNKNOWN_TRUNK || reason == NFSRDMA_OTHER_SERVER) &&
	       path->mounted && pm_is_down(path) && has_trunk(member) &&
	       managed->key.id == member->trunk.key.id &&
	       !(member->policy.main && member->policy.main->path == path);
}

/*
 * Whether @member has a connection on the mounted path, and so has created a trunk with the new
 * server already.
 */
static bool has_followed_address(struct xprtrdma_member *member)
{
	struct pm_conn *conn;

	pm_for_each_conn(conn, &member->policy)
		if (conn->path->mounted && pm_is_established(conn) && !conn->given_up)
			return true;
	return false;
}

static void leave_server(struct xprtrdma_pm *pm)
{
	struct xprtrdma_member *member;
	struct xprtrdma_path *path;

	for_each_sibling(member, pm)
		if (!has_followed_address(member))
			end_trunk(member, NFSRDMA_OTHER_SERVER);
	for_each_path(path, pm)
		path->left_behind = !same_address(&path->peer, &pm->server);
}

/*
 * Learns what it can about the trunk from an attempt that has failed. This runs before the policy
 * hears of the failure.
 */
void xprtrdma_trunk_note_refusal(struct managed_conn *managed, struct nfsrdma_cause cause)
{
	struct xprtrdma_member *member = to_member(managed->policy.member);
	enum nfsrdma_reason reason = cause.reason;

	if (address_has_floated(managed, reason))
		leave_server(member->pm);
	if (has_connection(member))
		return;
	/*
	 * NAT changes the addresses that the proof covers, so every join fails. Drop the trunk and
	 * connect alone.
	 */
	if ((reason == NFSRDMA_WRONG_PROOF || reason == NFSRDMA_REPLAYED_JOIN) &&
	    cause.from_server && managed->policy.path->mounted)
		xprtrdma_trunk_forget(member);
	/* The server would take the connection, but not as one of this trunk. */
	if (reason == NFSRDMA_UNKNOWN_TRUNK || reason == NFSRDMA_OTHER_SERVER ||
	    reason == NFSRDMA_JOIN_FORBIDDEN || reason == NFSRDMA_UNRESERVED_PORT)
		member->trunk.doubted = member->trunk.doubted ?: jiffies ?: 1;
}

/*
 * Ends a trunk that this host has to leave. The next trunk will not recognise a resent Call, so
 * this waits until no Call in flight could run twice.
 */
static void leave_once_drained(struct xprtrdma_member *member)
{
	struct xprtrdma_conn *conn;
	bool risky = false;

	spin_lock(&member->transport->xprt.queue_lock);
	for_each_live_conn(conn, member->transport)
		risky = risky || xprtrdma_resend_is_risky(conn);
	spin_unlock(&member->transport->xprt.queue_lock);
	if (risky)
		review_within(member->pm, RETRY_DELAY);
	else
		end_trunk(member, NFSRDMA_ADDRESS_REMOVED);
}

/*
 * Whether @member is the one transport of the mount that often asks the server for its list of
 * rails.
 */
static bool asks_for_news(struct xprtrdma_member *member)
{
	struct pm_view *view = &member->pm->view;
	struct pm_member *first;

	pm_for_each_member(first, view)
		if (first->main && first->trunked)
			return first == &member->policy && (view->loaded || pm_is_multipath(view));
	return false;
}

static bool membership_is_due(struct xprtrdma_member *member, bool for_news)
{
	const struct trunk *trunk = &member->trunk;
	unsigned long due = trunk->membership_due -
			    (for_news ? MEMBERSHIP_PERIOD - NEWS_PERIOD : 0);

	if (trunk->membership_wanted)
		return true;
	if (time_after_eq(jiffies, due))
		return for_news || trunk->sends != READ_ONCE(member->transport->xprt.stat.sends);
	if (for_news)
		review_within(member->pm, due - jiffies);
	return false;
}

/*
 * The server keeps each transport's count of paths that are down, so even an idle transport has to
 * report a change.
 */
void xprtrdma_trunk_note_paths_down(struct xprtrdma_member *member, u32 count)
{
	if (member->transport->server.paths_down == count)
		return;
	WRITE_ONCE(member->transport->server.paths_down, count);
	member->trunk.membership_wanted = true;
	review_within(member->pm, RETRY_DELAY);
}

static void send_memberships(struct xprtrdma_member *member, bool due)
{
	struct xprtrdma_xprt *transport = member->transport;
	struct xprtrdma_conn *usual = transport->sched.control ?: transport->sched.main, *conn;

	for_each_live_conn(conn, transport) {
		if (!READ_ONCE(conn->rpc.wants_membership) && !(due && conn == usual))
			continue;
		if (xprtrdma_membership_send(conn)) {
			review_within(member->pm, RETRY_DELAY);
		} else if (conn == usual) {
			member->trunk.membership_wanted = false;
			WRITE_ONCE(member->trunk.membership_due, jiffies + MEMBERSHIP_PERIOD);
			WRITE_ONCE(member->trunk.sends, READ_ONCE(transport->xprt.stat.sends));
		}
	}
}

static bool any_wants_membership(struct xprtrdma_xprt *transport)
{
	struct xprtrdma_conn *conn;

	for_each_live_conn(conn, transport)
		if (READ_ONCE(conn->rpc.wants_membership))
			return true;
	return false;
}

/*
 * Whether an idle transport has to send a NULL Call so that nfsd keeps its connection. Membership
 * Calls do not count, as they never reach nfsd.
 */
static bool null_is_due(struct xprtrdma_member *member)
{
	struct trunk *trunk = &member->trunk;

	if (!pm_is_multipath(&member->pm->view))
		return false;
	review_within(member->pm, NULL_PERIOD);
	if (jiffies - trunk->null_checked < NULL_PERIOD)
		return false;
	trunk->null_checked = jiffies;
	return xprtrdma_slots_waiters(member->transport).unused >= NULL_PERIOD;
}

/*
 * Sends the membership and NULL Calls that are due for this transport. The path manager calls this
 * each time that it runs, after it has told the scheduler which connections carry RPCs.
 */
void xprtrdma_trunk_review(struct xprtrdma_member *member)
{
	struct xprtrdma_xprt *transport = member->transport;
	bool leaving = transport_trunk(transport) == TRUNK_LEAVING, membership_due, null_due;

	if (!member->policy.main)
		return;
	null_due = null_is_due(member);
	membership_due = has_trunk(member) && membership_is_due(member, asks_for_news(member));
	if (!null_due && !membership_due && !leaving &&
	    !(has_trunk(member) && any_wants_membership(transport)))
		return;

	mutex_lock(&transport->send_mutex);
	if (null_due)
		xprtrdma_null_send(transport->sched.main);
	if (has_trunk(member))
		send_memberships(member, membership_due);
	if (leaving)
		leave_once_drained(member);
	mutex_unlock(&transport->send_mutex);
}
