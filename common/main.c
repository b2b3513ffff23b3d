// SPDX-License-Identifier: GPL-2.0
/* nfsrdma_core.ko: what the client and the server both do. */
#include <linux/module.h>

#include <nfsrdma/compat.h>
#include <nfsrdma/version.h>

#include "conn/cm.h"
#include "name/rpcrdma.h"
#include "rpc/rpc.h"

struct workqueue_struct *nfsrdma_dispose_workqueue, *nfsrdma_handshake_workqueue;
struct workqueue_struct *nfsrdma_workqueue, *nfsrdma_poll_workqueue, *nfsrdma_urgent_workqueue;

/*
 * The queues are destroyed in this order, in which each waits only for later ones: see
 * <nfsrdma/reclaim.h>.
 */
static const struct {
	struct workqueue_struct **queue;
	const char *name;
	unsigned int flags;
} workqueues[] = {
	{ &nfsrdma_dispose_workqueue, "nfsrdma-dispose", WQ_UNBOUND },
	{ &nfsrdma_handshake_workqueue, "nfsrdma-handshake", WQ_UNBOUND },
	{ &nfsrdma_workqueue, "nfsrdma", WQ_UNBOUND },
	{ &nfsrdma_poll_workqueue, "nfsrdma-poll", NFSRDMA_WQ_PERCPU | WQ_HIGHPRI },
	{ &nfsrdma_urgent_workqueue, "nfsrdma-urgent", NFSRDMA_WQ_PERCPU | WQ_HIGHPRI },
};

static bool ordered_workqueues;
module_param(ordered_workqueues, bool, 0444);
MODULE_PARM_DESC(ordered_workqueues,
		 "For tests: run one work at a time on each queue, as when memory has run out");

/**
 * nfsrdma_alloc_workqueue - make a workqueue that memory reclaim may depend on
 * @name: its name
 * @flags: as for alloc_workqueue()
 *
 * Context: Process. May sleep.
 * Return: the workqueue, or NULL.
 */
struct workqueue_struct *nfsrdma_alloc_workqueue(const char *name, unsigned int flags)
{
	if (ordered_workqueues)
		return alloc_ordered_workqueue("%s", WQ_MEM_RECLAIM, name);
	return alloc_workqueue("%s", flags | WQ_MEM_RECLAIM, WQ_MAX_ACTIVE, name);
}
EXPORT_SYMBOL_GPL(nfsrdma_alloc_workqueue);

static void destroy_workqueues(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(workqueues) && *workqueues[i].queue; i++)
		destroy_workqueue(*workqueues[i].queue);
}

static int __init nfsrdma_core_init(void)
{
	int error = -ENOMEM;

	for (size_t i = 0; i < ARRAY_SIZE(workqueues); i++) {
		*workqueues[i].queue = nfsrdma_alloc_workqueue(workqueues[i].name,
							       workqueues[i].flags);
		if (!*workqueues[i].queue)
			goto destroy_workqueues;
	}
	nfsrdma_buffer_cache = kmem_cache_create("nfsrdma_buffer", NFSRDMA_INLINE_DEFAULT,
						 dma_get_cache_alignment(), SLAB_HWCACHE_ALIGN,
						 NULL);
	if (!nfsrdma_buffer_cache)
		goto destroy_workqueues;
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
	nfsrdma_name_load();
	return 0;

exit_status:
	unregister_pernet_subsys(&nfsrdma_status_net_ops);
exit_rpc:
	mempool_exit(&nfsrdma_rpc_reserve);
destroy_cache:
	kmem_cache_destroy(nfsrdma_buffer_cache);
destroy_workqueues:
	destroy_workqueues();
	return error;
}

/*
 * Each connection pins its role's module, which pins this one. So at most the tail of a teardown
 * still runs.
 */
static void __exit nfsrdma_core_exit(void)
{
	destroy_workqueues();
	ib_unregister_client(&nfsrdma_ib_client);
	unregister_pernet_subsys(&nfsrdma_status_net_ops);
	mempool_exit(&nfsrdma_rpc_reserve);
	kmem_cache_destroy(nfsrdma_buffer_cache);
	nfsrdma_name_unload();
}

module_init(nfsrdma_core_init);
module_exit(nfsrdma_core_exit);

MODULE_DESCRIPTION("nfsrdma: the core of the RPC-over-RDMA client and server");
MODULE_VERSION(NFSRDMA_RELEASE);
MODULE_LICENSE("GPL");
