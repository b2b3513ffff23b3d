// SPDX-License-Identifier: GPL-2.0
/*
 * A probe tests a path with NULL Calls of our own, so that no application's RPC has to. A small
 * Call measures the round trip, and a train of full-size packets then measures the rate.
 *
 * A lost packet blocks its connection for good. So a probe never runs on a main connection, and a
 * mount with one path has no probes.
 */
#include <linux/math64.h>

#include "internal.h"

/* A path that moves no file data is probed this often: with a connection, and without one. */
#define PERIOD		(10000 * NSEC_PER_MSEC)
#define IDLE_PERIOD	(45000 * NSEC_PER_MSEC)
/* A probe that found no credit or no memory is tried again after this long. */
#define RETRY_DELAY	(100 * NSEC_PER_MSEC)

static void enter(struct pm_view *view, struct pm_conn *conn, enum pm_stage stage)
{
	conn->stage = stage;
	conn->stage_began = view->now;
}

static void pass(struct pm_view *view, struct pm_conn *conn, u64 elapsed)
{
	struct pm_path *path = conn->path;

	/* The train's time includes one round trip, which a busy server may have stretched. */
	elapsed -= min(conn->round_trip, elapsed / 2);
	path->measure.round_trip = conn->round_trip;
	path->measure.ns_per_kib = div64_u64(elapsed, conn->train_kib) ?: 1;
	path->probed = view->now;
	path->proven = view->now;
	path->idle_period = xprtrdma_backoff_jittered(&path->backoff, IDLE_PERIOD);
	path->verdict = PM_GOOD;
	path->backoff.failures = 0;
}

/* Takes the connection's probe a step further, if it has one. */
void xprtrdma_probation_advance(struct pm_view *view, struct pm_conn *conn)
{
	u64 elapsed = max(conn->facts.null_answered, conn->stage_began) - conn->stage_began;
	enum pm_stage next = PM_ESTABLISHED;

	if (conn->stage <= PM_ESTABLISHED)
		return;
	if (conn->facts.open_nulls) {
		pm_review_by(view, view->now + view->path_timeout / 8);
		return;
	}
	if (conn->given_up) {
		/*
		 * The path has failed while this probe ran, so its result does not count, and a
		 * later probe must pass.
		 */
	} else if (conn->stage == PM_SENDING_TRAIN) {
		pass(view, conn, elapsed);
	} else if (conn != conn->member->main) {
		conn->round_trip = elapsed;
		conn->train_kib = xprtrdma_pm_send_train(conn);
		conn->facts.open_nulls = conn->train_kib;
		next = conn->train_kib ? PM_SENDING_TRAIN : PM_ESTABLISHED;
		pm_review_by(view, view->now + RETRY_DELAY);
	}
	enter(view, conn, next);
}

/*
 * Whether the connection's stalled file data calls for a probe. If only the storage is slow, the
 * path is probed again each time that the wait has doubled.
 */
static bool casts_doubt(const struct pm_view *view, const struct pm_conn *conn)
{
	u64 probed = max(conn->path->probed, conn->facts.rate.progress);

	return !conn->given_up && xprtrdma_failover_is_overdue(view, conn) &&
	       view->now - probed >= probed - conn->facts.rate.progress;
}

/*
 * Whether @path needs a probe. The keepalives of a main connection test its path, so that path is
 * probed only at first, and whenever its file data stalls.
 */
bool xprtrdma_probation_is_due(struct pm_view *view, struct pm_path *path)
{
	u64 period = path->idle_period;
	struct pm_conn *conn;

	if (!pm_is_multipath(view) || !path->enabled)
		return false;
	if (path->verdict != PM_GOOD)
		return true;
	pm_for_each_conn_on(conn, path) {
		if (casts_doubt(view, conn))
			return true;
		path->proven = conn == conn->member->main ? view->now :
						      max(path->proven, conn->facts.rate.answered);
		if (conn->wanted)
			period = PERIOD;
	}
	if (view->now >= path->proven + period)
		return true;
	pm_review_by(view, path->proven + period);
	return false;
}

/* Starts the probe of a path that is due for one, or asks for a connection on which it can run. */
void xprtrdma_probation_begin(struct pm_view *view, struct pm_path *path)
{
	enum pm_need need = view->loaded ? PM_NEED_LOAD : PM_NEED_IDLE;
	struct pm_conn *conn, *prober = NULL;
	struct pm_member *member;
	bool connecting = false;

	pm_for_each_conn_on(conn, path) {
		if (!conn->given_up && conn->stage > PM_ESTABLISHED)
			return;
		connecting |= !pm_is_established(conn);
		if (!prober && pm_answers(conn) && conn != conn->member->main &&
		    !conn->facts.rate.queued_kib)
			prober = conn;
	}
	if (prober) {
		prober->wanted = true;
		/*
		 * The probe waits for the Reply to the connection's first Call, or to its last
		 * NULL. That Reply makes the path manager run again.
		 */
		if (!prober->facts.granted || prober->facts.open_nulls)
			return;
		if (xprtrdma_pm_send_null(prober))
			enter(view, prober, PM_PINGING);
		else
			pm_review_by(view, view->now + RETRY_DELAY);
		return;
	}
	if (connecting || path->state == PM_SUSPECT)
		return;
	pm_for_each_member(member, view) {
		if (member->main && pm_may_use(member, path)) {
			xprtrdma_demand_path(view, member, path, need);
			return;
		}
	}
}
