// SPDX-License-Identifier: GPL-2.0
/*
 * Posts a composed Reply: the RDMA Writes of its chunks and its Send, as one. If the device has
 * no room to map it, it waits on the connection, and the nfsd thread goes on.
 */
#include "svcrdma.h"

/* What outlives the call. It owns the message, and the transfer if there is one. */
struct late_reply {
	struct list_head node;
	struct svcrdma_transfer *transfer;
	struct nfsrdma_sendbuf *sendbuf;
	struct nfsrdma_header header;
};

static void end_transfer(struct svcrdma_conn *conn, struct svcrdma_transfer *transfer)
{
	u32 bytes = transfer->bytes;

	svcrdma_transfer_put(conn, transfer);
	svcrdma_budget_release_reply(conn, bytes);
}

static void writes_done(struct nfsrdma_conn *core, struct nfsrdma_wr_chain *chain, bool ok)
{
	struct svcrdma_conn *conn = to_conn(core);
	struct svcrdma_transfer *transfer = chain->owner;

	if (!ok) {
		end_transfer(conn, transfer);
		return;
	}
	spin_lock(&conn->lock);
	list_add_tail(&transfer->node, &conn->written);
	spin_unlock(&conn->lock);
}

/* With the connection entered, after each poll. */
void svcrdma_send_free_written(struct svcrdma_conn *conn)
{
	struct svcrdma_transfer *transfer, *next;
	LIST_HEAD(written);

	if (list_empty(&conn->written))
		return;
	spin_lock(&conn->lock);
	list_splice_init(&conn->written, &written);
	spin_unlock(&conn->lock);

	list_for_each_entry_safe(transfer, next, &written, node) {
		svcrdma_budget_note_transfer(conn, OUTBOUND, transfer);
		end_transfer(conn, transfer);
	}
	svcrdma_queue_retry(conn);
}

static int build_writes(struct svcrdma_conn *conn, const struct nfsrdma_header *header,
			struct svcrdma_transfer *transfer, struct list_head *chains)
{
	struct svcrdma_builder builder = {
		.conn = conn,
		.transfer = transfer,
		.header = header,
		.chains = chains,
		.opcode = IB_WR_RDMA_WRITE,
	};
	struct nfsrdma_wr_chain *last;
	int error = svcrdma_builder_start(&builder);

	for (u32 i = 0; i < header->write_count && !error; i++)
		error = svcrdma_builder_add_chunk(&builder, &header->write[i], 0,
						  header->write[i].length);
	if (header->type == NFSRDMA_NOMSG && !error)
		error = svcrdma_builder_add_chunk(&builder, &header->reply, 0,
						  header->reply.length);
	if (error)
		return error;

	last = list_last_entry(chains, struct nfsrdma_wr_chain, node);
	last->ends_transfer = true;
	last->done = writes_done;
	last->owner = transfer;
	return 0;
}

static void drop(struct svcrdma_conn *conn, struct svcrdma_transfer *transfer,
		 struct nfsrdma_sendbuf *sendbuf)
{
	nfsrdma_conn_fail(&conn->core, NFSRDMA_NO_MEMORY);
	nfsrdma_sendbuf_put(&conn->core, sendbuf);
	if (transfer)
		end_transfer(conn, transfer);
}

/* Takes the transfer and the message, unless it returns false as the device has no room. */
static bool post(struct svcrdma_conn *conn, const struct nfsrdma_header *header,
		 struct svcrdma_transfer *transfer, struct nfsrdma_sendbuf *sendbuf)
{
	int error = nfsrdma_sendbuf_map(&conn->core, sendbuf);
	LIST_HEAD(chains);

	if (transfer && !error) {
		error = build_writes(conn, header, transfer, &chains);
		/* The Send's completion lets the pages go. */
		sendbuf->chain.signaled = true;
	}
	if (error == -ENOBUFS)
		return false;
	if (error) {
		drop(conn, transfer, sendbuf);
		return true;
	}
	if (nfsrdma_send_reply(&conn->core, sendbuf, &chains))
		this_cpu_inc(svcrdma_stats[STAT_SQ_STARVES]);
	svcrdma_kept_replies_note_posted(conn, header->xid);
	return true;
}

static void postpone(struct svcrdma_conn *conn, struct late_reply *reply, bool is_oldest)
{
	struct list_head *list = &conn->late_replies;

	spin_lock(&conn->lock);
	list_add(&reply->node, is_oldest ? list : list->prev);
	spin_unlock(&conn->lock);
	nfsrdma_retry_later(&conn->core);
}

static struct late_reply *take_oldest(struct svcrdma_conn *conn)
{
	struct late_reply *reply;

	spin_lock(&conn->lock);
	reply = list_first_entry_or_null(&conn->late_replies, struct late_reply, node);
	if (reply)
		list_del(&reply->node);
	spin_unlock(&conn->lock);
	return reply;
}

/* With the connection entered. Takes @sendbuf and @transfer, which may be NULL. May sleep. */
void svcrdma_send_reply(struct svcrdma_conn *conn, const struct nfsrdma_header *header,
			struct svcrdma_transfer *transfer, struct nfsrdma_sendbuf *sendbuf)
{
	struct late_reply *reply;

	if (transfer)
		svcrdma_budget_charge_reply(conn, transfer->bytes);
	if ((!transfer || list_empty(&conn->late_replies)) &&
	    post(conn, header, transfer, sendbuf))
		return;

	reply = kmalloc(sizeof(*reply), SVCRDMA_GFP);
	if (!reply) {
		drop(conn, transfer, sendbuf);
		return;
	}
	reply->transfer = transfer;
	reply->sendbuf = sendbuf;
	reply->header = *header;
	postpone(conn, reply, !transfer);
}

/* With the connection entered. The credits bound the list, and each addition asks for a retry. */
void svcrdma_send_postponed(struct svcrdma_conn *conn)
{
	struct late_reply *reply;

	for (u32 left = conn->core.params.recv_depth;
	     left && (reply = take_oldest(conn)); left--) {
		if (!post(conn, &reply->header, reply->transfer, reply->sendbuf)) {
			postpone(conn, reply, true);
			return;
		}
		kfree(reply);
	}
}

/* At teardown. */
void svcrdma_send_drop_postponed(struct svcrdma_conn *conn)
{
	struct late_reply *reply;

	while ((reply = take_oldest(conn))) {
		drop(conn, reply->transfer, reply->sendbuf);
		kfree(reply);
	}
}
