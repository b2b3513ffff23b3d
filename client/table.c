// SPDX-License-Identifier: GPL-2.0
/* The request table: a link's Calls in flight, by XID, and what each of them holds. */
#include "client.h"

const struct nfsrdma_pool_type request_type = {
	.size = sizeof(struct client_request),
	.reserve = 2,
};

/* With the table's lock: from now on @rpc waits for @request, and in no queue. */
void request_attach(struct client_request *request, struct client_rpc *rpc)
{
	struct link *link = request->link;

	lockdep_assert_held(link_table_lock(link));
	list_del_init(&rpc->node);
	rpc->request = request;
	rpc->serial = link->serial;
	request->rpc = rpc;
	link->rpcs++;
}

/* With the table's lock: the RPC, if there is one, waits for @request no more. */
void request_detach(struct client_request *request)
{
	struct client_rpc *rpc = request->rpc;

	lockdep_assert_held(link_table_lock(request->link));
	if (!rpc)
		return;
	rpc->request = NULL;
	rpc->source = nfsrdma_ip_of(&request->link->conn.local);
	rpc->destination = nfsrdma_ip_of(&request->link->conn.peer);
	rpc->detached = jiffies;
	request->rpc = NULL;
	request->link->rpcs--;
}

static void for_held_pages(struct client_request *request, void (*action)(struct page *))
{
	struct nfsrdma_map *map = request->call_map;

	for (u32 i = request->held_entries; i; i--) {
		struct scatterlist *entry = &map->entries[map->count - i];

		for (u32 page = 0; page < PFN_UP(entry->offset + entry->length); page++)
			action(sg_page(entry) + page);
	}
}

/* Takes a reference to each page of the last @entries of the Call's map, until it is unmapped. */
void request_hold_pages(struct client_request *request, u32 entries)
{
	request->held_entries = entries;
	for_held_pages(request, get_page);
}

/* Gives the RPC its memory back. Every rkey is invalid by now, or was never sent. */
void request_unmap(struct client_request *request)
{
	nfsrdma_dma_unmap(&request->link->conn, request->call_map);
	nfsrdma_dma_unmap(&request->link->conn, request->reply_map);
	for_held_pages(request, put_page);
	request->held_entries = 0;
}

/* Frees a request that is out of the table, and whose rkeys are invalid or were never sent. */
void request_put(struct client_request *request)
{
	struct link *link = request->link;

	if (request->held_entries)
		request_unmap(request);
	nfsrdma_map_put(&link->conn, request->call_map);
	nfsrdma_map_put(&link->conn, request->reply_map);
	if (request->edges.bounce)
		nfsrdma_pool_put(&link->bounce_pool, request->edges.bounce);
	if (request->info.recv)
		nfsrdma_recv_put(&link->conn, request->info.recv);
	nfsrdma_pool_put(&link->request_pool, request);
}

/* Our server keeps the Replies of a group, except those that RPCSEC_GSS has signed. */
static bool could_run_twice(const struct client_request *request)
{
	const struct client_rpc *rpc = request->rpc;

	return rpc && !request_is_answered(request) && !procedure_may_be_resent(rpc->rqst.rq_task) &&
	       (rpc->ticket || READ_ONCE(request->link->transport->group_state) != GROUP_KEEPS_REPLIES);
}

/*
 * Whether ending @link could make the server run one of its Calls twice. Such a link is not given
 * up early, as its Replies may yet come.
 */
bool request_any_could_run_twice(struct link *link)
{
	struct client_request *request;
	bool found = false;
	int bucket;

	spin_lock(link_table_lock(link));
	hash_for_each(link->requests, bucket, request, hash)
		found = found || could_run_twice(request);
	spin_unlock(link_table_lock(link));
	return found;
}

struct client_request *request_find(struct link *link, __be32 xid)
{
	struct client_request *request;

	lockdep_assert_held(link_table_lock(link));
	hash_for_each_possible(link->requests, request, hash, (__force u32)xid)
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
struct nfsrdma_mr *request_find_mr(const struct client_request *request, u32 rkey)
{
	return find_mr(request->call_map, rkey) ?: find_mr(request->reply_map, rkey);
}
