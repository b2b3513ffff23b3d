// SPDX-License-Identifier: GPL-2.0
/*
 * Finds a returning peer's link address sooner. After an outage the neighbour entry is
 * gone, and ARP asks only once a second, which is longer than all the rest of a reconnect.
 */
#include <net/ip6_route.h>
#include <net/route.h>

#include <nfsrdma/internals.h>

#include "client.h"

/* These are broadcasts, so the whole host gets only a few each second. */
#define EXTRA_REQUESTS	3
/* An entry that is this new has just sent its own first request. */
#define JUST_ASKED	(HZ / 10)

static struct ratelimit_state requests =
	RATELIMIT_STATE_INIT_FLAGS(requests, HZ, EXTRA_REQUESTS, RATELIMIT_MSG_ON_RELEASE);

static struct neighbour *next_hop4(struct net *net, const struct sockaddr_in *peer, int ifindex)
{
	struct flowi4 flow = { .daddr = peer->sin_addr.s_addr, .flowi4_oif = ifindex };
	struct rtable *route = ip_route_output_key(net, &flow);
	struct neighbour *neighbour;

	if (IS_ERR(route))
		return NULL;
	neighbour = dst_neigh_lookup(&route->dst, &peer->sin_addr);
	ip_rt_put(route);
	return neighbour;
}

static struct neighbour *next_hop6(struct net *net, const struct sockaddr_in6 *peer, int ifindex)
{
	struct flowi6 flow = { .daddr = peer->sin6_addr, .flowi6_oif = ifindex };
	struct dst_entry *route = ip6_route_output(net, NULL, &flow);
	struct neighbour *neighbour = route->error ? NULL : dst_neigh_lookup(route, &flow.daddr);

	dst_release(route);
	return neighbour;
}

/* If the neighbour on the way to @peer is being sought, asks once more. @ifindex may be zero. */
void neighbour_solicit(struct net *net, const struct sockaddr_storage *peer, int ifindex)
{
	struct neighbour *neighbour = NULL;

	if (peer->ss_family == AF_INET)
		neighbour = next_hop4(net, (const void *)peer, ifindex);
	else if (IS_BUILTIN(CONFIG_IPV6))
		neighbour = next_hop6(net, (const void *)peer, ifindex);
	if (!neighbour)
		return;

	if (READ_ONCE(neighbour->nud_state) == NUD_INCOMPLETE &&
	    time_after(jiffies, READ_ONCE(neighbour->updated) + JUST_ASKED) &&
	    __ratelimit(&requests))
		nfsrdma_neigh_solicit(neighbour);
	neigh_release(neighbour);
}
