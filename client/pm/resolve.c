// SPDX-License-Identifier: GPL-2.0
/* The way to the server: an attempt's first step, and what the routing table says. */
#include <linux/sunrpc/addr.h>
#include <linux/sunrpc/xprt.h>
#include <linux/sunrpc/xprtsock.h>
#include <net/ip6_route.h>
#include <net/route.h>

#include <nfsrdma/internals.h>

#include "conns.h"

#define RESERVED_PORTS	(RPC_DEF_MAX_RESVPORT - RPC_DEF_MIN_RESVPORT + 1)

/*
 * Returns the reserved port to try first. Ports are taken in turn, as iWARP's TCP remembers the
 * last ones for a while.
 */
static unsigned short next_port(void)
{
	static atomic_t turn;
	static u32 first;

	get_random_once(&first, sizeof(first));
	return RPC_DEF_MIN_RESVPORT + (first + atomic_inc_return(&turn)) % RESERVED_PORTS;
}

/*
 * A port under 1024 tells the server that no ordinary user sent a Call.
 * Our connections may share a port, as their queue pairs tell them apart, so only other
 * programs can use the ports up. Then this succeeds with @id unbound, and the connection
 * manager picks an ordinary one.
 */
static int bind_reserved_port(struct nfsrdma_conn *core, struct rdma_cm_id *id)
{
	const struct sockaddr_in6 *peer6 = (const void *)&core->peer;
	struct sockaddr_storage source = managed_of(core)->source;
	unsigned short port = next_port();
	int error = rdma_set_reuseaddr(id, 1);

	source.ss_family = core->peer.ss_family;
	if (source.ss_family == AF_INET6 && ipv6_addr_type(&peer6->sin6_addr) & IPV6_ADDR_LINKLOCAL)
		nfsrdma_cm_set_scope(id, peer6->sin6_scope_id);

	for (int left = RESERVED_PORTS; left && !error; left--) {
		rpc_set_port((struct sockaddr *)&source, port);
		error = rdma_bind_addr(id, (struct sockaddr *)&source);
		if (error != -EADDRINUSE && error != -EADDRNOTAVAIL)
			return error;
		error = 0;
		port = port == RPC_DEF_MAX_RESVPORT ? RPC_DEF_MIN_RESVPORT : port + 1;
	}
	return error;
}

int xprtrdma_pm_resolve(struct nfsrdma_conn *core, struct rdma_cm_id *id, unsigned long timeout_ms)
{
	struct managed_conn *managed = managed_of(core);
	struct sockaddr *source = managed->source.ss_family ? (void *)&managed->source : NULL;
	int error = managed->reserved_port ? bind_reserved_port(core, id) : 0;

	return error ?: rdma_resolve_addr(id, source, (struct sockaddr *)&core->peer, timeout_ms);
}

static int route_error4(struct net *net, const struct sockaddr_in *peer)
{
	struct flowi4 flow = { .daddr = peer->sin_addr.s_addr };
	struct rtable *route = ip_route_output_key(net, &flow);

	if (!IS_ERR(route))
		ip_rt_put(route);
	return PTR_ERR_OR_ZERO(route);
}

static int route_error6(struct net *net, const struct sockaddr_in6 *peer)
{
	struct flowi6 flow = { .daddr = peer->sin6_addr, .flowi6_oif = peer->sin6_scope_id };
	struct dst_entry *route = ip6_route_output(net, NULL, &flow);
	int error = route->error;

	dst_release(route);
	return error;
}

/* Whether the routing table has no entry for @peer, so that TCP would get -ENETUNREACH. */
bool xprtrdma_route_is_missing(struct net *net, const struct sockaddr_storage *peer)
{
	if (peer->ss_family == AF_INET)
		return route_error4(net, (const void *)peer) == -ENETUNREACH;
	return IS_BUILTIN(CONFIG_IPV6) && route_error6(net, (const void *)peer) == -ENETUNREACH;
}
