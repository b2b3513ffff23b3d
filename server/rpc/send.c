// SPDX-License-Identifier: GPL-2.0
/*
 * Posts a composed Reply. The RDMA Writes of its chunks and its Send enter the send queue together.
 * If the device has no room to map the Reply, it waits on the connection, and the nfsd thread goes
 * on.
 */
#include "call.h"

/*
 * A Reply that waits for the device, after its Call has been freed. It owns the send buffer and any
 * transfer.
 */
struct postponed_reply {
	struct list_head node;
	struct svcrdma_transfer *transfer;
	struct nfsrdma_sendbuf *sendbuf;
	struct nfsrdma_header header;
};

static void end_transfer(struct svcrdma_conn *conn, struct svcrdma_transfer *transfer)
{
	u32 bytes = transfer->bytes;

	svcrdma_transfer_put(conn, transfer);
	svcrdma_budgets_release_reply(conn, bytes);
}

static void writes_done(struct nfsrdma_conn *core, struct nfsrdma_wr_chain *chain, bool ok)
{
	struct svcrdma_conn *conn = to_conn(core);
	struct svcrdma_transfer *transfer = chain->owner;

	if (ok)
		llist_add(&transfer->node, &conn->rpc.written);
	else
		end_transfer(conn, transfer);
}

/*
 * After each poll, this frees the transfers whose RDMA Writes are done. The caller has entered the
 * connection.
 */
void svcrdma_send_free_written(struct svcrdma_conn *conn)
{
	struct svcrdma_transfer *transfer, *next;

	if (llist_empty(&conn->rpc.written))
		return;
	llist_for_each_entry_safe(transfer, next, llist_del_all(&conn->rpc.written), node) {
		svcrdma_budgets_note_transfer(conn, OUTBOUND, transfer);
		end_transfer(conn, transfer);
	}
	svcrdma_calls_retry(&conn->core);
}

static int build_writes(struct svcrdma_conn *conn, const struct nfsrdma_header *header,
			struct svcrdma_transfer *transfer, struct list_head *chains)
{
	bool slow_path = svcrdma_budgets_path_may_be_slow(conn, transfer->bytes);
	int error = svcrdma_build_writes(conn, header, transfer, slow_path, chains);
	struct nfsrdma_wr_chain *last;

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

/*
 * Takes over @transfer and @sendbuf, and posts them. Returns false, and leaves both to the caller,
 * if the device has no room.
 */
static bool post(struct svcrdma_conn *conn, const struct nfsrdma_header *header,
		 struct svcrdma_transfer *transfer, struct nfsrdma_sendbuf *sendbuf)
{
	int error = nfsrdma_sendbuf_map(&conn->core, sendbuf);
	LIST_HEAD(chains);

	if (transfer && !error) {
		error = build_writes(conn, header, transfer, &chains);
		/*
		 * The transfer's pages are freed when the Send completes, so it must ask for a
		 * completion.
		 */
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

static void postpone(struct svcrdma_conn *conn, struct postponed_reply *reply, bool is_oldest)
{
	struct list_head *list = &conn->rpc.postponed;

	spin_lock(&conn->rpc.lock);
	list_add(&reply->node, is_oldest ? list : list->prev);
	spin_unlock(&conn->rpc.lock);
	nfsrdma_retry_later(&conn->core);
}

static struct postponed_reply *take_oldest(struct svcrdma_conn *conn)
{
	struct postponed_reply *reply;

	spin_lock(&conn->rpc.lock);
	reply = list_first_entry_or_null(&conn->rpc.postponed, struct postponed_reply, node);
	if (reply)
		list_del(&reply->node);
	spin_unlock(&conn->rpc.lock);
	return reply;
}

/*
 * Takes over @sendbuf, and @transfer unless that is NULL. The caller has entered the connection.
 * This may sleep.
 */
void svcrdma_send_reply(struct svcrdma_conn *conn, const struct nfsrdma_header *header,
			struct svcrdma_transfer *transfer, struct nfsrdma_sendbuf *sendbuf)
{
	struct postponed_reply *reply;

	if (transfer)
		svcrdma_budgets_charge_reply(conn, transfer->bytes);
	if ((!transfer || list_empty(&conn->rpc.postponed)) &&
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

/*
 * Tries again to post the Replies that wait for the device. The credits bound their number, and
 * each one that is added asks for another try.
 */
void svcrdma_send_postponed(struct svcrdma_conn *conn)
{
	struct postponed_reply *reply;

	for (u32 left = conn->core.params.recv_depth;
	     left && (reply = take_oldest(conn)); left--) {
		if (!post(conn, &reply->header, reply->transfer, reply->sendbuf)) {
			postpone(conn, reply, true);
			return;
		}
		kfree(reply);
	}
}

/* At teardown, this frees the Replies that still wait for the device. */
void svcrdma_send_drop_postponed(struct svcrdma_conn *conn)
{
	struct postponed_reply *reply;

	while ((reply = take_oldest(conn))) {
		drop(conn, reply->transfer, reply->sendbuf);
		kfree(reply);
	}
}
