// SPDX-License-Identifier: GPL-2.0
/* The table of a path's moves, the one function that makes them, and what a failure does. */
#include "internal.h"

/* These moves are open to a path that has a connection, or may get one at any moment. */
#define WHILE_IN_USE						\
	[PM_ON_UNPROVEN]	= PM_PROBATION,			\
	[PM_ON_PROVEN]		= PM_ACTIVE,			\
	[PM_ON_SILENCE]		= PM_SUSPECT,			\
	[PM_ON_FAILURE]		= PM_BACKING_OFF,		\
	[PM_ON_DISABLED]	= PM_DRAINING

/* An event that has no entry leaves the state as it is. */
static const u8 moves[PM_STATE_COUNT][PM_EVENT_COUNT] = {
	[PM_IDLE]	 = { WHILE_IN_USE, [PM_ON_ATTEMPT] = PM_CONNECTING },
	[PM_CONNECTING]	 = { WHILE_IN_USE, [PM_ON_UNUSED] = PM_IDLE },
	[PM_PROBATION]	 = { WHILE_IN_USE, [PM_ON_UNUSED] = PM_IDLE },
	[PM_ACTIVE]	 = { WHILE_IN_USE, [PM_ON_UNUSED] = PM_IDLE },
	[PM_SUSPECT]	 = { WHILE_IN_USE, [PM_ON_UNUSED] = PM_IDLE },
	[PM_BACKING_OFF] = { [PM_ON_ATTEMPT] = PM_CONNECTING, [PM_ON_DISABLED] = PM_DRAINING },
	[PM_DRAINING]	 = { [PM_ON_ENABLED] = PM_IDLE },
};

enum pm_state xprtrdma_path_next_state(enum pm_state state, enum pm_event event)
{
	return moves[state][event] ?: state;
}

void xprtrdma_path_move(struct pm_path *path, enum pm_event event)
{
	enum pm_state from = path->state;

	path->state = xprtrdma_path_next_state(from, event);
	if (path->state != from)
		xprtrdma_pm_trace_move(path, from, event);
}

static bool another_path_answers(struct pm_view *view, const struct pm_path *path)
{
	struct pm_member *member;
	struct pm_conn *conn;

	pm_for_each_member(member, view)
		pm_for_each_conn(conn, member)
			if (conn->path != path && pm_answers(conn))
				return true;
	return false;
}

/*
 * Gives up @path with all its connections. If it was @in_service, its failure has stalled RPCs, so
 * it gets no attempt for a while. That does not apply if the whole server has gone.
 */
void xprtrdma_path_fail(struct pm_view *view, struct pm_path *path, enum nfsrdma_reason reason,
			bool in_service)
{
	struct pm_conn *conn;

	if (in_service && !pm_is_down(path) && another_path_answers(view, path))
		xprtrdma_backoff_hold_down(&path->backoff, view->now);
	path->failures += !pm_is_down(path);
	path->reason = reason;
	path->verdict = reason == NFSRDMA_LARGE_TRANSFERS || reason == NFSRDMA_OTHER_CLASS ?
			PM_UNFIT : PM_FAILED;
	pm_for_each_conn_on(conn, path)
		if (pm_is_established(conn) && !conn->given_up)
			conn->given_up = reason;
	xprtrdma_path_move(path, PM_ON_FAILURE);
}
