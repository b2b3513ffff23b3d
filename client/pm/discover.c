// SPDX-License-Identifier: GPL-2.0
/*
 * Makes paths from the addresses that our server offers, where this host has a port in the same
 * subnet. Each such address gets one path. A further port of this host gets a path only if a port
 * of the server is faster than the ports that lead to it so far. More paths would add connections,
 * but no bandwidth.
 */
#include "member.h"
#include "path.h"

/* A path whose address has gone stays listed as down for this long. */
#define MEMORY	(3600 * HZ)

/* The working memory for one discovery, which is too large for a stack. */
struct survey {
	struct xprtrdma_pm *pm;
	const struct nfsrdma_membership_result *offer;
	struct nfsrdma_rails rails;
	struct nfsrdma_rails excluded;		/* rdma_interfaces excludes these rails. */
	/* This is the speed of this host's port on the mounted path. */
	u32 usual_speed;
};

static const struct in6_addr *address_at(const struct survey *survey, u32 index)
{
	return (const struct in6_addr *)&survey->offer->addresses[index];
}

/* Returns the place of the path's server address in the offer, or -1. */
static int index_of(const struct survey *survey, const struct xprtrdma_path *path)
{
	for (u32 i = 0; i < survey->offer->address_count + survey->offer->withdrawn_count; i++)
		if (nfsrdma_ip_is(address_at(survey, i), &path->peer))
			return i;
	return -1;
}

static bool is_to_mounted_address(const struct xprtrdma_path *path)
{
	return same_address(&path->peer, &path->pm->server);
}

/*
 * Returns the speed of the server's port on @path. If the server states none, as with release 0.2.0
 * and some drivers, it is assumed to be that of this host's port on the mounted path.
 */
static u32 server_speed(const struct survey *survey, const struct xprtrdma_path *path)
{
	int index = index_of(survey, path);

	if (is_to_mounted_address(path))
		return survey->offer->mounted_speed ?: survey->usual_speed;
	if (index < 0 || index >= survey->offer->address_count)
		return 0;
	return survey->offer->speeds[index] ?: survey->usual_speed;
}

static u32 rail_speed(const struct survey *survey, const struct nfsrdma_rail *rail)
{
	return rail->speed ?: survey->usual_speed;
}

static bool uses_rail(const struct xprtrdma_path *path, const struct nfsrdma_rail *rail)
{
	struct in6_addr peer = nfsrdma_ip_of(&path->peer);

	if (path->source.ss_family)
		return nfsrdma_ip_is(&rail->address, &path->source);
	return nfsrdma_rail_reaches(rail, &peer) &&
	       (!path->ifindex || path->ifindex == rail->ifindex);
}

static const struct nfsrdma_rail *rail_of(const struct nfsrdma_rails *rails,
					  const struct xprtrdma_path *path)
{
	for (u32 i = 0; i < rails->count; i++)
		if (uses_rail(path, &rails->all[i]))
			return &rails->all[i];
	return NULL;
}

static bool is_possible(const struct survey *survey, const struct xprtrdma_path *path)
{
	return (is_to_mounted_address(path) || index_of(survey, path) >= 0) &&
	       rail_of(&survey->rails, path);
}

static u32 paths_from(const struct survey *survey, const struct nfsrdma_rail *rail)
{
	struct xprtrdma_path *path;
	u32 count = 0;

	for_each_path(path, survey->pm)
		count += path->origins && uses_rail(path, rail);
	return count;
}

static void add_path(struct survey *survey, const struct in6_addr *address,
		     const struct nfsrdma_rail *rail)
{
	struct sockaddr_storage peer = {}, source = {};
	struct xprtrdma_path *path;

	rdma_gid2ip((struct sockaddr *)&peer, (const union ib_gid *)address);
	rdma_gid2ip((struct sockaddr *)&source, (const union ib_gid *)&rail->address);
	path = xprtrdma_path_create(survey->pm, &peer, &source, rail->ifindex);
	if (!path)
		return;
	path->origins = ORIGIN_DISCOVERED;
	set_bit(EVENT_RULES, &survey->pm->events);
}

static bool has_path_to(const struct survey *survey, const struct in6_addr *address)
{
	struct xprtrdma_path *path;

	for_each_path(path, survey->pm)
		if (path->origins && nfsrdma_ip_is(address, &path->peer) &&
		    (!path->source.ss_family || rail_of(&survey->rails, path)))
			return true;
	return false;
}

/*
 * Ranks this host's @rail for a server port of @speed, where lower is better. The best is an unused
 * port with the mounted port's speed, then a used one with speed to spare. Last comes a port of
 * another speed, which may be meant for other traffic.
 */
static u32 reluctance(const struct survey *survey, const struct nfsrdma_rail *rail, u32 speed)
{
	u32 paths = paths_from(survey, rail);

	if (!paths)
		return rail_speed(survey, rail) == survey->usual_speed ? 0 : 2;
	if (rail_speed(survey, rail) >= (u64)(paths + 1) * speed)
		return 1;
	return 2 * (paths + 1) + uses_rail(mounted_path(survey->pm), rail);
}

/*
 * Makes a path to @address from the best rail of this host. An address that both hosts have gets
 * none, as it is on a private network of each, such as a container's.
 */
static void pair_address(struct survey *survey, const struct in6_addr *address, u32 speed)
{
	const struct nfsrdma_rail *best = NULL;

	for (u32 i = 0; i < survey->rails.count; i++) {
		const struct nfsrdma_rail *rail = &survey->rails.all[i];

		if (ipv6_addr_equal(&rail->address, address))
			return;
		if (nfsrdma_rail_reaches(rail, address) &&
		    (!best || reluctance(survey, rail, speed) < reluctance(survey, best, speed)))
			best = rail;
	}
	if (best)
		add_path(survey, address, best);
}

/*
 * Returns how much of the speed of the server's port on the path @to is left unused by this host's
 * ports that lead to it. A port that has several paths gives each only a part of its speed.
 */
static s64 spare_speed(const struct survey *survey, const struct xprtrdma_path *to)
{
	s64 spare = server_speed(survey, to);
	const struct nfsrdma_rail *rail;
	struct xprtrdma_path *path;

	for_each_path(path, survey->pm) {
		if (!path->origins || !same_address(&path->peer, &to->peer))
			continue;
		rail = rail_of(&survey->rails, path);
		spare -= rail ? rail_speed(survey, rail) / paths_from(survey, rail) :
				survey->usual_speed;
	}
	return spare;
}

static void pair_rail(struct survey *survey, const struct nfsrdma_rail *rail)
{
	s64 most = DIV_ROUND_UP(min(rail_speed(survey, rail), survey->usual_speed), 2);
	struct xprtrdma_path *path, *best = NULL;
	struct in6_addr address;

	for_each_path(path, survey->pm) {
		address = nfsrdma_ip_of(&path->peer);
		if (!path->withdrawn && nfsrdma_rail_reaches(rail, &address) &&
		    !ipv6_addr_equal(&rail->address, &address) &&
		    spare_speed(survey, path) >= most) {
			most = spare_speed(survey, path);
			best = path;
		}
	}
	if (!best)
		return;
	address = nfsrdma_ip_of(&best->peer);
	add_path(survey, &address, rail);
}

static void pair_unused_rails(struct survey *survey, bool of_usual_speed)
{
	for (const struct nfsrdma_rail *rail = survey->rails.all;
	     rail < survey->rails.all + survey->rails.count; rail++)
		if (!paths_from(survey, rail) &&
		    (rail_speed(survey, rail) == survey->usual_speed) == of_usual_speed)
			pair_rail(survey, rail);
}

/*
 * Notes whether the server has withdrawn the path's address. A withdrawn path stays so while the
 * server does not list the address at all, as during a change of the cable.
 */
static void note_withdrawal(const struct survey *survey, struct xprtrdma_path *path)
{
	int index = index_of(survey, path);

	if (is_to_mounted_address(path))
		path->withdrawn = survey->offer->flags & NFSRDMA_MOUNTED_RAIL_WITHDRAWN;
	else if (index >= 0)
		path->withdrawn = index >= survey->offer->address_count;
}

/*
 * Whether a newer path uses the same port at either end, which means that this port has been given
 * a new address.
 */
static bool is_replaced(const struct survey *survey, const struct xprtrdma_path *old)
{
	struct xprtrdma_path *path;

	for_each_path(path, survey->pm)
		if (time_after(path->born, old->born) && is_possible(survey, path) &&
		    (path->ifindex == old->ifindex || same_address(&path->peer, &old->peer)))
			return true;
	return false;
}

static void review_path(struct survey *survey, struct xprtrdma_path *path)
{
	if (is_possible(survey, path)) {
		path->origins |= ORIGIN_DISCOVERED;
		path->possible = jiffies;
	} else if (rail_of(&survey->excluded, path) || is_replaced(survey, path) ||
		   jiffies - path->possible > MEMORY) {
		path->origins &= ~ORIGIN_DISCOVERED;
	}
}

static void survey_rails(struct survey *survey)
{
	struct xprtrdma_path *path, *mounted = mounted_path(survey->pm);
	const struct nfsrdma_membership_result *offer = survey->offer;
	const struct nfsrdma_rail *first_rail;

	first_rail = rail_of(&survey->rails, mounted) ?: rail_of(&survey->excluded, mounted);
	survey->usual_speed = (first_rail ? first_rail->speed : 0) ?: offer->mounted_speed ?: 1;

	for_each_path(path, survey->pm)
		note_withdrawal(survey, path);
	for (u32 i = 0; i < offer->address_count; i++)
		if (!has_path_to(survey, address_at(survey, i)))
			pair_address(survey, address_at(survey, i),
				     offer->speeds[i] ?: survey->usual_speed);
	for_each_path(path, survey->pm)
		if (path != mounted)
			review_path(survey, path);
	pair_unused_rails(survey, true);
	pair_unused_rails(survey, false);
}

static bool has_any_trunk(struct xprtrdma_pm *pm)
{
	struct xprtrdma_member *member;

	for_each_sibling(member, pm)
		if (transport_trunk(member->transport))
			return true;
	return false;
}

/*
 * Brings the discovered paths up to date. This follows each membership Reply, and any change to the
 * server or to this host's devices.
 */
void xprtrdma_discover_paths(struct xprtrdma_pm *pm)
{
	const struct nfsrdma_interfaces *allowed = &xprtrdma_settings.interfaces;
	struct xprtrdma_path *path;
	struct survey *survey;

	lockdep_assert_held(&pm->lock);
	if (!has_any_trunk(pm)) {
		for_each_path(path, pm) {
			path->origins &= ~ORIGIN_DISCOVERED;
			path->withdrawn = false;
		}
		return;
	}
	/* Without memory, the discovery is left to the next membership Reply. */
	survey = pm->has_offer ? kmalloc(sizeof(*survey), XPRTRDMA_GFP) : NULL;
	if (!survey)
		return;
	survey->pm = pm;
	survey->offer = &pm->offer;
	nfsrdma_rails_find(&survey->rails, pm->net, pm->server.ss_family, allowed, true);
	nfsrdma_rails_find(&survey->excluded, pm->net, pm->server.ss_family, allowed, false);
	survey_rails(survey);
	kfree(survey);
}
