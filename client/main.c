// SPDX-License-Identifier: GPL-2.0
/* xprtrdma.ko: the "rdma" and "rdma6" transport of the kernel's RPC client. */
#include <linux/module.h>

#include "client.h"

static struct ctl_table_header *sysctls;

static int __init client_init(void)
{
	int error;

	client_workqueue = alloc_workqueue("nfsrdma-client", WQ_UNBOUND | WQ_MEM_RECLAIM,
					   WQ_MAX_ACTIVE);
	if (!client_workqueue)
		return -ENOMEM;
	sysctls = client_sysctl_register();
	error = sysctls ? xprt_register_transport(&transport_class) : -EEXIST;
	if (!error)
		return 0;

	unregister_sysctl_table(sysctls);
	destroy_workqueue(client_workqueue);
	pr_err("cannot register the client (error %d); if rpcrdma is loaded, unload it\n", error);
	return error;
}

static void __exit client_exit(void)
{
	xprt_unregister_transport(&transport_class);
	unregister_sysctl_table(sysctls);
	destroy_workqueue(client_workqueue);
}

module_init(client_init);
module_exit(client_exit);

MODULE_DESCRIPTION("nfsrdma: the RPC-over-RDMA client transport");
MODULE_LICENSE("GPL");
