// SPDX-License-Identifier: GPL-2.0
/* The request table: a connection's Calls in flight, by XID, and what each of them holds. */
#include "request.h"

static const struct nfsrdma_pool_type request_type = {
	.size = sizeof(struct xprtrdma_request),
	.reserve = 2,
};

static const struct nfsrdma_pool_type header_type = {
	.size = sizeof(struct nfsrdma_header),
	.reserve = 1,
};

void xprtrdma_rpc_init_xprt(struct xprtrdma_xprt *transport)
{
	INIT_LIST_HEAD(&transport->rpc.lost);
	transport->rpc.callback_credits = 1;
	transport->rpc.callback_size = NFSRDMA_INLINE_MIN - NFSRDMA_MIN_HEADER;
}

/* Sets up a slot that an RPC has just taken. */
void xprtrdma_rpc_init_slot(struct xprtrdma_rpc *rpc)
{
	INIT_LIST_HEAD(&rpc->call.lost_node);
}

/* Allocates a connection's headers. xprtrdma_rpc_free_conn() undoes this, also after an error. */
int xprtrdma_rpc_alloc_conn(struct xprtrdma_conn *conn, gfp_t gfp)
{
	conn->rpc.outgoing = kmalloc(sizeof(*conn->rpc.outgoing), gfp);
	conn->rpc.incoming = kmalloc(sizeof(*conn->rpc.incoming), gfp);
	return conn->rpc.outgoing && conn->rpc.incoming ? 0 : -ENOMEM;
}

/* Sets up a connection's pools. This must come after nfsrdma_conn_init(). */
void xprtrdma_rpc_init_conn(struct xprtrdma_conn *conn)
{
	conn->rpc.check_due = jiffies;
	conn->rpc.last_reply = jiffies;
	nfsrdma_pool_init(&conn->rpc.request_pool, &conn->core, &request_type);
	nfsrdma_pool_init(&conn->rpc.header_pool, &conn->core, &header_type);
	nfsrdma_pool_init(&conn->rpc.bounce_pool, &conn->core, &xprtrdma_bounce_type);
	nfsrdma_pool_init(&conn->rpc.callback_pool, &conn->core, &xprtrdma_callback_type);
}

void xprtrdma_rpc_free_conn(struct xprtrdma_conn *conn)
{
	kfree(conn->rpc.incoming);
	kfree(conn->rpc.outgoing);
}

/* Returns a new request, or NULL without memory. */
struct xprtrdma_request *xprtrdma_request_get(struct xprtrdma_conn *conn, __be32 xid,
					      enum request_kind kind)
{
	struct xprtrdma_request *request = nfsrdma_pool_get(&conn->rpc.request_pool);

	if (request)
		*request = (struct xprtrdma_request){
			.conn = conn,
			.xid = xid,
			.kind = kind,
			.sent = jiffies,
		};
	return request;
}

/*
 * A program sleeps in a synchronous RPC itself, so its Reply is handled at high priority, and gets
 * through on a host whose CPUs are all busy. Any other RPC needs one of rpciod's workers next, which
 * may as well be the one that handles its Reply.
 */
static bool is_urgent(const struct xprtrdma_rpc *rpc)
{
	return !RPC_IS_ASYNC(rpc->rqst.rq_task);
}

/*
 * Puts @request in the table, whose lock the caller holds. From now on @rpc waits for it. @rpc is
 * NULL for a Call of our own.
 */
void xprtrdma_request_enter(struct xprtrdma_request *request, struct xprtrdma_rpc *rpc)
{
	struct xprtrdma_conn *conn = request->conn;

	lockdep_assert_held(conn_table_lock(conn));
	request->number = conn->rpc.calls++;
	hash_add(conn->rpc.requests, &request->hash, (__force u32)request->xid);
	conn->rpc.open_resends += request->kind == REQUEST_RESENT;
	conn->rpc.open_nulls += request->kind == REQUEST_NULL_CALL;
	xprtrdma_deadline_start(request);
	if (!rpc)
		return;
	rpc->call.request = request;
	rpc->call.serial = conn->serial;
	request->rpc = rpc;
	conn->rpc.rpcs++;
	nfsrdma_conn_add_urgency(&conn->core, is_urgent(rpc));
}

/*
 * Makes the request's RPC, if it has one, wait for it no more. The caller holds the table's lock.
 */
void xprtrdma_request_detach(struct xprtrdma_request *request)
{
	struct xprtrdma_rpc *rpc = request->rpc;

	lockdep_assert_held(conn_table_lock(request->conn));
	if (!rpc)
		return;
	rpc->call.request = NULL;
	rpc->call.source = nfsrdma_ip_of(&request->conn->core.local);
	rpc->call.destination = nfsrdma_ip_of(&request->conn->core.peer);
	rpc->call.detached = jiffies;
	request->rpc = NULL;
	request->conn->rpc.rpcs--;
	nfsrdma_conn_add_urgency(&request->conn->core, -is_urgent(rpc));
}

static void for_held_pages(struct xprtrdma_request *request, void (*action)(struct page *))
{
	struct nfsrdma_sgl *sgl = request->call_sgl;

	for (u32 i = request->held_entries; i; i--) {
		struct scatterlist *entry = &sgl->entries[sgl->count - i];

		for (u32 page = 0; page < PFN_UP(entry->offset + entry->length); page++)
			action(sg_page(entry) + page);
	}
}

/*
 * Takes a reference to each page of the last @entries of the Call's scatterlist, until that is
 * unmapped.
 */
void xprtrdma_request_hold_pages(struct xprtrdma_request *request, u32 entries)
{
	request->held_entries = entries;
	for_held_pages(request, get_page);
}

/* Gives the RPC its memory back. Every rkey is invalid by now, or was never sent. */
void xprtrdma_request_unmap(struct xprtrdma_request *request)
{
	nfsrdma_dma_unmap(&request->conn->core, request->call_sgl);
	nfsrdma_dma_unmap(&request->conn->core, request->reply_sgl);
	for_held_pages(request, put_page);
	request->held_entries = 0;
}

/* Frees a request that is out of the table, and whose rkeys are invalid or were never sent. */
void xprtrdma_request_put(struct xprtrdma_request *request)
{
	struct xprtrdma_conn *conn = request->conn;

	if (request->held_entries)
		xprtrdma_request_unmap(request);
	nfsrdma_sgl_put(&conn->core, request->call_sgl);
	nfsrdma_sgl_put(&conn->core, request->reply_sgl);
	if (request->edges.bounce)
		nfsrdma_pool_put(&conn->rpc.bounce_pool, request->edges.bounce);
	if (request->info.recv)
		nfsrdma_recv_put(&conn->core, request->info.recv);
	nfsrdma_pool_put(&conn->rpc.request_pool, request);
}

struct xprtrdma_request *xprtrdma_request_find(struct xprtrdma_conn *conn, __be32 xid)
{
	struct xprtrdma_request *request;

	lockdep_assert_held(conn_table_lock(conn));
	hash_for_each_possible(conn->rpc.requests, request, hash, (__force u32)xid)
		if (request->xid == xid)
			return request;
	return NULL;
}

static struct nfsrdma_mr *find_mr(struct nfsrdma_sgl *sgl, u32 rkey)
{
	struct nfsrdma_mr *mr;

	if (sgl)
		list_for_each_entry(mr, &sgl->mrs, node)
			if (mr->segment.handle == rkey)
				return mr;
	return NULL;
}

/* Returns NULL unless @rkey is one that the request's Call offered. */
struct nfsrdma_mr *xprtrdma_request_find_mr(const struct xprtrdma_request *request, u32 rkey)
{
	return find_mr(request->call_sgl, rkey) ?: find_mr(request->reply_sgl, rkey);
}
