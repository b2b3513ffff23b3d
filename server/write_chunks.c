// SPDX-License-Identifier: GPL-2.0
/*
 * Posts a composed Reply: the RDMA Writes of its chunks and its Send, as one. If the device has
 * no room to map it, it waits on the connection, and the nfsd thread goes on.
 */
#include "server.h"

/* What outlives the call. It owns the message, and the transfer if there is one. */
struct late_reply {
	struct list_head node;
	struct transfer *transfer;
	struct nfsrdma_sendbuf *sendbuf;
	struct nfsrdma_header header;
};

static void end_transfer(struct connection *connection, struct transfer *transfer)
{
	u32 bytes = transfer->bytes;

	transfer_put(connection, transfer);
	budget_release_reply(connection, bytes);
}

static void writes_done(struct nfsrdma_conn *conn, struct nfsrdma_wr_chain *chain, bool ok)
{
	struct connection *connection = to_connection(conn);
	struct transfer *transfer = chain->owner;

	if (!ok) {
		end_transfer(connection, transfer);
		return;
	}
	spin_lock(&connection->lock);
	list_add_tail(&transfer->node, &connection->written);
	spin_unlock(&connection->lock);
}

/* With the connection entered, after each poll. */
void write_chunks_free_written(struct connection *connection)
{
	struct transfer *transfer, *next;
	LIST_HEAD(written);

	if (list_empty(&connection->written))
		return;
	spin_lock(&connection->lock);
	list_splice_init(&connection->written, &written);
	spin_unlock(&connection->lock);

	list_for_each_entry_safe(transfer, next, &written, node) {
		budget_note_transfer(connection, OUTBOUND, transfer);
		end_transfer(connection, transfer);
	}
	queue_retry(connection);
}

static int build_writes(struct connection *connection, const struct nfsrdma_header *header,
			struct transfer *transfer, struct list_head *chains)
{
	struct rw_builder rw = {
		.connection = connection,
		.transfer = transfer,
		.header = header,
		.chains = chains,
		.opcode = IB_WR_RDMA_WRITE,
	};
	struct nfsrdma_wr_chain *last;
	int error = rw_start(&rw);

	for (u32 i = 0; i < header->write_count && !error; i++)
		error = rw_add_chunk(&rw, &header->write[i], 0, header->write[i].length);
	if (header->type == NFSRDMA_NOMSG && !error)
		error = rw_add_chunk(&rw, &header->reply, 0, header->reply.length);
	if (error)
		return error;

	last = list_last_entry(chains, struct nfsrdma_wr_chain, node);
	last->ends_transfer = true;
	last->done = writes_done;
	last->owner = transfer;
	return 0;
}

static void drop(struct connection *connection, struct transfer *transfer,
		 struct nfsrdma_sendbuf *sendbuf)
{
	nfsrdma_conn_fail(&connection->conn, NFSRDMA_NO_MEMORY);
	nfsrdma_sendbuf_put(&connection->conn, sendbuf);
	if (transfer)
		end_transfer(connection, transfer);
}

/* Takes the transfer and the message, unless it returns false as the device has no room. */
static bool post(struct connection *connection, const struct nfsrdma_header *header,
		 struct transfer *transfer, struct nfsrdma_sendbuf *sendbuf)
{
	int error = nfsrdma_sendbuf_map(&connection->conn, sendbuf);
	LIST_HEAD(chains);

	if (transfer && !error) {
		error = build_writes(connection, header, transfer, &chains);
		/* The Send's completion lets the pages go. */
		sendbuf->chain.signaled = true;
	}
	if (error == -ENOBUFS)
		return false;
	if (error) {
		drop(connection, transfer, sendbuf);
		return true;
	}
	if (nfsrdma_send_reply(&connection->conn, sendbuf, &chains))
		this_cpu_inc(server_stats[SERVER_SQ_STARVES]);
	kept_replies_note_posted(connection, header->xid);
	return true;
}

static void postpone(struct connection *connection, struct late_reply *reply, bool is_oldest)
{
	struct list_head *list = &connection->late_replies;

	spin_lock(&connection->lock);
	list_add(&reply->node, is_oldest ? list : list->prev);
	spin_unlock(&connection->lock);
	nfsrdma_retry_later(&connection->conn);
}

static struct late_reply *take_oldest(struct connection *connection)
{
	struct late_reply *reply;

	spin_lock(&connection->lock);
	reply = list_first_entry_or_null(&connection->late_replies, struct late_reply, node);
	if (reply)
		list_del(&reply->node);
	spin_unlock(&connection->lock);
	return reply;
}

/* With the connection entered. Takes @sendbuf and @transfer, which may be NULL. May sleep. */
void write_chunks_send(struct connection *connection, const struct nfsrdma_header *header,
		       struct transfer *transfer, struct nfsrdma_sendbuf *sendbuf)
{
	struct late_reply *reply;

	if (transfer)
		budget_charge_reply(connection, transfer->bytes);
	if ((!transfer || list_empty(&connection->late_replies)) &&
	    post(connection, header, transfer, sendbuf))
		return;

	reply = kmalloc(sizeof(*reply), SERVER_GFP);
	if (!reply) {
		drop(connection, transfer, sendbuf);
		return;
	}
	reply->transfer = transfer;
	reply->sendbuf = sendbuf;
	reply->header = *header;
	postpone(connection, reply, !transfer);
}

/* With the connection entered. The credits bound the list, and each addition asks for a retry. */
void write_chunks_send_late(struct connection *connection)
{
	struct late_reply *reply;

	for (u32 left = connection->conn.params.recv_depth;
	     left && (reply = take_oldest(connection)); left--) {
		if (!post(connection, &reply->header, reply->transfer, reply->sendbuf)) {
			postpone(connection, reply, true);
			return;
		}
		kfree(reply);
	}
}

/* At teardown. */
void write_chunks_drop_late(struct connection *connection)
{
	struct late_reply *reply;

	while ((reply = take_oldest(connection))) {
		drop(connection, reply->transfer, reply->sendbuf);
		kfree(reply);
	}
}
