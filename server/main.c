// SPDX-License-Identifier: GPL-2.0
/* svcrdma.ko: nfsd's "rdma" transport. */
#include <linux/module.h>
#include <net/genetlink.h>

#include <nfsrdma/version.h>

#include "server.h"

static struct ctl_table_header *sysctls;

static int __init server_init(void)
{
	int error;

	server_workqueue = nfsrdma_alloc_workqueue("nfsrdma-server", WQ_UNBOUND);
	if (!server_workqueue)
		return -ENOMEM;
	error = page_stores_init();
	if (error)
		goto destroy_workqueue;
	error = groups_init();
	if (error)
		goto exit_page_stores;
	error = bans_init();
	if (error)
		goto exit_groups;
	error = genl_register_family(&netlink_family);
	if (error)
		goto exit_bans;
	sysctls = server_sysctl_register();
	error = sysctls ? xprt_register_transport(&backchannel_class) : -EEXIST;
	if (error)
		goto exit_sysctl;
	error = svc_reg_xprt_class(&transport_class);
	if (error)
		goto unregister_callbacks;
	return 0;

unregister_callbacks:
	xprt_unregister_transport(&backchannel_class);
exit_sysctl:
	unregister_sysctl_table(sysctls);
	pr_err("cannot register the server (error %d); if rpcrdma is loaded, unload it\n", error);
	genl_unregister_family(&netlink_family);
exit_bans:
	bans_exit();
exit_groups:
	groups_exit();
exit_page_stores:
	page_stores_exit();
destroy_workqueue:
	destroy_workqueue(server_workqueue);
	return error;
}

static void __exit server_exit(void)
{
	svc_unreg_xprt_class(&transport_class);
	xprt_unregister_transport(&backchannel_class);
	unregister_sysctl_table(sysctls);
	genl_unregister_family(&netlink_family);
	bans_exit();
	groups_exit();
	page_stores_exit();
	destroy_workqueue(server_workqueue);
}

module_init(server_init);
module_exit(server_exit);

MODULE_DESCRIPTION("nfsrdma: the RPC-over-RDMA server transport");
MODULE_VERSION(NFSRDMA_RELEASE);
MODULE_LICENSE("GPL");
