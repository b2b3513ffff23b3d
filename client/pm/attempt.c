// SPDX-License-Identifier: GPL-2.0
/*
 * An attempt to connect on a path, from its start until it fails or its transport adopts it.
 * Nothing here waits for it.
 */
#include <net/sock.h>

#include "conns.h"

/* While RPCs wait for a path, a cause that has been logged is logged again after this long. */
#define QUIET_PERIOD		(60 * HZ)
/*
 * An attempt tries this many reserved ports, as TCP's own RPC clients take such ports too, and may
 * well hold half of them.
 */
#define RESERVED_PORT_PICKS	32
/*
 * When attempts to reconnect get no answer, every fourth one gets four times the connect timeout.
 */
#define PATIENCE		4

static u32 reserved_picks(const struct xprtrdma_member *member)
{
	return member->transport->xprt.resvport ? RESERVED_PORT_PICKS : 0;
}

static bool may_pick_again(const struct xprtrdma_member *member, const struct xprtrdma_path *path)
{
	return path->port_picks + 1 < reserved_picks(member) + NFSRDMA_PORT_PICKS;
}

/*
 * Whether this attempt gets a longer timeout. A server to which all its clients return at once may
 * be slow. The wait costs nothing, as brief attempts run beside it.
 */
static bool calls_for_patience(const struct pm_member *member, const struct pm_path *path)
{
	return path->backoff.failures % PATIENCE == PATIENCE - 1 &&
	       path->reason == NFSRDMA_NO_ANSWER && member->waiting && member->has_connected &&
	       path->may_overlap;
}

static struct nfsrdma_conn_attr attributes(struct xprtrdma_member *member,
					   struct xprtrdma_path *path)
{
	struct xprtrdma_xprt *transport = member->transport;
	struct xprtrdma_pm *pm = member->pm;
	struct nfsrdma_conn_attr attr = {
		.net = pm->net,
		.tunables = transport->tunables,
		.completions = READ_ONCE(xprtrdma_settings.pin_completions) ?
			       NULL : xprtrdma_completion_workqueue,
		.xprt_id = transport->xprt.id,
		.for_swap = atomic_read(&transport->xprt.swapper),
		.traffic_class = pm->has_class ? pm->traffic_class :
						 READ_ONCE(xprtrdma_settings.traffic_class),
	};

	if (calls_for_patience(&member->policy, &path->policy))
		attr.tunables.connect_timeout *= PATIENCE;
	/*
	 * A discovered path must have the mounted path's traffic class. On a lossless fabric,
	 * another class would lose packets, or pause other traffic.
	 */
	if (!path->policy.vouched && !pm->has_class && !attr.traffic_class &&
	    pm->mounted_class >= 0) {
		attr.insists_on_class = true;
		attr.required_class = pm->mounted_class;
	}
	return attr;
}

static bool has_room(struct pm_member *member)
{
	struct pm_conn *conn;
	u32 count = 0;

	pm_for_each_conn(conn, member)
		count++;
	return count < NFSRDMA_MAX_MEMBERS;
}

static u64 quiet_reasons(struct xprtrdma_member *member, struct xprtrdma_path *path)
{
	if (member->policy.waiting && time_after(jiffies, path->logged_at + QUIET_PERIOD))
		path->logged_reasons = 0;
	return path->logged_reasons |
	       (may_pick_again(member, path) ? BIT_ULL(NFSRDMA_PORT_TAKEN) : 0);
}

/*
 * Starts an attempt, or returns NULL without memory. A @brief attempt logs nothing, as another runs
 * beside it.
 */
struct pm_conn *xprtrdma_pm_open(struct pm_member *policy, struct pm_path *on, bool brief)
{
	struct xprtrdma_member *member = to_member(policy);
	struct xprtrdma_path *path = to_path(on);
	struct nfsrdma_conn_attr attr = attributes(member, path);
	struct xprtrdma_pm *pm = member->pm;
	struct managed_conn *managed;

	lockdep_assert_held(&pm->lock);
	managed = has_room(policy) ? kzalloc(sizeof(*managed), nfsrdma_setup_gfp(&attr)) : NULL;
	if (!managed || xprtrdma_conn_init(&managed->conn, member->transport, &attr)) {
		nfsrdma_log_cause("cannot make a connection to", &path->peer,
				  (struct nfsrdma_cause){ NFSRDMA_NO_MEMORY });
		kfree(managed);
		return NULL;
	}
	spin_lock_init(&managed->lock);
	managed->owner = pm;
	managed->server = pm->server;
	managed->source = path->source;
	rpc_set_port((struct sockaddr *)&managed->source, 0);
	managed->path_id = path->record.id;
	managed->reserved_port = path->port_picks < reserved_picks(member);
	managed->quiet_reasons = brief ? U64_MAX : quiet_reasons(member, path);
	xprtrdma_trunk_prepare(managed, member, path);
	list_add_tail(&managed->node, &pm->conns);

	nfsrdma_connect(&managed->conn.core, &path->peer);
	return &managed->policy;
}

/*
 * Sends a new connection's first Call. The connection has one credit, and a first RPC that waited
 * for the server's storage would stall all behind it. So a Call of our own goes ahead and fetches
 * the grant. But if the last connection broke before any resent Call was answered, the first RPC
 * goes alone, so that a lossy path still makes progress.
 */
static void greet(struct xprtrdma_member *member, struct xprtrdma_conn *conn, bool first)
{
	struct xprtrdma_xprt *transport = member->transport;
	bool rpc_goes_first = first && member->state == MEMBER_WAITING &&
			      (member->relapsed || member->pinging);
	int error = 0;

	mutex_lock(&transport->send_mutex);
	if (transport_trunk(transport))
		error = xprtrdma_membership_send(conn);
	else if (!rpc_goes_first)
		error = xprtrdma_null_send(conn);
	mutex_unlock(&transport->send_mutex);
	/*
	 * If the greeting Call cannot be sent, only a transport's first connection goes on. The
	 * scheduler gives any other no RPC until it has had a Reply, so it would stay unused.
	 */
	if (error && !first)
		nfsrdma_conn_fail(&conn->core, NFSRDMA_NO_MEMORY);
}

static void adopt(struct managed_conn *managed)
{
	struct xprtrdma_member *member = to_member(managed->policy.member);
	struct xprtrdma_path *path = to_path(managed->policy.path);
	struct xprtrdma_xprt *transport = member->transport;
	struct xprtrdma_conn *conn = &managed->conn;
	bool first = !next_live_conn(transport, NULL);

	if (transport->xprt.resvport &&
	    rpc_get_port((struct sockaddr *)&conn->core.local) >= PROT_SOCK) {
		pr_warn_ratelimited("no reserved port is free for the connection to %pISpc; only exports with the option 'insecure' admit it\n",
				    &conn->core.peer);
		member->trunk.created_insecurely |= conn->core.answer.type == NFSRDMA_JOIN_CREATED;
	}
	if (path->policy.mounted)
		path->pm->mounted_class = conn->core.traffic_class;
	path->port_picks = 0;
	path->left_behind = false;
	member->trunk.doubted = 0;

	xprtrdma_sched_add_conn(conn, first && member->relapsed);
	xprtrdma_conn_adopt(conn, transport);
	if (first)
		xprtrdma_backchannel_note_limits(conn);
	xprtrdma_path_add_conn(managed);
	xprtrdma_policy_established(&path->pm->view, &managed->policy);
	greet(member, conn, first && (path->policy.mounted || !pm_is_multipath(&path->pm->view)));
}

/* Adopts an attempt that has been established, or else makes it fail. */
void xprtrdma_attempt_settle(struct managed_conn *managed)
{
	struct nfsrdma_conn *core = &managed->conn.core;
	enum nfsrdma_reason reason;
	bool established;

	spin_lock(&managed->lock);
	established = managed->established;
	spin_unlock(&managed->lock);
	if (!established || managed->conn.transport || nfsrdma_conn_failed(core))
		return;

	xprtrdma_path_note_port(to_path(managed->policy.path), core);
	reason = xprtrdma_trunk_accept(managed);
	if (reason)
		nfsrdma_conn_fail(core, reason);
	else
		adopt(managed);
}

/*
 * Replaces @managed, whose source port was taken, with a new attempt. Returns false if there is no
 * memory for that.
 */
static bool try_another_port(struct managed_conn *managed)
{
	struct pm_conn *old = &managed->policy, *new;

	to_path(old->path)->port_picks++;
	new = xprtrdma_pm_open(old->member, old->path, old->stage == PM_BRIEF_ATTEMPT);
	if (!new)
		return false;
	*new = *old;
	list_replace(&old->node, &new->node);
	list_replace(&old->path_node, &new->path_node);
	return true;
}

/*
 * Notes a failed attempt for each member that has no connection, since one member tries a path on
 * behalf of them all.
 */
static void note_failure(struct managed_conn *managed, struct nfsrdma_cause cause)
{
	struct xprtrdma_path *path = to_path(managed->policy.path);
	struct xprtrdma_member *member;

	path->port_picks = 0;
	path->had_outage = true;
	for_each_sibling(member, path->pm)
		if (!member->policy.main &&
		    (&member->policy == managed->policy.member || member->state == MEMBER_WAITING))
			xprtrdma_health_note_failure(member, cause, path->policy.mounted);
	xprtrdma_trunk_note_refusal(managed, cause);
}

/*
 * Acts on an attempt that has failed, and frees it. No other connection is freed, so the caller may
 * be walking the list.
 */
void xprtrdma_attempt_fail(struct managed_conn *managed)
{
	struct nfsrdma_cause cause = nfsrdma_conn_cause(&managed->conn.core);
	struct xprtrdma_member *member = to_member(managed->policy.member);
	struct xprtrdma_path *path = to_path(managed->policy.path);

	if (cause.reason != NFSRDMA_CLOSED)
		xprtrdma_path_note_port(path, &managed->conn.core);
	if (cause.reason != NFSRDMA_PORT_TAKEN || member->state == MEMBER_CLOSING ||
	    !may_pick_again(member, path) || !try_another_port(managed)) {
		if (cause.reason != NFSRDMA_CLOSED)
			note_failure(managed, cause);
		xprtrdma_managed_end(managed);
	}
	xprtrdma_managed_free(managed);
}
