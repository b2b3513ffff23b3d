// SPDX-License-Identifier: GPL-2.0
/* nfsrdma_core.ko: what the client and the server both do. */
#include <linux/module.h>

#include "core.h"

#define CREATE_TRACE_POINTS
#include "trace.h"

/* Sets up, watches and tears down connections, which writeback may be waiting for. */
struct workqueue_struct *nfsrdma_workqueue;

static int __init nfsrdma_core_init(void)
{
	int error;

	nfsrdma_workqueue = alloc_workqueue("nfsrdma", WQ_UNBOUND | WQ_MEM_RECLAIM, WQ_MAX_ACTIVE);
	if (!nfsrdma_workqueue)
		return -ENOMEM;

	error = nfsrdma_status_init();
	if (error)
		goto destroy_workqueue;
	error = nfsrdma_devices_init();
	if (error)
		goto exit_status;
	return 0;

exit_status:
	nfsrdma_status_exit();
destroy_workqueue:
	destroy_workqueue(nfsrdma_workqueue);
	return error;
}

/* Each connection pins its role's module, so at most the tail of a teardown still runs. */
static void __exit nfsrdma_core_exit(void)
{
	destroy_workqueue(nfsrdma_workqueue);
	nfsrdma_devices_exit();
	nfsrdma_status_exit();
}

module_init(nfsrdma_core_init);
module_exit(nfsrdma_core_exit);

MODULE_DESCRIPTION("nfsrdma: the core of the RPC-over-RDMA client and server");
MODULE_LICENSE("GPL");
