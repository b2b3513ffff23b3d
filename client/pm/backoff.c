// SPDX-License-Identifier: GPL-2.0
/*
 * How soon a path may be tried again. sunrpc would wait three seconds after most errors and not
 * at all after others, so ordinary RPCs are only ever told to try again, and the pace is set here.
 * The caller holds transport->lock.
 */
#include "xprtrdma.h"

/* From the start of one attempt to the start of the next, while RPCs wait for it */
#define FIRST_PAUSE		(HZ / 10)
#define USUAL_PAUSE		(HZ / 2)
#define PARALLEL_PAUSE		(2UL * HZ / 5)
#define REJECTED_PAUSE		(3 * HZ / 2)
#define LONGEST_PAUSE		(5 * HZ)
/* A long outage stretches the pause to this fraction of its length. */
#define OUTAGE_FRACTION		128

/* The same while another path carries them, with and without a load that needs this one too */
#define LOADED_PAUSE		(4UL * HZ)
#define IDLE_PAUSE		(30UL * HZ)
#define SPARED_FRACTION		16
/* Between any two of those on this host, which may have many mounts on a rail that is down. */
#define HOST_PAUSE		(HZ / 10)

/*
 * After a path has lost a connection. It doubles with each further one that comes this soon after.
 */
#define FIRST_REST		(HZ / 4UL)
#define FLAP_MEMORY		(30 * HZ)
#define LONGEST_REST		(8UL * HZ)
/* For a path that connects, but has lost all the data that it was given. */
#define LONGEST_BARREN_REST	(300UL * HZ)

/* When the host last tried a path that was down. Only a hint, so it needs no lock. */
static unsigned long last_retry = INITIAL_JIFFIES - HOST_PAUSE;

static unsigned long with_jitter(const struct history *history, unsigned long pause)
{
	return pause - pause * history->jitter / (4 * U8_MAX);
}

/* The pause after the latest attempt on @path, or before a parallel one, for RPCs that wait. */
unsigned long xprtrdma_backoff_urgent(const struct xprtrdma_path *path)
{
	const struct history *history = &path->history;
	unsigned long pause = FIRST_PAUSE << min(history->failures, 8U);
	unsigned long most = history->rejected ? REJECTED_PAUSE : USUAL_PAUSE;

	/* A whole cluster may be waiting for one server, and all of it has one subnet manager. */
	if (history->infiniband)
		most = LONGEST_PAUSE;
	else if (history->failures)
		most = clamp((jiffies - history->outage_began) / OUTAGE_FRACTION, most,
			     (unsigned long)LONGEST_PAUSE);
	pause = with_jitter(history, min(pause, most));
	return path->attempt ? max(pause, PARALLEL_PAUSE) : pause;
}

static unsigned long time_left(unsigned long began, unsigned long length)
{
	unsigned long passed = jiffies - began;

	return passed < length ? length - passed : 0;
}

/* How long @path has yet to wait, if no RPC depends on it. */
unsigned long xprtrdma_backoff_at_leisure(const struct xprtrdma_path *path, bool loaded)
{
	const struct history *history = &path->history;
	unsigned long rest = time_left(path->rest_began, path->rest), pause = 0, turn;

	if (!path->down)
		return rest;
	if (history->failures)
		pause = min((jiffies - history->outage_began) / SPARED_FRACTION,
			    loaded ? LOADED_PAUSE : IDLE_PAUSE);
	pause = max(with_jitter(history, pause), xprtrdma_backoff_urgent(path));
	turn = time_left(READ_ONCE(last_retry), HOST_PAUSE);
	if (turn)
		turn += get_random_u32_below(HOST_PAUSE);
	return max3(rest, time_left(history->last_attempt, pause), turn);
}

void xprtrdma_backoff_note_attempt(struct xprtrdma_path *path, bool urgent)
{
	path->history.last_attempt = jiffies;
	path->history.jitter = get_random_u8();
	if (path->down && !urgent)
		WRITE_ONCE(last_retry, jiffies);
}

/* The rail is back, so the other mounts that wait for it need not take turns. */
void xprtrdma_backoff_note_success(struct xprtrdma_path *path)
{
	if (path->down)
		WRITE_ONCE(last_retry, jiffies - HOST_PAUSE);
}

void xprtrdma_backoff_note_failure(struct xprtrdma_path *path, bool rejected)
{
	if (!path->history.failures++)
		path->history.outage_began = jiffies;
	path->history.rejected = rejected;
}

static void lengthen_rest(struct xprtrdma_path *path, bool barren)
{
	unsigned long since = jiffies - path->rest_began;

	/* A path's connections end together. */
	if (since < path->rest)
		return;
	path->rest = since > path->rest + FLAP_MEMORY ? FIRST_REST :
		     clamp(2 * path->rest, FIRST_REST, barren ? LONGEST_BARREN_REST : LONGEST_REST);
	path->rest_began = jiffies;
}

/*
 * A connection that did no useful work counts as a failed attempt, to prevent a storm. So
 * does one that failed within seconds, with no Reply to any resent Call.
 */
void xprtrdma_backoff_note_ending(struct xprtrdma_conn *conn, enum nfsrdma_reason reason)
{
	struct history *history = &conn->path->history;
	bool relapsed = conn->open_resends && !conn->resend_answered &&
			time_before(jiffies, conn->born + LONGEST_PAUSE);

	history->resends_failed = relapsed && reason != NFSRDMA_CALL_LOST;
	if (conn->replies && !relapsed)
		history->failures = 0;
	else
		xprtrdma_backoff_note_failure(conn->path, history->failures > 1);
	if (reason != NFSRDMA_CLOSED)
		lengthen_rest(conn->path, conn->meter.progress && !conn->meter.moved_kib);
}

/* A new device may be the one that @path has lacked. */
void xprtrdma_backoff_restart(struct xprtrdma_path *path)
{
	path->history.failures = 0;
	path->history.last_attempt = jiffies - LONGEST_PAUSE;
}
