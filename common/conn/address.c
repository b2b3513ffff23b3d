// SPDX-License-Identifier: GPL-2.0
/* Finds out whether a connection has lost its local address, of which no CM event tells. */
#include <linux/delay.h>
#include <rdma/ib_cache.h>

#include "cm.h"

/* The RDMA core deletes a removed address's GID a little later, from a work item. */
#define GID_TIMEOUT	HZ

static bool has_lost_address(const struct nfsrdma_conn *conn)
{
	struct in6_addr ip = nfsrdma_ip_of(&conn->local);

	return conn->ifindex && !nfsrdma_host_has_address(conn->net, &ip, conn->ifindex);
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
