// SPDX-License-Identifier: GPL-2.0
/*
 * Sends a Reply from an nfsd thread: results go to Write chunks, and the rest goes inline
 * if it fits, else to the Reply chunk. The Writes and the Send are submitted as one.
 */
#include "server.h"
#include "trace.h"

struct reply {
	struct call *call;
	struct nfsrdma_conn *conn;
	const struct xdr_buf *buf;

	/* What remains when the results and their pads are cut out */
	struct extent rest[NFSRDMA_MAX_CHUNKS + 1];
	u32 rest_count;
	u32 rest_length;

	u32 written;			/* bytes that go by RDMA Write */
	struct transfer *transfer;
	struct list_head chains;
};

/* The encoder may yet take the result back, so this only makes a note. */
int reply_note_result(struct svc_rqst *rqstp, unsigned int offset, unsigned int length)
{
	struct call *call = rqstp->rq_xprt_ctxt;

	pages_mend_read(rqstp, offset, length);
	if (call && call->result_count < call->header.write_count)
		call->results[call->result_count++] = (struct extent){ offset, length };
	return 0;
}

static bool has_word(const struct xdr_buf *buf, u32 offset, u32 expected)
{
	u32 word;

	return !xdr_decode_word(buf, offset, &word) && word == expected;
}

/*
 * A result follows its length word, although NFSv4 READLINK reports the place of that
 * word itself. One that is not there, having been cut or encrypted since, stays inline.
 */
static bool locate_result(const struct xdr_buf *buf, struct extent *result, u32 earliest)
{
	if (!result->length || result->offset < XDR_UNIT || result->offset > buf->len)
		return false;
	if (!has_word(buf, result->offset - XDR_UNIT, result->length)) {
		if (!has_word(buf, result->offset, result->length))
			return false;
		result->offset += XDR_UNIT;
	}
	return result->offset >= earliest &&
	       result->offset + (u64)xdr_align_size(result->length) <= buf->len;
}

static void add_rest(struct reply *reply, u32 from, u32 to)
{
	reply->rest[reply->rest_count++] = (struct extent){ from, to - from };
	reply->rest_length += to - from;
}

/* A Write chunk of no segments asks for its result inline (RFC 8166, section 4.3.2.3). */
static enum nfsrdma_fault place_results(struct reply *reply)
{
	struct nfsrdma_header *header = &reply->call->header;
	u32 resume = 0;

	for (u32 i = 0; i < header->write_count; i++) {
		struct extent *result = &reply->call->results[i];
		struct nfsrdma_chunk *chunk = &header->write[i];

		if (chunk->count && locate_result(reply->buf, result, resume)) {
			if (result->length > chunk->length)
				return NFSRDMA_FAULT_WRITE_ROOM;
			add_rest(reply, resume, result->offset);
			resume = result->offset + xdr_align_size(result->length);
		} else {
			result->length = 0;
		}
		nfsrdma_chunk_trim(header, chunk, result->length);
		reply->written += result->length;
	}
	add_rest(reply, resume, reply->buf->len);
	return NFSRDMA_FAULT_NONE;
}

static enum nfsrdma_fault place_rest(struct reply *reply)
{
	struct nfsrdma_header *header = &reply->call->header;
	u32 room = reply->conn->params.send_inline, size, length = 0;

	header->type = NFSRDMA_MSG;
	header->read_count = 0;
	size = nfsrdma_header_size(header);
	if (size + reply->rest_length > room) {
		length = reply->rest_length;
		if (size > room || !header->has_reply || length > header->reply.length)
			return NFSRDMA_FAULT_REPLY_ROOM;
		header->type = NFSRDMA_NOMSG;
	}
	if (header->has_reply)
		nfsrdma_chunk_trim(header, &header->reply, length);
	reply->written += length;
	return reply->written > NFSRDMA_MAX_MESSAGE ? NFSRDMA_FAULT_REPLY_ROOM : NFSRDMA_FAULT_NONE;
}

static int collect(struct reply *reply, const struct extent *ranges, u32 count)
{
	int error = 0;

	for (u32 i = 0; i < count && !error; i++)
		if (ranges[i].length)
			error = nfsrdma_map_add_xdr(reply->transfer->map, reply->buf,
						    ranges[i].offset, ranges[i].length);
	return error;
}

static void writes_done(struct nfsrdma_conn *conn, struct nfsrdma_wr_chain *chain, bool ok)
{
	struct connection *connection = to_connection(conn);
	struct transfer *transfer = chain->owner;
	u32 bytes = transfer->bytes;

	if (ok)
		budget_note_transfer(connection, OUTBOUND, transfer);
	transfer_put(connection, transfer);
	budget_release_reply(connection, bytes);
}

static int build_writes(struct reply *reply)
{
	struct call *call = reply->call;
	const struct nfsrdma_header *header = &call->header;
	bool whole = header->type == NFSRDMA_NOMSG;
	struct rw_builder rw = {
		.connection = call->connection,
		.transfer = transfer_get(call->connection, reply->written),
		.header = header,
		.chains = &reply->chains,
		.opcode = IB_WR_RDMA_WRITE,
	};
	int error;

	reply->transfer = rw.transfer;
	if (!reply->transfer)
		return -ENOMEM;

	error = collect(reply, call->results, header->write_count) ?:
		collect(reply, reply->rest, whole ? reply->rest_count : 0) ?: rw_start(&rw);
	for (u32 i = 0; i < header->write_count && !error; i++)
		error = rw_add_chunk(&rw, &header->write[i], 0, header->write[i].length);
	if (whole && !error)
		error = rw_add_chunk(&rw, &header->reply, 0, header->reply.length);
	return error;
}

static struct nfsrdma_message *compose(struct reply *reply)
{
	const struct nfsrdma_header *header = &reply->call->header;
	struct nfsrdma_message *message;
	int error = reply->written ? build_writes(reply) : 0;

	if (error)
		return ERR_PTR(error);
	message = nfsrdma_message_begin(reply->conn, header);
	if (IS_ERR(message) || header->type == NFSRDMA_NOMSG)
		return message;

	for (u32 i = 0; i < reply->rest_count && !error; i++)
		error = nfsrdma_message_append(reply->conn, message, reply->buf,
					       reply->rest[i].offset, reply->rest[i].length);
	if (error) {
		nfsrdma_message_put(reply->conn, message);
		return ERR_PTR(error);
	}
	return message;
}

/* Remote invalidation takes the first rkey. Linux's own client shares some chunks' last one. */
static const struct nfsrdma_segment *segment_to_invalidate(const struct reply *reply)
{
	const struct nfsrdma_header *header = &reply->call->header;

	if (!reply->conn->params.remote_invalidation || !header->segment_count ||
	    !header->segments[0].length)
		return NULL;
	return &header->segments[0];
}

static void count_reply(const struct reply *reply)
{
	const struct nfsrdma_header *header = &reply->call->header;
	struct nfsrdma_conn *conn = reply->conn;

	nfsrdma_count(conn, NFSRDMA_CALLS, 1);
	nfsrdma_count(conn, NFSRDMA_LATENCY_US, ktime_us_delta(ktime_get(), reply->call->arrived));
	if (!reply->written)
		return;

	this_cpu_inc(server_stats[SERVER_WRITES]);
	nfsrdma_count(conn, NFSRDMA_SENT_BYTES, reply->written);
	nfsrdma_count(conn, NFSRDMA_WRITE_CHUNKS, header->write_count);
	nfsrdma_count(conn, NFSRDMA_REPLY_CHUNKS, header->type == NFSRDMA_NOMSG);
}

/* The transfer takes the Reply's pages, and the Send's completion lets them go. */
static void hand_over_pages(struct reply *reply, struct nfsrdma_message *message)
{
	struct nfsrdma_wr_chain *last = list_last_entry(&reply->chains, typeof(*last), node);

	last->ends_transfer = true;
	last->done = writes_done;
	last->owner = reply->transfer;
	message->chain.signaled = true;
	budget_charge_reply(reply->call->connection, reply->written);
}

static int send(struct reply *reply, struct svc_rqst *rqstp)
{
	const struct nfsrdma_segment *invalidated = segment_to_invalidate(reply);
	enum nfsrdma_fault fault = place_results(reply) ?: place_rest(reply);
	struct call *call = reply->call;
	struct nfsrdma_message *message;

	/* Nothing reads the arguments any more, and their buffer can back this Reply's grant. */
	nfsrdma_recv_put(reply->conn, call->recv);
	call->recv = NULL;
	call->answered = true;
	if (fault) {
		nfsrdma_refuse_call(reply->conn, &call->header, fault);
		return -EMSGSIZE;
	}

	message = compose(reply);
	if (IS_ERR(message)) {
		if (reply->transfer)
			transfer_put(call->connection, reply->transfer);
		nfsrdma_conn_fail(reply->conn, NFSRDMA_NO_MEMORY);
		return PTR_ERR(message);
	}

	if (invalidated) {
		message->wr.opcode = IB_WR_SEND_WITH_INV;
		message->wr.ex.invalidate_rkey = invalidated->handle;
		nfsrdma_count(reply->conn, NFSRDMA_REMOTE_INVALIDATIONS, 1);
	}
	pages_settle(rqstp, reply->transfer);
	if (reply->transfer)
		hand_over_pages(reply, message);
	count_reply(reply);
	trace_nfsrdma_server_reply(call, reply->written);
	if (nfsrdma_send_reply(reply->conn, message, &reply->chains))
		this_cpu_inc(server_stats[SERVER_SQ_STARVES]);
	return 0;
}

/* Runs in many threads at once. nfsd ignores the result. */
int reply_send(struct svc_rqst *rqstp)
{
	struct reply reply = {
		.call = rqstp->rq_xprt_ctxt,
		.conn = &xprt_connection(rqstp->rq_xprt)->conn,
		.buf = &rqstp->rq_res,
		.chains = LIST_HEAD_INIT(reply.chains),
	};
	int error;

	/* sunrpc has deferred the call and taken its context. The replay sends the Reply. */
	if (!reply.call)
		return -ENOTCONN;
	deferral_cancel(reply.call, rqstp);
	if (!nfsrdma_conn_enter(reply.conn))
		return -ENOTCONN;
	secure_explain(rqstp);
	error = send(&reply, rqstp);
	nfsrdma_conn_leave(reply.conn);
	return error;
}
