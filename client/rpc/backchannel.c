// SPDX-License-Identifier: GPL-2.0
/* NFSv4.1 callbacks, which arrive on a connection that carries our Calls (RFC 8167). */
#include <linux/sunrpc/bc_xprt.h>

#include "request.h"

/* A callback belongs to the callback service from its arrival until xprtrdma_backchannel_free(). */
struct callback {
	void *reply_page;		/* The Reply's encoder counts on a whole page. */
	struct rpc_rqst rqst;
	/* The callback holds a reference to the only connection that may carry its Reply. */
	struct xprtrdma_conn *conn;
	struct nfsrdma_recv *recv;	/* This Receive holds the Call, until the Reply is sent. */
	bool answered;
};

static int create_callback(struct nfsrdma_conn *core, void *object)
{
	struct callback *callback = object;

	callback->reply_page = (void *)get_zeroed_page(nfsrdma_pool_gfp(core));
	if (!callback->reply_page)
		return -ENOMEM;
	nfsrdma_count(core, NFSRDMA_MEMORY, PAGE_SIZE);
	return 0;
}

static void destroy_callback(struct nfsrdma_conn *core, void *object)
{
	struct callback *callback = object;

	free_page((unsigned long)callback->reply_page);
	nfsrdma_count(core, NFSRDMA_MEMORY, -(s64)PAGE_SIZE);
}

/* The reserve keeps a recall from costing the connection while the host has no free memory. */
const struct nfsrdma_pool_type xprtrdma_callback_type = {
	.size = sizeof(struct callback),
	.reserve = 1,
	.create = create_callback,
	.destroy = destroy_callback,
};

int xprtrdma_backchannel_setup(struct rpc_xprt *xprt, unsigned int count)
{
	spin_lock(&xprt->bc_pa_lock);
	to_transport(xprt)->rpc.backchannel_users += count;
	spin_unlock(&xprt->bc_pa_lock);
	return 0;
}

void xprtrdma_backchannel_destroy(struct rpc_xprt *xprt, unsigned int count)
{
	struct xprtrdma_xprt *transport = to_transport(xprt);

	spin_lock(&xprt->bc_pa_lock);
	transport->rpc.backchannel_users = nfsrdma_excess(transport->rpc.backchannel_users, count);
	spin_unlock(&xprt->bc_pa_lock);
}

/*
 * Records the callback limits of @conn, which is the first connection of a transport that had none.
 */
void xprtrdma_backchannel_note_limits(struct xprtrdma_conn *conn)
{
	WRITE_ONCE(conn->transport->rpc.callback_credits, conn->core.params.callback_credits);
	WRITE_ONCE(conn->transport->rpc.callback_size, conn->core.params.callback_size);
}

size_t xprtrdma_backchannel_max_payload(struct rpc_xprt *xprt)
{
	return READ_ONCE(to_transport(xprt)->rpc.callback_size);
}

unsigned int xprtrdma_backchannel_slots(struct rpc_xprt *xprt)
{
	return READ_ONCE(to_transport(xprt)->rpc.callback_credits);
}

static struct callback *callback_get(struct xprtrdma_conn *conn, u32 xid, struct nfsrdma_recv *recv,
				     const struct nfsrdma_body *body)
{
	struct callback *callback = nfsrdma_pool_get(&conn->rpc.callback_pool);
	struct rpc_rqst *rqst;

	if (!callback)
		return NULL;
	*callback = (struct callback){
		.reply_page = callback->reply_page, .conn = conn, .recv = recv,
	};

	rqst = &callback->rqst;
	rqst->rq_xprt = &conn->transport->xprt;
	rqst->rq_xid = cpu_to_be32(xid);
	__set_bit(RPC_BC_PA_IN_USE, &rqst->rq_bc_pa_state);
	xdr_buf_init(&rqst->rq_snd_buf, callback->reply_page, PAGE_SIZE);
	xdr_buf_init(&rqst->rq_rcv_buf, body->data, body->length);
	rqst->rq_rcv_buf.len = body->length;
	rqst->rq_private_buf = rqst->rq_rcv_buf;
	return callback;
}

static void put_recv(struct callback *callback)
{
	if (callback->recv)
		nfsrdma_recv_put(&callback->conn->core, callback->recv);
	callback->recv = NULL;
}

/*
 * Passes a callback to the callback service, or returns false if there is none. xprt->bc_serv is
 * never cleared, so it is valid only while the backchannel has users.
 */
static bool hand_over(struct xprtrdma_conn *conn, struct callback *callback)
{
	struct rpc_xprt *xprt = &conn->transport->xprt;
	bool wanted;

	spin_lock(&xprt->bc_pa_lock);
	wanted = conn->transport->rpc.backchannel_users && xprt->bc_serv && xprt_get(xprt);
	if (wanted) {
		nfsrdma_conn_get(&conn->core);
		atomic_inc(&conn->rpc.callbacks);
		atomic_inc(&xprt->bc_slot_count);
		nfsrdma_queue_callback(xprt->bc_serv, &callback->rqst);
	}
	spin_unlock(&xprt->bc_pa_lock);
	return wanted;
}

/* From the completion handler. Returns true if the callback has taken @recv, which holds @body. */
bool xprtrdma_backchannel_receive(struct xprtrdma_conn *conn, struct nfsrdma_header *header,
				  struct nfsrdma_recv *recv, const struct nfsrdma_body *body)
{
	struct nfsrdma_conn *core = &conn->core;
	struct callback *callback;

	if (!READ_ONCE(conn->transport->rpc.backchannel_users)) {
		nfsrdma_log_fault(core, header->xid, NFSRDMA_FAULT_CALLBACK_UNWANTED);
		return false;
	}
	if (!nfsrdma_take_call(core, header))
		return false;
	if (nfsrdma_has_chunks(header)) {
		nfsrdma_refuse_call(core, header, NFSRDMA_FAULT_CALLBACK_CHUNKS);
		return false;
	}
	if (body->length < NFSRDMA_MIN_CALL) {
		nfsrdma_refuse_call(core, header, NFSRDMA_FAULT_CALL_SHORT);
		return false;
	}

	callback = callback_get(conn, header->xid, recv, body);
	if (!callback) {
		nfsrdma_conn_fail(core, NFSRDMA_NO_MEMORY);
		return false;
	}
	if (hand_over(conn, callback)) {
		nfsrdma_count(core, NFSRDMA_CALLBACKS, 1);
		return true;
	}
	nfsrdma_pool_put(&conn->rpc.callback_pool, callback);
	nfsrdma_drop_call(core);
	return false;
}

static int send_answer(struct callback *callback)
{
	struct rpc_rqst *rqst = &callback->rqst;
	struct xprtrdma_conn *conn = callback->conn;
	struct nfsrdma_conn *core = &conn->core;
	struct nfsrdma_sendbuf *sendbuf;
	LIST_HEAD(chains);

	/* The Receive is given back first, so that this Reply can grant it again. */
	put_recv(callback);
	sendbuf = nfsrdma_sendbuf_inline(core, conn->rpc.outgoing, rqst->rq_xid, &rqst->rq_snd_buf);
	/* If the device has no room, sunrpc tries again in a moment. */
	if (sendbuf == ERR_PTR(-ENOBUFS))
		return -ENOBUFS;
	if (sendbuf == ERR_PTR(-ENOMEM)) {
		nfsrdma_conn_fail(core, NFSRDMA_NO_MEMORY);
		return 0;
	}

	callback->answered = true;
	if (IS_ERR(sendbuf))
		nfsrdma_refuse_call(core, conn->rpc.outgoing, NFSRDMA_FAULT_REPLY_ROOM);
	else
		nfsrdma_send_reply(core, sendbuf, &chains);
	return 0;
}

/*
 * Sends the Reply to a callback. If its connection has failed, the server repeats the callback on
 * another. The caller holds transport->send_mutex.
 */
int xprtrdma_backchannel_send(struct rpc_rqst *rqst)
{
	struct callback *callback = container_of(rqst, struct callback, rqst);
	int error;

	lockdep_assert_held(&to_transport(rqst->rq_xprt)->send_mutex);
	if (callback->answered || !nfsrdma_conn_enter(&callback->conn->core))
		return 0;
	error = send_answer(callback);
	nfsrdma_conn_leave(&callback->conn->core);
	return error;
}

void xprtrdma_backchannel_free(struct rpc_rqst *rqst)
{
	struct callback *callback = container_of(rqst, struct callback, rqst);
	struct nfsrdma_conn *core = &callback->conn->core;
	struct rpc_xprt *xprt = rqst->rq_xprt;

	if (!callback->answered)
		nfsrdma_drop_call(core);
	atomic_dec(&callback->conn->rpc.callbacks);
	put_recv(callback);
	nfsrdma_pool_put(&callback->conn->rpc.callback_pool, callback);
	nfsrdma_conn_put(core);
	xprt_put(xprt);
}
