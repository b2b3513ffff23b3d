// SPDX-License-Identifier: GPL-2.0
/*
 * Composes a Reply in an nfsd thread: results go to Write chunks, and the rest goes inline
 * if it fits, else to the Reply chunk.
 */
#include "call.h"
#include "trace.h"

struct reply {
	struct svcrdma_call *call;
	struct nfsrdma_conn *core;
	const struct xdr_buf *buf;

	/* These ranges of the Reply remain when the results and their pads are cut out. */
	struct svcrdma_extent rest[NFSRDMA_MAX_CHUNKS + 1];
	u32 rest_count;
	u32 rest_length;

	u32 written;			/* This many bytes go by RDMA Write. */
	bool writes_head;		/* Some of those lie in the Reply's head or tail. */
	struct svcrdma_transfer *transfer;
};

/*
 * This is xpo_result_payload: nfsd names a result that may go into a Write chunk. Its encoder may
 * yet take the result back, so this only makes a note.
 */
int svcrdma_result_payload(struct svc_rqst *rqstp, unsigned int offset, unsigned int length)
{
	struct svcrdma_call *call = rqstp->rq_xprt_ctxt;

	svcrdma_pages_mend_read(rqstp, offset, length);
	if (call && call->result_count < call->header.write_count)
		call->results[call->result_count++] = (struct svcrdma_extent){ offset, length };
	return 0;
}

static bool has_word(const struct xdr_buf *buf, u32 offset, u32 expected)
{
	u32 word;

	return !xdr_decode_word(buf, offset, &word) && word == expected;
}

/*
 * Checks that @result is still where nfsd said, just after its length word. NFSv4 READLINK reports
 * the place of the length word itself, which this corrects. Returns false if the result has been
 * cut or encrypted since. It then stays inline.
 */
static bool locate_result(const struct xdr_buf *buf, struct svcrdma_extent *result, u32 earliest)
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
	reply->rest[reply->rest_count++] = (struct svcrdma_extent){ from, to - from };
	reply->rest_length += to - from;
}

/* A Write chunk of no segments asks for its result inline (RFC 8166, section 4.3.2.3). */
static enum nfsrdma_fault place_results(struct reply *reply)
{
	struct nfsrdma_header *header = &reply->call->header;
	u32 resume = 0;

	for (u32 i = 0; i < header->write_count; i++) {
		struct svcrdma_extent *result = &reply->call->results[i];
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
	u32 room = reply->core->params.send_inline, size, length = 0;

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

static int collect(struct reply *reply, const struct svcrdma_extent *ranges, u32 count)
{
	const struct xdr_buf *buf = reply->buf;
	u32 pages_start = buf->head[0].iov_len, pages_end = pages_start + buf->page_len;
	int error = 0;

	for (const struct svcrdma_extent *range = ranges; range < ranges + count && !error; range++) {
		if (!range->length)
			continue;
		reply->writes_head |= range->offset < pages_start ||
				      range->offset + range->length > pages_end;
		error = nfsrdma_sgl_add_xdr(reply->transfer->sgl, buf, range->offset, range->length);
	}
	return error;
}

/* Makes the transfer, with the bytes of the Write chunks and then those of the Reply chunk. */
static int collect_written(struct reply *reply)
{
	const struct svcrdma_call *call = reply->call;
	bool whole = call->header.type == NFSRDMA_NOMSG;

	reply->transfer = svcrdma_transfer_get(call->conn, reply->written);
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
	sendbuf = nfsrdma_sendbuf_begin(reply->core, header);
	if (IS_ERR(sendbuf) || header->type == NFSRDMA_NOMSG)
		return sendbuf;

	for (u32 i = 0; i < reply->rest_count && !error; i++)
		error = nfsrdma_sendbuf_append(reply->core, sendbuf, reply->buf,
					       reply->rest[i].offset, reply->rest[i].length);
	if (error) {
		nfsrdma_sendbuf_put(reply->core, sendbuf);
		return ERR_PTR(error);
	}
	return sendbuf;
}

/*
 * Returns the segment whose rkey the Reply's Send invalidates, or NULL. It is the first segment.
 * Linux's own client may end a Write chunk with a pad segment whose rkey the whole connection
 * shares, and that one must stay valid.
 */
static const struct nfsrdma_segment *segment_to_invalidate(const struct reply *reply)
{
	const struct nfsrdma_header *header = &reply->call->header;

	if (!reply->core->params.remote_invalidation || !header->segment_count ||
	    !header->segments[0].length)
		return NULL;
	return &header->segments[0];
}

static u32 span_us(ktime_t from, ktime_t to)
{
	return clamp_t(s64, ktime_us_delta(to, from), 0, U32_MAX);
}

/* Counts the Call's time in parts, and tells the client those. */
static void time_reply(const struct reply *reply, struct nfsrdma_sendbuf *sendbuf)
{
	const struct svcrdma_call *call = reply->call;
	struct nfsrdma_conn *core = reply->core;
	ktime_t now = ktime_get();
	struct nfsrdma_timing timing = {
		.thread_us = span_us(call->ready, call->dispatched),
		.nfsd_us = span_us(call->dispatched, now),
	};
	u32 total_us = span_us(call->arrived, now);

	nfsrdma_count(core, NFSRDMA_LATENCY_US, total_us);
	nfsrdma_count(core, NFSRDMA_THREAD_US, timing.thread_us);
	nfsrdma_count(core, NFSRDMA_NFSD_US, timing.nfsd_us);
	svcrdma_stats_note_reply(core->net, call->operation, &timing, total_us);
	nfsrdma_sendbuf_add_timing(core, sendbuf, &timing);
}

static void count_reply(const struct reply *reply)
{
	const struct nfsrdma_header *header = &reply->call->header;
	struct nfsrdma_conn *core = reply->core;

	nfsrdma_count(core, NFSRDMA_CALLS, 1);
	if (!reply->written)
		return;

	this_cpu_inc(svcrdma_stats[STAT_WRITES]);
	nfsrdma_count(core, NFSRDMA_SENT_BYTES, reply->written);
	nfsrdma_count(core, NFSRDMA_WRITE_CHUNKS, header->write_count);
	nfsrdma_count(core, NFSRDMA_REPLY_CHUNKS, header->type == NFSRDMA_NOMSG);
}

static int send(struct reply *reply, struct svc_rqst *rqstp)
{
	const struct nfsrdma_segment *invalidated = segment_to_invalidate(reply);
	enum nfsrdma_fault fault = place_results(reply) ?: place_rest(reply);
	struct svcrdma_call *call = reply->call;
	struct nfsrdma_sendbuf *sendbuf;

	if (!fault && !svcrdma_pages_fit_set(rqstp))
		fault = NFSRDMA_FAULT_REPLY_ROOM;

	svcrdma_call_release_recv(call);
	svcrdma_call_move(call, CALL_ANSWERED);
	if (fault) {
		nfsrdma_refuse_call(reply->core, &call->header, fault);
		svcrdma_kept_replies_note_posted(call->conn, call->header.xid);
		return -EMSGSIZE;
	}

	sendbuf = compose(reply);
	if (IS_ERR(sendbuf)) {
		if (reply->transfer)
			svcrdma_transfer_put(call->conn, reply->transfer);
		nfsrdma_conn_fail(reply->core, NFSRDMA_NO_MEMORY);
		return PTR_ERR(sendbuf);
	}

	if (invalidated) {
		sendbuf->wr.opcode = IB_WR_SEND_WITH_INV;
		sendbuf->wr.ex.invalidate_rkey = invalidated->handle;
		nfsrdma_count(reply->core, NFSRDMA_REMOTE_INVALIDATIONS, 1);
	}
	svcrdma_pages_settle(rqstp, &call->saved, reply->transfer ? &reply->transfer->set : NULL,
			     reply->writes_head, &call->conn->mem);
	time_reply(reply, sendbuf);
	count_reply(reply);
	trace_nfsrdma_server_reply(call, reply->written);
	svcrdma_send_reply(call->conn, &call->header, reply->transfer, sendbuf);
	return 0;
}

/*
 * Whether to keep a copy of the Reply for a resent Call. A Reply with data in pages or a Write
 * chunk is not kept, as it belongs to a read, which may run twice. Nor is a GSS Reply, as a resent
 * Call has a new sequence number for which the old Reply is not signed.
 */
static bool is_worth_keeping(const struct svcrdma_call *call, const struct xdr_buf *reply)
{
	return !reply->page_len && !call->result_count && !has_gss_credential(call_words(call));
}

/*
 * Sends the Reply, and keeps a copy. The copy is kept even if the connection has failed, as the
 * client will then resend the Call.
 */
static int keep_and_send(struct svcrdma_call *call, const struct xdr_buf *buf,
			 struct svc_rqst *rqstp)
{
	struct reply reply = { .call = call, .core = &call->conn->core, .buf = buf };
	int error = -ENOTCONN;

	if (is_worth_keeping(call, buf))
		svcrdma_kept_replies_add(call->conn, call->header.xid, call_length(call), buf);
	if (nfsrdma_conn_enter(reply.core)) {
		error = send(&reply, rqstp);
		nfsrdma_conn_leave(reply.core);
		return error;
	}
	svcrdma_trunk_take_late_replies(call->conn);
	return error;
}

/* This is xpo_sendto. It runs in many threads at once, and nfsd ignores the result. */
int svcrdma_sendto(struct svc_rqst *rqstp)
{
	struct svcrdma_call *call = rqstp->rq_xprt_ctxt;

	/* sunrpc has deferred the call and taken its context. The replay sends the Reply. */
	if (!call)
		return -ENOTCONN;
	svcrdma_deferral_cancel(call, rqstp);
	call->pool = rqstp->rq_pool;
	svcrdma_exports_note_reply(call->conn, call_words(call), rqstp);
	return keep_and_send(call, &rqstp->rq_res, rqstp);
}

/*
 * Answers the copy of a Call with its original's kept Reply, without nfsd. Returns false if no such
 * Reply is kept.
 */
bool svcrdma_reply_repeat(struct svc_rqst *rqstp)
{
	struct page *page = rqstp->rq_respages[0];
	struct svcrdma_call *call = rqstp->rq_xprt_ctxt;
	u32 length = svcrdma_kept_replies_find(call->conn, call->header.xid, call_length(call),
					       page);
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
