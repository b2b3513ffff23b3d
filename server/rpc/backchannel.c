// SPDX-License-Identifier: GPL-2.0
/* The rpc_xprt on which nfsd calls an NFSv4.1 client back over its own connections (RFC 8167). */
#include <linux/module.h>

#include <nfsrdma/internals.h>
#include <nfsrdma/xprt.h>

#include "call.h"

struct callback_xprt {
	struct rpc_xprt xprt;		/* It comes first, for xprt_alloc(). */
	/* This is a reference, as @xprt may outlive the transport's svc_xprt. */
	struct svcrdma_xprt *transport;
};

static struct svcrdma_xprt *transport_of(struct rpc_xprt *xprt)
{
	return container_of(xprt, struct callback_xprt, xprt)->transport;
}

static u32 *find_xid(struct svcrdma_conn *conn, u32 xid)
{
	lockdep_assert_held(&conn->rpc.callbacks.lock);
	for (u32 i = 0; i < conn->rpc.callbacks.count; i++)
		if (conn->rpc.callbacks.xids[i] == xid)
			return &conn->rpc.callbacks.xids[i];
	return NULL;
}

static void complete_callback(struct rpc_xprt *xprt, const struct nfsrdma_header *header,
			      const struct nfsrdma_body *body)
{
	struct rpc_rqst *rqst;
	u32 length;

	spin_lock(&xprt->queue_lock);
	rqst = xprt_lookup_rqst(xprt, cpu_to_be32(header->xid));
	if (rqst) {
		length = nfsrdma_copy_reply(&rqst->rq_rcv_buf, body);
		if (header->type == NFSRDMA_ERROR || nfsrdma_has_chunks(header))
			length = nfsrdma_fail_rpc(rqst->rq_task);
		xprt_complete_rqst(rqst->rq_task, length);
	}
	spin_unlock(&xprt->queue_lock);
	xprt_write_space(xprt);
}

/*
 * Delivers the Reply to a callback, from the completion handler, so that it needs no nfsd thread.
 * Returns false if no callback awaits that XID.
 */
bool svcrdma_backchannel_receive(struct svcrdma_conn *conn, const struct nfsrdma_header *header,
				 const struct nfsrdma_body *body)
{
	struct svcrdma_xprt *transport = conn->transport;
	u32 *xid;

	spin_lock(&conn->rpc.callbacks.lock);
	xid = find_xid(conn, header->xid);
	if (xid) {
		*xid = conn->rpc.callbacks.xids[--conn->rpc.callbacks.count];
		nfsrdma_take_reply(&conn->core, header);
	}
	spin_unlock(&conn->rpc.callbacks.lock);
	if (!xid)
		return false;

	spin_lock(&transport->accept.lock);
	if (transport->adopted)
		complete_callback(transport->xprt.xpt_bc_xprt, header, body);
	spin_unlock(&transport->accept.lock);
	return true;
}

/*
 * This runs at a connection's teardown. If the transport lives on, sunrpc resends its callbacks as
 * after a reconnect. send_request() then skips those that another connection still carries.
 */
void svcrdma_backchannel_fail_over(struct svcrdma_conn *conn)
{
	struct svcrdma_xprt *transport = conn->transport;
	struct rpc_xprt *xprt;

	spin_lock(&transport->accept.lock);
	xprt = transport->adopted && !transport->accept.closed ? transport->xprt.xpt_bc_xprt : NULL;
	if (xprt && conn->rpc.callbacks.count) {
		spin_lock(&xprt->queue_lock);
		xprt->connect_cookie++;
		spin_unlock(&xprt->queue_lock);
		xprt_wake_pending_tasks(xprt, -ENOTCONN);
	}
	if (xprt)
		xprt_write_space(xprt);
	spin_unlock(&transport->accept.lock);
}

/* Sends a callback, which is always inline. The caller holds a credit. */
static int send_inline(struct svcrdma_conn *conn, struct rpc_rqst *rqst)
{
	struct nfsrdma_header *header = kmalloc(sizeof(*header), rpc_task_gfp_mask());
	struct nfsrdma_conn *core = &conn->core;
	struct nfsrdma_sendbuf *sendbuf;
	LIST_HEAD(chains);

	if (!header)
		return -ENOMEM;
	sendbuf = nfsrdma_sendbuf_inline(core, header, rqst->rq_xid, &rqst->rq_snd_buf);
	kfree(header);
	if (IS_ERR(sendbuf))
		return PTR_ERR(sendbuf);

	spin_lock(&conn->rpc.callbacks.lock);
	conn->rpc.callbacks.xids[conn->rpc.callbacks.count++] = be32_to_cpu(rqst->rq_xid);
	spin_unlock(&conn->rpc.callbacks.lock);

	rqst->rq_xtime = ktime_get();
	rqst->rq_xmit_bytes_sent += rqst->rq_snd_buf.len;
	nfsrdma_count(core, NFSRDMA_CALLBACKS, 1);
	nfsrdma_send_call(core, sendbuf, &chains, NULL);
	return 0;
}

/*
 * Whether @conn has carried this callback already. A connection loses nothing, so a callback that
 * timed out is still with the client, and is not sent again.
 */
static bool is_sent(struct svcrdma_conn *conn, struct rpc_rqst *rqst)
{
	bool sent;

	spin_lock(&conn->rpc.callbacks.lock);
	sent = find_xid(conn, be32_to_cpu(rqst->rq_xid));
	spin_unlock(&conn->rpc.callbacks.lock);
	return sent;
}

static bool is_better(const struct svcrdma_conn *one, const struct svcrdma_conn *other)
{
	unsigned long mine = READ_ONCE(one->rpc.last_small_call);
	unsigned long theirs = READ_ONCE(other->rpc.last_small_call);

	if (nfsrdma_conn_port_down(&one->core) != nfsrdma_conn_port_down(&other->core))
		return !nfsrdma_conn_port_down(&one->core);
	return mine && (!theirs || time_after(mine, theirs));
}

/*
 * Chooses the connection for a callback, and returns a reference to it. That is the one that has
 * carried @rqst already, or else the one that last brought a Call without chunks. The client sends
 * those Calls where no bulk data delays them, and only on a connection whose proof it has checked.
 */
static struct svcrdma_conn *choose_conn(struct svcrdma_xprt *transport, struct rpc_rqst *rqst)
{
	struct svcrdma_conn *each, *best = NULL;

	spin_lock(&transport->accept.lock);
	for_each_conn(each, transport) {
		if (nfsrdma_conn_failed(&each->core))
			continue;
		if (is_sent(each, rqst)) {
			best = each;
			break;
		}
		if (!best || is_better(each, best))
			best = each;
	}
	if (best)
		nfsrdma_conn_get(&best->core);
	spin_unlock(&transport->accept.lock);
	return best;
}

/*
 * Takes a credit, as nfsrdma_begin_call() does. After -EAGAIN, sunrpc's senders wait until
 * xprt_write_space() is called.
 */
static int await_credit(struct nfsrdma_conn *core, struct rpc_xprt *xprt)
{
	int error = nfsrdma_begin_call(core, false);

	if (error != -EAGAIN)
		return error;

	/*
	 * A Reply wakes the senders only if it finds this flag set, so the credit is asked for
	 * again after setting it.
	 */
	xprt_wait_for_buffer_space(xprt);
	error = nfsrdma_begin_call(core, false);
	if (error == -EAGAIN)
		nfsrdma_count(core, NFSRDMA_CREDIT_STALLS, 1);
	else
		xprt_write_space(xprt);
	return error;
}

static int send_once(struct svcrdma_conn *conn, struct rpc_rqst *rqst)
{
	int error;

	if (is_sent(conn, rqst))
		return 0;
	/* The connection has joined the trunk, but the client has not begun to use it. */
	if (conn_is_trunked(conn) && !READ_ONCE(conn->rpc.last_small_call))
		return -ENOBUFS;
	error = await_credit(&conn->core, rqst->rq_xprt);
	if (error)
		return error;
	error = send_inline(conn, rqst);
	if (error)
		nfsrdma_cancel_call(&conn->core);
	return error;
}

static int send_request(struct rpc_rqst *rqst)
{
	struct svcrdma_xprt *transport = transport_of(rqst->rq_xprt);
	struct svcrdma_conn *conn = choose_conn(transport, rqst);
	/*
	 * Without a connection sunrpc tries again, as one may be joining, or may have failed just
	 * now.
	 */
	int error = -ENOBUFS;

	if (!conn && READ_ONCE(transport->accept.closed)) {
		xprt_disconnect_done(rqst->rq_xprt);
		return -ENOTCONN;
	}
	if (!conn)
		return error;
	if (nfsrdma_conn_enter(&conn->core)) {
		error = send_once(conn, rqst);
		nfsrdma_conn_leave(&conn->core);
	}
	nfsrdma_conn_put(&conn->core);
	return error;
}

static void fail_conns(struct rpc_xprt *xprt, enum nfsrdma_reason reason)
{
	struct svcrdma_xprt *transport = transport_of(xprt);
	struct svcrdma_conn *each;

	spin_lock(&transport->accept.lock);
	for_each_conn(each, transport)
		nfsrdma_conn_fail(&each->core, reason);
	spin_unlock(&transport->accept.lock);
}

static int prepare_request(struct rpc_rqst *rqst, struct xdr_buf *buf)
{
	return rqst->rq_snd_buf.len > rqst->rq_xprt->max_payload ? -EMSGSIZE : 0;
}

/*
 * A callback that ends unsent for want of a credit shows that the client has lost earlier
 * ones. Only a new connection gives the backchannel its credits again.
 */
static void free_buffer(struct rpc_task *task)
{
	struct rpc_xprt *xprt = task->tk_rqstp->rq_xprt;

	if (!RPC_WAS_SENT(task) && task->tk_timeouts && test_bit(XPRT_WRITE_SPACE, &xprt->state))
		fail_conns(xprt, NFSRDMA_CALL_LOST);
	nfsrdma_buf_free(task);
}

/*
 * sunrpc has given up on the backchannel. Only the client can connect again, so this closes the
 * whole transport.
 */
static void close(struct rpc_xprt *xprt)
{
	svcrdma_members_shut_down(transport_of(xprt));
	xprt_disconnect_done(xprt);
}

static void destroy(struct rpc_xprt *xprt)
{
	struct svcrdma_xprt *transport = transport_of(xprt);

	nfsrdma_xprt_free(xprt);
	svcrdma_xprt_put(transport);
	module_put(THIS_MODULE);
}

static const struct rpc_xprt_ops callback_ops = {
	.reserve_xprt = xprt_reserve_xprt,
	.release_xprt = xprt_release_xprt,
	.alloc_slot = xprt_alloc_slot,
	.free_slot = xprt_free_slot,
	.buf_alloc = nfsrdma_buf_alloc,
	.buf_free = free_buffer,
	.prepare_request = prepare_request,
	.send_request = send_request,
	.wait_for_reply_request = xprt_wait_for_reply_request_def,
	.close = close,
	.destroy = destroy,
	.inject_disconnect = xprt_force_disconnect,
};

static struct rpc_xprt *setup(struct xprt_create *args)
{
	struct svcrdma_xprt *transport = to_transport(args->bc_xprt);
	struct rpc_xprt *xprt;

	xprt = nfsrdma_xprt_create(args, sizeof(struct callback_xprt), 1, NFSRDMA_CALLBACK_CREDITS);
	if (IS_ERR(xprt))
		return xprt;

	__module_get(THIS_MODULE);
	svcrdma_xprt_get(transport);
	container_of(xprt, struct callback_xprt, xprt)->transport = transport;
	xprt->ops = &callback_ops;
	xprt->xprt_class = &svcrdma_backchannel_class;
	xprt->max_payload = READ_ONCE(transport->callback_size);
	xprt_set_bound(xprt);
	xprt_set_connected(xprt);

	/*
	 * The svc_xprt keeps the rpc_xprt for later callback clients, and puts it just before
	 * xpo_free.
	 */
	xprt->bc_xprt = args->bc_xprt;
	args->bc_xprt->xpt_bc_xprt = xprt_get(xprt);
	return xprt;
}

struct xprt_class svcrdma_backchannel_class = {
	.list = LIST_HEAD_INIT(svcrdma_backchannel_class.list),
	.name = "rdma backchannel",
	.owner = THIS_MODULE,
	.ident = XPRT_TRANSPORT_BC_RDMA,
	.setup = setup,
	.netid = { "" },
};
