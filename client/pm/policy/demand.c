// SPDX-License-Identifier: GPL-2.0
/* Which paths get an attempt to connect, and when. */
#include "internal.h"

/*
 * A transport without a connection tries each further path this long after the one before, so that
 * a dead rail delays it little.
 */
#define STAGGER		(100 * NSEC_PER_MSEC)
/*
 * Before a mount's first connection, further paths wait this long, since the operator expects that
 * connection on the mounted path.
 */
#define FIRST_STAGGER	(1000 * NSEC_PER_MSEC)

/*
 * Returns whether @time has come. If not, this makes the policy run again at that time or sooner.
 */
static bool has_come(struct pm_view *view, u64 time)
{
	if (view->now < time)
		pm_review_by(view, time);
	return view->now >= time;
}

static void open(struct pm_view *view, struct pm_member *member, struct pm_path *path, bool brief)
{
	struct pm_conn *conn;

	pm_for_each_conn_on(conn, path)
		if (conn->stage == PM_BRIEF_ATTEMPT)
			xprtrdma_pm_close(conn);
	xprtrdma_backoff_note_attempt(&path->backoff, view->now);
	xprtrdma_path_move(path, PM_ON_ATTEMPT);
	pm_review_by(view, view->now + PM_URGENT_PAUSE);

	conn = xprtrdma_pm_open(member, path, brief);
	if (!conn) {
		xprtrdma_backoff_note_failure(&path->backoff, true, view->now);
		return;
	}
	conn->member = member;
	conn->path = path;
	conn->stage = brief ? PM_BRIEF_ATTEMPT : PM_ATTEMPT;
	conn->stage_began = view->now;
	list_add_tail(&conn->node, &member->conns);
	list_add_tail(&conn->path_node, &path->conns);
}

/*
 * The connection manager repeats a lost request only after seconds, and a shorter timeout would
 * shut out a slow server. So while a server that we have reached before is silent, brief attempts
 * follow each other beside the one that waits, and find the server as soon as it is back.
 */
static void overlap(struct pm_view *view, struct pm_member *member, struct pm_path *path,
		    enum pm_need need)
{
	struct pm_conn *conn;

	if (!path->may_overlap || !member->has_connected ||
	    !has_come(view, path->backoff.attempted + PM_URGENT_PAUSE))
		return;
	/*
	 * No brief attempt is added while an earlier one waits for this host itself, since more
	 * would only make a slow host slower.
	 */
	pm_for_each_conn_on(conn, path) {
		if (conn->facts.held_up) {
			pm_review_by(view, view->now + PM_URGENT_PAUSE);
			return;
		}
	}
	if (need == PM_NEED_FIRST || has_come(view, xprtrdma_backoff_take_turn(view->now)))
		open(view, member, path, true);
}

/*
 * Returns whether another transport of the mount is already trying @path, which has failed. Only
 * one tries such a path, and the others wait for the outcome.
 */
static bool is_being_tried(const struct pm_member *member, const struct pm_path *path)
{
	struct pm_conn *conn;

	pm_for_each_conn_on(conn, path)
		if (conn->stage == PM_ATTEMPT && (conn->member == member || path->backoff.pending))
			return true;
	return false;
}

/*
 * Asks for one more connection of @member on @path. An attempt may not start at once, so the caller
 * asks again each time that the policy runs, until the connection exists.
 */
void xprtrdma_demand_path(struct pm_view *view, struct pm_member *member, struct pm_path *path,
			  enum pm_need need)
{
	if (is_being_tried(member, path)) {
		if (need >= PM_NEED_URGENT)
			overlap(view, member, path, need);
		return;
	}
	if (need < PM_NEED_URGENT && member->short_of_memory) {
		pm_review_by(view, view->now + PM_URGENT_PAUSE);
		return;
	}
	if (!has_come(view, xprtrdma_backoff_due(&path->backoff, need)))
		return;
	if (need == PM_NEED_FIRST || !pm_is_down(path) || !path->backoff.pending ||
	    has_come(view, xprtrdma_backoff_take_turn(view->now)))
		open(view, member, path, false);
}

/* Returns an established connection of @member on @path that has not been given up, or NULL. */
static struct pm_conn *connection_on(struct pm_member *member, const struct pm_path *path)
{
	struct pm_conn *conn;

	pm_for_each_conn(conn, member)
		if (conn->path == path && pm_is_established(conn) && !conn->given_up)
			return conn;
	return NULL;
}

/*
 * Asks for a connection of @member on @path. If it has one there already, this keeps that one and
 * returns false.
 */
static bool seek(struct pm_view *view, struct pm_member *member, struct pm_path *path,
		 enum pm_need need, u64 start)
{
	struct pm_conn *conn = connection_on(member, path);

	if (!conn) {
		if (has_come(view, start))
			xprtrdma_demand_path(view, member, path, need);
		return true;
	}
	conn->wanted = true;
	/*
	 * A silent connection gets a replacement beside it, unless the last reconnect has not
	 * helped. Another might then only interrupt a slow transfer.
	 */
	if (conn->suspected && conn->facts.silence >= view->half_open_after &&
	    !conn->facts.resending)
		overlap(view, member, path, need);
	return false;
}

/*
 * Tries to connect a transport that has no working connection. It tries the path on which the main
 * connection belongs, and then the other paths, the best first.
 */
static void seek_any(struct pm_view *view, struct pm_member *member, enum pm_need need)
{
	u64 stagger = member->has_connected ? STAGGER : FIRST_STAGGER, start = member->needy_since;
	struct pm_path *path, *home = member->home;
	/* A mounted path that is switched off is tried only when the other paths do not work. */
	int least = pm_is_down(home) || member->main ? PM_OFF : PM_UNFIT;

	if (seek(view, member, home, need + (need == PM_NEED_URGENT), start) && !pm_is_down(home))
		start += stagger;
	for (int fitness = PM_GOOD; fitness >= least; fitness--) {
		pm_for_each_path(path, view) {
			if (path == home || (int)pm_fitness(path) != fitness ||
			    !pm_may_use(member, path))
				continue;
			if (seek(view, member, path, need, start) && !pm_is_down(path))
				start += stagger;
		}
	}
}

/* Whether the member's RPCs have a connection that answers, or one to which they can fail over. */
static bool is_served(struct pm_member *member)
{
	struct pm_conn *conn, *main = member->main;

	if (!main || pm_answers(main))
		return main;
	/* A path that loses only large packets still carries small RPCs. */
	if (!main->suspected && member->home->verdict == PM_UNFIT)
		return true;
	pm_for_each_conn(conn, member)
		if (pm_answers(conn) && pm_is_trusted(conn->path) &&
		    (main->given_up || conn->path != main->path))
			return true;
	return false;
}

/*
 * Gets the member a main connection that answers, and moves that back to its preferred path. With
 * several paths even an idle member keeps a connection. Otherwise its trunk would end, and only the
 * mounted path could create another.
 */
void xprtrdma_demand_main(struct pm_view *view, struct pm_member *member)
{
	struct pm_conn *conn, *main = member->main;
	bool urgent = main || member->waiting;

	if (!is_served(member) && member->open && (urgent || pm_is_multipath(view))) {
		member->needy_since = member->needy_since ?: view->now;
		seek_any(view, member, urgent ? PM_NEED_URGENT : PM_NEED_IDLE);
		return;
	}
	member->needy_since = 0;
	pm_for_each_conn(conn, member)
		if (conn->stage == PM_BRIEF_ATTEMPT)
			xprtrdma_pm_close(conn);
	if (main && (main->path != member->home || main->given_up) && !pm_is_down(member->home))
		seek(view, member, member->home, PM_NEED_LOAD, 0);
}
