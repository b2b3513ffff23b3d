/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The places where we reach past another subsystem's interface, each with the gain that pays for
 * it. Check these first when porting to a new kernel. docs/design/architecture.md has the
 * measurements.
 *
 * sunrpc and nfsd draw no such line, as a transport works on their structures. Our workarounds for
 * their faults are in server/rpc/deferral.c, svcrdma_pages_mend_read() and release_send_lock().
 */
#ifndef NFSRDMA_INTERNALS_H
#define NFSRDMA_INTERNALS_H

#include <linux/dim.h>
#include <linux/sunrpc/sched.h>
#include <linux/sunrpc/xprt.h>
#include <linux/swiotlb.h>
#include <net/sch_generic.h>
#include <rdma/rdma_cm.h>

#include <nfsrdma/compat.h>

/*
 * ib_alloc_cq() takes no handlers. So a CQ overrun would go unreported, and the RDMA core's own
 * worker would have to wake for each Call and each Reply. ib_create_cq() does take them, but then
 * nothing would moderate the interrupts.
 */
static inline void nfsrdma_cq_setup(struct ib_cq *cq, ib_comp_handler completion,
				    void (*event)(struct ib_event *, void *))
{
	cq->comp_handler = completion;
	cq->event_handler = event;
}

static inline void nfsrdma_cq_moderate(struct ib_cq *cq, int completions)
{
	if (cq->dim)
		rdma_dim(cq->dim, completions);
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

/*
 * Has the running @task call @step next, as after a wake-up, and returns the step that this
 * replaces. sunrpc offers a transport no other place to work in an RPC's own thread, without a lock,
 * once the Call is its to send. Without this, all Calls would be composed under the send lock, all
 * Replies would be copied by the completion handler, and no sender could poll.
 */
static inline rpc_action nfsrdma_task_run_next(struct rpc_task *task, rpc_action step)
{
	swap(task->tk_callback, step);
	return step;
}

static inline unsigned int nfsrdma_nfsd_pool_count(const struct svc_serv *serv)
{
#if defined(NFSRDMA_HAVE_SV_NRPOOLS)
	return serv->sv_nrpools;
#elif defined(NFSRDMA_HAVE_SERV_NRPOOLS)
	return svc_serv_nrpools(serv);
#else
	return 1;
#endif
}

/* The Call that an nfsd thread works on. */
struct nfsrdma_nfsd_work {
	struct sockaddr_storage client;
	u32 protocol;
	ktime_t began;
};

/*
 * Looks at another thread of nfsd's, under the RCU read lock. Returns false unless it has begun the
 * Reply to a Call. The thread may go on to its next Call meanwhile, so @work is only a hint.
 * Without this, nothing would show that a client over TCP holds the threads.
 */
static inline bool nfsrdma_nfsd_peek(const struct svc_rqst *rqstp, struct nfsrdma_nfsd_work *work)
{
	if (!READ_ONCE(rqstp->rq_xprt) || !READ_ONCE(rqstp->rq_res.head[0].iov_len))
		return false;
	/* The Call was described before its Reply was begun. */
	smp_rmb();
	/* A torn copy only names a wrong client once. */
	work->client = data_race(rqstp->rq_addr);
	work->protocol = READ_ONCE(rqstp->rq_prot);
	work->began = READ_ONCE(rqstp->rq_stime);
	return true;
}

/*
 * The queues of nfsd's pools. svc_xprt_enqueue() takes the current CPU's pool, and always wakes a
 * thread. Without these, half the threads of a server with two nodes would stay idle, and a thread
 * could not take the next Call without waking another. Before Linux 6.7 the queues have another
 * form, and nfsd has one pool unless it is told otherwise. There we do without them.
 */
#if defined(NFSRDMA_HAVE_POOL_LWQ) && defined(NFSRDMA_HAVE_CALLBACK_POOL)
#define NFSRDMA_REACHES_POOLS	true

#define nfsrdma_nfsd_has_idle_thread(pool)	(!llist_empty(&(pool)->sp_idle_threads))
#define nfsrdma_nfsd_has_work(pool)		(!lwq_empty(&(pool)->sp_xprts))
#define nfsrdma_nfsd_wake(pool)			svc_pool_wake_idle_thread(pool)

/* Queues a transport whose XPT_BUSY the caller holds, and wakes nobody. */
static inline void nfsrdma_nfsd_enqueue(struct svc_pool *pool, struct svc_xprt *xprt)
{
	percpu_counter_inc(&pool->sp_sockets_queued);
#ifdef NFSRDMA_HAVE_XPT_QTIME
	xprt->xpt_qtime = ktime_get();
#endif
	lwq_enqueue(&xprt->xpt_ready, &pool->sp_xprts);
}
#else
#define NFSRDMA_REACHES_POOLS	false

static inline bool nfsrdma_nfsd_has_idle_thread(struct svc_pool *pool) { return false; }
static inline bool nfsrdma_nfsd_has_work(struct svc_pool *pool) { return true; }
static inline void nfsrdma_nfsd_wake(struct svc_pool *pool) {}
static inline void nfsrdma_nfsd_enqueue(struct svc_pool *pool, struct svc_xprt *xprt) {}
#endif

#endif /* NFSRDMA_INTERNALS_H */
