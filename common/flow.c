// SPDX-License-Identifier: GPL-2.0
/*
 * Flow control: applies the arithmetic of credits.c to a connection's two queues.
 * Whatever posts here needs the caller to have entered the connection.
 */
#include "core.h"

static void stamp(struct nfsrdma_conn *conn, struct nfsrdma_work *work, u32 credits)
{
	struct nfsrdma_message *message = container_of(work, struct nfsrdma_message, work);

	nfsrdma_header_set_credits(message->buffer.data, credits);
	nfsrdma_dma_to_device(conn, &message->buffer, message->sge.length);
	nfsrdma_count(conn, NFSRDMA_SENDS, 1);
	nfsrdma_count(conn, NFSRDMA_SENT_BYTES, message->sge.length);
}

static void submit(struct nfsrdma_conn *conn, struct nfsrdma_message *message,
		   struct list_head *works)
{
	list_add_tail(&message->work.node, works);
	nfsrdma_submit(conn, works);
}

/* As a requester */

void nfsrdma_cancel_call(struct nfsrdma_conn *conn)
{
	spin_lock(&conn->lock);
	nfsrdma_credits_cancel_call(&conn->credits);
	spin_unlock(&conn->lock);
}
EXPORT_SYMBOL_GPL(nfsrdma_cancel_call);

/*
 * Takes a credit, and posts the Receive for the Reply. Returns -EAGAIN if there is no
 * credit, or -ENOMEM. After success, send the Call or cancel it.
 */
int nfsrdma_begin_call(struct nfsrdma_conn *conn)
{
	bool ready;

	spin_lock(&conn->lock);
	ready = nfsrdma_credits_begin_call(&conn->credits);
	spin_unlock(&conn->lock);
	if (!ready)
		return -EAGAIN;
	if (nfsrdma_recv_refill(conn))
		return 0;

	/* The slack lets RPCs go on, and so free memory, while there is none. */
	spin_lock(&conn->lock);
	ready = nfsrdma_credits_covered(&conn->credits);
	if (!ready)
		nfsrdma_credits_cancel_call(&conn->credits);
	spin_unlock(&conn->lock);
	return ready ? 0 : -ENOMEM;
}
EXPORT_SYMBOL_GPL(nfsrdma_begin_call);

static void posting_call(struct nfsrdma_conn *conn, struct nfsrdma_work *work)
{
	bool *posted = work->owner;

	stamp(conn, work, conn->credits.ask);
	if (posted)
		WRITE_ONCE(*posted, true);
}

/*
 * Submits @works and then @message, which the connection owns from here on. Sets *@posted,
 * if given, as they enter the send queue. Whatever claims to be the Reply before that is not.
 */
void nfsrdma_send_call(struct nfsrdma_conn *conn, struct nfsrdma_message *message,
		       struct list_head *works, bool *posted)
{
	message->work.owner = posted;
	message->work.posting = posting_call;
	submit(conn, message, works);
}
EXPORT_SYMBOL_GPL(nfsrdma_send_call);

/* Once for each Call that is answered. The credits of an RDMA_ERROR are not a grant. */
void nfsrdma_take_reply(struct nfsrdma_conn *conn, const struct nfsrdma_header *header)
{
	struct nfsrdma_credits *credits = &conn->credits;

	spin_lock(&conn->lock);
	nfsrdma_credits_take_reply(credits, header->type == NFSRDMA_ERROR ? credits->window :
									     header->credits);
	spin_unlock(&conn->lock);
}
EXPORT_SYMBOL_GPL(nfsrdma_take_reply);

/* As a responder */

/* Unless this fails the connection and returns false, answer, refuse or drop the Call. */
bool nfsrdma_take_call(struct nfsrdma_conn *conn, const struct nfsrdma_header *header)
{
	bool allowed;

	spin_lock(&conn->lock);
	allowed = nfsrdma_credits_take_call(&conn->credits, header->credits);
	spin_unlock(&conn->lock);
	if (!allowed)
		nfsrdma_conn_fail(conn, NFSRDMA_OVERRUN);
	return allowed;
}
EXPORT_SYMBOL_GPL(nfsrdma_take_call);

/* Needs only a reference to the connection. */
void nfsrdma_drop_call(struct nfsrdma_conn *conn)
{
	struct nfsrdma_credits *credits = &conn->credits;
	bool mute;

	spin_lock(&conn->lock);
	nfsrdma_credits_drop_call(credits);
	mute = !credits->held && credits->dropped >= credits->granted;
	spin_unlock(&conn->lock);

	/* The peer may send nothing more, and no Reply is coming that could change that. */
	if (mute)
		nfsrdma_conn_fail(conn, NFSRDMA_CALL_LOST);
}
EXPORT_SYMBOL_GPL(nfsrdma_drop_call);

static void posting_reply(struct nfsrdma_conn *conn, struct nfsrdma_work *work)
{
	u32 grant = nfsrdma_credits_grant(&conn->credits);

	if (!grant)
		nfsrdma_conn_fail(conn, NFSRDMA_NO_MEMORY);
	stamp(conn, work, grant);
}

/* Submits @works and then @message, which the connection owns from here on. */
void nfsrdma_send_reply(struct nfsrdma_conn *conn, struct nfsrdma_message *message,
			struct list_head *works)
{
	spin_lock(&conn->lock);
	nfsrdma_credits_begin_reply(&conn->credits);
	spin_unlock(&conn->lock);
	nfsrdma_recv_refill(conn);

	message->work.posting = posting_reply;
	submit(conn, message, works);
}
EXPORT_SYMBOL_GPL(nfsrdma_send_reply);

static void posting_refusal(struct nfsrdma_conn *conn, struct nfsrdma_work *work)
{
	conn->refusals--;
	stamp(conn, work, conn->credits.granted);
}

/* Returns why the connection cannot take another error, if it cannot. */
static enum nfsrdma_reason begin_refusal(struct nfsrdma_conn *conn)
{
	bool overrun, covered;

	spin_lock(&conn->lock);
	nfsrdma_credits_refuse_call(&conn->credits);
	overrun = ++conn->refusals > conn->credits.limit + NFSRDMA_RECV_SLACK;
	spin_unlock(&conn->lock);
	if (overrun)
		return NFSRDMA_OVERRUN;

	nfsrdma_recv_refill(conn);
	spin_lock(&conn->lock);
	covered = nfsrdma_credits_covered(&conn->credits);
	spin_unlock(&conn->lock);
	return covered ? NFSRDMA_OK : NFSRDMA_NO_MEMORY;
}

/* Logs @fault and answers with the RDMA_ERROR that it calls for. Overwrites @header. */
void nfsrdma_refuse_call(struct nfsrdma_conn *conn, struct nfsrdma_header *header,
			 enum nfsrdma_fault fault)
{
	enum nfsrdma_reason reason = begin_refusal(conn);
	struct nfsrdma_message *message;
	LIST_HEAD(works);

	nfsrdma_log_fault(conn, header->xid, fault);
	nfsrdma_header_refuse(header, fault);
	message = reason ? NULL : nfsrdma_message_begin(conn, header);
	if (IS_ERR_OR_NULL(message)) {
		nfsrdma_conn_fail(conn, reason ?: NFSRDMA_NO_MEMORY);
		return;
	}
	message->work.posting = posting_refusal;
	submit(conn, message, &works);
}
EXPORT_SYMBOL_GPL(nfsrdma_refuse_call);
