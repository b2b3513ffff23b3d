// SPDX-License-Identifier: GPL-2.0
/*
 * Makes paths of the addresses that our server offers, where one of this host's rails has them on
 * its connection. In a subnet with several ports at each end, each port gets one partner, and not
 * all of them: more paths would add connections, but no bandwidth.
 */
#include "xprtrdma.h"

/* A rail that is gone stays a path, which is down, for this long. */
#define MEMORY	(3600 * HZ)

/* Too large for a stack. */
struct survey {
	struct xprtrdma_xprt *transport;
	struct nfsrdma_rails rails;
	u32 count;
	struct in6_addr offered[NFSRDMA_MAX_PATHS];
};

static bool is_offered(const struct survey *survey, const struct xprtrdma_path *path)
{
	for (u32 i = 0; i < survey->count; i++)
		if (nfsrdma_ip_is(&survey->offered[i], &path->peer))
			return true;
	return path == survey->transport->mounted;
}

static u32 paths_to(const struct survey *survey, const struct in6_addr *address)
{
	struct xprtrdma_path *path;
	u32 count = 0;

	list_for_each_entry(path, &survey->transport->paths, node)
		count += path->origins && nfsrdma_ip_is(address, &path->peer);
	return count;
}

static bool uses_rail(const struct xprtrdma_path *path, const struct nfsrdma_rail *rail)
{
	struct in6_addr peer = nfsrdma_ip_of(&path->peer);

	if (path->source.ss_family)
		return nfsrdma_ip_is(&rail->address, &path->source);
	return nfsrdma_rail_reaches(rail, &peer) && (!path->ifindex || path->ifindex == rail->ifindex);
}

/* The mounted path counts double, as a rail that shares its address would rather have another. */
static u32 paths_from(const struct survey *survey, const struct nfsrdma_rail *rail)
{
	struct xprtrdma_path *path;
	u32 count = 0;

	list_for_each_entry(path, &survey->transport->paths, node)
		if (path->origins && uses_rail(path, rail))
			count += 1 + (path == survey->transport->mounted);
	return count;
}

static void add_path(struct survey *survey, const struct in6_addr *address,
		     const struct nfsrdma_rail *rail)
{
	struct sockaddr_storage peer = {}, source = {};
	struct xprtrdma_path *path;

	rdma_gid2ip((struct sockaddr *)&peer, (const union ib_gid *)address);
	rdma_gid2ip((struct sockaddr *)&source, (const union ib_gid *)&rail->address);
	path = xprtrdma_path_create(survey->transport, &peer, &source);
	if (!path)
		return;
	path->origins = ORIGIN_DISCOVERED;
	path->offered = jiffies;
	set_bit(EVENT_RULES, &survey->transport->events);
}

/* An address that both hosts have is on a network of each one's own, such as a container's. */
static void pair_address(struct survey *survey, const struct in6_addr *address)
{
	const struct nfsrdma_rail *best = NULL;

	for (u32 i = 0; i < survey->rails.count; i++) {
		const struct nfsrdma_rail *rail = &survey->rails.all[i];

		if (ipv6_addr_equal(&rail->address, address))
			return;
		if (nfsrdma_rail_reaches(rail, address) &&
		    (!best || paths_from(survey, rail) < paths_from(survey, best)))
			best = rail;
	}
	if (best)
		add_path(survey, address, best);
}

static void pair_rail(struct survey *survey, const struct nfsrdma_rail *rail)
{
	struct in6_addr best;
	struct xprtrdma_path *path;
	u32 least = U32_MAX;

	list_for_each_entry(path, &survey->transport->paths, node) {
		struct in6_addr address = nfsrdma_ip_of(&path->peer);

		if (is_offered(survey, path) && nfsrdma_rail_reaches(rail, &address) &&
		    !ipv6_addr_equal(&rail->address, &address) && paths_to(survey, &address) < least) {
			least = paths_to(survey, &address);
			best = address;
		}
	}
	if (least != U32_MAX)
		add_path(survey, &best, rail);
}

static bool is_possible(const struct survey *survey, const struct xprtrdma_path *path)
{
	struct in6_addr peer = nfsrdma_ip_of(&path->peer);
	bool offered = is_offered(survey, path) ||
		       nfsrdma_ip_is(&peer, &survey->transport->mounted->peer);

	for (u32 i = 0; offered && i < survey->rails.count; i++)
		if (uses_rail(path, &survey->rails.all[i]))
			return true;
	return false;
}

static void review_paths(struct survey *survey)
{
	struct xprtrdma_path *path;

	list_for_each_entry(path, &survey->transport->paths, node) {
		if (path != survey->transport->mounted && is_possible(survey, path)) {
			path->origins |= ORIGIN_DISCOVERED;
			path->offered = jiffies;
		} else if (jiffies - path->offered > MEMORY) {
			path->origins &= ~ORIGIN_DISCOVERED;
		}
	}
}

/* With transport->lock, after each roster Reply, or when the server has changed. */
void xprtrdma_discover_paths(struct xprtrdma_xprt *transport)
{
	struct survey *survey;
	struct xprtrdma_path *path;

	if (!transport->trunked) {
		list_for_each_entry(path, &transport->paths, node)
			path->origins &= ~ORIGIN_DISCOVERED;
		return;
	}
	if (!READ_ONCE(transport->has_result))
		return;
	/* Without memory, the next Reply will do. */
	survey = kmalloc(sizeof(*survey), CLIENT_GFP);
	if (!survey)
		return;
	survey->transport = transport;
	nfsrdma_rails_find(&survey->rails, transport->xprt.xprt_net,
			   transport->mounted->peer.ss_family, &xprtrdma_interfaces);
	spin_lock(&transport->xprt.queue_lock);
	survey->count = transport->result.address_count;
	memcpy(survey->offered, transport->result.addresses, sizeof(survey->offered));
	spin_unlock(&transport->xprt.queue_lock);

	review_paths(survey);
	for (u32 i = 0; i < survey->count; i++)
		if (!paths_to(survey, &survey->offered[i]))
			pair_address(survey, &survey->offered[i]);
	for (u32 i = 0; i < survey->rails.count; i++)
		if (!paths_from(survey, &survey->rails.all[i]))
			pair_rail(survey, &survey->rails.all[i]);
	kfree(survey);
}
