// SPDX-License-Identifier: GPL-2.0
/* Makes, stops and destroys a connection's queue pair, CQ and protection domain. */
#include <linux/delay.h>
#include <rdma/ib_cache.h>

#include "cm.h"

/* The RDMA core deletes a removed address's GID a little later, from a work item. */
#define GID_TIMEOUT	HZ

static int create_queue_pair(struct nfsrdma_conn *conn, struct ib_srq *srq)
{
	struct ib_qp_init_attr attr = {
		.event_handler = nfsrdma_qp_event,
		.qp_context = conn,
		.srq = srq,
		.cap.max_send_wr = conn->params.send_depth,
		.cap.max_recv_wr = srq ? 0 : conn->params.recv_depth,
		.cap.max_send_sge = conn->params.send_sges,
		.cap.max_recv_sge = !srq,
		.sq_sig_type = IB_SIGNAL_REQ_WR,
		.qp_type = IB_QPT_RC,
	};
	struct nfsrdma_io *io = conn->io;
	int error;

	error = nfsrdma_cq_create(conn, nfsrdma_qp_event, conn->cm->attr.completions);
	if (error)
		return error;
	attr.send_cq = io->poller.cq;
	attr.recv_cq = io->poller.cq;
	io->pd = srq && conn->quirks & NFSRDMA_QUIRK_SRQ_NEEDS_SAME_PD ? srq->pd : conn->cm->pd;
	error = rdma_create_qp(conn->cm->id, io->pd, &attr);
	if (error)
		nfsrdma_cq_destroy(conn);
	else
		io->qp = conn->cm->id->qp;
	return error;
}

/*
 * Tries to create the CQ and the queue pair. If that fails, it lowers the device's recorded limits,
 * so that the caller can try again with smaller queues. The SRQ is given up first.
 */
static int try_queues(struct nfsrdma_conn *conn)
{
	struct ib_srq *srq;
	int error;

	if (!conn->params.srq_depth) {
		error = create_queue_pair(conn, NULL);
	} else {
		srq = nfsrdma_srq_join(conn);
		error = srq ? create_queue_pair(conn, srq) : -ENOMEM;
		if (srq && error) {
			nfsrdma_srq_leave(conn, 0);
			nfsrdma_srq_forget(conn);
		}
	}
	if (error)
		nfsrdma_shrink_limits(&conn->cm->limits, &conn->params);
	return error;
}

/*
 * Negotiates the limits, creates the queues, and posts the first Receives. @peer is NULL on a
 * client, which has no offer from its server yet. After a failure, teardown undoes what was done.
 */
struct nfsrdma_cause nfsrdma_queues_create(struct nfsrdma_conn *conn,
					   const struct nfsrdma_offer *peer)
{
	struct ib_pd *pd = ib_alloc_pd(conn->io->ib, 0);
	struct nfsrdma_cm *cm = conn->cm;
	enum nfsrdma_reason reason;
	int error = 0;

	if (IS_ERR(pd))
		return nfsrdma_errno_cause(NFSRDMA_NO_QUEUE_PAIR, PTR_ERR(pd));
	cm->pd = pd;

	/* Each round halves the queues, so this ends within a few. */
	do {
		reason = nfsrdma_negotiate(conn->ops->role, &cm->attr.tunables, &cm->limits, peer,
					   &conn->params);
		if (reason)
			return nfsrdma_errno_cause(error ? NFSRDMA_NO_QUEUE_PAIR : reason, error);
		error = try_queues(conn);
	} while (error);

	error = nfsrdma_io_start(conn);
	if (!error)
		return (struct nfsrdma_cause){};
	/*
	 * On a device with a bounce pool, it is most likely that pool which has run out, and not
	 * memory.
	 */
	return nfsrdma_errno_cause(conn->io->dma.bounce_pool ? NFSRDMA_NO_DEVICE_RESOURCES :
							       NFSRDMA_NO_MEMORY, error);
}

/*
 * Whether to skip rdma_disconnect(). On iWARP it waits for a peer that cannot answer, and meanwhile
 * qedr ignores the move to the error state.
 */
static bool would_close_in_vain(struct nfsrdma_conn *conn)
{
	enum nfsrdma_reason reason = nfsrdma_conn_cause(conn).reason;

	return conn->iwarp && (reason == NFSRDMA_PEER_SILENT || reason == NFSRDMA_ADDRESS_REMOVED);
}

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
 * At teardown, this checks whether the connection's local address has been removed, which no CM
 * event reports. A disconnect request from such an address cannot be sent, and on some devices that
 * fails QP1. There it waits until the address's GID is gone too, after which the connection manager
 * sends none.
 */
static void check_local_address(struct nfsrdma_conn *conn)
{
	unsigned long deadline = jiffies + GID_TIMEOUT;

	if (nfsrdma_conn_cause(conn).reason != NFSRDMA_ADDRESS_REMOVED && !has_lost_address(conn))
		return;
	nfsrdma_conn_fail(conn, NFSRDMA_ADDRESS_REMOVED);
	while (conn->quirks & NFSRDMA_QUIRK_SEND_ERROR_FAILS_QP1 && has_gid(conn) &&
	       time_before(jiffies, deadline))
		msleep(20);
}

/* Disconnects a connection that has failed, and flushes both its queues. */
void nfsrdma_queues_stop(struct nfsrdma_conn *conn)
{
	struct ib_qp_attr attr = { .qp_state = IB_QPS_ERR };
	bool connected;

	if (!conn->io->qp)
		return;

	/* Whoever takes the lock from now on sees the failure, and posts nothing. */
	spin_lock(&conn->io->lock);
	spin_unlock(&conn->io->lock);

	check_local_address(conn);
	/* During a handshake, rdma_disconnect() blocks on iWARP, and qedr flushes nothing. */
	connected = READ_ONCE(conn->cm->connected);
	if (connected && !would_close_in_vain(conn))
		rdma_disconnect(conn->cm->id);
	if (!ib_modify_qp(conn->io->qp, &attr, IB_QP_STATE) &&
	    (connected || conn->io->lost_receives))
		nfsrdma_io_drain(conn);
}

/* Destroys the queue pair and its CQ, unless that has been done already. */
void nfsrdma_queues_destroy(struct nfsrdma_conn *conn)
{
	if (!conn->io->qp)
		return;
	rdma_destroy_qp(conn->cm->id);
	nfsrdma_cq_destroy(conn);
	conn->io->qp = NULL;
}

/*
 * Queue pairs are reset one at a time. A reset spins until the driver's own work has run, and
 * hundreds at once would starve that work.
 */
static int reset_qp(struct ib_qp *qp)
{
	struct ib_qp_attr attr = { .qp_state = IB_QPS_RESET };
	static DEFINE_MUTEX(one_at_a_time);
	int error;

	mutex_lock(&one_at_a_time);
	error = ib_modify_qp(qp, &attr, IB_QP_STATE);
	mutex_unlock(&one_at_a_time);
	return error;
}

/*
 * Fences the queue pair. Afterwards the device touches none of our memory, and no completion
 * handler runs.
 */
void nfsrdma_queues_fence(struct nfsrdma_conn *conn)
{
	if (!conn->io->qp)
		return;
	nfsrdma_cq_stop(conn);
	/*
	 * A queue pair that has been reset takes no more packets, but softirqs that have one may
	 * still be running.
	 */
	if (conn->quirks & NFSRDMA_QUIRK_PACKETS_HOLD_QP && !reset_qp(conn->io->qp))
		synchronize_rcu();
	else
		nfsrdma_queues_destroy(conn);
}

/*
 * Whether the queue pair cannot be destroyed yet, because an interface that is down may still hold
 * its packets, as virtio-net does.
 */
bool nfsrdma_queues_are_held(struct nfsrdma_conn *conn)
{
	struct net_device *netdev;
	bool held;

	if (!conn->io->qp || READ_ONCE(conn->cm->device_leaves))
		return false;
	rcu_read_lock();
	netdev = dev_get_by_index_rcu(conn->net, conn->ifindex);
	held = netdev && !netif_running(netdev);
	rcu_read_unlock();
	return held;
}
