// SPDX-License-Identifier: GPL-2.0
/* Which paths get an attempt, and when. The caller holds transport->lock. */
#include "xprtrdma.h"

/* Between attempts on paths with nothing against them, so that one dead rail costs little. */
#define STAGGER		(HZ / 10)
/* The same before the first connection, which should come from where the operator expects. */
#define FIRST_STAGGER	HZ
/* More than a new connection takes, with the driver's queues. */
#define LINK_MEMORY	SZ_2M

/* An avoided path that was mounted is still the last resort, and the way to a new trunk. */
bool xprtrdma_demand_may_try(const struct xprtrdma_path *path)
{
	return path_is_usable(path) || path->origins & ORIGIN_MOUNTED;
}

static bool is_troubled(const struct xprtrdma_path *path)
{
	return path->attempt || path->down || path->history.failures || !path_is_usable(path);
}

/* Another server's reply cache knows us by the address that we used last. */
static bool comes_before(const struct xprtrdma_path *path, const struct xprtrdma_path *other)
{
	if (is_troubled(path) != is_troubled(other))
		return !is_troubled(path);
	if (is_troubled(path))
		return time_before(path->last_try, other->last_try);
	return path->record.id == path->transport->last_path;
}

static struct xprtrdma_path *next_to_try(struct xprtrdma_xprt *transport, bool last_resort)
{
	struct xprtrdma_path *path, *best = NULL;

	list_for_each_entry(path, &transport->paths, node) {
		if (!(last_resort ? xprtrdma_demand_may_try(path) : path_is_usable(path)) || xprtrdma_path_links(path) ||
		    (path->attempt && !xprtrdma_attempt_may_double(path)))
			continue;
		if (!best || comes_before(path, best))
			best = path;
	}
	return best;
}

/* However many paths are in trouble, they are tried no more often than one would be. */
static unsigned long urgent_delay(struct xprtrdma_xprt *transport, const struct xprtrdma_path *next)
{
	unsigned long stagger = transport->xprt.stat.connect_count ? STAGGER : FIRST_STAGGER;
	unsigned long began = next->attempt ? next->last_try : next->history.last_attempt;
	unsigned long due = began + xprtrdma_backoff_urgent(next);
	struct xprtrdma_path *path;

	list_for_each_entry(path, &transport->paths, node) {
		unsigned long gap = is_troubled(next) ? xprtrdma_backoff_urgent(next) : stagger;

		if (path == next || !path->tried_urgently || !(is_troubled(next) || path->attempt))
			continue;
		if (time_after(path->last_try + gap, due))
			due = path->last_try + gap;
	}
	return time_after(due, jiffies) ? due - jiffies : 0;
}

/*
 * Asks for one more connection, on whichever path can give it: as a @last_resort, even one to
 * avoid.
 */
void xprtrdma_demand_one(struct xprtrdma_xprt *transport, bool last_resort)
{
	struct xprtrdma_path *path = transport->hurried_path;
	unsigned long delay = 0;

	transport->hurried_path = NULL;
	if (!path || xprtrdma_path_links(path) || (path->attempt && !xprtrdma_attempt_may_double(path))) {
		path = next_to_try(transport, last_resort);
		if (!path)
			return;
		delay = urgent_delay(transport, path);
	}
	upkeep_within(transport, delay ?: STAGGER);
	if (delay)
		return;
	path->tried_urgently = true;
	if (path->attempt)
		xprtrdma_attempt_double(path);
	else
		xprtrdma_attempt_start(path, true);
}

static bool wants_conn(struct xprtrdma_path *path, const struct xprtrdma_path *home, bool striping)
{
	struct xprtrdma_xprt *transport = path->transport;
	u32 conns = xprtrdma_path_links(path);

	if (path->attempt || !path_is_usable(path))
		return false;
	if (!conns)
		return striping || path->down || path->untried || path == home;
	return striping && conns == 1 && !transport->control && transport->main->path == path;
}

/* While swap depends on a transport, each of its connections may be made of the memory reserves. */
static bool would_take_reserves(struct xprtrdma_xprt *transport)
{
	return atomic_read(&transport->xprt.swapper) && si_mem_available() < PFN_UP(LINK_MEMORY);
}

/*
 * With a main connection: opens those that the load calls for, and looks after paths that are down.
 */
void xprtrdma_demand_more(struct xprtrdma_xprt *transport, bool striping)
{
	struct xprtrdma_path *path, *home = xprtrdma_uses_home(transport);

	list_for_each_entry(path, &transport->paths, node) {
		unsigned long delay;

		path->tried_urgently = false;
		if (!wants_conn(path, home, striping))
			continue;
		delay = would_take_reserves(transport) ? HZ : xprtrdma_backoff_at_leisure(path, striping);
		if (delay)
			upkeep_within(transport, delay);
		else
			xprtrdma_attempt_start(path, false);
	}
}
