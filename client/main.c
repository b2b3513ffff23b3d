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

static int __init client_init(void)
{
	int error = client_sysctl_init();

	if (!error) {
		error = xprt_register_transport(&transport_class);
		if (error)
			client_sysctl_exit();
	}
	if (error)
		pr_err("cannot register the client (error %d); if rpcrdma is loaded, unload it\n",
		       error);
	return error;
}

static void __exit client_exit(void)
{
	xprt_unregister_transport(&transport_class);
	client_sysctl_exit();
}

module_init(client_init);
module_exit(client_exit);

MODULE_DESCRIPTION("nfsrdma: the RPC-over-RDMA client transport");
MODULE_LICENSE("GPL");
