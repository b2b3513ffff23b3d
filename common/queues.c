// SPDX-License-Identifier: GPL-2.0
/* Makes, stops and destroys a connection's queue pair, CQ and protection domain. */
#include "core.h"

/* A working device flushes in microseconds. A broken one must not hold up its own removal. */
#define FLUSH_TIMEOUT	HZ

static int create_queue_pair(struct nfsrdma_conn *conn)
{
	const struct nfsrdma_terms *terms = &conn->terms;
	struct ib_qp_init_attr attr = {
		.event_handler = nfsrdma_qp_event,
		.qp_context = conn,
		.cap.max_send_wr = terms->send_depth,
		.cap.max_recv_wr = terms->recv_depth,
		.cap.max_send_sge = terms->send_sges,
		.cap.max_recv_sge = 1,
		.sq_sig_type = IB_SIGNAL_REQ_WR,
		.qp_type = IB_QPT_RC,
	};
	struct ib_cq *cq;
	int error;

	/* One CQ for both queues, so that one wake-up serves both and handlers never overlap. */
	cq = ib_alloc_cq_any(conn->ib, conn, terms->cq_depth,
			     conn->completions ? IB_POLL_UNBOUND_WORKQUEUE : IB_POLL_WORKQUEUE);
	if (IS_ERR(cq))
		return PTR_ERR(cq);
	cq->event_handler = nfsrdma_qp_event;
	if (conn->completions)
		cq->comp_wq = conn->completions;

	attr.send_cq = cq;
	attr.recv_cq = cq;
	error = rdma_create_qp(conn->id, conn->pd, &attr);
	if (error) {
		ib_free_cq(cq);
		return error;
	}
	conn->cq = cq;
	conn->qp = conn->id->qp;
	return 0;
}

/* Each round halves the queues, so this ends within a few. */
static struct nfsrdma_cause negotiate_queue_pair(struct nfsrdma_conn *conn)
{
	enum nfsrdma_role role = conn->ops->role;
	struct nfsrdma_cause cause = {};

	for (;;) {
		cause.reason = nfsrdma_negotiate(role, &conn->tunables, &conn->limits,
						 role == NFSRDMA_SERVER ? &conn->peer_offer : NULL,
						 &conn->terms);
		if (cause.reason) {
			if (cause.error)
				cause.reason = NFSRDMA_NO_QUEUE_PAIR;
			return cause;
		}
		cause.error = create_queue_pair(conn);
		if (!cause.error)
			return cause;
		nfsrdma_expect_less(&conn->limits, &conn->terms);
	}
}

/* Ends with the first Receives posted. After a failure, teardown undoes what was done. */
struct nfsrdma_cause nfsrdma_queues_create(struct nfsrdma_conn *conn)
{
	struct ib_pd *pd = ib_alloc_pd(conn->ib, 0);
	struct nfsrdma_cause cause;

	if (IS_ERR(pd))
		return (struct nfsrdma_cause){
			.reason = NFSRDMA_NO_QUEUE_PAIR,
			.error = PTR_ERR(pd),
		};
	conn->pd = pd;

	cause = negotiate_queue_pair(conn);
	if (cause.reason)
		return cause;

	nfsrdma_credits_init(&conn->credits, conn->ops->role, &conn->terms);
	cause.error = nfsrdma_send_queue_create(conn) ?: nfsrdma_keepalive_create(conn);
	if (!cause.error) {
		nfsrdma_recv_refill(conn);
		cause.error = nfsrdma_pools_fill(conn);
	}
	if (cause.error || !nfsrdma_credits_covered(&conn->credits))
		cause.reason = NFSRDMA_NO_MEMORY;
	return cause;
}

static bool is_flushed(struct nfsrdma_conn *conn)
{
	return !READ_ONCE(conn->credits.posted) && !READ_ONCE(conn->send_queue.marker_posted);
}

/*
 * Tells the peer, and lets the completions run out, among which may be the true cause.
 * Unlike ib_drain_qp(), it has a deadline. Safety does not rest on the flush but on
 * nfsrdma_queues_destroy(), which follows.
 */
void nfsrdma_queues_stop(struct nfsrdma_conn *conn)
{
	struct ib_qp_attr attr = { .qp_state = IB_QPS_ERR };

	if (!conn->qp)
		return;

	/* Whoever takes the lock from now on sees the failure, and posts nothing. */
	spin_lock(&conn->lock);
	spin_unlock(&conn->lock);

	nfsrdma_check_local_address(conn);
	/* On iWARP this would block while a handshake is open, and only asks politely. */
	if (conn->was_established)
		rdma_disconnect(conn->id);
	if (ib_modify_qp(conn->qp, &attr, IB_QP_STATE))
		return;
	nfsrdma_send_queue_mark(conn);
	wait_event_timeout(conn->closing, is_flushed(conn), FLUSH_TIMEOUT);
}

/*
 * Soft-RoCE still uses a queue pair after it has queued a packet there, and the packet
 * holds its only reference. A queue pair in error takes packets; one that is reset does not.
 */
static void outwait_soft_roce(struct nfsrdma_conn *conn)
{
	struct ib_qp_attr attr = { .qp_state = IB_QPS_RESET };

	if (!nfsrdma_conn_is_soft_roce(conn))
		return;
	ib_modify_qp(conn->qp, &attr, IB_QP_STATE);
	synchronize_rcu();
}

/* Afterwards the device touches none of our memory, and no handler runs. */
void nfsrdma_queues_destroy(struct nfsrdma_conn *conn)
{
	if (!conn->qp)
		return;
	outwait_soft_roce(conn);
	rdma_destroy_qp(conn->id);
	ib_free_cq(conn->cq);
}
