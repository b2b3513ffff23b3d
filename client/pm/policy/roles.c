// SPDX-License-Identifier: GPL-2.0
/*
 * Which connections a mount has, and what each is for.
 *
 * Each transport has a main connection on the best path, so no RPC ever depends on a worse one.
 * Under load the transports divide the good paths among themselves: each path and each transport
 * gets at least one further connection, and there are no more of those than that takes. Only for
 * a device's memory does each transport get one on each path.
 */
#include "internal.h"

/*
 * A connection that has no use is closed after this long. The delay lets Calls that are just being
 * sent on it arrive.
 */
#define SPARE_LIFE	(500 * NSEC_PER_MSEC)
/* Paths whose probes differ by less than this factor count as equally fast. */
#define ALIKE		2

static bool is_better_home(const struct pm_path *path, const struct pm_path *best,
			   const struct pm_path *current_home)
{
	u64 cost = path->measure.ns_per_kib, best_cost = best->measure.ns_per_kib;

	if (pm_fitness(path) != pm_fitness(best))
		return pm_fitness(path) > pm_fitness(best);
	if (best->mounted)
		return false;
	return (best == current_home ? ALIKE : 1) * cost <
	       (path == current_home ? ALIKE : 1) * best_cost;
}

static bool is_alike(const struct pm_member *member, const struct pm_path *path,
		     const struct pm_path *best)
{
	return path == best || (pm_may_use(member, path) && pm_fitness(path) == PM_GOOD &&
				path->measure.ns_per_kib < ALIKE * best->measure.ns_per_kib);
}

/*
 * Chooses the path for a transport that may have only one connection. Such transports are dealt out
 * over the paths that are about as fast as the @best.
 */
static struct pm_path *spread(struct pm_view *view, struct pm_member *member, struct pm_path *best,
			      u32 index)
{
	struct pm_path *path;
	u32 count = 0;

	pm_for_each_path(path, view)
		count += is_alike(member, path, best);
	index %= count;
	pm_for_each_path(path, view)
		if (is_alike(member, path, best) && !index--)
			return path;
	return best;
}

static struct pm_path *choose_home(struct pm_view *view, struct pm_member *member, u32 index)
{
	struct pm_path *path, *best = NULL;
	struct pm_conn *main = member->main;

	if (member->bound && main && !main->given_up && main->path->enabled)
		return main->path;
	pm_for_each_path(path, view)
		if (!best || (pm_may_use(member, path) && is_better_home(path, best, member->home)))
			best = path;
	return member->may_spread ? spread(view, member, best, index) : best;
}

/*
 * Returns whether @conn may become its transport's main connection. A path that has not passed its
 * probe carries RPCs only if they have no better one to wait for.
 */
static bool may_be_main(const struct pm_conn *conn)
{
	const struct pm_conn *main = conn->member->main;
	enum pm_fitness fitness = pm_fitness(conn->path);

	if (!pm_is_established(conn))
		return false;
	if (conn == main || conn->path->mounted || fitness >= PM_STANDBY)
		return true;
	return (!main || main->given_up) && fitness >= pm_fitness(conn->member->home);
}

/*
 * Ranks a connection as the main one, where higher is better. The role moves only to a connection
 * that has credits and works.
 */
static u32 rank(const struct pm_conn *conn)
{
	bool is_main = conn == conn->member->main;
	bool works = !conn->given_up && !pm_is_down(conn->path) && (is_main || !conn->suspected);
	u32 merit = pm_fitness(conn->path);

	merit = works ? (merit * 2 + (conn->path == conn->member->home)) * 2 + is_main :
			merit + 8 * is_main;
	return (conn->facts.granted * 2 + works) * 32 + merit;
}

/*
 * Chooses the transport's main connection, and marks its other connections as unused for now.
 * @index is the transport's place among those of the mount.
 */
void xprtrdma_roles_choose_main(struct pm_view *view, struct pm_member *member, u32 index)
{
	struct pm_conn *conn, *best = NULL;

	member->home = choose_home(view, member, index);
	pm_for_each_conn(conn, member)
		if (may_be_main(conn) && (!best || rank(conn) > rank(best)))
			best = conn;
	member->main = best;
	member->share = 0;
	member->spare_main = false;
	pm_for_each_conn(conn, member) {
		conn->role = conn == best ? XPRTRDMA_MAIN : XPRTRDMA_SPARE;
		conn->wanted = conn == best || (conn->stage > PM_ESTABLISHED && !conn->given_up);
	}
}

/*
 * An even division of connections among paths or transports. Each gets @each, and @extra of them
 * may have one more.
 */
struct quota {
	u32 each;
	u32 extra;
};

struct division {
	struct quota of_member, of_path;
	/* These connections exceed the quotas, and have yet to close. */
	u32 surplus;
};

static bool has_room(const struct quota *quota, u32 share)
{
	return share < quota->each + !!quota->extra;
}

static void charge(struct quota *quota, u32 *share)
{
	quota->extra -= ++*share > quota->each;
}

static bool stripes(const struct pm_member *member)
{
	return member->main && member->may_stripe;
}

/*
 * Whether @path should get a data connection. An untested path does, so that the connection for its
 * probe can go on to carry data.
 */
static bool takes_load(struct pm_view *view, const struct pm_path *path)
{
	enum pm_fitness fitness = pm_fitness(path);
	struct pm_member *member;

	if (fitness == PM_GOOD || (fitness == PM_UNTESTED && !path->standby))
		return true;
	pm_for_each_member(member, view)
		if (fitness == PM_STANDBY && member->main && member->main->path == path)
			return true;
	return false;
}

static bool take_share(struct division *division, struct pm_member *member, struct pm_path *path)
{
	if (!has_room(&division->of_member, member->share) ||
	    !has_room(&division->of_path, path->share))
		return false;
	charge(&division->of_member, &member->share);
	charge(&division->of_path, &path->share);
	return true;
}

static void employ(struct pm_conn *conn)
{
	bool beside_main = conn->path == conn->member->main->path;

	conn->wanted = true;
	if (beside_main)
		conn->member->spare_main = false;
	if (!pm_answers(conn) || !conn->facts.granted)
		return;
	if (beside_main)
		conn->role = XPRTRDMA_CONTROL;
	else if (conn->path->state == PM_ACTIVE)
		conn->role = XPRTRDMA_DATA;
}

/* Each member keeps the connections that it has, as far as the quotas allow. */
static void keep_connections(struct pm_view *view, struct division *division,
			     struct pm_member *member)
{
	struct pm_conn *conn;

	pm_for_each_conn(conn, member) {
		if (conn == member->main || conn->given_up || !takes_load(view, conn->path))
			continue;
		if (take_share(division, member, conn->path))
			employ(conn);
		else
			division->surplus++;
	}
}

static bool has_further_connection(struct pm_member *member, const struct pm_path *path)
{
	struct pm_conn *conn;

	pm_for_each_conn(conn, member)
		if (conn->path == path && conn != member->main && !conn->given_up)
			return true;
	return false;
}

static void open_connections(struct pm_view *view, struct division *division,
			     struct pm_member *member)
{
	struct pm_path *path;

	pm_for_each_path(path, view) {
		if (!takes_load(view, path) || !pm_may_use(member, path) ||
		    has_further_connection(member, path) || !take_share(division, member, path))
			continue;
		member->spare_main &= path != member->main->path;
		if (division->surplus)
			division->surplus--;
		else
			xprtrdma_demand_path(view, member, path, PM_NEED_LOAD);
	}
}

/*
 * Gives each path and each transport its further connections. This runs only under load, after the
 * main connections are chosen.
 */
void xprtrdma_roles_divide_paths(struct pm_view *view)
{
	u32 members = 0, paths = 0, total;
	struct division division = {};
	struct pm_member *member;
	struct pm_path *path;

	pm_for_each_member(member, view)
		members += stripes(member);
	pm_for_each_path(path, view) {
		path->share = 0;
		paths += takes_load(view, path);
	}
	if (!members || !paths)
		return;
	total = view->wants_every_path ? members * paths : max(members, paths);
	division.of_member = (struct quota){ total / members, total % members };
	division.of_path = (struct quota){ total / paths, total % paths };

	pm_for_each_member(member, view) {
		if (!stripes(member))
			continue;
		member->spare_main = members > 1;
		keep_connections(view, &division, member);
	}
	pm_for_each_member(member, view)
		if (stripes(member))
			open_connections(view, &division, member);
}

/*
 * Closes the connections that have no use. They stay open while another connection is suspect, as
 * RPCs may have to fail over to them.
 */
void xprtrdma_roles_close_spares(struct pm_view *view, struct pm_member *member)
{
	bool any_suspect = false;
	struct pm_conn *conn;

	pm_for_each_conn(conn, member)
		any_suspect |= conn->suspected && !conn->given_up;
	pm_for_each_conn(conn, member) {
		if (!pm_is_established(conn))
			continue;
		if (conn->wanted || (any_suspect && !conn->given_up)) {
			conn->unwanted = 0;
			continue;
		}
		conn->unwanted = conn->unwanted ?: view->now;
		if (conn->facts.busy || view->now < conn->unwanted + SPARE_LIFE)
			pm_review_by(view, view->now + SPARE_LIFE / 2);
		else
			xprtrdma_pm_close(conn);
	}
}
