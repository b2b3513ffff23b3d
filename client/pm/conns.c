// SPDX-License-Identifier: GPL-2.0
/*
 * The path manager's operations on one connection: gathering facts for the policy, acting on its
 * decisions, and freeing the connection. The manager drops a failed attempt without waiting for it.
 * A connection that has carried RPCs stays until its teardown has fenced them all. In the end each
 * loses its pointer to the manager, so its late events cannot disturb its successor.
 */
#include "conns.h"

/*
 * A connection that breaks within this time, and before any resent Call has a Reply, has
 * "relapsed". The next connection then starts with a single RPC.
 */
#define RELAPSE_TIME	(5ULL * NSEC_PER_SEC)

static struct xprtrdma_conn *conn_of(struct pm_conn *policy)
{
	lockdep_assert_held(&to_member(policy->member)->pm->lock);
	return &to_managed(policy)->conn;
}

void xprtrdma_managed_sample(struct managed_conn *managed)
{
	struct xprtrdma_conn *conn = conn_of(&managed->policy);
	struct pm_facts *facts = &managed->policy.facts;

	if (!conn->transport) {
		facts->held_up = nfsrdma_conn_held_up(&conn->core);
		return;
	}
	facts->held_up = false;
	facts->port_down = nfsrdma_conn_port_down(&conn->core);
	facts->silence = jiffies_to_nsecs(nfsrdma_conn_silence(&conn->core));

	spin_lock(conn_table_lock(conn));
	facts->granted = READ_ONCE(conn->rpc.replies);
	facts->last_reply = ktime_get_ns();
	facts->last_reply -= min(jiffies_to_nsecs(jiffies - READ_ONCE(conn->rpc.last_reply)),
				 facts->last_reply);
	facts->busy = conn->rpc.rpcs || atomic_read(&conn->rpc.callbacks);
	facts->resending = conn->rpc.open_resends;
	facts->open_nulls = conn->rpc.open_nulls;
	facts->null_answered = ktime_to_ns(conn->rpc.null_answered);
	facts->rate = conn->sched.rate;
	spin_unlock(conn_table_lock(conn));
}

void xprtrdma_pm_close(struct pm_conn *policy)
{
	nfsrdma_conn_fail(&conn_of(policy)->core, NFSRDMA_CLOSED);
}

/* Ends the connection so that its Calls are sent again, unless one of them could then run twice. */
void xprtrdma_pm_fail_over(struct pm_conn *policy, enum nfsrdma_reason reason)
{
	struct xprtrdma_conn *conn = conn_of(policy);

	spin_lock(conn_table_lock(conn));
	if (!xprtrdma_resend_is_risky(conn))
		nfsrdma_conn_fail(&conn->core, reason);
	spin_unlock(conn_table_lock(conn));
}

/*
 * Whether the server's adapter has acknowledged anything on this connection after @since. If not,
 * this sends a keepalive, so that it will.
 */
bool xprtrdma_pm_acked_since(struct pm_conn *policy, u64 since)
{
	struct xprtrdma_conn *conn = conn_of(policy);
	bool acked;

	/*
	 * Our server's Reply to a membership Call also tells whether the server's port on the other
	 * path is down.
	 */
	if (transport_trunk(conn->transport)) {
		mutex_lock(&conn->transport->send_mutex);
		if (ktime_to_ns(conn->rpc.membership_sent) < since)
			xprtrdma_membership_send(conn);
		mutex_unlock(&conn->transport->send_mutex);
	}
	if (!nfsrdma_conn_enter(&conn->core))
		return false;
	acked = nfsrdma_conn_acked_since(&conn->core,
					 jiffies - nsecs_to_jiffies(ktime_get_ns() - since));
	nfsrdma_conn_leave(&conn->core);
	return acked;
}

bool xprtrdma_pm_send_null(struct pm_conn *policy)
{
	struct xprtrdma_conn *conn = conn_of(policy);
	int error;

	mutex_lock(&conn->transport->send_mutex);
	error = xprtrdma_null_send(conn);
	mutex_unlock(&conn->transport->send_mutex);
	return !error;
}

u32 xprtrdma_pm_send_train(struct pm_conn *policy)
{
	struct xprtrdma_conn *conn = conn_of(policy);
	u32 kib;

	mutex_lock(&conn->transport->send_mutex);
	kib = xprtrdma_null_send_train(conn);
	mutex_unlock(&conn->transport->send_mutex);
	return kib;
}

/*
 * Notes that an adopted connection has ended for @cause. Returns whether RPCs made progress on it.
 */
static bool note_ending(struct managed_conn *managed, struct nfsrdma_cause cause)
{
	struct xprtrdma_member *member = to_member(managed->policy.member);
	struct xprtrdma_conn *conn = &managed->conn;
	bool relapsed = READ_ONCE(conn->rpc.open_resends) &&
			!READ_ONCE(conn->rpc.resend_answered) &&
			member->pm->view.now - managed->policy.stage_began < RELAPSE_TIME;

	if (managed->policy.role == XPRTRDMA_MAIN) {
		member->relapsed = relapsed && cause.reason != NFSRDMA_CALL_LOST;
		member->last_ending = cause;
	}
	/*
	 * The server may not know yet that the connection is gone, and may have a callback waiting
	 * on it. A membership Call tells it.
	 */
	if (cause.reason != NFSRDMA_CLOSED)
		member->trunk.membership_wanted = true;
	return managed->policy.role != XPRTRDMA_SPARE && READ_ONCE(conn->rpc.replies) && !relapsed;
}

/* Tells the policy of an attempt or a connection that has failed. */
void xprtrdma_managed_end(struct managed_conn *managed)
{
	struct nfsrdma_cause cause = nfsrdma_conn_cause(&managed->conn.core);
	struct xprtrdma_path *path = to_path(managed->policy.path);
	bool useful = managed->conn.transport && note_ending(managed, cause);

	managed->ended = true;
	xprtrdma_policy_ended(&path->pm->view, &managed->policy, cause.reason, cause.from_server,
			      useful);
	xprtrdma_path_note_cause(path, cause);
}

/* Lets go of an attempt that has failed, or of a connection that has been released. */
void xprtrdma_managed_free(struct managed_conn *managed)
{
	struct xprtrdma_conn *conn = conn_of(&managed->policy);

	spin_lock(&managed->lock);
	managed->owner = NULL;
	spin_unlock(&managed->lock);
	list_del(&managed->node);
	if (conn->transport)
		xprtrdma_path_remove_conn(managed);
	xprtrdma_conn_remove(conn, to_member(managed->policy.member)->transport);
	nfsrdma_conn_put(&conn->core);
}

/*
 * Acts on the attempts and connections that have failed. It first sets view.now to the present
 * time, by which the policy dates those failures.
 */
void xprtrdma_pm_reap(struct xprtrdma_pm *pm)
{
	struct managed_conn *managed, *next;

	lockdep_assert_held(&pm->lock);
	pm->view.now = ktime_get_ns();
	list_for_each_entry_safe(managed, next, &pm->conns, node) {
		if (!nfsrdma_conn_failed(&managed->conn.core))
			continue;
		if (!managed->conn.transport) {
			xprtrdma_attempt_fail(managed);
			continue;
		}
		if (!managed->ended)
			xprtrdma_managed_end(managed);
		if (completion_done(&managed->conn.released))
			xprtrdma_managed_free(managed);
	}
}

void xprtrdma_pm_free_conn(struct xprtrdma_conn *conn)
{
	kfree_sensitive(managed_of(&conn->core));
}

void xprtrdma_pm_show_conn(struct seq_file *file, struct nfsrdma_conn *core)
{
	static const char *const roles[] = {
		[XPRTRDMA_SPARE] = "spare", [XPRTRDMA_MAIN] = "main", [XPRTRDMA_DATA] = "data",
		[XPRTRDMA_CONTROL] = "control",
	};
	struct managed_conn *managed = managed_of(core);

	nfsrdma_show(file, NFSRDMA_KEY_SERVER, "%pISpc", &managed->server);
	nfsrdma_show(file, NFSRDMA_KEY_PATH, "%lu", managed->path_id);
	nfsrdma_show(file, NFSRDMA_KEY_USE, "%s", roles[READ_ONCE(managed->conn.sched.role)]);
}

/*
 * Logs why a connection has ended. A path that keeps failing for one reason is logged once, also if
 * it fails only in its probe.
 */
void xprtrdma_pm_report(struct nfsrdma_conn *core, const struct nfsrdma_ending *ending)
{
	struct managed_conn *managed = managed_of(core);
	bool adopted = READ_ONCE(managed->conn.transport);
	bool has_served = adopted && READ_ONCE(managed->has_served);

	if (ending->cause.reason == NFSRDMA_CLOSED ||
	    (!has_served && managed->quiet_reasons & BIT_ULL(ending->cause.reason)))
		return;
	nfsrdma_log_cause(adopted ? "lost the connection to" : "cannot make a connection to",
			  &core->peer, ending->cause);
}
