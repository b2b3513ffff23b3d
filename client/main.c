// SPDX-License-Identifier: GPL-2.0
/* xprtrdma.ko: the "rdma" and "rdma6" transport of the kernel's RPC client. */
#include <linux/module.h>

#include "client.h"

struct xprt_class transport_class = {
	.list = LIST_HEAD_INIT(transport_class.list),
	.name = "rdma",
	.owner = THIS_MODULE,
	.ident = XPRT_TRANSPORT_RDMA,
	.setup = transport_setup,
	.netid = { "rdma", "rdma6", "" },
};

/*
 * Handles completions. It shares its workers with rpciod, so the worker that completes an
 * RPC can go on to run it, where the RDMA core's own queues would wake another.
 */
struct workqueue_struct *client_workqueue;

static int __init client_init(void)
{
	int error;

	client_workqueue = alloc_workqueue("nfsrdma-client", WQ_UNBOUND | WQ_MEM_RECLAIM,
					   WQ_MAX_ACTIVE);
	if (!client_workqueue)
		return -ENOMEM;
	error = client_sysctl_init();
	if (error)
		goto destroy_workqueue;
	error = xprt_register_transport(&transport_class);
	if (error)
		goto exit_sysctl;
	return 0;

exit_sysctl:
	client_sysctl_exit();
destroy_workqueue:
	destroy_workqueue(client_workqueue);
	pr_err("cannot register the client (error %d); if rpcrdma is loaded, unload it\n", error);
	return error;
}

static void __exit client_exit(void)
{
	xprt_unregister_transport(&transport_class);
	client_sysctl_exit();
	destroy_workqueue(client_workqueue);
}

module_init(client_init);
module_exit(client_exit);

MODULE_DESCRIPTION("nfsrdma: the RPC-over-RDMA client transport");
MODULE_LICENSE("GPL");
