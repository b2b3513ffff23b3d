/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Where we go past another subsystem's interface, each with the gain that pays for it. Check
 * these first when porting to a new kernel. docs/architecture.md has the measurements.
 *
 * sunrpc and nfsd have no such line: a transport works on their structures. Our workarounds for
 * their faults are in server/deferral.c, pages_mend_read() and release_send_lock().
 */
#ifndef NFSRDMA_INTERNALS_H
#define NFSRDMA_INTERNALS_H

#include <linux/sunrpc/sched.h>
#include <linux/swiotlb.h>
#include <net/neighbour.h>
#include <net/sch_generic.h>
#include <rdma/rdma_cm.h>

/*
 * ib_alloc_cq() takes no event handler, so a CQ overrun would go unreported. It takes no
 * workqueue either, and with the RDMA core's workqueues each Reply costs one more wake-up.
 */
static inline void nfsrdma_cq_setup(struct ib_cq *cq, void (*handler)(struct ib_event *, void *),
				    struct workqueue_struct *unbound_workqueue)
{
	cq->event_handler = handler;
	if (unbound_workqueue)
		cq->comp_wq = unbound_workqueue;
}

static inline void nfsrdma_cq_ignore(struct work_struct *work)
{
}

/*
 * Stops a CQ's polling for good. ib_free_cq() would, but it must follow ib_destroy_qp(), and
 * several drivers follow a completion's pointer to a queue pair that they have freed.
 */
static inline void nfsrdma_cq_stop(struct ib_cq *cq)
{
	WRITE_ONCE(cq->work.func, nfsrdma_cq_ignore);
	cancel_work_sync(&cq->work);
}

/*
 * The bytes in a device's bounce pool. Without this we could not leave room in it, for our own
 * transfers or for the host's disks.
 */
static inline unsigned long nfsrdma_swiotlb_size(struct device *dev)
{
#ifdef CONFIG_SWIOTLB
	return dev->dma_io_tlb_mem ? dev->dma_io_tlb_mem->nslabs << IO_TLB_SHIFT : 0;
#else
	return 0;
#endif
}

/*
 * ARP and NDISC ask once a second, and offer no call to ask sooner. Without this, I/O takes
 * up to a second longer to resume after an outage.
 */
static inline void nfsrdma_neigh_solicit(struct neighbour *neighbour)
{
	local_bh_disable();
	if (neighbour->ops->solicit)
		neighbour->ops->solicit(neighbour, NULL);
	local_bh_enable();
}

/*
 * The connection manager notes a link-local peer's interface only for an id that it binds
 * itself. Without this, no mount of such an address could come from a reserved port.
 */
static inline void nfsrdma_cm_set_scope(struct rdma_cm_id *id, u32 scope_id)
{
	id->route.addr.dev_addr.bound_dev_if = scope_id;
}

/*
 * Whether an interface has packets queued. Without this, a software device on a slow link
 * would take its own backlog for a dead peer. Needs the RCU read lock.
 */
#define nfsrdma_netdev_backlogged(netdev)	(!qdisc_all_tx_empty(netdev))

/*
 * Fails an RPC wherever its task now is; rpc_task_set_rpc_status() is not exported. Any
 * other status may be overwritten, and the Call would then be resent for ever. Returns the
 * length to complete the RPC with.
 */
static inline u32 nfsrdma_fail_rpc(struct rpc_task *task)
{
	cmpxchg(&task->tk_rpc_status, 0, -EIO);
	return 0;
}

#endif /* NFSRDMA_INTERNALS_H */
