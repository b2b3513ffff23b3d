// SPDX-License-Identifier: GPL-2.0
/* Fetches a Call's Read chunks into its sink, before nfsd sees the Call. */
#include "svcrdma.h"
#include "trace.h"

static void reads_done(struct nfsrdma_conn *core, struct nfsrdma_wr_chain *chain, bool ok)
{
	if (ok)
		svcrdma_queue_add(chain->owner, CALLS_FETCHED);
	else
		svcrdma_call_put(chain->owner);
}

/* With the connection entered. Takes @call, whose Reads are done. Returns true. */
static bool finish(struct svcrdma_call *call)
{
	struct svcrdma_conn *conn = call->conn;
	struct nfsrdma_conn *core = &conn->core;
	enum nfsrdma_fault fault;

	svcrdma_transfer_unmap(conn, call->sink);
	trace_nfsrdma_server_read_done(call, call->sink->bytes);
	svcrdma_budget_note_transfer(conn, INBOUND, call->sink);
	svcrdma_queue_retry(conn);
	svcrdma_sink_complete(call);
	fault = svcrdma_arguments_check(call);
	if (fault) {
		call->answered = true;
		nfsrdma_refuse_call(core, &call->header, fault);
		svcrdma_call_put(call);
	} else if (svcrdma_arguments_join(call)) {
		nfsrdma_conn_fail(core, NFSRDMA_NO_MEMORY);
		svcrdma_call_put(call);
	} else {
		svcrdma_call_offer(call);
	}
	svcrdma_order_reads_end(conn);
	return true;
}

/* With the connection entered. */
void svcrdma_read_chunks_finish_fetched(struct svcrdma_conn *conn)
{
	svcrdma_queue_drain(conn, CALLS_FETCHED, finish);
}

static int build_reads(struct svcrdma_call *call, struct list_head *chains)
{
	const struct nfsrdma_reassembly *reassembly = &call->reassembly;
	struct svcrdma_transfer *sink = call->sink;
	struct svcrdma_builder builder = {
		.conn = call->conn,
		.transfer = sink,
		.header = &call->header,
		.chains = chains,
		.opcode = IB_WR_RDMA_READ,
	};
	int error;

	error = nfsrdma_sgl_add_pages(sink->sgl, sink->pages, 0, reassembly->sink_length) ?:
		svcrdma_builder_start(&builder);
	for (u32 i = 0; i < reassembly->piece_count && !error; i++) {
		const struct nfsrdma_piece *piece = &reassembly->pieces[i];

		if (piece->chunk)
			error = svcrdma_builder_add_chunk(&builder, piece->chunk, piece->from,
							  piece->length);
		else
			svcrdma_builder_skip(&builder, piece->length);
		if (!error)
			svcrdma_builder_skip(&builder, piece->pad);
	}
	return error ?: svcrdma_builder_end_reads(&builder);
}

static void count_reads(struct svcrdma_call *call)
{
	struct nfsrdma_conn *core = &call->conn->core;

	this_cpu_inc(svcrdma_stats[STAT_READS]);
	nfsrdma_count(core, NFSRDMA_READ_CHUNKS, call->header.read_count);
	nfsrdma_count(core, NFSRDMA_RECEIVED_BYTES, call->reassembly.sink_length);
	if (call->header.type == NFSRDMA_NOMSG)
		nfsrdma_count(core, NFSRDMA_LONG_CALLS, 1);
}

/* Until the device has room again. The call keeps its budget, but no pages. */
static void postpone(struct svcrdma_call *call)
{
	struct svcrdma_conn *conn = call->conn;

	svcrdma_sink_free(call);
	spin_lock(&conn->lock);
	list_add(&call->node, &conn->lists[CALLS_ADMITTED]);
	spin_unlock(&conn->lock);
	nfsrdma_retry_later(&conn->core);
}

/* With the connection entered. Takes @call. Returns false if it has to wait for the device. */
static bool post_reads(struct svcrdma_call *call)
{
	struct nfsrdma_conn *core = &call->conn->core;
	struct nfsrdma_wr_chain *last;
	LIST_HEAD(chains);
	int error;

	call->sink = svcrdma_transfer_get(call->conn, call->reassembly.sink_length);
	error = call->sink ? svcrdma_sink_alloc(call) ?: build_reads(call, &chains) : -ENOMEM;
	if (error == -ENOBUFS) {
		postpone(call);
		return false;
	}
	if (error) {
		nfsrdma_conn_fail(core, NFSRDMA_NO_MEMORY);
		svcrdma_call_put(call);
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
	nfsrdma_submit(core, &chains);
	return true;
}

/* With the connection entered. */
void svcrdma_read_chunks_fetch_admitted(struct svcrdma_conn *conn)
{
	svcrdma_queue_drain(conn, CALLS_ADMITTED, post_reads);
}

/*
 * With the connection entered. Takes @call. The caller goes on to
 * svcrdma_read_chunks_fetch_admitted().
 */
void svcrdma_read_chunks_fetch(struct svcrdma_call *call)
{
	bool in_order = !call->reassembly.kept || has_gss_credential(call->body.data);

	if (in_order)
		WRITE_ONCE(call->conn->keeps_order, true);
	svcrdma_order_reads_begin(call->conn);
	if (svcrdma_budget_admit(call, INBOUND, call->reassembly.sink_length, in_order))
		svcrdma_queue_add(call, CALLS_ADMITTED);
}
