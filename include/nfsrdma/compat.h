/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Every difference between the kernels that we build for. The NFSRDMA_HAVE_* macros come
 * from tools/probe-kernel.sh, as distributions backport too much for versions to tell. It
 * refuses a kernel that would suit no branch here.
 */
#ifndef NFSRDMA_COMPAT_H
#define NFSRDMA_COMPAT_H

#include <linux/mm.h>
#include <linux/slab.h>
#include <linux/sunrpc/svc.h>
#include <linux/sunrpc/svc_xprt.h>
#include <linux/sunrpc/xprt.h>
#include <linux/sysctl.h>
#include <linux/version.h>

#include "probes.h"

/*
 * Whether the RDMA drivers are among those that docs/reference/adapters.md describes. No probe can
 * tell that, so this is the one test of the kernel's version. Raise it after reading a newer
 * kernel's drivers.
 */
#ifdef NFSRDMA_VENDOR_STACK
#define NFSRDMA_DRIVERS_WERE_READ	false
#else
#define NFSRDMA_DRIVERS_WERE_READ (LINUX_VERSION_MAJOR * 100 + LINUX_VERSION_PATCHLEVEL <= 703)
#endif

/* A driver's number is part of the kernel's ABI, but RHEL 9 hides this driver's name. */
#define NFSRDMA_DRIVER_ERDMA	(RDMA_DRIVER_SIW + 1)

/* Older kernels define this only where DMA is not coherent with the caches. */
#ifndef ARCH_DMA_MINALIGN
#define ARCH_DMA_MINALIGN	ARCH_KMALLOC_MINALIGN
#endif

/*
 * Some kernels end a sysctl table at an empty entry, and others refuse an empty entry within the
 * table's size. So each table ends with this entry, and is registered without it where the kernel
 * takes a size.
 */
#define NFSRDMA_SYSCTL_END	{}
#ifdef NFSRDMA_HAVE_SIZED_SYSCTL
#define nfsrdma_register_sysctl(path, table) register_sysctl_sz(path, table, ARRAY_SIZE(table) - 1)
#else
#define nfsrdma_register_sysctl(path, table)	register_sysctl(path, table)
#endif

#ifdef NFSRDMA_HAVE_WQ_PERCPU
#define NFSRDMA_WQ_PERCPU	WQ_PERCPU
#else
#define NFSRDMA_WQ_PERCPU	0
#endif

#ifdef NFSRDMA_HAVE_CONST_SYSCTL_HANDLER
#define NFSRDMA_SYSCTL_CONST	const
#else
#define NFSRDMA_SYSCTL_CONST
#endif

/* Whether nfsd asks the transport about the client's port when it replays a deferred Call. */
#ifdef NFSRDMA_HAVE_XPO_SECURE_PORT
#define NFSRDMA_SECURE_PORT_OP(op)	.xpo_secure_port = (op),
#define NFSRDMA_REPLAY_CHECKS_PORT	true
#else
#define NFSRDMA_SECURE_PORT_OP(...)
#define NFSRDMA_REPLAY_CHECKS_PORT	false
#endif

/*
 * Whether this kernel's nfsd stores wrong bytes for a WRITE whose data starts inside an argument
 * page. Such kernels accept a head at any virtual address, whereas later ones need it in the linear
 * map.
 */
#ifdef NFSRDMA_HAVE_WRITE_VECTOR
#define NFSRDMA_WRITE_NEEDS_HEAD	true
#else
#define NFSRDMA_WRITE_NEEDS_HEAD	false
#endif

/*
 * Whether a thread's reply pages are an array apart from its argument pages. No declaration
 * changed with that, so only the pointers can tell.
 */
static inline bool nfsrdma_reply_pages_apart(const struct svc_rqst *rqstp)
{
#ifdef NFSRDMA_HAVE_PAGE_ARRAY
	size_t size = sizeof(rqstp->rq_pages);
#else
	size_t size = rqstp->rq_maxpages * sizeof(struct page *);
#endif

	return (uintptr_t)rqstp->rq_page_end - (uintptr_t)rqstp->rq_pages > size;
}

/*
 * Clears nfsd's record of where the last READ went, before a new request, so that
 * nfsrdma_read_went_to() sees nothing stale. A kernel that has both vectors may use either.
 */
static inline void nfsrdma_forget_read(struct svc_rqst *rqstp)
{
#ifdef NFSRDMA_HAVE_RQ_VEC
	rqstp->rq_vec[0].iov_base = NULL;
#endif
	rqstp->rq_bvec[0].bv_page = NULL;
}

/* Whether nfsd put the first byte of this request's last unspliced READ at @offset in @page. */
static inline bool nfsrdma_read_went_to(const struct svc_rqst *rqstp, struct page *page, u32 offset)
{
#ifdef NFSRDMA_HAVE_RQ_VEC
	if (rqstp->rq_vec[0].iov_base == page_address(page) + offset)
		return true;
#endif
	return rqstp->rq_bvec[0].bv_page == page && rqstp->rq_bvec[0].bv_offset == offset;
}

/* The RPCSEC_GSS sequence number that a Reply to @rqst is checked against. */
static inline u32 *nfsrdma_gss_sequence(struct rpc_rqst *rqst)
{
#ifdef NFSRDMA_HAVE_GSS_SEQUENCE_ARRAY
	return &rqst->rq_seqnos[0];
#else
	return &rqst->rq_seqno;
#endif
}

/* Whether @task fails, and does not try again, when the server's network is unreachable. */
static inline bool nfsrdma_net_errors_are_fatal(const struct rpc_task *task)
{
#ifdef RPC_TASK_NETUNREACH_FATAL
	return task->tk_flags & RPC_TASK_NETUNREACH_FATAL;
#else
	return false;
#endif
}

/* Hands a callback to the NFS client's callback service. */
static inline void nfsrdma_queue_callback(struct svc_serv *serv, struct rpc_rqst *rqst)
{
#ifdef NFSRDMA_HAVE_CALLBACK_LWQ
	lwq_enqueue(&rqst->rq_bc_list, &serv->sv_cb_list);
#else
	spin_lock(&serv->sv_cb_lock);
	list_add_tail(&rqst->rq_bc_list, &serv->sv_cb_list);
	spin_unlock(&serv->sv_cb_lock);
#endif
#ifdef NFSRDMA_HAVE_CALLBACK_POOL
	svc_pool_wake_idle_thread(&serv->sv_pools[0]);
#else
	wake_up(&serv->sv_cb_waitq);
#endif
}

/* Whether nfsd would close a working connection to make room for @more new ones. */
static inline bool nfsrdma_nfsd_is_full(const struct svc_serv *serv, unsigned int more)
{
#ifdef NFSRDMA_HAVE_XPT_PEER_VALID
	return false;
#else
	return serv->sv_tmpcnt + more > (serv->sv_maxconn ?: (serv->sv_nrthreads + 3) * 20);
#endif
}

typedef unsigned long nfsrdma_shrink_fn(struct shrinker *, struct shrink_control *);

static inline struct shrinker *nfsrdma_shrinker_start(const char *name, nfsrdma_shrink_fn *count,
						      nfsrdma_shrink_fn *scan)
{
#ifdef NFSRDMA_HAVE_SHRINKER_ALLOC
	struct shrinker *shrinker = shrinker_alloc(0, "%s", name);
#else
	struct shrinker *shrinker = kzalloc(sizeof(*shrinker), GFP_KERNEL);
#endif

	if (!shrinker)
		return NULL;
	shrinker->count_objects = count;
	shrinker->scan_objects = scan;
	shrinker->seeks = DEFAULT_SEEKS;
#if defined(NFSRDMA_HAVE_SHRINKER_ALLOC)
	shrinker_register(shrinker);
	return shrinker;
#elif defined(NFSRDMA_HAVE_NAMED_SHRINKER)
	if (!register_shrinker(shrinker, "%s", name))
		return shrinker;
#else
	if (!register_shrinker(shrinker))
		return shrinker;
#endif
	kfree(shrinker);
	return NULL;
}

static inline void nfsrdma_shrinker_stop(struct shrinker *shrinker)
{
#ifdef NFSRDMA_HAVE_SHRINKER_ALLOC
	shrinker_free(shrinker);
#else
	unregister_shrinker(shrinker);
	kfree(shrinker);
#endif
}

#endif /* NFSRDMA_COMPAT_H */
