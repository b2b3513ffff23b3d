// SPDX-License-Identifier: GPL-2.0
/*
 * rpcrdma.ko: holds the name of the module that nfsrdma replaces. Health checks look for that name
 * in lsmod, and read its reference count. Scripts that restart a driver run "rmmod rpcrdma", and
 * expect the RDMA core to be free afterwards.
 *
 * This module links no symbol of the other three, and they link none of its own. A link either way
 * would make rmmod refuse one of the names while nothing is mounted. So the core requests this
 * module, each user of the transport takes a reference to it by hand, and whichever of this module
 * and the core is removed first has the other removed.
 */
#include <linux/module.h>

#include <nfsrdma/version.h>

#include "rpcrdma.h"

struct module *const nfsrdma_rpcrdma_module = THIS_MODULE;
EXPORT_SYMBOL_GPL(nfsrdma_rpcrdma_module);

static bool core_is_loaded(void)
{
	if (!symbol_get(nfsrdma_name_get))
		return false;
	symbol_put(nfsrdma_name_get);
	return true;
}

static void __exit rpcrdma_exit(void)
{
	char *command[5] = { NFSRDMA_RMMOD, "xprtrdma", "svcrdma", "nfsrdma_core", NULL };

	/* rmmod's status says nothing here, as it also fails for a role that was never loaded. */
	if (core_is_loaded())
		call_usermodehelper(*command, command, NULL, UMH_WAIT_PROC | UMH_KILLABLE);
	if (core_is_loaded())
		pr_warn("rpcrdma is unloaded, but the other modules stay, as they have come into use\n");
}
module_exit(rpcrdma_exit);

/* The rules for modprobe redirect the name rpcrdma to the two roles, so the core asks for this. */
MODULE_ALIAS(NFSRDMA_NAME_ALIAS);
MODULE_DESCRIPTION("nfsrdma: the name of the RPC-over-RDMA transport");
/* The nfsrdma command tells this module from the kernel's own by that prefix. */
MODULE_VERSION("nfsrdma-" NFSRDMA_RELEASE);
MODULE_LICENSE("GPL");
