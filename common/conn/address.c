// SPDX-License-Identifier: GPL-2.0
/* Finds out whether a connection has lost its local address, of which no CM event tells. */
#include <linux/delay.h>
#include <linux/inetdevice.h>
#include <net/addrconf.h>
#include <rdma/ib_cache.h>

#include "cm.h"

/* The RDMA core deletes a removed address's GID a little later, from a work item. */
#define GID_TIMEOUT	HZ

static bool has_lost_address(const struct nfsrdma_conn *conn)
{
	const struct sockaddr_in6 *ipv6 = (const void *)&conn->local;
	const struct sockaddr_in *ipv4 = (const void *)&conn->local;
	struct net *net = conn->cm->attr.net;
	struct net_device *netdev;
	bool lost = false;

	rcu_read_lock();
	netdev = dev_get_by_index_rcu(net, conn->cm->id->route.addr.dev_addr.bound_dev_if);
	if (netdev && conn->local.ss_family == AF_INET)
		lost = !__ip_dev_find(net, ipv4->sin_addr.s_addr, false);
	else if (netdev && conn->local.ss_family == AF_INET6 && IS_BUILTIN(CONFIG_IPV6))
		lost = !ipv6_chk_addr(net, &ipv6->sin6_addr, netdev, 0);
	rcu_read_unlock();
	return lost;
}

static bool has_gid(const struct nfsrdma_conn *conn)
{
	bool bound;

	rcu_read_lock();
	bound = !IS_ERR(rdma_read_gid_attr_ndev_rcu(conn->cm->id->route.addr.dev_addr.sgid_attr));
	rcu_read_unlock();
	return bound;
}

/*
 * At teardown, before the DREQ. One from a removed address cannot be sent, which fails QP1 on
 * some devices. Once the address's GID is gone too, the connection manager attempts none.
 */
void nfsrdma_check_local_address(struct nfsrdma_conn *conn)
{
	unsigned long deadline = jiffies + GID_TIMEOUT;

	if (nfsrdma_conn_cause(conn).reason != NFSRDMA_ADDRESS_REMOVED && !has_lost_address(conn))
		return;
	nfsrdma_conn_fail(conn, NFSRDMA_ADDRESS_REMOVED);
	while (conn->quirks & NFSRDMA_QUIRK_SEND_ERROR_FAILS_QP1 && has_gid(conn) &&
	       time_before(jiffies, deadline))
		msleep(20);
}
