// SPDX-License-Identifier: GPL-2.0
/* The receive queue: posts what the credits ask for, and hands what arrives to the role. */
#include "io.h"

/*
 * Bad messages have a rate limit of their own, so that a flood of them cannot hide the log line for
 * a connection's end.
 */
static DEFINE_RATELIMIT_STATE(fault_limit, DEFAULT_RATELIMIT_INTERVAL, NFSRDMA_LOG_LINES);

/* A peer on an SRQ is disconnected if it sends more bad messages than this within a few seconds. */
#define FLOOD		1000

#define RECV_RESERVE	1
/*
 * A connection keeps only this many Receives while the device's bounce pool is short of room. A
 * client's connection starts with as many.
 */
#define FEW_RECEIVES	(NFSRDMA_RECV_BATCH + NFSRDMA_RECV_SLACK + RECV_RESERVE)

static void recv_completed(struct ib_cq *cq, struct ib_wc *wc);

static bool are_too_many(const struct nfsrdma_io *io, u32 more)
{
	return nfsrdma_swiotlb_buffers_scarce(io) &&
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
	error = nfsrdma_buffer_create(conn, object, conn->params.offer.recv_size, DMA_FROM_DEVICE);
	error = error ?: nfsrdma_buffer_map(conn, object);
	if (error)
		nfsrdma_buffer_destroy(conn, object);
	else
		nfsrdma_recv_prepare(recv, conn->io->pd);
	return error;
}

const struct nfsrdma_pool_type nfsrdma_recv_type = {
	.size = sizeof(struct nfsrdma_recv),
	.reserve = RECV_RESERVE,
	.create = create_recv,
	.destroy = nfsrdma_buffer_destroy,
};

/*
 * Sets up the work request of a Receive whose buffer is mapped, for a queue that has the protection
 * domain @pd.
 */
void nfsrdma_recv_prepare(struct nfsrdma_recv *recv, const struct ib_pd *pd)
{
	recv->sge = (struct ib_sge){ recv->buffer.dma, recv->buffer.size, pd->local_dma_lkey };
	recv->wr = (struct ib_recv_wr){ .wr_cqe = &recv->cqe, .sg_list = &recv->sge, .num_sge = 1 };
}

/*
 * Takes the first @count of @recvs off that list, links their work requests into a chain, and syncs
 * their buffers for DMA. Returns the chain for the caller to post, or NULL if it is empty.
 */
const struct ib_recv_wr *nfsrdma_recv_chain(struct nfsrdma_conn *conn, struct list_head *recvs,
					    u32 count)
{
	struct ib_recv_wr *first, **tail = &first;

	while (count--) {
		struct nfsrdma_recv *recv = list_first_entry(recvs, typeof(*recv), buffer.pool_node);

		list_del(&recv->buffer.pool_node);
		recv->cqe.done = recv_completed;
		nfsrdma_dma_to_device(conn->io, &recv->buffer, recv->buffer.size);
		*tail = &recv->wr;
		tail = &recv->wr.next;
	}
	*tail = NULL;
	return first;
}

/*
 * Puts the end of a chain that the device has @refused back on @recvs, and returns its length. The
 * Receives before it may have completed already.
 */
u32 nfsrdma_recv_unchain(struct nfsrdma_conn *conn, struct list_head *recvs,
			 const struct ib_recv_wr *refused)
{
	u32 count = 0;

	for (; refused; refused = refused->next, count++) {
		struct nfsrdma_recv *recv = container_of(refused->wr_cqe, struct nfsrdma_recv, cqe);

		nfsrdma_dma_to_cpu(conn->io, &recv->buffer, 0);
		list_add(&recv->buffer.pool_node, recvs);
	}
	return count;
}

static u32 wanted_now(struct nfsrdma_conn *conn)
{
	return nfsrdma_conn_failed(conn) ? 0 : nfsrdma_credits_batch(&conn->io->credits);
}

/* Posts up to @count of @recvs with one doorbell, and returns how many are wanted after that. */
static u32 post(struct nfsrdma_conn *conn, struct list_head *recvs, u32 count)
{
	const struct ib_recv_wr *first, *refused = NULL;
	int error;

	spin_lock(&conn->io->lock);
	count = min(count, wanted_now(conn));
	first = nfsrdma_recv_chain(conn, recvs, count);
	error = first ? ib_post_recv(conn->io->qp, first, &refused) : 0;
	if (error) {
		refused = refused ?: first;
		nfsrdma_failed_post(conn, error);
	}
	conn->io->credits.posted += count - nfsrdma_recv_unchain(conn, recvs, error ? refused : NULL);
	count = wanted_now(conn);
	spin_unlock(&conn->io->lock);
	return count;
}

/*
 * Takes up to @wanted Receives from the pool. While the swiotlb is running out of space, it takes
 * only one. create_recv() then refuses further buffers once enough Receives are posted, and could
 * not count those that are gathered here but not yet posted.
 */
static u32 gather(struct nfsrdma_conn *conn, struct list_head *recvs, u32 wanted)
{
	struct nfsrdma_recv *recv;
	u32 count = 0;

	while (count < wanted && !(count && nfsrdma_swiotlb_buffers_scarce(conn->io)) &&
	       (recv = nfsrdma_pool_get(&conn->io->recvs))) {
		list_add_tail(&recv->buffer.pool_node, recvs);
		count++;
	}
	return count;
}

/*
 * Posts the Receives that the credits call for, after each change to those. Returns false if one is
 * still missing for lack of memory, which only makes the next grant smaller.
 */
bool nfsrdma_recv_refill(struct nfsrdma_conn *conn)
{
	struct nfsrdma_recv *recv, *next;
	u32 wanted, count;

	if (conn->io->srq) {
		nfsrdma_srq_refill(conn);
		return true;
	}

	/* Whoever changes the credits meanwhile refills too, so this test needs no lock. */
	wanted = data_race(wanted_now(conn));
	for (u32 left = conn->params.recv_depth; left && wanted; left--) {
		LIST_HEAD(recvs);

		count = gather(conn, &recvs, wanted);
		if (!count)
			break;
		wanted = post(conn, &recvs, count);
		list_for_each_entry_safe(recv, next, &recvs, buffer.pool_node)
			nfsrdma_recv_put(conn, recv);
	}
	return !wanted;
}

/*
 * Enters the completion handler's arrivals in the credits. To save the lock, that is done when the
 * handler has it anyway, or else after the batch. Until then they are like any message that the
 * device has received and that we have not polled for.
 */
void nfsrdma_arrivals_apply(struct nfsrdma_io *io)
{
	struct nfsrdma_arrivals *arrivals = &io->arrivals;

	lockdep_assert_held(&io->lock);
	for (; arrivals->replies; arrivals->replies--)
		nfsrdma_credits_take_reply(&io->credits, arrivals->grant ?: io->credits.window);
	arrivals->grant = 0;
	if (io->srq)
		return;
	io->credits.posted -= arrivals->receives;
	arrivals->receives = 0;
}

/* The poller calls this after each batch of completions. */
void nfsrdma_arrivals_flush(struct nfsrdma_io *io)
{
	if (io->srq && io->arrivals.receives) {
		nfsrdma_srq_consumed(io->srq, io->arrivals.receives);
		io->arrivals.receives = 0;
	}
	if (io->arrivals.receives || io->arrivals.replies) {
		spin_lock(&io->lock);
		nfsrdma_arrivals_apply(io);
		spin_unlock(&io->lock);
	}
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
	conn->io->arrivals.receives++;

	/* An RDMA Write with immediate data uses up a Receive, and puts nothing in it. */
	if (ok && wc->opcode != IB_WC_RECV)
		wc->byte_len = 0;
	nfsrdma_dma_to_cpu(conn->io, &recv->buffer, ok ? wc->byte_len : 0);

	if (!ok)
		nfsrdma_failed_completion(conn, wc, true);
	if (!ok || nfsrdma_conn_failed(conn)) {
		nfsrdma_recv_put(conn, recv);
		nfsrdma_arrivals_flush(conn->io);
		wake_up_all(&conn->io->flushed);
		return;
	}

	deliver(conn, recv, wc);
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
	if (conn->io->srq)
		nfsrdma_srq_put(conn, recv);
	/*
	 * While a bounce pool is short, surplus buffers are freed. But this one is kept if no
	 * Receive is posted beyond the few extra ones, since the next grant needs it and no other
	 * may be had.
	 */
	else if (unlikely(are_too_many(conn->io, 0)) &&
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
	/*
	 * No credit limits bad messages, and on an SRQ they use up the Receives of other clients.
	 */
	if (conn->io->srq && atomic_inc_return(&conn->io->recent_faults) > FLOOD)
		nfsrdma_io_fail(conn, NFSRDMA_OVERRUN);
}
EXPORT_SYMBOL_GPL(nfsrdma_log_fault);
