// SPDX-License-Identifier: GPL-2.0
/* The rpc_xprt: its creation, its end, and its table of operations. */
#include <linux/module.h>
#include <linux/sunrpc/addr.h>
#include <linux/sunrpc/clnt.h>

#include <nfsrdma/name.h>

#include "admin/admin.h"
#include "pm/pm.h"

#define IDLE_TIMEOUT	(5 * 60 * HZ)

/*
 * Releases the send lock, and wakes its sleepers. A write to the transport's sysfs files sleeps on
 * that lock, and sunrpc never wakes it.
 */
static void release_send_lock(struct rpc_xprt *xprt, struct rpc_task *task)
{
	xprt_release_xprt(xprt, task);
	/* Orders the lock's release before the test for sleepers. */
	smp_mb__after_atomic();
	wake_up_bit(&xprt->state, XPRT_LOCKED);
}

/*
 * sunrpc calls this last before the RPC's pages are freed or reused, so the server must lose its
 * access to them here.
 */
static void free_buffer(struct rpc_task *task)
{
	struct rpc_rqst *rqst = task->tk_rqstp;

	if (!READ_ONCE(rqst->rq_reply_bytes_recvd)) {
		xprtrdma_sched_withdraw(to_rpc(rqst));
		xprtrdma_request_abandon(to_rpc(rqst));
		/* This RPC may have been holding up others in the scheduler's queues. */
		xprtrdma_sched_run(to_transport(rqst->rq_xprt));
	}
	nfsrdma_buf_free(task);
}

/* sunrpc calls this when its own timeout for an RPC expires. */
static void time_out(struct rpc_xprt *xprt, struct rpc_task *task)
{
	struct xprtrdma_rpc *rpc = to_rpc(task->tk_rqstp);

	spin_lock(&xprt->queue_lock);
	if (list_empty(&rpc->queued))
		xprtrdma_deadline_check_discarded(rpc);
	spin_unlock(&xprt->queue_lock);
	xprtrdma_sched_run(to_transport(xprt));
}

/*
 * Returns the source address of a connection, with a family of zero if there is none. Sysfs asks
 * for it without the send lock.
 */
static struct sockaddr_storage source(struct rpc_xprt *xprt)
{
	struct xprtrdma_xprt *transport = to_transport(xprt);
	struct sockaddr_storage address = {};

	spin_lock(&xprt->queue_lock);
	if (!list_empty(&transport->conns))
		address = list_first_entry(&transport->conns, struct xprtrdma_conn,
					   node)->core.local;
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

static void count_swap_files(struct rpc_xprt *xprt, int change)
{
	struct xprtrdma_conn *conn;
	bool for_swap;

	spin_lock(&xprt->queue_lock);
	for_swap = atomic_add_return(change, &xprt->swapper);
	list_for_each_entry(conn, &to_transport(xprt)->conns, node)
		nfsrdma_conn_set_swap(&conn->core, for_swap);
	spin_unlock(&xprt->queue_lock);
}

static int enable_swap(struct rpc_xprt *xprt)
{
	count_swap_files(xprt, 1);
	return 0;
}

static void disable_swap(struct rpc_xprt *xprt)
{
	count_swap_files(xprt, -1);
}

/* sunrpc calls this with the send lock. */
static void close(struct rpc_xprt *xprt)
{
	xprtrdma_pm_disconnect(xprt);
	xprtrdma_sched_clear(to_transport(xprt));
	xprt_disconnect_done(xprt);
}

static void free_transport(struct xprtrdma_xprt *transport)
{
	xprtrdma_pm_exit(transport);
	xprtrdma_sched_exit(transport);
	xprtrdma_slots_exit(transport);
	nfsrdma_xprt_free(&transport->xprt);
}

/* sunrpc calls this with the send lock, which it never releases. */
static void destroy(struct rpc_xprt *xprt)
{
	module_put(to_transport(xprt)->rpcrdma);
	free_transport(to_transport(xprt));
	module_put(THIS_MODULE);
}

/* Credits are counted exactly in the core, so sunrpc's congestion window is not used. */
static const struct rpc_xprt_ops transport_ops = {
	.reserve_xprt = xprt_reserve_xprt,
	.release_xprt = release_send_lock,
	.alloc_slot = xprtrdma_slots_alloc,
	.free_slot = xprtrdma_slots_free,
	.buf_alloc = xprtrdma_slots_alloc_buffer,
	.buf_free = free_buffer,
	.prepare_request = xprtrdma_call_prepare,
	.send_request = xprtrdma_task_hand_over,
	.wait_for_reply_request = xprtrdma_task_wait_for_reply,
	.timer = time_out,
	.rpcbind = rpcb_getport_async,
	.set_port = nfsrdma_address_set_port,
	.get_srcaddr = get_source,
	.get_srcport = get_source_port,
	.connect = xprtrdma_pm_connect,
	.close = close,
	.destroy = destroy,
	.print_stats = xprtrdma_stats_print,
	.enable_swap = enable_swap,
	.disable_swap = disable_swap,
	.inject_disconnect = xprt_force_disconnect,
	.bc_setup = xprtrdma_backchannel_setup,
	.bc_maxpayload = xprtrdma_backchannel_max_payload,
	.bc_num_slots = xprtrdma_backchannel_slots,
	.bc_free_rqst = xprtrdma_backchannel_free,
	.bc_destroy = xprtrdma_backchannel_destroy,
};

static int init_transport(struct xprtrdma_xprt *transport, const struct nfsrdma_tunables *tunables)
{
	transport->tunables = *tunables;
	mutex_init(&transport->send_mutex);
	INIT_LIST_HEAD(&transport->conns);
	INIT_LIST_HEAD(&transport->attempts);
	xprtrdma_rpc_init_xprt(transport);
	xprtrdma_sched_init(transport);
	return xprtrdma_slots_init(transport) ?: xprtrdma_pm_init(transport);
}

static struct rpc_xprt *transport_setup(struct xprt_create *args)
{
	struct nfsrdma_tunables tunables = xprtrdma_settings.tunables;
	struct xprtrdma_xprt *transport;
	struct rpc_xprt *xprt;

	xprt = nfsrdma_xprt_create(args, sizeof(*transport), 0, tunables.credits);
	if (IS_ERR(xprt))
		return xprt;

	xprt->ops = &transport_ops;
	xprt->xprt_class = &xprtrdma_xprt_class;
	xprt->bind_timeout = xprt->timeout->to_initval;
	xprt->connect_timeout = xprt->timeout->to_initval;
	xprt->max_reconnect_timeout = xprt->timeout->to_initval;
	xprt->idle_timeout = IDLE_TIMEOUT;
	xprt->max_payload = NFSRDMA_MAX_PAYLOAD;

	transport = to_transport(xprt);
	if (init_transport(transport, &tunables)) {
		free_transport(transport);
		return ERR_PTR(-ENOMEM);
	}

	__module_get(THIS_MODULE);
	transport->rpcrdma = nfsrdma_name_get();
	return xprt;
}

struct xprt_class xprtrdma_xprt_class = {
	.list = LIST_HEAD_INIT(xprtrdma_xprt_class.list),
	.name = "rdma",
	.owner = THIS_MODULE,
	.ident = XPRT_TRANSPORT_RDMA,
	.setup = transport_setup,
	.netid = { "rdma", "rdma6", "" },
};
