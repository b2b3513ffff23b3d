// SPDX-License-Identifier: GPL-2.0
/* What the client asks of the routing table and of the neighbour table. */
#include <net/ip6_route.h>
#include <net/route.h>

#include <nfsrdma/internals.h>

#include "xprtrdma.h"

/* ARP requests are broadcasts, so the whole host sends only a few more each second. */
#define EXTRA_REQUESTS	3
/* An entry that is this new has just sent its own first request. */
#define JUST_ASKED	(HZ / 10)

static struct ratelimit_state requests =
	RATELIMIT_STATE_INIT_FLAGS(requests, HZ, EXTRA_REQUESTS, RATELIMIT_MSG_ON_RELEASE);

static struct dst_entry *route4(struct net *net, const struct sockaddr_in *peer, int ifindex)
{
	struct flowi4 flow = { .daddr = peer->sin_addr.s_addr, .flowi4_oif = ifindex };
	struct rtable *route = ip_route_output_key(net, &flow);

	return IS_ERR(route) ? ERR_CAST(route) : &route->dst;
}

static struct dst_entry *route6(struct net *net, const struct sockaddr_in6 *peer, int ifindex)
{
	struct flowi6 flow = { .daddr = peer->sin6_addr, .flowi6_oif = ifindex ?: peer->sin6_scope_id };
	struct dst_entry *route = ip6_route_output(net, NULL, &flow);
	int error = route->error;

	if (!error)
		return route;
	dst_release(route);
	return ERR_PTR(error);
}

/* Returns a reference, or an error. @ifindex may be zero. */
static struct dst_entry *route_to(struct net *net, const struct sockaddr_storage *peer, int ifindex)
{
	if (peer->ss_family == AF_INET)
		return route4(net, (const void *)peer, ifindex);
	return IS_BUILTIN(CONFIG_IPV6) ? route6(net, (const void *)peer, ifindex) :
					 ERR_PTR(-EAFNOSUPPORT);
}

/* Whether the routing table has no entry for @peer, so that TCP would get -ENETUNREACH. */
bool xprtrdma_route_is_missing(struct net *net, const struct sockaddr_storage *peer)
{
	struct dst_entry *route = route_to(net, peer, 0);

	if (!IS_ERR(route))
		dst_release(route);
	return route == ERR_PTR(-ENETUNREACH);
}

/*
 * If the neighbour on the way to @peer is being sought, asks once more. After an outage its entry
 * is gone, and ARP asks only once a second, which is longer than all the rest of a reconnect.
 */
void xprtrdma_route_solicit_neighbour(struct net *net, const struct sockaddr_storage *peer, int ifindex)
{
	struct dst_entry *route = route_to(net, peer, ifindex);
	struct in6_addr ip = nfsrdma_ip_of(peer);
	struct neighbour *neighbour;

	if (IS_ERR(route))
		return;
	neighbour = dst_neigh_lookup(route, peer->ss_family == AF_INET ? &ip.s6_addr32[3] :
									  ip.s6_addr32);
	dst_release(route);
	if (!neighbour)
		return;

	if (READ_ONCE(neighbour->nud_state) == NUD_INCOMPLETE &&
	    time_after(jiffies, READ_ONCE(neighbour->updated) + JUST_ASKED) &&
	    __ratelimit(&requests))
		nfsrdma_neigh_solicit(neighbour);
	neigh_release(neighbour);
}
