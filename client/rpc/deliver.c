// SPDX-License-Identifier: GPL-2.0
/*
 * Puts a Reply where its RPC will decode it, and completes the RPC.
 *
 * The completion handler serves one Reply at a time. So it leaves the copying of an inline Reply to
 * the RPC's task, if that is asleep and has offered to collect it.
 */
#include <nfsrdma/internals.h>
#include <nfsrdma/poll.h>

#include "request.h"
#include "trace.h"

/* Copying this many bytes costs less than dropping a lock for it. */
#define SHORT_COPY	512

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

static void forget_pages(struct xdr_buf *buf)
{
	buf->buflen -= buf->page_len;
	buf->page_len = 0;
}

/*
 * Copies a Reply that has put nothing into a device's memory. It should report an error or the end
 * of the file, but may have its data inline. A few bytes that end with zeros do not show here. The
 * decoder is left no pages to move those to, so NFS finds that none has arrived, and fails the READ.
 */
static u32 copy_without_pages(struct rpc_rqst *rqst, const struct reply_info *info)
{
	if (info->data_inline || info->body.length > rqst->rq_rcvsize) {
		xprtrdma_memory_refuse(to_rpc(rqst), REFUSAL_INLINE_REPLY);
		return nfsrdma_fail_rpc(rqst->rq_task);
	}
	forget_pages(&rqst->rq_rcv_buf);
	forget_pages(&rqst->rq_private_buf);
	return copy_before_payload(rqst, info);
}

/*
 * Copies the Reply to @rqst, which is pinned and whose memory is fenced. Returns the Reply's
 * length. A length of zero makes sunrpc resend the Call.
 */
static u32 copy_reply(struct xprtrdma_request *request, struct rpc_rqst *rqst)
{
	struct xprtrdma_xprt *transport = request->conn->transport;
	const struct reply_info *info = &request->info;
	bool whole = request->plan.reply == NFSRDMA_WHOLE_CHUNK;

	if (unlikely(to_rpc(rqst)->memory.device)) {
		if (request->reply_sgl && request->reply_sgl->mapper && !info->placed)
			return copy_without_pages(rqst, info);
		xprtrdma_memory_note_moved(to_rpc(rqst), rqst->rq_snd_buf.page_len ?: info->placed);
	}
	if (!info->placed)
		return copy_whole(transport, &rqst->rq_rcv_buf, &info->body);

	nfsrdma_count(&request->conn->core, NFSRDMA_RECEIVED_BYTES, info->placed);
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

static void note_answer(struct xprtrdma_request *request, struct rpc_rqst *rqst)
{
	struct xprtrdma_conn *conn = request->conn;

	/*
	 * After a timeout sunrpc takes a new GSS sequence number, for a copy that we never sent.
	 * The Reply is signed over the old one.
	 */
	*nfsrdma_gss_sequence(rqst) = request->gss_sequence;
	xprtrdma_latency_note(request, rqst);
	if (conn->rpc.rpcs == 1)
		nfsrdma_busy_poll_note(&conn->core, rqst->rq_xtime, rqst->rq_xtime + rqst->rq_rtt,
				       READ_ONCE(xprtrdma_settings.poll_us));
}

/* Returns the Reply's length, as copy_reply() does. It may drop the table's lock meanwhile. */
static u32 place_reply(struct xprtrdma_request *request, struct rpc_rqst *rqst)
	__must_hold(&rqst->rq_xprt->queue_lock)
{
	const struct nfsrdma_body *body = &request->info.body;
	struct xprtrdma_rpc *rpc = to_rpc(rqst);
	u32 length;

	if (request->info.failed)
		return nfsrdma_fail_rpc(rqst->rq_task);
	note_answer(request, rqst);
	/* A request without chunks holds nothing that teardown would have to take back. */
	if (rpc->call.collects && !request->call_sgl && !request->reply_sgl) {
		nfsrdma_conn_get(&request->conn->core);
		rpc->call.uncollected = request;
		return nfsrdma_reply_length(&rqst->rq_rcv_buf, body);
	}
	if (body->length <= SHORT_COPY && !request->edges.bounce)
		return copy_reply(request, rqst);
	spin_unlock(&rqst->rq_xprt->queue_lock);
	length = copy_reply(request, rqst);
	spin_lock(&rqst->rq_xprt->queue_lock);
	return length;
}

/*
 * Completes the RPC of an answered request that is fenced and out of the table. The caller holds
 * the table's lock, which this may drop meanwhile. Returns true if the RPC's task has taken over
 * the request, and may have freed it already.
 */
bool xprtrdma_reply_deliver(struct xprtrdma_request *request)
{
	struct rpc_rqst *rqst = xprt_lookup_rqst(&request->conn->transport->xprt, request->xid);
	bool taken;
	u32 length;

	/* An RPC that is being encoded again is not found. It will send its Call anew. */
	if (!rqst)
		return false;
	xprt_pin_rqst(rqst);
	length = place_reply(request, rqst);
	taken = to_rpc(rqst)->call.uncollected;
	trace_nfsrdma_client_done(request, length);
	/*
	 * The request is detached first, as the task may free its slot as soon as it sees the
	 * Reply.
	 */
	xprtrdma_request_detach(request);
	xprt_complete_rqst(rqst->rq_task, length);
	xprt_unpin_rqst(rqst);
	return taken;
}

/*
 * Fails an RPC whose Call cannot be sent, with EIO even on a hard mount. It awaits a Reply, and the
 * caller holds xprt.queue_lock.
 */
void xprtrdma_reply_forgo(struct xprtrdma_rpc *rpc)
{
	lockdep_assert_held(&rpc->rqst.rq_xprt->queue_lock);
	xprt_complete_rqst(rpc->rqst.rq_task, nfsrdma_fail_rpc(rpc->rqst.rq_task));
}

/*
 * The RPC's task calls this as it goes to sleep, with xprt.queue_lock. It must call
 * xprtrdma_reply_collect() when it wakes, for whatever reason.
 */
void xprtrdma_reply_offer_to_collect(struct xprtrdma_rpc *rpc)
{
	rpc->call.collects = true;
}

/* Copies the Reply, if the completion handler has left that to the task. */
void xprtrdma_reply_collect(struct xprtrdma_rpc *rpc)
{
	struct rpc_xprt *xprt = rpc->rqst.rq_xprt;
	struct xprtrdma_request *request;
	struct nfsrdma_conn *core;

	/* Pairs with the barrier in xprt_complete_rqst(). Until then, a Reply may be on its way. */
	if (smp_load_acquire(&rpc->rqst.rq_reply_bytes_recvd)) {
		rpc->call.collects = false;
	} else {
		spin_lock(&xprt->queue_lock);
		rpc->call.collects = false;
		spin_unlock(&xprt->queue_lock);
	}
	request = rpc->call.uncollected;
	if (!request)
		return;
	rpc->call.uncollected = NULL;
	core = &request->conn->core;
	copy_whole(to_transport(xprt), &rpc->rqst.rq_rcv_buf, &request->info.body);
	xprtrdma_request_put(request);
	nfsrdma_conn_put(core);
}
