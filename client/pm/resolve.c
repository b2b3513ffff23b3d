// SPDX-License-Identifier: GPL-2.0
/* The first step of an attempt: binds its source, and resolves the server's address. */
#include <linux/sunrpc/addr.h>
#include <linux/sunrpc/xprt.h>
#include <linux/sunrpc/xprtsock.h>

#include <nfsrdma/internals.h>

#include "xprtrdma.h"

#define RESERVED_PORTS	(RPC_DEF_MAX_RESVPORT - RPC_DEF_MIN_RESVPORT + 1)

/* Ports are taken in turn, as iWARP's TCP remembers the last ones for a while. */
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
	struct sockaddr_storage source = to_conn(core)->source;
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

int xprtrdma_resolve_server(struct nfsrdma_conn *core, struct rdma_cm_id *id, unsigned long timeout_ms)
{
	struct xprtrdma_conn *conn = to_conn(core);
	struct sockaddr *source = conn->source.ss_family ? (struct sockaddr *)&conn->source : NULL;
	int error = conn->reserved_port ? bind_reserved_port(core, id) : 0;
	const struct rdma_dev_addr *bound = &id->route.addr.dev_addr;

	error = error ?: rdma_resolve_addr(id, source, (struct sockaddr *)&core->peer, timeout_ms);
	/* Only now, as the RDMA core would miss an answer that came before its lookup. */
	if (!error && conn->reconnecting)
		xprtrdma_route_solicit_neighbour(bound->net, &core->peer, READ_ONCE(bound->bound_dev_if));
	return error;
}
