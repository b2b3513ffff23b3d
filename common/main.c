// SPDX-License-Identifier: GPL-2.0
/* nfsrdma_core.ko: what the client and the server both do. */
#include <linux/module.h>

#include <nfsrdma/compat.h>
#include <nfsrdma/version.h>

#include "conn/cm.h"
#include "rpc/rpc.h"

#define WORKQUEUE_FLAGS	(WQ_UNBOUND | WQ_MEM_RECLAIM)
#define POLL_FLAGS	(NFSRDMA_WQ_PERCPU | WQ_HIGHPRI | WQ_MEM_RECLAIM)

static int __init nfsrdma_core_init(void)
{
	int error = -ENOMEM;

	nfsrdma_workqueue = alloc_workqueue("nfsrdma", WORKQUEUE_FLAGS, WQ_MAX_ACTIVE);
	if (!nfsrdma_workqueue)
		return error;
	nfsrdma_handshake_workqueue = alloc_workqueue("nfsrdma-handshake", WORKQUEUE_FLAGS,
						      WQ_MAX_ACTIVE);
	if (!nfsrdma_handshake_workqueue)
		goto destroy_workqueue;
	nfsrdma_poll_workqueue = alloc_workqueue("nfsrdma-poll", POLL_FLAGS, 0);
	if (!nfsrdma_poll_workqueue)
		goto destroy_handshake_workqueue;

	nfsrdma_buffer_cache = kmem_cache_create("nfsrdma_buffer", NFSRDMA_INLINE_DEFAULT,
						 dma_get_cache_alignment(), SLAB_HWCACHE_ALIGN,
						 NULL);
	if (!nfsrdma_buffer_cache)
		goto destroy_poll_workqueue;
	error = mempool_init_kmalloc_pool(&nfsrdma_rpc_reserve, NFSRDMA_RPC_RESERVE_COUNT,
					  NFSRDMA_RPC_RESERVE_SIZE);
	if (error)
		goto destroy_cache;
	error = register_pernet_subsys(&nfsrdma_status_net_ops);
	if (error)
		goto exit_rpc;
	error = ib_register_client(&nfsrdma_ib_client);
	if (error)
		goto exit_status;
	return 0;

exit_status:
	unregister_pernet_subsys(&nfsrdma_status_net_ops);
exit_rpc:
	mempool_exit(&nfsrdma_rpc_reserve);
destroy_cache:
	kmem_cache_destroy(nfsrdma_buffer_cache);
destroy_poll_workqueue:
	destroy_workqueue(nfsrdma_poll_workqueue);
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
	destroy_workqueue(nfsrdma_poll_workqueue);
	ib_unregister_client(&nfsrdma_ib_client);
	unregister_pernet_subsys(&nfsrdma_status_net_ops);
	mempool_exit(&nfsrdma_rpc_reserve);
	kmem_cache_destroy(nfsrdma_buffer_cache);
}

module_init(nfsrdma_core_init);
module_exit(nfsrdma_core_exit);

MODULE_DESCRIPTION("nfsrdma: the core of the RPC-over-RDMA client and server");
MODULE_VERSION(NFSRDMA_RELEASE);
MODULE_LICENSE("GPL");
