// SPDX-License-Identifier: GPL-2.0
/* Makes, stops and destroys a connection's queue pair, CQ and protection domain. */
#include <nfsrdma/internals.h>

#include "cm.h"

static int create_queue_pair(struct nfsrdma_conn *conn)
{
	struct workqueue_struct *completions = conn->cm->attr.completions;
	struct ib_qp_init_attr attr = {
		.event_handler = nfsrdma_qp_event,
		.qp_context = conn,
		.cap.max_send_wr = conn->params.send_depth,
		.cap.max_recv_wr = conn->params.recv_depth,
		.cap.max_send_sge = conn->params.send_sges,
		.cap.max_recv_sge = 1,
		.sq_sig_type = IB_SIGNAL_REQ_WR,
		.qp_type = IB_QPT_RC,
	};
	struct ib_cq *cq;
	int error;

	/* One CQ for both queues, so that one wake-up serves both and handlers never overlap. */
	cq = ib_alloc_cq_any(conn->io->ib, conn, conn->params.cq_depth,
			     completions ? IB_POLL_UNBOUND_WORKQUEUE : IB_POLL_WORKQUEUE);
	if (IS_ERR(cq))
		return PTR_ERR(cq);
	nfsrdma_cq_setup(cq, nfsrdma_qp_event, completions);

	attr.send_cq = cq;
	attr.recv_cq = cq;
	error = rdma_create_qp(conn->cm->id, conn->io->pd, &attr);
	if (error)
		ib_free_cq(cq);
	else
		conn->io->qp = conn->cm->id->qp;
	return error;
}

/*
 * Negotiates, and ends with the first Receives posted. @peer is NULL on the active side, which
 * has no offer yet. After a failure, teardown undoes what was done.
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
	conn->io->pd = pd;

	/* Each round halves the queues, so this ends within a few. */
	do {
		if (error)
			nfsrdma_shrink_limits(&cm->limits, &conn->params);
		reason = nfsrdma_negotiate(conn->ops->role, &cm->attr.tunables, &cm->limits, peer,
					   &conn->params);
		if (reason)
			return nfsrdma_errno_cause(error ? NFSRDMA_NO_QUEUE_PAIR : reason, error);
		error = create_queue_pair(conn);
	} while (error);

	error = nfsrdma_io_start(conn);
	if (!error)
		return (struct nfsrdma_cause){};
	/* A bounce pool runs out long before memory does. */
	return nfsrdma_errno_cause(conn->io->dma.bounce_pool ? NFSRDMA_NO_DEVICE_RESOURCES :
							       NFSRDMA_NO_MEMORY, error);
}

/* iWARP's disconnect waits for the peer, and meanwhile qedr ignores the move to error. */
static bool would_close_in_vain(struct nfsrdma_conn *conn)
{
	enum nfsrdma_reason reason = nfsrdma_conn_cause(conn).reason;

	return conn->iwarp && (reason == NFSRDMA_PEER_SILENT || reason == NFSRDMA_ADDRESS_REMOVED);
}

/* For a connection that has failed: disconnects, and flushes both queues. */
void nfsrdma_queues_stop(struct nfsrdma_conn *conn)
{
	struct ib_qp_attr attr = { .qp_state = IB_QPS_ERR };
	bool connected;

	if (!conn->io->qp)
		return;

	/* Whoever takes the lock from now on sees the failure, and posts nothing. */
	spin_lock(&conn->io->lock);
	spin_unlock(&conn->io->lock);

	nfsrdma_check_local_address(conn);
	/* During a handshake, rdma_disconnect() blocks on iWARP, and qedr flushes nothing. */
	connected = READ_ONCE(conn->cm->connected);
	if (connected && !would_close_in_vain(conn))
		rdma_disconnect(conn->cm->id);
	if (!ib_modify_qp(conn->io->qp, &attr, IB_QP_STATE) && connected)
		nfsrdma_io_drain(conn);
}

/* Afterwards the device touches none of our memory, and no handler runs. */
void nfsrdma_queues_destroy(struct nfsrdma_conn *conn)
{
	struct ib_qp_attr attr = { .qp_state = IB_QPS_RESET };
	struct ib_qp *qp = conn->io->qp;
	struct ib_cq *cq;

	if (!qp)
		return;
	cq = qp->send_cq;
	nfsrdma_cq_stop(cq);
	/* Reset the queue pair so that it takes no more packets, and wait for running softirqs. */
	if (conn->quirks & NFSRDMA_QUIRK_QP_USED_AFTER_DESTROY) {
		ib_modify_qp(qp, &attr, IB_QP_STATE);
		synchronize_rcu();
	}
	rdma_destroy_qp(conn->cm->id);
	ib_free_cq(cq);
}
