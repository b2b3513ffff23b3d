// SPDX-License-Identifier: GPL-2.0
/* xprtrdma.ko: the "rdma" and "rdma6" transport of the kernel's RPC client. */
#include <linux/module.h>
#include <net/genetlink.h>

#include <nfsrdma/version.h>

#include "admin/admin.h"
#include "pm/pm.h"

struct xprtrdma_settings xprtrdma_settings = {
	.tunables = NFSRDMA_DEFAULT_TUNABLES,
	.slow_call_timeout = NFSRDMA_SLOW_CALL_DEFAULT,
	.pin_completions = NFSRDMA_PIN_COMPLETIONS_DEFAULT,
	.poll_us = NFSRDMA_POLL_US_DEFAULT,
	.multipath = NFSRDMA_MULTIPATH_DEFAULT,
	.path_timeout_ms = NFSRDMA_PATH_TIMEOUT_DEFAULT,
	.quarantine = NFSRDMA_QUARANTINE_DEFAULT,
};

struct workqueue_struct *xprtrdma_workqueue, *xprtrdma_completion_workqueue;

static struct ctl_table_header *sysctls;

static int add_device(struct ib_device *device)
{
	xprtrdma_pm_note_new_device();
	return 0;
}

/*
 * This client of the RDMA core only tells the path managers to try again when a device appears.
 * nfsrdma_core registered first, and has the device by then.
 */
static struct ib_client device_watch = {
	.name = "nfsrdma-client",
	.add = add_device,
};

static int __init client_init(void)
{
	int error = -ENOMEM;

	xprtrdma_workqueue = nfsrdma_alloc_workqueue("nfsrdma-client", WQ_UNBOUND);
	if (!xprtrdma_workqueue)
		return error;
	xprtrdma_completion_workqueue = nfsrdma_alloc_workqueue("nfsrdma-completions", WQ_UNBOUND);
	if (!xprtrdma_completion_workqueue)
		goto destroy_workqueue;
	error = register_pernet_subsys(&xprtrdma_rules_net_ops);
	if (error)
		goto destroy_completion_workqueue;
	error = ib_register_client(&device_watch);
	if (error)
		goto exit_rules;
	error = genl_register_family(&xprtrdma_netlink_family);
	if (error)
		goto exit_watch;
	error = xprtrdma_provider_init();
	if (error)
		goto exit_netlink;
	sysctls = xprtrdma_sysctl_register();
	error = sysctls ? xprt_register_transport(&xprtrdma_xprt_class) : -EEXIST;
	if (!error)
		return 0;

	pr_err("cannot register the client (error %d); if rpcrdma is loaded, unload it\n", error);
	unregister_sysctl_table(sysctls);
	xprtrdma_provider_exit();
exit_netlink:
	genl_unregister_family(&xprtrdma_netlink_family);
exit_watch:
	ib_unregister_client(&device_watch);
exit_rules:
	unregister_pernet_subsys(&xprtrdma_rules_net_ops);
destroy_completion_workqueue:
	destroy_workqueue(xprtrdma_completion_workqueue);
destroy_workqueue:
	destroy_workqueue(xprtrdma_workqueue);
	return error;
}

static void __exit client_exit(void)
{
	xprt_unregister_transport(&xprtrdma_xprt_class);
	unregister_sysctl_table(sysctls);
	xprtrdma_provider_exit();
	genl_unregister_family(&xprtrdma_netlink_family);
	ib_unregister_client(&device_watch);
	unregister_pernet_subsys(&xprtrdma_rules_net_ops);
	destroy_workqueue(xprtrdma_completion_workqueue);
	destroy_workqueue(xprtrdma_workqueue);
}

module_init(client_init);
module_exit(client_exit);

MODULE_DESCRIPTION("nfsrdma: the RPC-over-RDMA client transport");
MODULE_VERSION(NFSRDMA_RELEASE);
MODULE_LICENSE("GPL");
