// SPDX-License-Identifier: GPL-2.0
/* svcrdma.ko: nfsd's "rdma" transport. Listeners and connections share one class. */
#include <linux/module.h>

#include "server.h"

/* Takes on calls that had to wait. Teardown waits for it, and writeback may wait for that. */
struct workqueue_struct *server_workqueue;

static bool is_listener(struct svc_xprt *xprt)
{
	return test_bit(XPT_LISTENER, &xprt->xpt_flags);
}

static void detach(struct svc_xprt *xprt)
{
	if (is_listener(xprt))
		listener_detach(xprt);
	else
		connection_detach(xprt);
}

static void free_xprt(struct svc_xprt *xprt)
{
	if (is_listener(xprt))
		listener_free(xprt);
	else
		nfsrdma_conn_put(&xprt_connection(xprt)->conn);
}

/* Calls wait for room before they reach nfsd: see budget.c. */
static int has_room(struct svc_xprt *xprt)
{
	return true;
}

/* After every pass of a thread, or when a deferred call is discarded. */
static void release_call(struct svc_xprt *xprt, void *call)
{
	if (call && !deferral_end(call))
		call_put(call);
}

/* The local address was deleted. xpo_detach follows. */
static void address_gone(struct svc_xprt *xprt)
{
	nfsrdma_conn_fail(&xprt_connection(xprt)->conn, NFSRDMA_ADDRESS_REMOVED);
}

static const struct svc_xprt_ops connection_ops = {
	.xpo_create = listener_create,
	.xpo_accept = listener_accept,
	.xpo_has_wspace = has_room,
	.xpo_recvfrom = rqst_receive,
	.xpo_result_payload = reply_note_result,
	.xpo_sendto = reply_send,
	.xpo_release_ctxt = release_call,
	.xpo_kill_temp_xprt = address_gone,
	.xpo_detach = detach,
	.xpo_free = free_xprt,
	NFSRDMA_SECURE_PORT_OP(secure_mark)
};

struct svc_xprt_class connection_class = {
	.xcl_name = "rdma",
	.xcl_owner = THIS_MODULE,
	.xcl_ops = &connection_ops,
	.xcl_max_payload = NFSRDMA_MAX_PAYLOAD,
	.xcl_ident = XPRT_TRANSPORT_RDMA,
};

static int __init server_init(void)
{
	int error;

	server_workqueue = alloc_workqueue("nfsrdma-server", WQ_UNBOUND | WQ_MEM_RECLAIM,
					   WQ_MAX_ACTIVE);
	if (!server_workqueue)
		return -ENOMEM;
	error = page_stores_init();
	if (error)
		goto destroy_workqueue;
	error = server_sysctl_init();
	if (error)
		goto exit_page_stores;
	error = xprt_register_transport(&callback_class);
	if (error)
		goto exit_sysctl;
	error = svc_reg_xprt_class(&connection_class);
	if (error)
		goto unregister_callbacks;
	return 0;

unregister_callbacks:
	xprt_unregister_transport(&callback_class);
exit_sysctl:
	server_sysctl_exit();
exit_page_stores:
	page_stores_exit();
	pr_err("cannot register the server (error %d); if rpcrdma is loaded, unload it\n", error);
destroy_workqueue:
	destroy_workqueue(server_workqueue);
	return error;
}

static void __exit server_exit(void)
{
	svc_unreg_xprt_class(&connection_class);
	xprt_unregister_transport(&callback_class);
	server_sysctl_exit();
	page_stores_exit();
	destroy_workqueue(server_workqueue);
}

module_init(server_init);
module_exit(server_exit);

MODULE_DESCRIPTION("nfsrdma: the RPC-over-RDMA server transport");
MODULE_LICENSE("GPL");
