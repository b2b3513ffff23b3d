// SPDX-License-Identifier: GPL-2.0
/* Stands in for the modules: it uses all of compat.h and the RDMA stack, and compiles at once. */
#include <linux/module.h>
#include <rdma/rdma_cm.h>

#include <nfsrdma/compat.h>

static int handler(NFSRDMA_SYSCTL_CONST struct ctl_table *table, int write, void *buffer,
		   size_t *length, loff_t *position)
{
	return 0;
}

static struct ctl_table table[] = {
	{ .procname = "sample", .proc_handler = handler },
	NFSRDMA_SYSCTL_END
};

static __maybe_unused void check_port(struct svc_rqst *rqstp)
{
}

static __used const struct svc_xprt_ops ops = { NFSRDMA_SECURE_PORT_OP(check_port) };

#ifdef NFSRDMA_HAVE_PAGE_POINTER
/* The lab can boot no kernel that allocates one array for both, so the compiler works this out. */
static __always_inline bool apart(struct page **memory, int arguments, int reply)
{
	struct svc_rqst rqst;

	rqst.rq_maxpages = 10;
	rqst.rq_pages = memory + arguments;
	rqst.rq_page_end = memory + reply + 10;
	return nfsrdma_reply_pages_apart(&rqst);
}

static __used void check_layouts(struct page **memory)
{
	BUILD_BUG_ON(apart(memory, 0, 0));
	BUILD_BUG_ON(!apart(memory, 0, 11));
	BUILD_BUG_ON(!apart(memory, 11, 0));
}
#endif

static __used bool use(struct svc_rqst *rqstp, struct rpc_rqst *rqst, struct rdma_cm_id *id)
{
	nfsrdma_register_sysctl("sample", table);
	nfsrdma_shrinker_stop(nfsrdma_shrinker_start("sample", NULL, NULL));
	nfsrdma_queue_callback(rqstp->rq_server, rqst);
	nfsrdma_forget_read(rqstp);
	rdma_disconnect(id);
	return nfsrdma_reply_pages_apart(rqstp) || nfsrdma_nfsd_is_full(rqstp->rq_server, 1) ||
	       nfsrdma_read_went_to(rqstp, rqstp->rq_pages[0], *nfsrdma_gss_sequence(rqst));
}

MODULE_DESCRIPTION("A sample for the tests of nfsrdma's build");
MODULE_LICENSE("GPL");
