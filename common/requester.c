// SPDX-License-Identifier: GPL-2.0
/* The steps of an RPC that Calls and callbacks share. */
#include <linux/mempool.h>

#include "core.h"

/* Enough for a few WRITEs and COMMITs, so that writeback goes on without free memory. */
#define RESERVE_COUNT	8
#define RESERVE_SIZE	2048

/* The heads and tails of an RPC's Call and Reply. */
struct rpc_memory {
	bool from_reserve;
	char call[] __aligned(sizeof(u64));
};

static mempool_t reserve;

int nfsrdma_requesters_init(void)
{
	return mempool_init_kmalloc_pool(&reserve, RESERVE_COUNT, RESERVE_SIZE);
}

void nfsrdma_requesters_exit(void)
{
	mempool_exit(&reserve);
}

static const struct rpc_timeout default_timeout = {
	.to_initval = 60 * HZ,
	.to_maxval = 60 * HZ,
};

/* Makes an rpc_xprt at the front of @size bytes, with its address and default timeout. */
struct rpc_xprt *nfsrdma_xprt_create(const struct xprt_create *args, size_t size,
				     unsigned int first_slots, unsigned int most_slots)
{
	struct rpc_xprt *xprt = xprt_alloc(args->net, size, first_slots, most_slots);
	int error;

	if (!xprt)
		return ERR_PTR(-ENOMEM);
	error = nfsrdma_address_init(xprt, args);
	if (error) {
		xprt_free(xprt);
		return ERR_PTR(error);
	}
	xprt->timeout = &default_timeout;
	return xprt;
}
EXPORT_SYMBOL_GPL(nfsrdma_xprt_create);

void nfsrdma_xprt_free(struct rpc_xprt *xprt)
{
	nfsrdma_address_free(xprt);
	xprt_free(xprt);
}
EXPORT_SYMBOL_GPL(nfsrdma_xprt_free);

/* A device may write to the Reply's part, so that part has its cache lines to itself. */
int nfsrdma_buf_alloc(struct rpc_task *task)
{
	struct rpc_rqst *rqst = task->tk_rqstp;
	size_t line = dma_get_cache_alignment();
	size_t reply = ALIGN(sizeof(struct rpc_memory) + rqst->rq_callsize, line);
	size_t size = reply + ALIGN(rqst->rq_rcvsize, line);
	struct rpc_memory *memory = kmalloc(size, rpc_task_gfp_mask());
	bool from_reserve = !memory && size <= RESERVE_SIZE && RPC_IS_ASYNC(task);

	if (from_reserve)
		memory = mempool_alloc(&reserve, GFP_NOWAIT);
	if (!memory)
		return -ENOMEM;
	memory->from_reserve = from_reserve;
	rqst->rq_buffer = memory->call;
	rqst->rq_rbuffer = (void *)memory + reply;
	return 0;
}
EXPORT_SYMBOL_GPL(nfsrdma_buf_alloc);

void nfsrdma_buf_free(struct rpc_task *task)
{
	struct rpc_memory *memory = task->tk_rqstp->rq_buffer - offsetof(struct rpc_memory, call);

	if (memory->from_reserve)
		mempool_free(memory, &reserve);
	else
		kfree(memory);
}
EXPORT_SYMBOL_GPL(nfsrdma_buf_free);

/*
 * nfsrdma_begin_call() for a ->send_request. On -EAGAIN, sunrpc holds all senders back
 * until xprt_write_space(), which must follow each Reply.
 */
int nfsrdma_await_credit(struct nfsrdma_conn *conn, struct rpc_xprt *xprt)
{
	int error = nfsrdma_begin_call(conn);

	if (error != -EAGAIN)
		return error;

	/* A Reply wakes senders only if it finds this mark, so look again after setting it. */
	xprt_wait_for_buffer_space(xprt);
	error = nfsrdma_begin_call(conn);
	if (error == -EAGAIN)
		nfsrdma_count(conn, NFSRDMA_CREDIT_STALLS, 1);
	else
		xprt_write_space(xprt);
	return error;
}
EXPORT_SYMBOL_GPL(nfsrdma_await_credit);

/*
 * Copies an inline Reply, and returns the length to complete its RPC with. As over TCP,
 * it is cut to fit: NFSv4 learns the size of an ACL that way.
 */
u32 nfsrdma_copy_reply(struct xdr_buf *buf, const struct nfsrdma_body *body)
{
	u32 room = buf->head[0].iov_len + buf->page_len + buf->tail[0].iov_len;
	u32 length = min(body->length, room);

	if (length)
		write_bytes_to_xdr_buf(buf, 0, body->data, length);
	return length < body->length ? xdr_align_size(length) : length;
}
EXPORT_SYMBOL_GPL(nfsrdma_copy_reply);

/* Makes the RPC fail with EIO, and returns the length to complete it with. */
u32 nfsrdma_fail_rpc(struct rpc_rqst *rqst)
{
	/* The only status that the scheduler honours wherever the task now is. */
	cmpxchg(&rqst->rq_task->tk_rpc_status, 0, -EIO);
	return 0;
}
EXPORT_SYMBOL_GPL(nfsrdma_fail_rpc);
