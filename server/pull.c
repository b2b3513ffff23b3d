// SPDX-License-Identifier: GPL-2.0
/*
 * Fetches a Call's Read chunks into pages of its own, before any nfsd thread is woken.
 * Calls beyond the connection's bulk limit wait their turn, holding only a Receive buffer.
 */
#include <linux/highmem.h>

#include "server.h"

/* A Call of several chunks may hold several WRITEs, which nfsd reads only from one run. */
static int alloc_contiguous(struct transfer *sink, u32 count, gfp_t gfp)
{
	void *data = alloc_pages_exact(count << PAGE_SHIFT, gfp);

	if (!data)
		return -ENOMEM;
	for (; sink->own_count < count; data += PAGE_SIZE)
		sink->pages[sink->own_count++] = virt_to_page(data);
	return 0;
}

static int alloc_sink(struct call *call)
{
	struct connection *connection = call->connection;
	u32 count = PFN_UP(call->layout.sink_length);
	gfp_t gfp = nfsrdma_gfp(&connection->conn);
	struct transfer *sink = call->sink;

	if (call->layout.form == NFSRDMA_FORM_MIXED)
		return alloc_contiguous(sink, count, gfp);

	memset(sink->pages, 0, count * sizeof(*sink->pages));
	sink->own_count = count - page_store_fill(&connection->page_store, sink->pages, count);
	while (sink->own_count < count) {
		struct page *page = alloc_pages_node(ibdev_to_node(connection->conn.ib), gfp, 0);

		if (!page)
			return -ENOMEM;
		sink->pages[sink->own_count++] = page;
	}
	return 0;
}

/* With the sink unmapped: adds the inline pieces, and zeroes what an earlier use left in pads. */
static void complete_sink(struct call *call)
{
	const struct nfsrdma_layout *layout = &call->layout;
	struct xdr_buf sink = { .pages = call->sink->pages, .page_len = layout->sink_length };
	__be32 zeroes = 0;

	for (u32 i = 0; i < layout->piece_count; i++) {
		const struct nfsrdma_piece *piece = &layout->pieces[i];

		if (!piece->chunk)
			write_bytes_to_xdr_buf(&sink, piece->to, call->body.data + piece->from,
					       piece->length);
		if (piece->pad)
			write_bytes_to_xdr_buf(&sink, piece->to + piece->length, &zeroes, piece->pad);
	}
}

/* The XID of a Long Call can be checked only now. */
static bool has_right_xid(struct call *call)
{
	return call->layout.kept ||
	       be32_to_cpup(page_address(call->sink->pages[0])) == call->header.xid;
}

static void offer_followers(struct connection *connection)
{
	struct call *call, *next;
	LIST_HEAD(due);

	spin_lock(&connection->lock);
	connection->pulls_ended++;
	list_for_each_entry_safe(call, next, &connection->following, node) {
		if (call->turn != connection->pulls_ended)
			break;
		list_move_tail(&call->node, &due);
	}
	spin_unlock(&connection->lock);

	list_for_each_entry_safe(call, next, &due, node)
		connection_offer(call);
}

static void pulled(struct nfsrdma_conn *conn, struct nfsrdma_work *work, bool ok)
{
	struct connection *connection = to_connection(conn);
	struct call *call = work->owner;

	transfer_unmap(connection, call->sink);
	if (!ok) {
		call_put(call);
		return;
	}

	complete_sink(call);
	if (has_right_xid(call)) {
		connection_offer(call);
	} else {
		call->answered = true;
		nfsrdma_refuse_call(conn, &call->header, NFSRDMA_FAULT_XID);
		call_put(call);
	}
	offer_followers(connection);
}

static int build_reads(struct call *call, struct list_head *works)
{
	const struct nfsrdma_layout *layout = &call->layout;
	struct nfsrdma_conn *conn = &call->connection->conn;
	struct transfer *sink = call->sink;
	struct mover mover = {
		.connection = call->connection,
		.transfer = sink,
		.header = &call->header,
		.works = works,
		.opcode = IB_WR_RDMA_READ,
	};
	int error;

	error = nfsrdma_map_add_pages(sink->map, sink->pages, 0, layout->sink_length) ?:
		mover_start(&mover);
	for (u32 i = 0; i < layout->piece_count && !error; i++) {
		const struct nfsrdma_piece *piece = &layout->pieces[i];

		if (piece->chunk)
			error = mover_move(&mover, piece->chunk, piece->from, piece->length);
		else
			mover_skip(&mover, piece->length);
		if (!error)
			mover_skip(&mover, piece->pad);
	}
	error = error ?: mover_confirm_reads(&mover);

	/* The fence holds the invalidation back until the Reads are done. */
	if (!error)
		nfsrdma_invalidate(conn, sink->map, IB_SEND_FENCE, works);
	return error;
}

static void count_pull(struct call *call)
{
	struct nfsrdma_conn *conn = &call->connection->conn;

	this_cpu_inc(server_stats[SERVER_READS]);
	nfsrdma_count(conn, NFSRDMA_READ_CHUNKS, call->header.read_count);
	nfsrdma_count(conn, NFSRDMA_RECEIVED_BYTES, call->layout.sink_length);
	if (call->header.type == NFSRDMA_NOMSG)
		nfsrdma_count(conn, NFSRDMA_LONG_CALLS, 1);
}

/* With the connection entered. Takes @call. */
static void pull(struct call *call)
{
	struct nfsrdma_conn *conn = &call->connection->conn;
	u32 bytes = call->layout.sink_length;
	struct nfsrdma_work *last;
	LIST_HEAD(works);

	count_pull(call);
	call->sink = transfer_get(call->connection, bytes);
	if (!call->sink || alloc_sink(call) || (bytes && build_reads(call, &works))) {
		nfsrdma_conn_fail(conn, NFSRDMA_NO_MEMORY);
		call_put(call);
		return;
	}

	/* Chunks may be empty. */
	if (list_empty(&works)) {
		pulled(conn, &(struct nfsrdma_work){ .owner = call }, true);
		return;
	}
	last = list_last_entry(&works, struct nfsrdma_work, node);
	last->urgent = true;
	last->large = bytes > NFSRDMA_LARGE;
	last->done = pulled;
	last->owner = call;
	nfsrdma_submit(conn, &works);
}

/* The first waiting call, if it now fits. One always does, however large. */
static struct call *admit(struct connection *connection)
{
	struct call *call;

	spin_lock(&connection->lock);
	call = list_first_entry_or_null(&connection->waiting, struct call, node);
	if (call && connection->pulled_bytes &&
	    connection->pulled_bytes + call->layout.sink_length > connection->bulk_limit)
		call = NULL;
	if (call) {
		list_del(&call->node);
		connection->pulled_bytes += call->layout.sink_length;
		call->pulling = true;
	}
	spin_unlock(&connection->lock);
	return call;
}

/* The credits bound the list, and teardown frees what stays on it. */
static void pull_waiting(struct connection *connection)
{
	struct nfsrdma_conn *conn = &connection->conn;
	struct call *call;

	if (!nfsrdma_conn_enter(conn))
		return;
	while (!nfsrdma_conn_failed(conn) && (call = admit(connection)))
		pull(call);
	nfsrdma_conn_leave(conn);
}

/* From the completion handler. Takes @call. */
void pull_request(struct call *call)
{
	struct connection *connection = call->connection;

	spin_lock(&connection->lock);
	list_add_tail(&call->node, &connection->waiting);
	connection->pulls_begun++;
	spin_unlock(&connection->lock);
	pull_waiting(connection);
}

/*
 * From the completion handler. Takes an inline @call, and offers it after all earlier ones.
 * nfsd closes the connection on an RPCSEC_GSS Call that 128 others have overtaken.
 */
void pull_follow(struct call *call)
{
	struct connection *connection = call->connection;
	bool waits;

	spin_lock(&connection->lock);
	call->turn = connection->pulls_begun;
	waits = call->turn != connection->pulls_ended;
	if (waits)
		list_add_tail(&call->node, &connection->following);
	spin_unlock(&connection->lock);
	if (!waits)
		connection_offer(call);
}

/* The call is over: its pages, and its share of the limit, pass to the next. */
void pull_release(struct call *call)
{
	struct connection *connection = call->connection;
	bool others;

	if (call->sink)
		transfer_put(connection, call->sink);

	spin_lock(&connection->lock);
	connection->pulled_bytes -= call->layout.sink_length;
	others = !list_empty(&connection->waiting);
	spin_unlock(&connection->lock);
	if (others)
		pull_waiting(connection);
}
