// SPDX-License-Identifier: GPL-2.0
/* The order of the path manager's decisions, and what the end of an attempt or connection means. */
#include "internal.h"

/* Whether the trouble lies on the path, and not with one connection, one RPC or the server. */
static bool blames_path(enum nfsrdma_reason reason)
{
	switch (reason) {
	case NFSRDMA_PEER_SILENT:
	case NFSRDMA_PORT_DOWN:
	case NFSRDMA_PEER_LEFT_PATH:
	case NFSRDMA_LARGE_TRANSFERS:
	case NFSRDMA_DEVICE_REMOVED:
	case NFSRDMA_DEVICE_ERROR:
	case NFSRDMA_ADDRESS_REMOVED:
	case NFSRDMA_FLUSHED:
		return true;
	default:
		return false;
	}
}

/*
 * Whether a connection that ends for @reason while it sends large packets has probably lost those
 * packets.
 */
static bool suggests_lost_packets(enum nfsrdma_reason reason)
{
	return reason == NFSRDMA_PEER_SILENT || reason == NFSRDMA_FLUSHED ||
	       reason == NFSRDMA_PEER_CLOSED;
}

static bool path_answers(const struct pm_path *path)
{
	struct pm_conn *conn;

	pm_for_each_conn_on(conn, path)
		if (pm_answers(conn))
			return true;
	return false;
}

void xprtrdma_policy_established(struct pm_view *view, struct pm_conn *conn)
{
	struct pm_path *path = conn->path;
	struct pm_conn *other;

	if (conn->stage == PM_BRIEF_ATTEMPT) {
		xprtrdma_failover_end_half_open(view, conn);
		/*
		 * Older attempts on this path are ended. Their requests were lost, and a new
		 * attempt is quicker than their retries.
		 */
		pm_for_each_conn_on(other, path)
			if (other->stage == PM_ATTEMPT && other->stage_began < conn->stage_began)
				xprtrdma_pm_close(other);
	}
	conn->stage = PM_ESTABLISHED;
	conn->member->has_connected = true;
	conn->stage_began = view->now;
	/*
	 * The connection itself clears the path's failure if the mount does no probes, as with one
	 * path.
	 */
	if (pm_is_down(path) && !(pm_is_multipath(view) && path->enabled))
		path->verdict = PM_UNTESTED;
	xprtrdma_backoff_note_success(&path->backoff);
	/* Another member's attempt may have failed since this one began. */
	xprtrdma_path_move(path, PM_ON_ATTEMPT);
}

/*
 * Tells the policy that an attempt or a connection has ended, after which it forgets that one.
 * @refused says that the server gave the @reason, and @useful that RPCs made progress on it.
 */
void xprtrdma_policy_ended(struct pm_view *view, struct pm_conn *conn, enum nfsrdma_reason reason,
			   bool refused, bool useful)
{
	bool established = pm_is_established(conn);
	struct pm_path *path = conn->path;

	list_del(&conn->node);
	list_del(&conn->path_node);
	if (conn->member->main == conn)
		conn->member->main = NULL;
	if (useful)
		path->backoff.failures = 0;
	if (reason == NFSRDMA_CLOSED || (conn->given_up && reason == conn->given_up))
		return;
	if (conn->stage == PM_BRIEF_ATTEMPT && (refused || reason == NFSRDMA_NO_LISTENER))
		xprtrdma_failover_end_half_open(view, conn);

	xprtrdma_backoff_note_failure(&path->backoff, refused || (established && !useful),
				      view->now);
	if (conn->stage == PM_SENDING_TRAIN && !conn->given_up && suggests_lost_packets(reason)) {
		xprtrdma_path_fail(view, path, NFSRDMA_LARGE_TRANSFERS, path->verdict == PM_GOOD);
	} else if ((!established || blames_path(reason)) && !conn->given_up &&
		   !path_answers(path)) {
		xprtrdma_path_fail(view, path, reason, conn->role != XPRTRDMA_SPARE);
	} else if (established && !pm_is_down(path)) {
		path->failures++;
		path->reason = reason;
		/*
		 * If file data was overdue, the server has probably ended the connection because
		 * its large packets were lost.
		 */
		if (xprtrdma_failover_is_overdue(view, conn))
			path->verdict = PM_UNTESTED;
	}
}

static void update_switch(struct pm_path *path)
{
	struct pm_conn *conn;

	if (path->enabled && path->state == PM_DRAINING) {
		xprtrdma_backoff_reset(&path->backoff);
		path->verdict = PM_UNTESTED;
	}
	xprtrdma_path_move(path, path->enabled ? PM_ON_ENABLED : PM_ON_DISABLED);
	pm_for_each_conn_on(conn, path)
		if (!pm_is_established(conn) && !pm_may_use(conn->member, path))
			xprtrdma_pm_close(conn);
}

static void update_state(struct pm_view *view, struct pm_path *path)
{
	bool probe_due = xprtrdma_probation_is_due(view, path);
	bool attempts = false, connections = false, suspects = false;
	struct pm_conn *conn;

	pm_for_each_conn_on(conn, path) {
		attempts |= !pm_is_established(conn);
		connections |= pm_is_established(conn) && !conn->given_up;
		suspects |= conn->suspected && !conn->given_up;
	}
	if (suspects) {
		xprtrdma_path_move(path, PM_ON_SILENCE);
	} else if (connections) {
		xprtrdma_path_move(path, probe_due ? PM_ON_UNPROVEN : PM_ON_PROVEN);
	} else {
		if (!attempts || path->state != PM_CONNECTING)
			xprtrdma_path_move(path, PM_ON_UNUSED);
		if (attempts && path->state == PM_IDLE)
			xprtrdma_path_move(path, PM_ON_ATTEMPT);
	}
}

/*
 * Decides which connections to open and close, and what each is used for. One such run is called a
 * review. It sets view->next_review to the time of the next. The caller has updated view->now and
 * each connection's facts.
 */
void xprtrdma_policy_review(struct pm_view *view)
{
	struct pm_member *member;
	struct pm_path *path;
	struct pm_conn *conn;
	u32 index = 0;

	view->next_review = U64_MAX;
	pm_for_each_path(path, view)
		update_switch(path);
	pm_for_each_member(member, view) {
		pm_for_each_conn(conn, member)
			xprtrdma_probation_advance(view, conn);
		xprtrdma_failover_judge(view, member);
	}
	pm_for_each_path(path, view)
		update_state(view, path);

	pm_for_each_member(member, view) {
		xprtrdma_roles_choose_main(view, member, index++);
		xprtrdma_failover_rescue(view, member);
		xprtrdma_demand_main(view, member);
	}
	if (view->loaded)
		xprtrdma_roles_divide_paths(view);
	pm_for_each_path(path, view)
		if (xprtrdma_probation_is_due(view, path))
			xprtrdma_probation_begin(view, path);
	pm_for_each_member(member, view)
		xprtrdma_roles_close_spares(view, member);
}
