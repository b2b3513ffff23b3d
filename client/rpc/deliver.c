// SPDX-License-Identifier: GPL-2.0
/* Puts a Reply where its RPC will decode it. */
#include <nfsrdma/internals.h>

#include "request.h"

static u32 copy_whole(struct xprtrdma_xprt *transport, struct xdr_buf *buf,
		      const struct nfsrdma_body *body)
{
	u32 in_pages = min(nfsrdma_excess(body->length, buf->head[0].iov_len), buf->page_len);

	if (in_pages)
		transport_count(transport, STAT_BYTES_COPIED_IN, in_pages);
	return nfsrdma_copy_reply(buf, body);
}

/*
 * Copies the inline part of a Reply whose data is in the pages already. Every inline byte comes
 * before that data. The head is cut to that length, as it was sized by an estimate, and the decoder
 * would shift the pages to make up for the error.
 */
static u32 copy_before_payload(struct rpc_rqst *rqst, const struct reply_info *info)
{
	u32 length = min_t(u32, info->body.length, rqst->rq_rcvsize);
	struct xdr_buf *buf = &rqst->rq_rcv_buf;

	memcpy(buf->head[0].iov_base, info->body.data, length);
	buf->buflen += length - buf->head[0].iov_len;
	buf->head[0].iov_len = length;
	rqst->rq_private_buf.buflen = buf->buflen;
	rqst->rq_private_buf.head[0].iov_len = length;
	return length + xdr_align_size(info->placed);
}

/*
 * Delivers the Reply to @rqst, which is pinned and whose memory is fenced. Returns the Reply's
 * length. A length of zero makes sunrpc resend the Call.
 */
u32 xprtrdma_reply_deliver(struct xprtrdma_request *request, struct rpc_rqst *rqst)
{
	struct xprtrdma_xprt *transport = request->conn->transport;
	const struct reply_info *info = &request->info;
	bool whole = request->plan.reply == NFSRDMA_WHOLE_CHUNK;
	struct nfsrdma_conn *core = &request->conn->core;

	if (info->failed)
		return nfsrdma_fail_rpc(rqst->rq_task);

	/*
	 * After a timeout sunrpc takes a new GSS sequence number, for a copy that we never sent.
	 * The Reply is signed over the old one.
	 */
	*nfsrdma_gss_sequence(rqst) = request->gss_sequence;

	nfsrdma_count(core, NFSRDMA_CALLS, 1);
	nfsrdma_count(core, NFSRDMA_LATENCY_US, ktime_to_us(rqst->rq_rtt));
	if (!info->placed)
		return copy_whole(transport, &rqst->rq_rcv_buf, &info->body);

	nfsrdma_count(core, NFSRDMA_RECEIVED_BYTES, info->placed);
	transport_count(transport, STAT_BYTES_RETURNED, info->placed);

	/*
	 * If the RPC was encoded again with a head of another length, the Reply chunk's bytes are
	 * in the wrong place. So the Call is sent again.
	 */
	if (whole && rqst->rq_rcv_buf.head[0].iov_len != request->reply_head)
		return 0;
	xprtrdma_bounce_copy(request, &rqst->rq_rcv_buf, info->placed);
	return whole ? info->placed : copy_before_payload(rqst, info);
}
