// SPDX-License-Identifier: GPL-2.0
/* NFSv4.1 callbacks, which arrive on a connection that carries our Calls (RFC 8167). */
#include <linux/sunrpc/bc_xprt.h>

#include "client.h"

/* Belongs to the callback service from its arrival until backchannel_free(). */
struct callback {
	struct list_head node;
	void *reply_page;		/* the encoder counts on a whole page */
	struct rpc_rqst rqst;
	struct link *link;		/* a reference: it may be answered only on this one */
	struct nfsrdma_recv *recv;	/* holds the Call, until the answer is sent */
	bool answered;
};

static int create_callback(struct nfsrdma_conn *conn, void *object)
{
	struct callback *callback = object;

	callback->reply_page = (void *)get_zeroed_page(nfsrdma_pool_gfp(conn));
	if (!callback->reply_page)
		return -ENOMEM;
	nfsrdma_count(conn, NFSRDMA_MEMORY, PAGE_SIZE);
	return 0;
}

static void destroy_callback(struct nfsrdma_conn *conn, void *object)
{
	struct callback *callback = object;

	free_page((unsigned long)callback->reply_page);
	nfsrdma_count(conn, NFSRDMA_MEMORY, -(s64)PAGE_SIZE);
}

/* The reserve keeps a recall from costing the connection while the host has no free memory. */
const struct nfsrdma_pool_type callback_type = {
	.size = sizeof(struct callback),
	.reserve = 1,
	.create = create_callback,
	.destroy = destroy_callback,
};

int backchannel_setup(struct rpc_xprt *xprt, unsigned int count)
{
	spin_lock(&xprt->bc_pa_lock);
	to_transport(xprt)->backchannel_users += count;
	spin_unlock(&xprt->bc_pa_lock);
	return 0;
}

void backchannel_destroy(struct rpc_xprt *xprt, unsigned int count)
{
	struct transport *transport = to_transport(xprt);

	spin_lock(&xprt->bc_pa_lock);
	transport->backchannel_users = nfsrdma_excess(transport->backchannel_users, count);
	spin_unlock(&xprt->bc_pa_lock);
}

size_t backchannel_max_payload(struct rpc_xprt *xprt)
{
	return READ_ONCE(to_transport(xprt)->callback_size);
}

unsigned int backchannel_slots(struct rpc_xprt *xprt)
{
	return READ_ONCE(to_transport(xprt)->callback_credits);
}

static struct callback *callback_get(struct link *link, u32 xid, struct nfsrdma_recv *recv,
				     const struct nfsrdma_body *body)
{
	struct callback *callback = nfsrdma_pool_get(&link->callback_pool);
	struct rpc_rqst *rqst;

	if (!callback)
		return NULL;
	*callback = (struct callback){ .reply_page = callback->reply_page, .link = link, .recv = recv };

	rqst = &callback->rqst;
	rqst->rq_xprt = &link->transport->xprt;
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
		nfsrdma_recv_put(&callback->link->conn, callback->recv);
	callback->recv = NULL;
}

/* xprt->bc_serv is never cleared, so it is only good while the backchannel has users. */
static bool hand_over(struct link *link, struct callback *callback)
{
	struct rpc_xprt *xprt = &link->transport->xprt;
	bool wanted;

	spin_lock(&xprt->bc_pa_lock);
	wanted = link->transport->backchannel_users && xprt->bc_serv && xprt_get(xprt);
	if (wanted) {
		nfsrdma_conn_get(&link->conn);
		atomic_inc(&link->callbacks);
		atomic_inc(&xprt->bc_slot_count);
		nfsrdma_queue_callback(xprt->bc_serv, &callback->rqst);
	}
	spin_unlock(&xprt->bc_pa_lock);
	return wanted;
}

/* From the completion handler. Returns true if the callback has taken @recv, which holds @body. */
bool backchannel_receive(struct link *link, struct nfsrdma_header *header,
			 struct nfsrdma_recv *recv, const struct nfsrdma_body *body)
{
	struct nfsrdma_conn *conn = &link->conn;
	struct callback *callback;

	if (!READ_ONCE(link->transport->backchannel_users)) {
		nfsrdma_log_fault(conn, header->xid, NFSRDMA_FAULT_CALLBACK_UNWANTED);
		return false;
	}
	if (!nfsrdma_take_call(conn, header))
		return false;
	if (nfsrdma_has_chunks(header)) {
		nfsrdma_refuse_call(conn, header, NFSRDMA_FAULT_CALLBACK_CHUNKS);
		return false;
	}
	if (body->length < NFSRDMA_MIN_CALL) {
		nfsrdma_refuse_call(conn, header, NFSRDMA_FAULT_CALL_SHORT);
		return false;
	}

	callback = callback_get(link, header->xid, recv, body);
	if (!callback) {
		nfsrdma_conn_fail(conn, NFSRDMA_NO_MEMORY);
		return false;
	}
	if (hand_over(link, callback)) {
		nfsrdma_count(conn, NFSRDMA_CALLBACKS, 1);
		return true;
	}
	nfsrdma_pool_put(&link->callback_pool, callback);
	nfsrdma_drop_call(conn);
	return false;
}

static int send_answer(struct callback *callback)
{
	struct rpc_rqst *rqst = &callback->rqst;
	struct link *link = callback->link;
	struct nfsrdma_conn *conn = &link->conn;
	struct nfsrdma_message *message;
	LIST_HEAD(chains);

	/* The Receive's buffer can back this answer's grant. */
	put_recv(callback);
	message = nfsrdma_message_inline(conn, link->outgoing, rqst->rq_xid, &rqst->rq_snd_buf);
	/* sunrpc tries again in a moment. */
	if (message == ERR_PTR(-ENOBUFS))
		return -ENOBUFS;
	if (message == ERR_PTR(-ENOMEM)) {
		nfsrdma_conn_fail(conn, NFSRDMA_NO_MEMORY);
		return 0;
	}

	callback->answered = true;
	if (IS_ERR(message))
		nfsrdma_refuse_call(conn, link->outgoing, NFSRDMA_FAULT_REPLY_ROOM);
	else
		nfsrdma_send_reply(conn, message, &chains);
	return 0;
}

/* With transport->lock. If its link has failed, the server repeats the callback on another. */
int backchannel_send(struct rpc_rqst *rqst)
{
	struct callback *callback = container_of(rqst, struct callback, rqst);
	int error;

	if (callback->answered || !nfsrdma_conn_enter(&callback->link->conn))
		return 0;
	error = send_answer(callback);
	nfsrdma_conn_leave(&callback->link->conn);
	return error;
}

void backchannel_free(struct rpc_rqst *rqst)
{
	struct callback *callback = container_of(rqst, struct callback, rqst);
	struct nfsrdma_conn *conn = &callback->link->conn;
	struct rpc_xprt *xprt = rqst->rq_xprt;

	if (!callback->answered)
		nfsrdma_drop_call(conn);
	atomic_dec(&callback->link->callbacks);
	put_recv(callback);
	nfsrdma_pool_put(&callback->link->callback_pool, callback);
	nfsrdma_conn_put(conn);
	xprt_put(xprt);
}
