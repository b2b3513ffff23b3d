// SPDX-License-Identifier: GPL-2.0
/* The receive queue: posts what the credits ask for, and hands what arrives to the role. */
#include "io.h"

/* Not the limit for connections' endings, so that a flood of bad messages cannot hide one. */
static DEFINE_RATELIMIT_STATE(fault_limit, DEFAULT_RATELIMIT_INTERVAL, NFSRDMA_LOG_LINES);

#define RECV_RESERVE	1
/* What a connection keeps while a bounce pool is short. A client starts with that many. */
#define FEW_RECEIVES	(NFSRDMA_CALLBACK_CREDITS + NFSRDMA_RECV_SLACK + RECV_RESERVE)

static void recv_completed(struct ib_cq *cq, struct ib_wc *wc);

static bool are_too_many(const struct nfsrdma_io *io, u32 more)
{
	return nfsrdma_bounce_buffers_scarce(io) &&
	       READ_ONCE(io->recv_buffers) + more > FEW_RECEIVES;
}

static bool is_covered_with_slack(const struct nfsrdma_credits *credits)
{
	return credits->posted >= credits->awaited + credits->promised + NFSRDMA_RECV_SLACK;
}

static int create_recv(struct nfsrdma_conn *conn, void *object)
{
	struct nfsrdma_recv *recv = object;
	int error;

	/* Whoever changes the credits meanwhile refills too, so this test needs no lock. */
	if (are_too_many(conn->io, 1) && data_race(is_covered_with_slack(&conn->io->credits)))
		return -ENOBUFS;
	recv->cqe.done = recv_completed;
	error = nfsrdma_buffer_create(conn, object, conn->params.offer.recv_size, DMA_FROM_DEVICE) ?:
		nfsrdma_buffer_map(conn, object);
	if (error)
		nfsrdma_buffer_destroy(conn, object);
	return error;
}

const struct nfsrdma_pool_type nfsrdma_recv_type = {
	.size = sizeof(struct nfsrdma_recv),
	.reserve = RECV_RESERVE,
	.create = create_recv,
	.destroy = nfsrdma_buffer_destroy,
};

static bool post(struct nfsrdma_conn *conn, struct nfsrdma_recv *recv)
{
	struct ib_sge sge = {
		.addr = recv->buffer.dma,
		.length = recv->buffer.size,
		.lkey = conn->io->pd->local_dma_lkey,
	};
	struct ib_recv_wr wr = { .wr_cqe = &recv->cqe, .sg_list = &sge, .num_sge = 1 };
	int error;

	lockdep_assert_held(&conn->io->lock);
	nfsrdma_dma_to_device(conn->io, &recv->buffer, recv->buffer.size);
	error = ib_post_recv(conn->io->qp, &wr, NULL);
	if (error) {
		nfsrdma_dma_to_cpu(conn->io, &recv->buffer, 0);
		nfsrdma_failed_post(conn, error);
		return false;
	}
	conn->io->credits.posted++;
	return true;
}

static bool wants_more(struct nfsrdma_conn *conn)
{
	return !nfsrdma_conn_failed(conn) && nfsrdma_credits_shortfall(&conn->io->credits);
}

/*
 * Follows each change of the credits that can call for a Receive. Returns false if one is
 * still missing. For want of memory, that only makes the next grant smaller.
 */
bool nfsrdma_recv_refill(struct nfsrdma_conn *conn)
{
	/* Whoever changes the credits meanwhile refills too, so this test needs no lock. */
	bool wanted = data_race(wants_more(conn));

	for (u32 left = conn->params.recv_depth; left && wanted; left--) {
		struct nfsrdma_recv *recv = nfsrdma_pool_get(&conn->io->recvs);
		bool posted;

		if (!recv)
			break;
		spin_lock(&conn->io->lock);
		posted = wants_more(conn) && post(conn, recv);
		wanted = wants_more(conn);
		spin_unlock(&conn->io->lock);
		if (!posted)
			nfsrdma_recv_put(conn, recv);
	}
	return !wanted;
}

static void deliver(struct nfsrdma_conn *conn, struct nfsrdma_recv *recv, const struct ib_wc *wc)
{
	recv->length = wc->byte_len;
	recv->invalidated = wc->wc_flags & IB_WC_WITH_INVALIDATE;
	recv->rkey = wc->ex.invalidate_rkey;
	nfsrdma_count(conn, NFSRDMA_RECEIVES, 1);
	nfsrdma_count(conn, NFSRDMA_RECEIVED_BYTES, recv->length);

	WRITE_ONCE(conn->io->heard, true);
	if (unlikely(conn->io->passive_id)) {
		/* A message proves that the peer is connected, even if its RTU was lost. */
		if (nfsrdma_conn_state(conn) == NFSRDMA_STATE_ACCEPTING && !conn->iwarp)
			rdma_notify(conn->io->passive_id, IB_EVENT_COMM_EST);
		WRITE_ONCE(conn->io->passive_id, NULL);
	}
	conn->ops->receive(conn, recv);
}

static void recv_completed(struct ib_cq *cq, struct ib_wc *wc)
{
	struct nfsrdma_recv *recv = container_of(wc->wr_cqe, struct nfsrdma_recv, cqe);
	struct nfsrdma_conn *conn = cq->cq_context;
	bool ok = wc->status == IB_WC_SUCCESS;

	trace_nfsrdma_recv_completion(conn, wc);
	spin_lock(&conn->io->lock);
	conn->io->credits.posted--;
	spin_unlock(&conn->io->lock);

	/* An RDMA Write with immediate data uses up a Receive, and puts nothing in it. */
	if (ok && wc->opcode != IB_WC_RECV)
		wc->byte_len = 0;
	nfsrdma_dma_to_cpu(conn->io, &recv->buffer, ok ? wc->byte_len : 0);

	if (!ok)
		nfsrdma_failed_completion(conn, wc, true);
	if (!ok || nfsrdma_conn_failed(conn)) {
		nfsrdma_recv_put(conn, recv);
		wake_up_all(&conn->io->flushed);
		return;
	}

	deliver(conn, recv, wc);
	nfsrdma_recv_refill(conn);
}

/**
 * nfsrdma_recv_decode - parse a received message
 * @conn: the connection
 * @recv: as given to the role's ->receive
 * @header: the result, as from nfsrdma_header_decode()
 * @body: points into @recv, so it is valid until that is put
 *
 * Context: Any.
 * Return: the first thing that is wrong with the message.
 */
enum nfsrdma_fault nfsrdma_recv_decode(struct nfsrdma_conn *conn, struct nfsrdma_recv *recv,
				       struct nfsrdma_header *header, struct nfsrdma_body *body)
{
	enum nfsrdma_fault fault;

	fault = nfsrdma_header_decode(header, body, recv->buffer.data, recv->length);
	trace_nfsrdma_receive(conn, header);
	return fault;
}
EXPORT_SYMBOL_GPL(nfsrdma_recv_decode);

/**
 * nfsrdma_recv_put - give a Receive buffer back
 * @conn: the connection, to which the caller has a reference
 * @recv: the connection owns it again
 *
 * Context: Process. May come long after teardown, as nfsd can keep a Call at will.
 */
void nfsrdma_recv_put(struct nfsrdma_conn *conn, struct nfsrdma_recv *recv)
{
	/* With only the slack posted, the next grant depends on it, and no other may be had. */
	if (unlikely(are_too_many(conn->io, 0)) &&
	    READ_ONCE(conn->io->credits.posted) > NFSRDMA_RECV_SLACK)
		nfsrdma_pool_discard(&conn->io->recvs, recv);
	else
		nfsrdma_pool_put(&conn->io->recvs, recv);
}
EXPORT_SYMBOL_GPL(nfsrdma_recv_put);

/**
 * nfsrdma_log_fault - count a bad message, and log it within the rate limits
 * @conn: the connection
 * @xid: of the message
 * @fault: what is wrong with it
 *
 * Context: Any.
 */
void nfsrdma_log_fault(struct nfsrdma_conn *conn, u32 xid, enum nfsrdma_fault fault)
{
	nfsrdma_count(conn, NFSRDMA_BAD_MESSAGES, 1);
	if (__ratelimit(&conn->io->fault_limit) && __ratelimit(&fault_limit))
		pr_warn("bad message from %pISpc (XID 0x%08x): %s\n", &conn->peer, xid,
			nfsrdma_fault_text(fault));
}
EXPORT_SYMBOL_GPL(nfsrdma_log_fault);
