// SPDX-License-Identifier: GPL-2.0
/* Fetches a Call's Read chunks into its sink, before nfsd sees the Call. */
#include "server.h"
#include "trace.h"

static void reads_done(struct nfsrdma_conn *conn, struct nfsrdma_wr_chain *chain, bool ok)
{
	if (ok)
		queue_add(chain->owner, CALLS_FETCHED);
	else
		call_put(chain->owner);
}

/* With the connection entered. Takes @call, whose Reads are done. Returns true. */
static bool finish(struct call *call)
{
	struct connection *connection = call->connection;
	struct nfsrdma_conn *conn = &connection->conn;
	enum nfsrdma_fault fault;

	transfer_unmap(connection, call->sink);
	trace_nfsrdma_server_read_done(call, call->sink->bytes);
	budget_note_transfer(connection, INBOUND, call->sink);
	queue_retry(connection);
	sink_complete(call);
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
	order_reads_end(connection);
	return true;
}

/* With the connection entered. */
void read_chunks_finish_fetched(struct connection *connection)
{
	queue_drain(connection, CALLS_FETCHED, finish);
}

static int build_reads(struct call *call, struct list_head *chains)
{
	const struct nfsrdma_reassembly *reassembly = &call->reassembly;
	struct transfer *sink = call->sink;
	struct rw_builder rw = {
		.connection = call->connection,
		.transfer = sink,
		.header = &call->header,
		.chains = chains,
		.opcode = IB_WR_RDMA_READ,
	};
	int error;

	error = nfsrdma_sgl_add_pages(sink->sgl, sink->pages, 0, reassembly->sink_length) ?:
		rw_start(&rw);
	for (u32 i = 0; i < reassembly->piece_count && !error; i++) {
		const struct nfsrdma_piece *piece = &reassembly->pieces[i];

		if (piece->chunk)
			error = rw_add_chunk(&rw, piece->chunk, piece->from, piece->length);
		else
			rw_skip(&rw, piece->length);
		if (!error)
			rw_skip(&rw, piece->pad);
	}
	return error ?: rw_end_reads(&rw);
}

static void count_reads(struct call *call)
{
	struct nfsrdma_conn *conn = &call->connection->conn;

	this_cpu_inc(server_stats[SERVER_READS]);
	nfsrdma_count(conn, NFSRDMA_READ_CHUNKS, call->header.read_count);
	nfsrdma_count(conn, NFSRDMA_RECEIVED_BYTES, call->reassembly.sink_length);
	if (call->header.type == NFSRDMA_NOMSG)
		nfsrdma_count(conn, NFSRDMA_LONG_CALLS, 1);
}

/* Until the device has room again. The call keeps its budget, but no pages. */
static void postpone(struct call *call)
{
	struct connection *connection = call->connection;

	sink_free(call);
	spin_lock(&connection->lock);
	list_add(&call->node, &connection->lists[CALLS_ADMITTED]);
	spin_unlock(&connection->lock);
	nfsrdma_retry_later(&connection->conn);
}

/* With the connection entered. Takes @call. Returns false if it has to wait for the device. */
static bool post_reads(struct call *call)
{
	struct nfsrdma_conn *conn = &call->connection->conn;
	struct nfsrdma_wr_chain *last;
	LIST_HEAD(chains);
	int error;

	call->sink = transfer_get(call->connection, call->reassembly.sink_length);
	error = call->sink ? sink_alloc(call) ?: build_reads(call, &chains) : -ENOMEM;
	if (error == -ENOBUFS) {
		postpone(call);
		return false;
	}
	if (error) {
		nfsrdma_conn_fail(conn, NFSRDMA_NO_MEMORY);
		call_put(call);
		return true;
	}
	trace_nfsrdma_server_read(call, call->reassembly.sink_length);
	count_reads(call);

	/* Chunks may be empty. */
	if (list_empty(&chains))
		return finish(call);
	last = list_last_entry(&chains, struct nfsrdma_wr_chain, node);
	last->signaled = true;
	last->ends_transfer = true;
	last->done = reads_done;
	last->owner = call;
	nfsrdma_submit(conn, &chains);
	return true;
}

/* With the connection entered. */
void read_chunks_fetch_admitted(struct connection *connection)
{
	queue_drain(connection, CALLS_ADMITTED, post_reads);
}

/* With the connection entered. Takes @call. The caller goes on to read_chunks_fetch_admitted(). */
void read_chunks_fetch(struct call *call)
{
	bool in_order = !call->reassembly.kept || has_gss_credential(call->body.data);

	if (in_order)
		WRITE_ONCE(call->connection->keeps_order, true);
	order_reads_begin(call->connection);
	if (budget_admit(call, INBOUND, call->reassembly.sink_length, in_order))
		queue_add(call, CALLS_ADMITTED);
}
