// SPDX-License-Identifier: GPL-2.0
/* The steps of an RPC that Calls and callbacks share. */
#include "rpc.h"

/* The heads and tails of an RPC's Call and Reply. */
struct rpc_memory {
	enum memory_source { FROM_SLAB, FROM_RESERVE, FROM_CALLER } source;
	char call[] __aligned(sizeof(u64));
};

mempool_t nfsrdma_rpc_reserve;

static const struct rpc_timeout default_timeout = {
	.to_initval = 60 * HZ,
	.to_maxval = 60 * HZ,
};

/**
 * nfsrdma_xprt_create - make an rpc_xprt, with its address and default timeout
 * @args: from sunrpc
 * @size: of the role's object, which starts with the rpc_xprt
 * @first_slots: allocated now
 * @most_slots: the limit
 *
 * Context: Process. May sleep.
 * Return: the transport, which the caller ends with nfsrdma_xprt_free(), or an error.
 */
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

/**
 * nfsrdma_xprt_free - undo nfsrdma_xprt_create()
 * @xprt: freed after an RCU grace period
 *
 * Context: Process. May sleep.
 */
void nfsrdma_xprt_free(struct rpc_xprt *xprt)
{
	nfsrdma_address_free(xprt);
	xprt_free(xprt);
}
EXPORT_SYMBOL_GPL(nfsrdma_xprt_free);

/*
 * Returns the size of an RPC's buffer, and sets *@reply to where the Reply's part starts. A device
 * may write to that part, so it has its cache lines to itself.
 */
static size_t lay_out(const struct rpc_rqst *rqst, size_t *reply)
{
	size_t line = dma_get_cache_alignment();

	*reply = ALIGN(sizeof(struct rpc_memory) + rqst->rq_callsize, line);
	return *reply + ALIGN(rqst->rq_rcvsize, line);
}

static void use_memory(struct rpc_rqst *rqst, struct rpc_memory *memory, size_t reply,
		       enum memory_source source)
{
	memory->source = source;
	rqst->rq_buffer = memory->call;
	rqst->rq_rbuffer = (void *)memory + reply;
}

/**
 * nfsrdma_buf_lend - give a request a buffer of the caller's, in place of nfsrdma_buf_alloc()
 * @rqst: uses it until nfsrdma_buf_free()
 * @room: in the linear map, and aligned for DMA
 * @size: of that
 *
 * Context: Any.
 * Return: false if it is too small.
 */
bool nfsrdma_buf_lend(struct rpc_rqst *rqst, void *room, size_t size)
{
	size_t reply;

	if (lay_out(rqst, &reply) > size)
		return false;
	use_memory(rqst, room, reply, FROM_CALLER);
	return true;
}
EXPORT_SYMBOL_GPL(nfsrdma_buf_lend);

/**
 * nfsrdma_buf_alloc - the ->buf_alloc of an rpc_xprt
 * @task: its request owns the buffer until nfsrdma_buf_free()
 *
 * Context: An RPC task. May sleep.
 * Return: 0, or -ENOMEM.
 */
int nfsrdma_buf_alloc(struct rpc_task *task)
{
	size_t reply, size = lay_out(task->tk_rqstp, &reply);
	struct rpc_memory *memory = kmalloc(size, rpc_task_gfp_mask());
	bool from_reserve = !memory && size <= NFSRDMA_RPC_RESERVE_SIZE && RPC_IS_ASYNC(task);

	if (from_reserve)
		memory = mempool_alloc(&nfsrdma_rpc_reserve, GFP_NOWAIT);
	if (!memory)
		return -ENOMEM;
	use_memory(task->tk_rqstp, memory, reply, from_reserve ? FROM_RESERVE : FROM_SLAB);
	return 0;
}
EXPORT_SYMBOL_GPL(nfsrdma_buf_alloc);

/**
 * nfsrdma_buf_free - undo nfsrdma_buf_alloc() or nfsrdma_buf_lend()
 * @task: whose buffer the device can no longer reach
 *
 * Context: An RPC task.
 */
void nfsrdma_buf_free(struct rpc_task *task)
{
	struct rpc_memory *memory = task->tk_rqstp->rq_buffer - offsetof(struct rpc_memory, call);

	if (memory->source == FROM_RESERVE)
		mempool_free(memory, &nfsrdma_rpc_reserve);
	else if (memory->source == FROM_SLAB)
		kfree(memory);
}
EXPORT_SYMBOL_GPL(nfsrdma_buf_free);

/**
 * nfsrdma_copy_reply - copy an inline Reply to where its RPC decodes it
 * @buf: the receive buffer of a request that is pinned, or under xprt->queue_lock
 * @body: cut to fit, as over TCP. NFSv4 learns the size of an ACL that way.
 *
 * Context: Process. Does not sleep.
 * Return: the length to complete the RPC with.
 */
u32 nfsrdma_copy_reply(struct xdr_buf *buf, const struct nfsrdma_body *body)
{
	u32 length = min(body->length, nfsrdma_reply_room(buf));

	if (length)
		write_bytes_to_xdr_buf(buf, 0, body->data, length);
	return nfsrdma_reply_length(buf, body);
}
EXPORT_SYMBOL_GPL(nfsrdma_copy_reply);
