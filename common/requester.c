// SPDX-License-Identifier: GPL-2.0
/* The steps of an RPC that Calls and callbacks share. */
#include <nfsrdma/requester.h>

/*
 * nfsrdma_begin_call() for a ->send_request. On -EAGAIN, sunrpc holds all senders back
 * until xprt_write_space(), which must follow each Reply.
 */
int nfsrdma_await_credit(struct nfsrdma_conn *conn, struct rpc_xprt *xprt)
{
	int error = nfsrdma_begin_call(conn);

	if (error != -EAGAIN)
		return error;

	/* A Reply wakes senders only if it finds this mark, so look again after setting it. */
	xprt_wait_for_buffer_space(xprt);
	error = nfsrdma_begin_call(conn);
	if (error == -EAGAIN)
		nfsrdma_count(conn, NFSRDMA_CREDIT_STALLS, 1);
	else
		xprt_write_space(xprt);
	return error;
}
EXPORT_SYMBOL_GPL(nfsrdma_await_credit);

/*
 * Copies an inline Reply, and returns the length to complete its RPC with. As over TCP,
 * it is cut to fit: NFSv4 learns the size of an ACL that way.
 */
u32 nfsrdma_copy_reply(struct xdr_buf *buf, const struct nfsrdma_body *body)
{
	u32 room = buf->head[0].iov_len + buf->page_len + buf->tail[0].iov_len;
	u32 length = min(body->length, room);

	if (length)
		write_bytes_to_xdr_buf(buf, 0, body->data, length);
	return length < body->length ? xdr_align_size(length) : length;
}
EXPORT_SYMBOL_GPL(nfsrdma_copy_reply);

/* Makes the RPC fail with EIO, and returns the length to complete it with. */
u32 nfsrdma_fail_rpc(struct rpc_rqst *rqst)
{
	/* The only status that the scheduler honours wherever the task now is. */
	cmpxchg(&rqst->rq_task->tk_rpc_status, 0, -EIO);
	return 0;
}
EXPORT_SYMBOL_GPL(nfsrdma_fail_rpc);
