// SPDX-License-Identifier: GPL-2.0
/* Sends a Call: takes a credit, exposes its chunks and writes its header. */
#include <linux/sunrpc/auth.h>
#include <linux/sunrpc/clnt.h>

#include "request.h"
#include "trace.h"

/*
 * Whether GSS wraps the payload together with the rest of the message, as krb5i and krb5p do. Plain
 * krb5 is tested apart, as sunrpc leaves RPCAUTH_AUTH_DATATOUCH uninitialised for it.
 */
static bool wraps_payload(const struct rpc_auth *auth)
{
	return auth->au_flavor != RPC_AUTH_GSS_KRB5 &&
	       test_bit(RPCAUTH_AUTH_DATATOUCH, &auth->au_flags);
}

/*
 * Finds out whose memory a READ or a WRITE has. This must precede the encoding, in which krb5p
 * reads the pages and replaces them. Returns 0, or an error that fails the RPC.
 */
int xprtrdma_call_inspect_payload(struct xprtrdma_rpc *rpc)
{
	struct xprtrdma_payload payload = xprtrdma_procedure_payload(rpc->rqst.rq_task);

	if (!payload.count)
		return 0;
	return xprtrdma_memory_classify(rpc, &payload, wraps_payload(rpc->rqst.rq_cred->cr_auth));
}

static struct nfsrdma_shape shape_of(struct rpc_rqst *rqst, const struct xdr_buf *buf)
{
	return (struct nfsrdma_shape){
		.head = buf->head[0].iov_len,
		.pages = buf->page_len,
		.tail = buf->tail[0].iov_len,
		.has_payload = buf->flags & (XDRBUF_READ | XDRBUF_WRITE) && buf->page_len &&
			       !wraps_payload(rqst->rq_cred->cr_auth),
		.never_inline = to_rpc(rqst)->memory.device && buf->page_len,
	};
}

/* An ACL's pages are left for the transport to allocate. Their owner frees them. */
static int fill_sparse_pages(struct xdr_buf *buf)
{
	for (u32 i = 0; i < PFN_UP(buf->page_base + buf->page_len); i++) {
		if (!buf->pages[i])
			buf->pages[i] = alloc_page(rpc_task_gfp_mask());
		if (!buf->pages[i])
			return -ENOMEM;
	}
	return 0;
}

/*
 * sunrpc calls this after each encode. It is the only place where an error reaches the RPC that
 * caused it.
 */
int xprtrdma_call_prepare(struct rpc_rqst *rqst, struct xdr_buf *buf)
{
	struct nfsrdma_shape call;

	if (buf != &rqst->rq_rcv_buf)
		return 0;

	call = shape_of(rqst, &rqst->rq_snd_buf);
	if (!nfsrdma_shape_fits(&call)) {
		transport_count(to_transport(rqst->rq_xprt), STAT_MARSHAL_FAILURES, 1);
		pr_warn_ratelimited("an RPC to %pISpc exceeds the limit of %u bytes\n",
				    &rqst->rq_xprt->addr, NFSRDMA_MAX_MESSAGE);
		return -EMSGSIZE;
	}
	return buf->flags & XDRBUF_SPARSE_PAGES ? fill_sparse_pages(buf) : 0;
}

/* One Call on its way out. */
struct marshal {
	struct xprtrdma_conn *conn;
	struct rpc_rqst *rqst;
	struct xprtrdma_request *request;
	struct nfsrdma_header *header;
	struct nfsrdma_shape call, reply;
	struct list_head *chains;
};

/*
 * Registers @sgl, and lists its rkeys in @chunk, which must be the chunk that was last added to the
 * header.
 */
static int expose(struct marshal *marshal, struct nfsrdma_sgl *sgl, struct nfsrdma_chunk *chunk,
		  enum dma_data_direction direction)
{
	int access = direction == DMA_TO_DEVICE ? IB_ACCESS_REMOTE_READ :
		     IB_ACCESS_REMOTE_WRITE | IB_ACCESS_LOCAL_WRITE;
	struct xprtrdma_conn *conn = marshal->conn;
	struct nfsrdma_mr *mr;
	int error;

	error = nfsrdma_dma_map(&conn->core, sgl, direction) ?:
		nfsrdma_register(&conn->core, sgl, access, marshal->chains);
	if (error)
		return error;

	list_for_each_entry(mr, &sgl->mrs, node)
		if (!nfsrdma_add_segment(marshal->header, chunk, &mr->segment))
			return -EMSGSIZE;
	return 0;
}

/* Adds the pages of @buf to the empty @sgl, and nothing around them. */
static int collect_payload(struct marshal *marshal, struct nfsrdma_sgl *sgl,
			   const struct xdr_buf *buf)
{
	const struct xprtrdma_device_memory *device = to_rpc(marshal->rqst)->memory.device;

	if (unlikely(device))
		nfsrdma_sgl_use_mapper(sgl, &device->mapper);
	return nfsrdma_sgl_add_pages(sgl, buf->pages, buf->page_base, buf->page_len);
}

static int collect_whole_call(struct marshal *marshal, struct nfsrdma_sgl *sgl)
{
	const struct nfsrdma_shape *call = &marshal->call;
	struct xdr_buf *buf = &marshal->rqst->rq_snd_buf;
	int error = nfsrdma_sgl_add_xdr(sgl, buf, 0, call->head);
	u32 after_head = sgl->count;

	error = error ?: nfsrdma_sgl_add_xdr(sgl, buf, call->head, call->pages + call->tail);
	/*
	 * When krb5p encodes a Call again, it frees the encrypted pages without telling the
	 * transport. So the request holds them.
	 */
	if (error || !marshal->rqst->rq_enc_pages_num)
		return error;
	xprtrdma_request_hold_pages(marshal->request, sgl->count - after_head);
	return 0;
}

static int offer_call_chunk(struct marshal *marshal)
{
	struct nfsrdma_header *header = marshal->header;
	struct xdr_buf *buf = &marshal->rqst->rq_snd_buf;
	struct xprtrdma_request *request = marshal->request;
	struct nfsrdma_sgl *sgl;
	u32 position = 0;
	int error;

	if (request->plan.call == NFSRDMA_INLINE)
		return 0;
	sgl = nfsrdma_sgl_get(&marshal->conn->core);
	if (!sgl)
		return -ENOMEM;
	request->call_sgl = sgl;

	if (request->plan.call == NFSRDMA_PAYLOAD_CHUNK) {
		position = marshal->call.head;
		error = collect_payload(marshal, sgl, buf);
	} else {
		header->type = NFSRDMA_NOMSG;
		error = collect_whole_call(marshal, sgl);
	}
	return error ?:
	       expose(marshal, sgl, nfsrdma_add_read_chunk(header, position), DMA_TO_DEVICE);
}

static int offer_reply_chunk(struct marshal *marshal)
{
	struct nfsrdma_header *header = marshal->header;
	const struct nfsrdma_shape *reply = &marshal->reply;
	struct xdr_buf *buf = &marshal->rqst->rq_rcv_buf;
	struct xprtrdma_request *request = marshal->request;
	struct nfsrdma_chunk *chunk;
	struct nfsrdma_sgl *sgl;
	int error;

	if (request->plan.reply == NFSRDMA_INLINE)
		return 0;
	sgl = nfsrdma_sgl_get(&marshal->conn->core);
	if (!sgl)
		return -ENOMEM;
	request->reply_sgl = sgl;
	request->reply_head = reply->head;

	chunk = request->plan.reply == NFSRDMA_PAYLOAD_CHUNK ? nfsrdma_add_write_chunk(header) :
								nfsrdma_add_reply_chunk(header);
	error = reply->never_inline ? collect_payload(marshal, sgl, buf) :
				      xprtrdma_bounce_collect(request, buf, reply);
	return error ?: expose(marshal, sgl, chunk, DMA_FROM_DEVICE);
}

static int copy_inline_part(struct marshal *marshal, struct nfsrdma_sendbuf *sendbuf)
{
	const struct nfsrdma_shape *call = &marshal->call;
	u32 end = call->head + call->pages + call->tail;
	struct xdr_buf *buf = &marshal->rqst->rq_snd_buf;
	struct nfsrdma_conn *core = &marshal->conn->core;
	u32 resume;

	switch (marshal->request->plan.call) {
	case NFSRDMA_INLINE:
		return nfsrdma_sendbuf_append(core, sendbuf, buf, 0, end);
	case NFSRDMA_PAYLOAD_CHUNK:
		/*
		 * The tail begins with the payload's XDR pad, which is cut out of the inline part
		 * together with the payload.
		 */
		resume = call->head + xdr_align_size(call->pages);
		return nfsrdma_sendbuf_append(core, sendbuf, buf, 0, call->head) ?:
		       nfsrdma_sendbuf_append(core, sendbuf, buf, resume,
					      nfsrdma_excess(end, resume));
	default:
		return 0;
	}
}

/* A chunk for a whole message would mix a device's memory with the host's. */
static bool suits(const struct nfsrdma_shape *shape, enum nfsrdma_chunk_type type)
{
	return !shape->never_inline || type == NFSRDMA_PAYLOAD_CHUNK;
}

static struct nfsrdma_sendbuf *compose(struct marshal *marshal)
{
	struct nfsrdma_plan *plan = &marshal->request->plan;
	struct xprtrdma_conn *conn = marshal->conn;
	struct nfsrdma_sendbuf *sendbuf;
	int error;

	*plan = nfsrdma_plan_rpc(&conn->core.params, &marshal->call, &marshal->reply);
	if (unlikely(!suits(&marshal->call, plan->call) || !suits(&marshal->reply, plan->reply)))
		return ERR_PTR(-EREMOTEIO);
	nfsrdma_header_init(marshal->header, be32_to_cpu(marshal->rqst->rq_xid), NFSRDMA_MSG);
	error = offer_call_chunk(marshal) ?: offer_reply_chunk(marshal);
	if (error)
		return ERR_PTR(error);

	sendbuf = nfsrdma_sendbuf_begin(&conn->core, marshal->header);
	if (IS_ERR(sendbuf))
		return sendbuf;
	error = copy_inline_part(marshal, sendbuf) ?: nfsrdma_sendbuf_map(&conn->core, sendbuf);
	if (error) {
		nfsrdma_sendbuf_put(&conn->core, sendbuf);
		return ERR_PTR(error);
	}
	return sendbuf;
}

static void count_call(struct marshal *marshal)
{
	struct xprtrdma_xprt *transport = marshal->conn->transport;
	struct nfsrdma_header *header = marshal->header;
	struct nfsrdma_conn *core = &marshal->conn->core;
	struct xprtrdma_request *request = marshal->request;

	if (header->read_count) {
		transport_count(transport, STAT_READ_SEGMENTS, header->read[0].count);
		nfsrdma_count(core, NFSRDMA_READ_CHUNKS, 1);
		nfsrdma_count(core, NFSRDMA_SENT_BYTES, header->read[0].length);
	} else if (marshal->call.pages) {
		transport_count(transport, STAT_BYTES_COPIED_OUT, marshal->call.pages);
	}
	if (header->type == NFSRDMA_NOMSG)
		nfsrdma_count(core, NFSRDMA_LONG_CALLS, 1);

	if (header->write_count) {
		transport_count(transport, STAT_WRITE_SEGMENTS, header->write[0].count);
		nfsrdma_count(core, NFSRDMA_WRITE_CHUNKS, 1);
	} else if (header->has_reply) {
		transport_count(transport, STAT_REPLY_SEGMENTS, header->reply.count);
		nfsrdma_count(core, NFSRDMA_REPLY_CHUNKS, 1);
	}
	if (request->reply_sgl)
		transport_count(transport, STAT_BYTES_OFFERED, request->reply_sgl->length);
}

/*
 * Takes a credit for a Call. On a trunk, RPCs do not take the last credit, so that a membership
 * Call can always ask the server whether it still has them.
 */
int xprtrdma_call_take_credit(struct xprtrdma_conn *conn, bool for_rpc)
{
	int error = nfsrdma_begin_call(&conn->core, for_rpc && transport_trunk(conn->transport));

	if (error == -EAGAIN && !READ_ONCE(conn->rpc.starved)) {
		WRITE_ONCE(conn->rpc.starved, true);
		nfsrdma_count(&conn->core, NFSRDMA_CREDIT_STALLS, 1);
	}
	return error;
}

/* The completion handler calls this when Replies have brought credits back. */
void xprtrdma_call_note_credits(struct xprtrdma_conn *conn)
{
	WRITE_ONCE(conn->rpc.starved, false);
}

/* Builds the request for @rpc. The caller holds a credit. */
static struct xprtrdma_request *marshal_rpc(struct xprtrdma_conn *conn, struct xprtrdma_rpc *rpc,
					    struct list_head *chains)
{
	struct rpc_rqst *rqst = &rpc->rqst;
	/*
	 * sunrpc also repeats a Call on the same connection, if its Reply came while it was being
	 * encoded. That is no resend.
	 */
	bool resent = rpc->call.serial && rpc->call.serial != conn->serial;
	struct marshal marshal = {
		.conn = conn,
		.rqst = rqst,
		.request = xprtrdma_request_get(conn, rqst->rq_xid,
						resent ? REQUEST_RESENT : REQUEST_NEW),
		.header = nfsrdma_pool_get(&conn->rpc.header_pool),
		.call = shape_of(rqst, &rqst->rq_snd_buf),
		.reply = shape_of(rqst, &rqst->rq_rcv_buf),
		.chains = chains,
	};
	struct xprtrdma_request *request = marshal.request;
	struct nfsrdma_sendbuf *sendbuf;

	nfsrdma_shape_trim(&marshal.reply);
	sendbuf = request && marshal.header ? compose(&marshal) : ERR_PTR(-ENOMEM);
	if (!IS_ERR(sendbuf))
		count_call(&marshal);
	if (marshal.header)
		nfsrdma_pool_put(&conn->rpc.header_pool, marshal.header);
	if (IS_ERR(sendbuf)) {
		if (request)
			xprtrdma_request_put(request);
		return ERR_CAST(sendbuf);
	}

	request->sendbuf = sendbuf;
	request->gss_sequence = *nfsrdma_gss_sequence(rqst);
	request->timeout = xprtrdma_deadline_for_call(rqst, resent);
	rqst->rq_xtime = ktime_get();
	rqst->rq_xmit_bytes_sent += rqst->rq_snd_buf.len;
	return request;
}

/*
 * Builds the request for @rpc. The caller has entered the connection, and is the RPC's task or has
 * pinned it. Nothing reaches the device until it goes on to xprtrdma_request_enter() and
 * xprtrdma_call_post(), with the same @chains.
 *
 * No error fails the RPC. It has to wait for a credit (-EAGAIN), the device (-ENOBUFS), memory
 * (-ENOMEM) or another connection (-ENOTCONN). After -EREMOTEIO, its payload counts as out of this
 * adapter's reach.
 */
struct xprtrdma_request *xprtrdma_call_marshal(struct xprtrdma_conn *conn, struct xprtrdma_rpc *rpc,
					       struct list_head *chains)
{
	int error = xprtrdma_call_take_credit(conn, true);
	struct xprtrdma_request *request = error ? ERR_PTR(error) : marshal_rpc(conn, rpc, chains);

	if (error || !IS_ERR(request))
		return request;

	nfsrdma_cancel_call(&conn->core);
	if (request == ERR_PTR(-EREMOTEIO))
		xprtrdma_memory_rule_out(rpc, conn);
	if (request == ERR_PTR(-ENOBUFS) || request == ERR_PTR(-EREMOTEIO))
		return request;
	transport_count(conn->transport, STAT_MARSHAL_FAILURES, 1);
	if (request == ERR_PTR(-ENOMEM))
		return request;
	/* The header overflowed, so the device put fewer pages in an MR than it advertises. */
	nfsrdma_conn_fail(&conn->core, NFSRDMA_SHORT_REGISTRATION);
	return ERR_PTR(-ENOTCONN);
}

/* Undoes xprtrdma_call_marshal(), for a Call that is not sent after all. */
void xprtrdma_call_cancel(struct xprtrdma_request *request)
{
	struct nfsrdma_conn *core = &request->conn->core;

	nfsrdma_sendbuf_put(core, request->sendbuf);
	xprtrdma_request_put(request);
	nfsrdma_cancel_call(core);
}

/*
 * Sends the Call of a request that is in the table. The request may end at any moment after that.
 */
void xprtrdma_call_post(struct xprtrdma_request *request, struct list_head *chains)
{
	struct xprtrdma_conn *conn = request->conn;
	struct xprtrdma_xprt *transport = conn->transport;
	/*
	 * The connection's timer has to tick faster than usual if the mount can fail over, or the
	 * Call has a short deadline.
	 */
	bool hurry = READ_ONCE(transport->server.multipath) ||
		     request->timeout < transport->tunables.peer_timeout * HZ;

	trace_nfsrdma_client_call(request);
	nfsrdma_send_call(&conn->core, request->sendbuf, chains, &request->posted);
	if (hurry)
		nfsrdma_conn_hurry(&conn->core);
}
