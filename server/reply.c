// SPDX-License-Identifier: GPL-2.0
/*
 * Composes a Reply in an nfsd thread: results go to Write chunks, and the rest goes inline
 * if it fits, else to the Reply chunk.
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
			error = nfsrdma_sgl_add_xdr(reply->transfer->sgl, reply->buf,
						    ranges[i].offset, ranges[i].length);
	return error;
}

/* Makes the transfer, with the bytes of the Write chunks and then those of the Reply chunk. */
static int collect_written(struct reply *reply)
{
	const struct call *call = reply->call;
	bool whole = call->header.type == NFSRDMA_NOMSG;

	reply->transfer = transfer_get(call->connection, reply->written);
	if (!reply->transfer)
		return -ENOMEM;
	return collect(reply, call->results, call->header.write_count) ?:
	       collect(reply, reply->rest, whole ? reply->rest_count : 0);
}

static struct nfsrdma_sendbuf *compose(struct reply *reply)
{
	const struct nfsrdma_header *header = &reply->call->header;
	struct nfsrdma_sendbuf *sendbuf;
	int error = reply->written ? collect_written(reply) : 0;

	if (error)
		return ERR_PTR(error);
	sendbuf = nfsrdma_sendbuf_begin(reply->conn, header);
	if (IS_ERR(sendbuf) || header->type == NFSRDMA_NOMSG)
		return sendbuf;

	for (u32 i = 0; i < reply->rest_count && !error; i++)
		error = nfsrdma_sendbuf_append(reply->conn, sendbuf, reply->buf,
					       reply->rest[i].offset, reply->rest[i].length);
	if (error) {
		nfsrdma_sendbuf_put(reply->conn, sendbuf);
		return ERR_PTR(error);
	}
	return sendbuf;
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

static int send(struct reply *reply, struct svc_rqst *rqstp)
{
	const struct nfsrdma_segment *invalidated = segment_to_invalidate(reply);
	enum nfsrdma_fault fault = place_results(reply) ?: place_rest(reply);
	struct call *call = reply->call;
	struct nfsrdma_sendbuf *sendbuf;

	if (!fault && !pages_fit_transfer(rqstp))
		fault = NFSRDMA_FAULT_REPLY_ROOM;

	/* Nothing reads the arguments any more, and their buffer can back this Reply's grant. */
	nfsrdma_recv_put(reply->conn, call->recv);
	call->recv = NULL;
	call->answered = true;
	if (fault) {
		nfsrdma_refuse_call(reply->conn, &call->header, fault);
		kept_replies_note_posted(call->connection, call->header.xid);
		return -EMSGSIZE;
	}

	sendbuf = compose(reply);
	if (IS_ERR(sendbuf)) {
		if (reply->transfer)
			transfer_put(call->connection, reply->transfer);
		nfsrdma_conn_fail(reply->conn, NFSRDMA_NO_MEMORY);
		return PTR_ERR(sendbuf);
	}

	if (invalidated) {
		sendbuf->wr.opcode = IB_WR_SEND_WITH_INV;
		sendbuf->wr.ex.invalidate_rkey = invalidated->handle;
		nfsrdma_count(reply->conn, NFSRDMA_REMOTE_INVALIDATIONS, 1);
	}
	pages_settle(rqstp, reply->transfer);
	count_reply(reply);
	trace_nfsrdma_server_reply(call, reply->written);
	write_chunks_send(call->connection, &call->header, reply->transfer, sendbuf);
	return 0;
}

/* Keeps the Reply too, also if its connection has failed, as the client will then ask again. */
static int keep_and_send(struct call *call, const struct xdr_buf *buf, struct svc_rqst *rqstp)
{
	struct reply reply = { .call = call, .conn = &call->connection->conn, .buf = buf };
	int error = -ENOTCONN;

	kept_replies_add(call, buf);
	if (nfsrdma_conn_enter(reply.conn)) {
		error = send(&reply, rqstp);
		nfsrdma_conn_leave(reply.conn);
		return error;
	}
	spin_lock(&transports_lock);
	group_take_replies(call->connection);
	spin_unlock(&transports_lock);
	return error;
}

/* xpo_sendto, which runs in many threads at once. nfsd ignores the result. */
int reply_send(struct svc_rqst *rqstp)
{
	struct call *call = rqstp->rq_xprt_ctxt;

	/* sunrpc has deferred the call and taken its context. The replay sends the Reply. */
	if (!call)
		return -ENOTCONN;
	deferral_cancel(call, rqstp);
	acceptance_note(call, rqstp);
	secure_explain(call->connection, rqstp);
	return keep_and_send(call, &rqstp->rq_res, rqstp);
}

/*
 * In xpo_recvfrom. Answers a copy with its original's Reply, or returns false if that is not kept.
 */
bool reply_repeat(struct svc_rqst *rqstp)
{
	struct page *page = rqstp->rq_respages[0];
	struct call *call = rqstp->rq_xprt_ctxt;
	u32 length = kept_replies_find(call, page);
	struct xdr_buf buf;

	if (!length)
		return false;
	buf = (struct xdr_buf){ .head = { { page_address(page), length } }, .len = length };
	trace_nfsrdma_server_repeat(call, length);
	rqstp->rq_next_page = rqstp->rq_respages + 1;
	rqstp->rq_res.page_len = 0;
	keep_and_send(call, &buf, rqstp);
	return true;
}
