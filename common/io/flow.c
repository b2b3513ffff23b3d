// SPDX-License-Identifier: GPL-2.0
/* Flow control: applies the arithmetic of proto/credits.c to a connection's two queues. */
#include "io.h"

static void stamp(struct nfsrdma_conn *conn, struct nfsrdma_wr_chain *chain, u32 credits)
{
	struct nfsrdma_sendbuf *sendbuf = container_of(chain, struct nfsrdma_sendbuf, chain);

	nfsrdma_header_set_credits(sendbuf->buffer.data, credits);
	nfsrdma_dma_to_device(conn->io, &sendbuf->buffer, sendbuf->sge.length);
	nfsrdma_count(conn, NFSRDMA_SENDS, 1);
	nfsrdma_count(conn, NFSRDMA_SENT_BYTES, sendbuf->sge.length);
}

static void submit(struct nfsrdma_conn *conn, struct nfsrdma_sendbuf *sendbuf,
		   struct list_head *chains)
{
	list_add_tail(&sendbuf->chain.node, chains);
	nfsrdma_submit(conn, chains);
}

/* The functions below are for an end that sends Calls. */

/**
 * nfsrdma_cancel_call - give back the credit of a Call that is not sent after all
 * @conn: the connection
 *
 * Context: Process.
 */
void nfsrdma_cancel_call(struct nfsrdma_conn *conn)
{
	spin_lock(&conn->io->lock);
	nfsrdma_credits_cancel_call(&conn->io->credits);
	spin_unlock(&conn->io->lock);
}
EXPORT_SYMBOL_GPL(nfsrdma_cancel_call);

/**
 * nfsrdma_begin_call - take a credit, and post the Receive for the Reply
 * @conn: the connection
 * @spare_last: leave the last credit, where that is scarce, to a Call that the peer answers at once
 *
 * Context: Process. The caller has entered the connection. May sleep.
 * Return: 0, after which the caller sends the Call or cancels it; -EAGAIN if there is no
 *	credit; or -ENOMEM.
 */
int nfsrdma_begin_call(struct nfsrdma_conn *conn, bool spare_last)
{
	bool ready;

	spin_lock(&conn->io->lock);
	ready = !(spare_last && nfsrdma_credits_last_is_scarce(&conn->io->credits)) &&
		nfsrdma_credits_begin_call(&conn->io->credits);
	spin_unlock(&conn->io->lock);
	if (!ready)
		return -EAGAIN;
	if (nfsrdma_recv_refill(conn))
		return 0;

	/*
	 * Even without memory for a new Receive, the Call may use one of the few extra Receives
	 * that are posted. RPCs then go on, and may free memory.
	 */
	spin_lock(&conn->io->lock);
	ready = nfsrdma_credits_covered(&conn->io->credits);
	if (!ready)
		nfsrdma_credits_cancel_call(&conn->io->credits);
	spin_unlock(&conn->io->lock);
	return ready ? 0 : -ENOMEM;
}
EXPORT_SYMBOL_GPL(nfsrdma_begin_call);

static void posting_call(struct nfsrdma_conn *conn, struct nfsrdma_wr_chain *chain)
{
	bool *posted = chain->owner;

	stamp(conn, chain, conn->io->credits.ask);
	if (posted)
		WRITE_ONCE(*posted, true);
}

/**
 * nfsrdma_send_call - send a Call, for which the caller holds a credit
 * @conn: the connection
 * @sendbuf: the connection owns it from here on
 * @chains: its REG_MRs, which go first
 * @posted: optional. Set as the Send enters the queue. No true Reply can come before that.
 *
 * Context: Process. The caller has entered the connection.
 */
void nfsrdma_send_call(struct nfsrdma_conn *conn, struct nfsrdma_sendbuf *sendbuf,
		       struct list_head *chains, bool *posted)
{
	sendbuf->chain.owner = posted;
	sendbuf->chain.posting = posting_call;
	submit(conn, sendbuf, chains);
}
EXPORT_SYMBOL_GPL(nfsrdma_send_call);

/**
 * nfsrdma_note_reply - take a Call's credit back, and note the new grant, before ->received
 * @conn: the connection
 * @header: of the first Reply to that Call. The credits of an RDMA_ERROR are no grant.
 *
 * Context: The role's ->receive.
 */
void nfsrdma_note_reply(struct nfsrdma_conn *conn, const struct nfsrdma_header *header)
{
	conn->io->arrivals.replies++;
	if (header->type != NFSRDMA_ERROR)
		conn->io->arrivals.grant = max(header->credits, 1U);
}
EXPORT_SYMBOL_GPL(nfsrdma_note_reply);

/**
 * nfsrdma_take_reply - do as nfsrdma_note_reply() does, but at once
 * @conn: the connection
 * @header: of the Reply
 *
 * Context: The role's ->receive.
 */
void nfsrdma_take_reply(struct nfsrdma_conn *conn, const struct nfsrdma_header *header)
{
	nfsrdma_note_reply(conn, header);
	nfsrdma_arrivals_flush(conn->io);
}
EXPORT_SYMBOL_GPL(nfsrdma_take_reply);

/* The functions below are for an end that answers Calls. */

/**
 * nfsrdma_take_call - account for a Call of the peer's
 * @conn: the connection
 * @header: its header
 *
 * Context: The role's ->receive.
 * Return: true, after which the role answers, refuses or drops the Call. If the peer has
 *	overrun its credits, this fails the connection and returns false.
 */
bool nfsrdma_take_call(struct nfsrdma_conn *conn, const struct nfsrdma_header *header)
{
	bool allowed;

	spin_lock(&conn->io->lock);
	nfsrdma_arrivals_apply(conn->io);
	allowed = nfsrdma_credits_take_call(&conn->io->credits, header->credits);
	if (conn->io->srq && conn->io->credits.held > conn->io->demand.peak)
		nfsrdma_srq_note_call(conn);
	spin_unlock(&conn->io->lock);
	if (!allowed)
		nfsrdma_io_fail(conn, NFSRDMA_OVERRUN);
	return allowed;
}
EXPORT_SYMBOL_GPL(nfsrdma_take_call);

/**
 * nfsrdma_calls_held - count the peer's Calls whose Replies the role has yet to send
 * @conn: the connection
 *
 * Context: Process.
 * Return: that count.
 */
u32 nfsrdma_calls_held(struct nfsrdma_conn *conn)
{
	u32 count;

	spin_lock(&conn->io->lock);
	count = conn->io->credits.held - conn->io->credits.answering;
	spin_unlock(&conn->io->lock);
	return count;
}
EXPORT_SYMBOL_GPL(nfsrdma_calls_held);

/**
 * nfsrdma_drop_call - account for a Call that gets no Reply
 * @conn: the connection, to which the caller has a reference
 *
 * Context: Process.
 */
void nfsrdma_drop_call(struct nfsrdma_conn *conn)
{
	struct nfsrdma_credits *credits = &conn->io->credits;
	bool deadlocked;

	spin_lock(&conn->io->lock);
	nfsrdma_credits_drop_call(credits);
	deadlocked = !credits->held && credits->dropped >= credits->granted;
	spin_unlock(&conn->io->lock);

	/* The peer has no credit left, and no Reply is coming that could grant one. */
	if (deadlocked)
		nfsrdma_io_fail(conn, NFSRDMA_CALL_LOST);
}
EXPORT_SYMBOL_GPL(nfsrdma_drop_call);

static void posting_reply(struct nfsrdma_conn *conn, struct nfsrdma_wr_chain *chain)
{
	u32 grant = nfsrdma_credits_grant(&conn->io->credits);

	if (!grant)
		nfsrdma_io_fail(conn, NFSRDMA_NO_MEMORY);
	stamp(conn, chain, grant);
}

/**
 * nfsrdma_send_reply - send a Reply, which gets its grant as it enters the send queue
 * @conn: the connection
 * @sendbuf: the connection owns it from here on
 * @chains: its RDMA Writes, which go first
 *
 * Context: Process. The caller has entered the connection. May sleep.
 * Return: whether it has to wait for room in the send queue.
 */
bool nfsrdma_send_reply(struct nfsrdma_conn *conn, struct nfsrdma_sendbuf *sendbuf,
			struct list_head *chains)
{
	struct nfsrdma_io *io = conn->io;

	sendbuf->chain.posting = posting_reply;
	list_add_tail(&sendbuf->chain.node, chains);
	spin_lock(&io->lock);
	nfsrdma_credits_begin_reply(&io->credits);
	if (!io->srq && nfsrdma_credits_shortfall(&io->credits)) {
		spin_unlock(&io->lock);
		nfsrdma_recv_refill(conn);
		spin_lock(&io->lock);
	}
	return nfsrdma_submit_and_unlock(conn, chains);
}
EXPORT_SYMBOL_GPL(nfsrdma_send_reply);

static void posting_refusal(struct nfsrdma_conn *conn, struct nfsrdma_wr_chain *chain)
{
	conn->io->refusals--;
	stamp(conn, chain, conn->io->credits.granted);
}

/*
 * Accounts for one more RDMA_ERROR. Returns the reason to end the connection if it cannot send
 * that.
 */
static enum nfsrdma_reason begin_refusal(struct nfsrdma_conn *conn)
{
	bool overrun, covered;

	spin_lock(&conn->io->lock);
	nfsrdma_credits_refuse_call(&conn->io->credits);
	overrun = ++conn->io->refusals > conn->io->credits.limit + NFSRDMA_RECV_SLACK;
	spin_unlock(&conn->io->lock);
	if (overrun)
		return NFSRDMA_OVERRUN;

	nfsrdma_recv_refill(conn);
	spin_lock(&conn->io->lock);
	covered = nfsrdma_credits_covered(&conn->io->credits);
	spin_unlock(&conn->io->lock);
	return covered ? NFSRDMA_OK : NFSRDMA_NO_MEMORY;
}

/**
 * nfsrdma_refuse_call - log a bad Call, and answer it with an RDMA_ERROR
 * @conn: the connection, which fails if that cannot be sent
 * @header: of the Call. Overwritten.
 * @fault: what is wrong with it
 *
 * Context: Process. The caller has entered the connection. May sleep.
 */
void nfsrdma_refuse_call(struct nfsrdma_conn *conn, struct nfsrdma_header *header,
			 enum nfsrdma_fault fault)
{
	enum nfsrdma_reason reason = begin_refusal(conn);
	struct nfsrdma_sendbuf *sendbuf;
	LIST_HEAD(chains);

	nfsrdma_log_fault(conn, header->xid, fault);
	nfsrdma_header_refuse(header, fault);
	sendbuf = reason ? NULL : nfsrdma_sendbuf_begin(conn, header);
	if (IS_ERR_OR_NULL(sendbuf)) {
		nfsrdma_io_fail(conn, reason ?: NFSRDMA_NO_MEMORY);
		return;
	}
	if (nfsrdma_sendbuf_map(conn, sendbuf)) {
		nfsrdma_sendbuf_put(conn, sendbuf);
		nfsrdma_io_fail(conn, NFSRDMA_NO_DEVICE_RESOURCES);
		return;
	}
	sendbuf->chain.posting = posting_refusal;
	submit(conn, sendbuf, &chains);
}
EXPORT_SYMBOL_GPL(nfsrdma_refuse_call);
