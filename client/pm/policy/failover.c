// SPDX-License-Identifier: GPL-2.0
/*
 * A path is failed when one of its connections has made no progress for the path timeout, while
 * another connection has been answered. If the whole server pauses, or this host does, every path
 * is kept, and the last path always has the whole peer timeout.
 */
#include "internal.h"

/*
 * A connection becomes suspect when it has waited for the path timeout divided by one of these: the
 * first for an acknowledgement, and the second for a probe.
 */
#define SILENCE_FRACTION	12
#define TRAIN_FRACTION		4
/*
 * A device raises no event for an acknowledgement. So while a connection is suspect, those on other
 * paths are polled this often.
 */
#define POLL			(20 * NSEC_PER_MSEC)

/* File data is overdue when it has taken this many times as long as its estimate. */
#define OVERDUE_FACTOR		4
/*
 * RPCs are resent from a data connection if the main one would finish them this many times sooner.
 */
#define RESCUE_FACTOR		8

/* Whether the connection's file data makes no progress. Its path or the storage may be at fault. */
bool xprtrdma_failover_is_overdue(const struct pm_view *view, const struct pm_conn *conn)
{
	const struct xprtrdma_rate *rate = &conn->facts.rate;
	u64 waited = view->now - rate->progress;

	return rate->queued_kib && waited >= view->path_timeout / 2 &&
	       waited >= OVERDUE_FACTOR * xprtrdma_rate_time_for(rate, rate->queued_kib);
}

/*
 * Returns how long a probe's train of large Calls has made no progress, or zero if the train may
 * merely be queued behind file data.
 */
static u64 train_stall(struct pm_view *view, const struct pm_conn *prober)
{
	u64 progress = max(prober->stage_began, prober->facts.last_reply);
	struct pm_conn *conn;

	if (prober->stage != PM_SENDING_TRAIN)
		return 0;
	pm_for_each_conn_on(conn, prober->path) {
		if (conn->facts.rate.queued_kib && !xprtrdma_failover_is_overdue(view, conn))
			return 0;
		progress = max(progress, conn->facts.rate.answered);
	}
	return view->now - progress;
}

static bool is_silent(const struct pm_view *view, const struct pm_conn *conn)
{
	return conn->facts.port_down ||
	       conn->facts.silence >= view->path_timeout / SILENCE_FRACTION;
}

static void update_suspicion(struct pm_view *view, struct pm_conn *conn)
{
	if (is_silent(view, conn) ||
	    train_stall(view, conn) >= view->path_timeout / TRAIN_FRACTION) {
		conn->suspected = conn->suspected ?: view->now;
	} else {
		conn->suspected = 0;
		conn->outdone = 0;
	}
}

/*
 * Whether the other connection's answers can show that @conn's path has failed. RPCs fail over only
 * to a path that has passed its probe, but for a failed probe any working connection will do.
 */
static bool is_alternate(const struct pm_conn *conn, const struct pm_conn *suspect)
{
	if (!pm_answers(conn))
		return false;
	return suspect->stage == PM_SENDING_TRAIN ||
	       (conn->path != suspect->path && pm_is_trusted(conn->path));
}

/*
 * Whether another connection has been answered. An acknowledgement from the server's adapter is
 * enough if the suspect is silent. But if the suspect's probe was acknowledged, it may only be
 * waiting for nfsd, so then nfsd itself must have replied.
 */
static bool has_answered(const struct pm_view *view, struct pm_conn *alternate,
			 const struct pm_conn *suspect)
{
	if (is_silent(view, suspect))
		return xprtrdma_pm_acked_since(alternate, suspect->suspected);
	if (alternate->facts.null_answered > suspect->suspected)
		return true;
	if (!alternate->facts.open_nulls)
		alternate->facts.open_nulls = xprtrdma_pm_send_null(alternate);
	return false;
}

static void ask_alternates(struct pm_view *view, struct pm_conn *suspect)
{
	struct pm_conn *conn;

	pm_for_each_conn(conn, suspect->member) {
		if (!is_alternate(conn, suspect))
			continue;
		if (!suspect->outdone && has_answered(view, conn, suspect))
			suspect->outdone = view->now;
		pm_review_by(view, view->now + POLL);
	}
}

/*
 * Returns why the suspect connection's path has failed, or NFSRDMA_OK. The suspect gets half the
 * timeout after another connection's answer, since one stall may have held up both.
 */
static enum nfsrdma_reason verdict(struct pm_view *view, const struct pm_conn *suspect)
{
	if (!suspect->outdone)
		return NFSRDMA_OK;
	if (suspect->facts.port_down)
		return NFSRDMA_PORT_DOWN;
	if (view->now - suspect->outdone < view->path_timeout / 2)
		return NFSRDMA_OK;
	if (suspect->stage != PM_SENDING_TRAIN)
		return suspect->facts.silence >= view->path_timeout ? NFSRDMA_PATH_SILENT :
								      NFSRDMA_OK;
	if (train_stall(view, suspect) < view->path_timeout + OVERDUE_FACTOR * suspect->round_trip)
		return NFSRDMA_OK;
	return NFSRDMA_LARGE_TRANSFERS;
}

void xprtrdma_failover_judge(struct pm_view *view, struct pm_member *member)
{
	enum nfsrdma_reason reason;
	struct pm_conn *conn;

	pm_for_each_conn(conn, member)
		if (pm_is_established(conn))
			update_suspicion(view, conn);
	pm_for_each_conn(conn, member) {
		if (!conn->suspected || conn->given_up)
			continue;
		ask_alternates(view, conn);
		reason = verdict(view, conn);
		if (!reason)
			continue;
		xprtrdma_backoff_note_failure(&conn->path->backoff, false, view->now);
		xprtrdma_path_fail(view, conn->path, reason, conn->path->verdict == PM_GOOD);
	}
}

/*
 * Whether the main connection would finish this one's data far sooner. A slow path can hold much
 * data if it was the only one for a moment, or has just slowed down.
 */
static bool is_far_slower(const struct pm_view *view, const struct pm_conn *conn,
			  const struct pm_conn *main)
{
	const struct xprtrdma_rate *rate = &conn->facts.rate;
	u64 here = rate->queued_kib * conn->path->measure.ns_per_kib;
	u64 there = (rate->queued_kib + main->facts.rate.queued_kib) *
		    main->path->measure.ns_per_kib;

	if (rate->answered > conn->path->probed)
		here = min(here, xprtrdma_rate_time_for(rate, rate->queued_kib));
	return there && pm_answers(main) && conn->path != main->path &&
	       here >= view->now - rate->progress + max(view->path_timeout, RESCUE_FACTOR * there);
}

/*
 * Resends the Calls that are stuck on other connections than the main one. The main one must have
 * been chosen.
 */
void xprtrdma_failover_rescue(struct pm_view *view, struct pm_member *member)
{
	struct pm_conn *conn;

	pm_for_each_conn(conn, member) {
		if (!pm_is_established(conn) || conn == member->main)
			continue;
		if (conn->given_up && (conn->suspected || xprtrdma_failover_is_overdue(view, conn)))
			xprtrdma_pm_fail_over(conn, conn->given_up);
		else if (member->main && is_far_slower(view, conn, member->main))
			xprtrdma_pm_fail_over(conn, NFSRDMA_CLOSED);
	}
}

/*
 * The server has answered a new @attempt, so this ends any older connection on the same path that
 * is still silent. A slow link cannot explain that silence. The server has forgotten that
 * connection, or its retries have become rare.
 */
void xprtrdma_failover_end_half_open(struct pm_view *view, const struct pm_conn *attempt)
{
	struct pm_conn *conn;

	pm_for_each_conn(conn, attempt->member) {
		if (conn->path != attempt->path || !conn->suspected || conn->facts.resending ||
		    conn->facts.silence < view->half_open_after)
			continue;
		conn->given_up = NFSRDMA_HALF_OPEN;
		xprtrdma_pm_fail_over(conn, NFSRDMA_HALF_OPEN);
	}
}
