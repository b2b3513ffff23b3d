// SPDX-License-Identifier: GPL-2.0
/*
 * Gives a transport to one of nfsd's pools of threads.
 *
 * sunrpc always takes the pool of the current CPU's node. Our interrupts stay on the adapter's
 * node, so the other pools would never work. Here a transport goes to another pool whenever the
 * near one has no idle thread, and that one has.
 */
#include <nfsrdma/internals.h>

#include "call.h"

/* Returns the pool to use in place of this node's, or NULL. */
static struct svc_pool *other_pool(const struct svc_xprt *xprt)
{
	unsigned int count = nfsrdma_nfsd_pool_count(xprt->xpt_server);

	/* An administrator who wants a pool for each CPU steers the interrupts too. */
	if (!NFSRDMA_REACHES_POOLS || count < 2 || count > nr_node_ids)
		return NULL;
	for (unsigned int i = 0; i < count; i++) {
		struct svc_pool *pool = &xprt->xpt_server->sv_pools[(numa_node_id() + i) % count];

		if (nfsrdma_nfsd_has_idle_thread(pool))
			return i ? pool : NULL;
	}
	return NULL;
}

/* This stands for svc_xprt_enqueue(), after XPT_DATA has been set. */
void svcrdma_pools_enqueue(struct svc_xprt *xprt)
{
	struct svc_pool *pool = test_bit(XPT_BUSY, &xprt->xpt_flags) ? NULL : other_pool(xprt);

	if (!pool) {
		svc_xprt_enqueue(xprt);
	} else if (!test_and_set_bit(XPT_BUSY, &xprt->xpt_flags)) {
		nfsrdma_nfsd_enqueue(pool, xprt);
		nfsrdma_nfsd_wake(pool);
	}
}

/* This stands for svc_xprt_received(): the thread lets the next one have the transport. */
void svcrdma_pools_pass_on(struct svc_xprt *xprt)
{
	struct svc_pool *pool = test_bit(XPT_DATA, &xprt->xpt_flags) ? other_pool(xprt) : NULL;

	if (!pool) {
		svc_xprt_received(xprt);
		return;
	}
	nfsrdma_nfsd_enqueue(pool, xprt);
	nfsrdma_nfsd_wake(pool);
}
