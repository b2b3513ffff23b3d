// SPDX-License-Identifier: GPL-2.0
/* Fetches a Call's Read chunks into pages of its own, before any nfsd thread is woken. */
#include <linux/highmem.h>

#include "server.h"

static int alloc_sink(struct call *call)
{
	struct connection *connection = call->connection;
	u32 count = PFN_UP(call->layout.sink_length);
	gfp_t gfp = nfsrdma_gfp(&connection->conn);
	struct transfer *sink = call->sink;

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
		call_offer(call);
}

static void pulled(struct nfsrdma_conn *conn, struct nfsrdma_work *work, bool ok)
{
	struct connection *connection = to_connection(conn);
	struct call *call = work->owner;
	enum nfsrdma_fault fault;

	transfer_unmap(connection, call->sink);
	if (!ok) {
		call_put(call);
		return;
	}

	budget_note_transfer(connection, INBOUND, call->sink);
	complete_sink(call);
	fault = arguments_check(call);
	if (fault) {
		call->answered = true;
		nfsrdma_refuse_call(conn, &call->header, fault);
		call_put(call);
	} else if (arguments_join(call)) {
		nfsrdma_conn_fail(conn, NFSRDMA_NO_MEMORY);
		call_put(call);
	} else {
		call_offer(call);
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
	struct nfsrdma_work *last;
	LIST_HEAD(works);

	count_pull(call);
	call->sink = transfer_get(call->connection, call->layout.sink_length);
	if (!call->sink || alloc_sink(call) || build_reads(call, &works)) {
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
	last->transfer = true;
	last->done = pulled;
	last->owner = call;
	nfsrdma_submit(conn, &works);
}

static struct call *next_admitted(struct connection *connection)
{
	struct call *call;

	spin_lock(&connection->lock);
	call = list_first_entry_or_null(&connection->admitted, struct call, node);
	if (call)
		list_del(&call->node);
	spin_unlock(&connection->lock);
	return call;
}

/* With the connection entered. The credits bound the list. */
void pull_admitted(struct connection *connection)
{
	struct call *call;

	while (!nfsrdma_conn_failed(&connection->conn) && (call = next_admitted(connection)))
		pull(call);
}

/* With the connection entered. Takes @call. */
void pull_request(struct call *call)
{
	struct connection *connection = call->connection;

	spin_lock(&connection->lock);
	connection->pulls_begun++;
	spin_unlock(&connection->lock);

	if (!budget_admit(call, INBOUND, call->layout.sink_length,
			  !call->layout.kept || has_gss_credential(call->body.data)))
		return;
	if (!list_empty(&connection->admitted))
		pull_admitted(connection);
	pull(call);
}

/*
 * With the connection entered. Takes an inline @call, and offers it after all earlier ones.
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
		call_offer(call);
}

/* Frees the sink, if there is one. */
void pull_release(struct call *call)
{
	if (call->view)
		arguments_unjoin(call);
	if (call->sink)
		transfer_put(call->connection, call->sink);
	call->sink = NULL;
}
