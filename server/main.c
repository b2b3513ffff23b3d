// SPDX-License-Identifier: GPL-2.0
/* svcrdma.ko: nfsd's "rdma" transport. */
#include <linux/module.h>

#include <nfsrdma/version.h>

#include "admin/admin.h"
#include "svcrdma.h"

struct svcrdma_settings svcrdma_settings = {
	.tunables = NFSRDMA_DEFAULT_TUNABLES,
	.bulk_kb = NFSRDMA_BULK_KB_DEFAULT,
	.poll_us = NFSRDMA_POLL_US_DEFAULT,
	.multipath = NFSRDMA_MULTIPATH_DEFAULT,
	.trunk_timeout = NFSRDMA_TRUNK_TIMEOUT_DEFAULT,
};

DEFINE_PER_CPU(unsigned long, svcrdma_stats[STAT_COUNT]);
struct workqueue_struct *svcrdma_workqueue;
static struct ctl_table_header *sysctls;

static int __init svcrdma_init(void)
{
	int error;

	svcrdma_workqueue = nfsrdma_alloc_workqueue("nfsrdma-server", WQ_UNBOUND);
	if (!svcrdma_workqueue)
		return -ENOMEM;
	error = svcrdma_page_stores_init();
	if (error)
		goto destroy_workqueue;
	error = svcrdma_trunks_init();
	if (error)
		goto exit_page_stores;
	error = svcrdma_bans_init();
	if (error)
		goto exit_trunks;
	error = register_pernet_subsys(&svcrdma_nfsd_stats_ops);
	if (error)
		goto exit_bans;
	error = register_pernet_subsys(&svcrdma_rail_stats_ops);
	if (error)
		goto exit_nfsd_stats;
	error = genl_register_family(&svcrdma_genl_family);
	if (error)
		goto exit_rail_stats;
	sysctls = svcrdma_sysctl_register();
	error = sysctls ? xprt_register_transport(&svcrdma_backchannel_class) : -EEXIST;
	if (error)
		goto exit_sysctl;
	error = svc_reg_xprt_class(&svcrdma_xprt_class);
	if (error)
		goto unregister_callbacks;
	return 0;

unregister_callbacks:
	xprt_unregister_transport(&svcrdma_backchannel_class);
exit_sysctl:
	unregister_sysctl_table(sysctls);
	pr_err("cannot register the server (error %d); if rpcrdma is loaded, unload it\n", error);
	genl_unregister_family(&svcrdma_genl_family);
exit_rail_stats:
	unregister_pernet_subsys(&svcrdma_rail_stats_ops);
exit_nfsd_stats:
	unregister_pernet_subsys(&svcrdma_nfsd_stats_ops);
exit_bans:
	svcrdma_bans_exit();
exit_trunks:
	svcrdma_trunks_exit();
exit_page_stores:
	svcrdma_page_stores_exit();
destroy_workqueue:
	destroy_workqueue(svcrdma_workqueue);
	return error;
}

static void __exit svcrdma_exit(void)
{
	svc_unreg_xprt_class(&svcrdma_xprt_class);
	xprt_unregister_transport(&svcrdma_backchannel_class);
	unregister_sysctl_table(sysctls);
	genl_unregister_family(&svcrdma_genl_family);
	unregister_pernet_subsys(&svcrdma_rail_stats_ops);
	unregister_pernet_subsys(&svcrdma_nfsd_stats_ops);
	svcrdma_bans_exit();
	svcrdma_trunks_exit();
	svcrdma_page_stores_exit();
	destroy_workqueue(svcrdma_workqueue);
}

module_init(svcrdma_init);
module_exit(svcrdma_exit);

MODULE_DESCRIPTION("nfsrdma: the RPC-over-RDMA server transport");
MODULE_VERSION(NFSRDMA_RELEASE);
MODULE_LICENSE("GPL");
