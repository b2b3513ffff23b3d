// SPDX-License-Identifier: GPL-2.0
/* The rpc_xprt: its creation, its end, and its table of operations. */
#include <linux/module.h>
#include <linux/sunrpc/addr.h>
#include <linux/sunrpc/bc_xprt.h>
#include <linux/sunrpc/clnt.h>

#include "client.h"

#define IDLE_TIMEOUT	(5 * 60 * HZ)

/* Under the send lock, often in the thread of another RPC, which gets the result. */
static int send_request(struct rpc_rqst *rqst)
{
	struct link *link = to_transport(rqst->rq_xprt)->link;
	int error = -ENOTCONN;

	if (!link)
		return error;

	if (nfsrdma_conn_enter(&link->conn)) {
		error = bc_prealloc(rqst) ? backchannel_send(link, rqst) : call_send(link, rqst);
		nfsrdma_conn_leave(&link->conn);
	}
	/* sunrpc retries -ENOTCONN at once, and would spin until link_failed() disconnects. */
	if (error == -ENOTCONN)
		xprt_force_disconnect(rqst->rq_xprt);
	return error;
}

/* A write to the transport's sysfs files sleeps on the send lock, and sunrpc never wakes it. */
static void release_send_lock(struct rpc_xprt *xprt, struct rpc_task *task)
{
	xprt_release_xprt(xprt, task);
	/* Orders the lock's release before the test for sleepers. */
	smp_mb__after_atomic();
	wake_up_bit(&xprt->state, XPRT_LOCKED);
}

/* The last moment before the RPC's pages are freed or reused. */
static void free_buffer(struct rpc_task *task)
{
	if (!READ_ONCE(task->tk_rqstp->rq_reply_bytes_recvd))
		request_abandon(task->tk_rqstp);
	nfsrdma_buf_free(task);
}

/* Sysfs asks without the send lock. The family is zero if there is no link. */
static struct sockaddr_storage source(struct rpc_xprt *xprt)
{
	struct transport *transport = to_transport(xprt);
	struct sockaddr_storage address = {};

	spin_lock(&xprt->queue_lock);
	if (transport->link)
		address = transport->link->conn.local;
	spin_unlock(&xprt->queue_lock);
	return address;
}

static int get_source(struct rpc_xprt *xprt, char *buffer, size_t size)
{
	struct sockaddr_storage address = source(xprt);

	return address.ss_family ? snprintf(buffer, size, "%pISc", &address) : -ENOTCONN;
}

static unsigned short get_source_port(struct rpc_xprt *xprt)
{
	struct sockaddr_storage address = source(xprt);

	return rpc_get_port((struct sockaddr *)&address);
}

static int enable_swap(struct rpc_xprt *xprt)
{
	atomic_inc(&xprt->swapper);
	return 0;
}

static void disable_swap(struct rpc_xprt *xprt)
{
	atomic_dec(&xprt->swapper);
}

/* With the send lock, which sunrpc has taken for good. */
static void destroy(struct rpc_xprt *xprt)
{
	cancel_work_sync(&to_transport(xprt)->connect_work);
	connect_close(xprt);
	nfsrdma_xprt_free(xprt);
	module_put(THIS_MODULE);
}

/* Credits are counted exactly in the core, so sunrpc's congestion window is not used. */
static const struct rpc_xprt_ops transport_ops = {
	.reserve_xprt = xprt_reserve_xprt,
	.release_xprt = release_send_lock,
	.alloc_slot = xprt_alloc_slot,
	.free_slot = xprt_free_slot,
	.buf_alloc = nfsrdma_buf_alloc,
	.buf_free = free_buffer,
	.prepare_request = call_prepare,
	.send_request = send_request,
	.wait_for_reply_request = xprt_wait_for_reply_request_def,
	.timer = timeout_rpc,
	.rpcbind = rpcb_getport_async,
	.set_port = nfsrdma_address_set_port,
	.get_srcaddr = get_source,
	.get_srcport = get_source_port,
	.connect = connect_start,
	.close = connect_close,
	.destroy = destroy,
	.print_stats = stats_print,
	.enable_swap = enable_swap,
	.disable_swap = disable_swap,
	.inject_disconnect = xprt_force_disconnect,
	.bc_setup = backchannel_setup,
	.bc_maxpayload = backchannel_max_payload,
	.bc_num_slots = backchannel_slots,
	.bc_free_rqst = backchannel_free,
	.bc_destroy = backchannel_destroy,
};

static struct rpc_xprt *transport_setup(struct xprt_create *args)
{
	struct nfsrdma_tunables tunables = client_tunables;
	struct transport *transport;
	struct rpc_xprt *xprt;

	xprt = nfsrdma_xprt_create(args, sizeof(*transport),
				   min(tunables.credits, NFSRDMA_CREDITS_DEFAULT),
				   tunables.credits);
	if (IS_ERR(xprt))
		return xprt;

	xprt->ops = &transport_ops;
	xprt->xprt_class = &transport_class;
	xprt->bind_timeout = xprt->timeout->to_initval;
	xprt->connect_timeout = xprt->timeout->to_initval;
	xprt->max_reconnect_timeout = xprt->timeout->to_initval;
	xprt->idle_timeout = IDLE_TIMEOUT;
	xprt->max_payload = NFSRDMA_MAX_PAYLOAD;

	transport = to_transport(xprt);
	transport->tunables = tunables;
	transport->callback_credits = 1;
	transport->callback_size = NFSRDMA_INLINE_MIN - NFSRDMA_MIN_HEADER;
	connect_init(transport);

	__module_get(THIS_MODULE);
	return xprt;
}

struct xprt_class transport_class = {
	.list = LIST_HEAD_INIT(transport_class.list),
	.name = "rdma",
	.owner = THIS_MODULE,
	.ident = XPRT_TRANSPORT_RDMA,
	.setup = transport_setup,
	.netid = { "rdma", "rdma6", "" },
};
