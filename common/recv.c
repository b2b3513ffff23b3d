// SPDX-License-Identifier: GPL-2.0
/* The receive queue: posts what the credits ask for, and hands what arrives to the role. */
#include "core.h"
#include "trace.h"

static void recv_completed(struct ib_cq *cq, struct ib_wc *wc);

static int create_recv(struct nfsrdma_conn *conn, void *object)
{
	struct nfsrdma_recv *recv = object;

	recv->cqe.done = recv_completed;
	return nfsrdma_buffer_create(conn, &recv->buffer, conn->terms.offer.recv_size,
				     DMA_FROM_DEVICE);
}

static void destroy_recv(struct nfsrdma_conn *conn, void *object)
{
	struct nfsrdma_recv *recv = object;

	nfsrdma_buffer_destroy(conn, &recv->buffer);
}

const struct nfsrdma_pool_type nfsrdma_recv_type = {
	.size = sizeof(struct nfsrdma_recv),
	.reserve = 1,
	.create = create_recv,
	.destroy = destroy_recv,
};

static bool post(struct nfsrdma_conn *conn, struct nfsrdma_recv *recv)
{
	struct ib_sge sge = {
		.addr = recv->buffer.dma,
		.length = recv->buffer.size,
		.lkey = conn->pd->local_dma_lkey,
	};
	struct ib_recv_wr wr = { .wr_cqe = &recv->cqe, .sg_list = &sge, .num_sge = 1 };
	int error;

	lockdep_assert_held(&conn->lock);
	nfsrdma_dma_to_device(conn, &recv->buffer, recv->buffer.size);
	error = ib_post_recv(conn->qp, &wr, NULL);
	if (error) {
		nfsrdma_dma_to_cpu(conn, &recv->buffer, 0);
		nfsrdma_failed_post(conn, error);
		return false;
	}
	conn->credits.posted++;
	return true;
}

static bool wants_more(struct nfsrdma_conn *conn)
{
	return !nfsrdma_conn_failed(conn) && nfsrdma_credits_shortfall(&conn->credits);
}

/*
 * Follows each change of the credits that can call for a Receive. Returns false if one is
 * still missing. For want of memory, that only makes the next grant smaller.
 */
bool nfsrdma_recv_refill(struct nfsrdma_conn *conn)
{
	/* Whoever changes the credits meanwhile refills too, so this look needs no lock. */
	bool wanted = data_race(wants_more(conn));

	for (u32 left = conn->terms.recv_depth; left && wanted; left--) {
		struct nfsrdma_recv *recv = nfsrdma_pool_get(&conn->recvs);
		bool posted;

		if (!recv)
			break;
		spin_lock(&conn->lock);
		posted = wants_more(conn) && post(conn, recv);
		wanted = wants_more(conn);
		spin_unlock(&conn->lock);
		if (!posted)
			nfsrdma_recv_put(conn, recv);
	}
	return !wanted;
}

static void deliver(struct nfsrdma_conn *conn, struct nfsrdma_recv *recv, const struct ib_wc *wc)
{
	recv->length = wc->byte_len;
	recv->invalidated = wc->wc_flags & IB_WC_WITH_INVALIDATE;
	recv->key = wc->ex.invalidate_rkey;
	nfsrdma_count(conn, NFSRDMA_RECEIVES, 1);
	nfsrdma_count(conn, NFSRDMA_RECEIVED_BYTES, recv->length);

	WRITE_ONCE(conn->heard, true);
	if (unlikely(!conn->ever_heard)) {
		WRITE_ONCE(conn->ever_heard, true);
		/* The handshake's last packet may have been lost. This one proves as much. */
		if (nfsrdma_conn_state(conn) == NFSRDMA_STATE_ACCEPTING && !conn->limits.iwarp)
			rdma_notify(conn->id, IB_EVENT_COMM_EST);
	}
	conn->ops->receive(conn, recv);
}

static void recv_completed(struct ib_cq *cq, struct ib_wc *wc)
{
	struct nfsrdma_recv *recv = container_of(wc->wr_cqe, struct nfsrdma_recv, cqe);
	struct nfsrdma_conn *conn = cq->cq_context;
	bool ok = wc->status == IB_WC_SUCCESS;

	trace_nfsrdma_recv_completion(conn, wc);
	spin_lock(&conn->lock);
	conn->credits.posted--;
	spin_unlock(&conn->lock);

	/* An RDMA Write with immediate data uses up a Receive, and puts nothing in it. */
	if (ok && wc->opcode != IB_WC_RECV)
		wc->byte_len = 0;
	nfsrdma_dma_to_cpu(conn, &recv->buffer, ok ? wc->byte_len : 0);

	if (!ok)
		nfsrdma_failed_completion(conn, wc, true);
	if (!ok || nfsrdma_conn_failed(conn)) {
		nfsrdma_recv_put(conn, recv);
		wake_up_all(&conn->closing);
		return;
	}

	deliver(conn, recv, wc);
	nfsrdma_recv_refill(conn);
}

enum nfsrdma_fault nfsrdma_recv_decode(struct nfsrdma_conn *conn, struct nfsrdma_recv *recv,
				       struct nfsrdma_header *header, struct nfsrdma_body *body)
{
	enum nfsrdma_fault fault;

	fault = nfsrdma_header_decode(header, body, recv->buffer.data, recv->length);
	trace_nfsrdma_receive(conn, header);
	return fault;
}
EXPORT_SYMBOL_GPL(nfsrdma_recv_decode);
