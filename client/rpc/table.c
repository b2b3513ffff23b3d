// SPDX-License-Identifier: GPL-2.0
/* The request table: a connection's Calls in flight, by XID, and what each of them holds. */
#include "xprtrdma.h"

const struct nfsrdma_pool_type xprtrdma_request_type = {
	.size = sizeof(struct xprtrdma_request),
	.reserve = 2,
};

/* With the table's lock: from now on @rpc waits for @request, and in no queue. */
void xprtrdma_request_attach(struct xprtrdma_request *request, struct xprtrdma_rpc *rpc)
{
	struct xprtrdma_conn *conn = request->conn;

	lockdep_assert_held(conn_table_lock(conn));
	list_del_init(&rpc->node);
	rpc->request = request;
	rpc->serial = conn->serial;
	request->rpc = rpc;
	conn->rpcs++;
}

/* With the table's lock: the RPC, if there is one, waits for @request no more. */
void xprtrdma_request_detach(struct xprtrdma_request *request)
{
	struct xprtrdma_rpc *rpc = request->rpc;

	lockdep_assert_held(conn_table_lock(request->conn));
	if (!rpc)
		return;
	rpc->request = NULL;
	rpc->source = nfsrdma_ip_of(&request->conn->core.local);
	rpc->destination = nfsrdma_ip_of(&request->conn->core.peer);
	rpc->detached = jiffies;
	request->rpc = NULL;
	request->conn->rpcs--;
}

static void for_held_pages(struct xprtrdma_request *request, void (*action)(struct page *))
{
	struct nfsrdma_map *map = request->call_map;

	for (u32 i = request->held_entries; i; i--) {
		struct scatterlist *entry = &map->entries[map->count - i];

		for (u32 page = 0; page < PFN_UP(entry->offset + entry->length); page++)
			action(sg_page(entry) + page);
	}
}

/* Takes a reference to each page of the last @entries of the Call's map, until it is unmapped. */
void xprtrdma_request_hold_pages(struct xprtrdma_request *request, u32 entries)
{
	request->held_entries = entries;
	for_held_pages(request, get_page);
}

/* Gives the RPC its memory back. Every rkey is invalid by now, or was never sent. */
void xprtrdma_request_unmap(struct xprtrdma_request *request)
{
	nfsrdma_dma_unmap(&request->conn->core, request->call_map);
	nfsrdma_dma_unmap(&request->conn->core, request->reply_map);
	for_held_pages(request, put_page);
	request->held_entries = 0;
}

/* Frees a request that is out of the table, and whose rkeys are invalid or were never sent. */
void xprtrdma_request_put(struct xprtrdma_request *request)
{
	struct xprtrdma_conn *conn = request->conn;

	if (request->held_entries)
		xprtrdma_request_unmap(request);
	nfsrdma_map_put(&conn->core, request->call_map);
	nfsrdma_map_put(&conn->core, request->reply_map);
	if (request->edges.bounce)
		nfsrdma_pool_put(&conn->bounce_pool, request->edges.bounce);
	if (request->info.recv)
		nfsrdma_recv_put(&conn->core, request->info.recv);
	nfsrdma_pool_put(&conn->request_pool, request);
}

/* Our server keeps the Replies of a trunk, except those that RPCSEC_GSS has signed. */
static bool could_run_twice(const struct xprtrdma_request *request)
{
	const struct xprtrdma_rpc *rpc = request->rpc;

	return rpc && !request_is_answered(request) && !xprtrdma_procedure_may_be_resent(rpc->rqst.rq_task) &&
	       (rpc->ticket || READ_ONCE(request->conn->transport->group_state) != GROUP_KEEPS_REPLIES);
}

/*
 * Whether ending @conn could make the server run one of its Calls twice. Such a connection is not
 * given up early, as its Replies may yet come.
 */
bool xprtrdma_request_any_could_run_twice(struct xprtrdma_conn *conn)
{
	struct xprtrdma_request *request;
	bool found = false;
	int bucket;

	spin_lock(conn_table_lock(conn));
	hash_for_each(conn->requests, bucket, request, hash)
		found = found || could_run_twice(request);
	spin_unlock(conn_table_lock(conn));
	return found;
}

struct xprtrdma_request *xprtrdma_request_find(struct xprtrdma_conn *conn, __be32 xid)
{
	struct xprtrdma_request *request;

	lockdep_assert_held(conn_table_lock(conn));
	hash_for_each_possible(conn->requests, request, hash, (__force u32)xid)
		if (request->xid == xid)
			return request;
	return NULL;
}

static struct nfsrdma_mr *find_mr(struct nfsrdma_map *map, u32 rkey)
{
	struct nfsrdma_mr *mr;

	if (map)
		list_for_each_entry(mr, &map->mrs, node)
			if (mr->segment.handle == rkey)
				return mr;
	return NULL;
}

/* Returns NULL unless @rkey is one that the request's Call offered. */
struct nfsrdma_mr *xprtrdma_request_find_mr(const struct xprtrdma_request *request, u32 rkey)
{
	return find_mr(request->call_map, rkey) ?: find_mr(request->reply_map, rkey);
}
