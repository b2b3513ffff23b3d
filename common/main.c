// SPDX-License-Identifier: GPL-2.0
/* nfsrdma_core.ko: what the client and the server both do. */
#include <linux/module.h>

#include "core.h"

#define CREATE_TRACE_POINTS
#include "trace.h"

/* Writeback may be waiting for either. Nothing on the first waits for a peer. */
struct workqueue_struct *nfsrdma_workqueue;
/* For handshakes and their teardown, which an iWARP driver can block for minutes. */
struct workqueue_struct *nfsrdma_handshake_workqueue;

static struct workqueue_struct *create_workqueue_named(const char *name)
{
	return alloc_workqueue("%s", WQ_UNBOUND | WQ_MEM_RECLAIM, WQ_MAX_ACTIVE, name);
}

static int __init nfsrdma_core_init(void)
{
	int error = -ENOMEM;

	nfsrdma_workqueue = create_workqueue_named("nfsrdma");
	if (!nfsrdma_workqueue)
		return error;
	nfsrdma_handshake_workqueue = create_workqueue_named("nfsrdma-handshake");
	if (!nfsrdma_handshake_workqueue)
		goto destroy_workqueue;

	error = nfsrdma_requesters_init();
	if (error)
		goto destroy_handshake_workqueue;
	error = nfsrdma_status_init();
	if (error)
		goto exit_requesters;
	error = nfsrdma_devices_init();
	if (error)
		goto exit_status;
	return 0;

exit_status:
	nfsrdma_status_exit();
exit_requesters:
	nfsrdma_requesters_exit();
destroy_handshake_workqueue:
	destroy_workqueue(nfsrdma_handshake_workqueue);
destroy_workqueue:
	destroy_workqueue(nfsrdma_workqueue);
	return error;
}

/* Each connection pins its role's module, so at most the tail of a teardown still runs. */
static void __exit nfsrdma_core_exit(void)
{
	destroy_workqueue(nfsrdma_handshake_workqueue);
	destroy_workqueue(nfsrdma_workqueue);
	nfsrdma_devices_exit();
	nfsrdma_status_exit();
	nfsrdma_requesters_exit();
}

module_init(nfsrdma_core_init);
module_exit(nfsrdma_core_exit);

MODULE_DESCRIPTION("nfsrdma: the core of the RPC-over-RDMA client and server");
MODULE_LICENSE("GPL");
