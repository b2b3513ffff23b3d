// SPDX-License-Identifier: GPL-2.0
/* A connection's own address: the port that a client binds, and the address's removal. */
#include <linux/delay.h>
#include <linux/inetdevice.h>
#include <linux/sunrpc/addr.h>
#include <linux/sunrpc/xprt.h>
#include <linux/sunrpc/xprtsock.h>
#include <net/addrconf.h>
#include <rdma/ib_cache.h>

#include "core.h"

#define RESERVED_PORTS	(RPC_DEF_MAX_RESVPORT - RPC_DEF_MIN_RESVPORT + 1)
/* A work item deletes the GID of an address that has gone. */
#define GID_TIMEOUT	HZ

/* Ports are taken in turn, as iWARP's TCP remembers the last ones for a while. */
static unsigned short next_port(void)
{
	static atomic_t turn;
	static u32 first;

	get_random_once(&first, sizeof(first));
	return RPC_DEF_MIN_RESVPORT + (first + atomic_inc_return(&turn)) % RESERVED_PORTS;
}

/*
 * From the setup work, before the address is resolved. A port under 1024 tells the server that
 * no ordinary user sent a Call. Our connections may share one, as their queue pairs tell them
 * apart, so only other programs can use them up. Then this succeeds with conn->id unbound,
 * and the connection manager picks another.
 */
int nfsrdma_bind_reserved_port(struct nfsrdma_conn *conn)
{
	const struct sockaddr_in6 *peer6 = (const void *)&conn->peer;
	struct sockaddr_storage any = { .ss_family = conn->peer.ss_family };
	int error = rdma_set_reuseaddr(conn->id, 1);
	unsigned short port = next_port();

	/* The connection manager does this only for an id that it binds itself. */
	if (any.ss_family == AF_INET6 && ipv6_addr_type(&peer6->sin6_addr) & IPV6_ADDR_LINKLOCAL)
		conn->id->route.addr.dev_addr.bound_dev_if = peer6->sin6_scope_id;

	for (int left = RESERVED_PORTS; left && !error; left--) {
		rpc_set_port((struct sockaddr *)&any, port);
		error = rdma_bind_addr(conn->id, (struct sockaddr *)&any);
		if (error != -EADDRINUSE && error != -EADDRNOTAVAIL)
			return error;
		error = 0;
		port = port == RPC_DEF_MAX_RESVPORT ? RPC_DEF_MIN_RESVPORT : port + 1;
	}
	return error;
}

static bool has_lost_address(const struct nfsrdma_conn *conn)
{
	const struct sockaddr_in6 *ipv6 = (const void *)&conn->local;
	const struct sockaddr_in *ipv4 = (const void *)&conn->local;
	struct net_device *netdev;
	bool lost = false;

	rcu_read_lock();
	netdev = dev_get_by_index_rcu(conn->net, conn->id->route.addr.dev_addr.bound_dev_if);
	if (netdev && conn->local.ss_family == AF_INET)
		lost = !__ip_dev_find(conn->net, ipv4->sin_addr.s_addr, false);
	else if (netdev && conn->local.ss_family == AF_INET6 && IS_BUILTIN(CONFIG_IPV6))
		lost = !ipv6_chk_addr(conn->net, &ipv6->sin6_addr, netdev, 0);
	rcu_read_unlock();
	return lost;
}

static bool has_gid(const struct nfsrdma_conn *conn)
{
	bool bound;

	rcu_read_lock();
	bound = !IS_ERR(rdma_read_gid_attr_ndev_rcu(conn->id->route.addr.dev_addr.sgid_attr));
	rcu_read_unlock();
	return bound;
}

/*
 * At teardown, before the goodbye. No event tells of a removed address, so it is looked for.
 *
 * If Soft-RoCE cannot send the goodbye, it fails for good the queue pair that carries every
 * handshake of the device. Once the address's GID is gone too, no goodbye is attempted.
 */
void nfsrdma_check_local_address(struct nfsrdma_conn *conn)
{
	unsigned long deadline = jiffies + GID_TIMEOUT;

	if (nfsrdma_conn_cause(conn).reason != NFSRDMA_ADDRESS_REMOVED && !has_lost_address(conn))
		return;
	nfsrdma_conn_fail(conn, NFSRDMA_ADDRESS_REMOVED);
	while (nfsrdma_conn_is_soft_roce(conn) && has_gid(conn) && time_before(jiffies, deadline))
		msleep(20);
}
